import gzip
import io

import polars as pl
import pytest

from phishtree import InputError, check_many
from phishtree.phishing.sources import judging
from phishtree.phishing.sources.output import output_frame
from phishtree.phishing.sources.reading import open_links
from phishtree.phishing.urls.file import shipped_detector
from phishtree.table.files import rows

LINKS = ["http://a.example/x", "b.example", "https://c.example/?q=1"]


def read(data, column=None):
    with open_links(data.encode() if isinstance(data, str) else data, column) as links:
        batches = list(links.batches)
    assert links.plain
    return pl.concat(batch.cells for batch in batches), batches[0].column


@pytest.mark.parametrize(
    "lines",
    [
        ["http://a.example/1,2", '"', "", 'b.example/"x', "not, a link", "   ", "c.example/a;b|c", "\x1b[2J"],
        ["no link, really", "a.example", "b.example", "c.example/1,2"],
        ["https://maps.example/@51.5,-0.1,12z", "https://maps.example/@48.8,2.3,11z"],
        ["a.example/1,2"],
        ["a.example", "b\0.example", "c.example"],
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_each_line_of_a_list_is_one_row(lines, ending, monkeypatch):
    monkeypatch.setattr(rows, "BATCH_CHARACTERS", 40)
    frame, column = read("".join(line + ending for line in lines))
    assert frame[column].to_list() == lines


def test_a_huge_line_is_one_row():
    frame, _ = read("a.example\nb.example/" + "x" * 20_000_000 + "\nc.example")
    assert [link[:9] for link in frame["url"]] == ["a.example", "b.example", "c.example"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("URL\n", '"{}"'),
        ("id,url\n", "1,{}"),
        ("Reported in May\n\nsender;Clicked link;n\n", "anna@mail.example;{};2"),
        ("source.ip,url.full\n", "192.0.2.1,{}"),
        ("domain\turl\n", "other.example\t{}"),
        ("编号,地址\n", "1,{}"),
        ("", "{},phishing"),
        ("", "7\t{}"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_column_of_links_is_found(header, row, encoding):
    frame, column = read((header + "\n".join(map(row.format, LINKS))).encode(encoding))
    assert frame[column].to_list() == LINKS


def test_packed_and_binary_files():
    table, parquet, workbook = pl.DataFrame({"n": [1, 2, 3], "link": LINKS}), io.BytesIO(), io.BytesIO()
    table.write_parquet(parquet)
    table.write_excel(workbook)
    for data in (parquet.getvalue(), workbook.getvalue(), gzip.compress("\n".join(LINKS).encode())):
        frame, column = read(data)
        assert frame[column].to_list() == LINKS


@pytest.mark.parametrize(
    ("data", "column", "message"),
    [
        ("colour,taste\nred,sweet\ngreen,sour\n", None, "no column of links"),
        ("id,url\n1,a.example\n", "link", "link"),
        ("a.example\n", "link", "plain list"),
        (gzip.compress(b"a.example\n" * 99)[:-9], None, "cut short"),
    ],
)
def test_a_doubtful_file_names_the_cause(data, column, message):
    with pytest.raises(InputError, match=message):
        read(data, column)


def test_checked_frames_agree_with_check_many(monkeypatch):
    monkeypatch.setattr(judging, "BATCH_SIZE", 2)
    urls = ["bad_link", "paypa1.com", "paypal.com", "", "x", "y", "a.example"]
    with open_links(("verdict,url\n" + "".join(f"old,{url}\n" for url in urls)).encode()) as links:
        (batch,) = links.batches
    frame = output_frame(judging.check_batch(batch, shipped_detector()), links.columns, ())
    assert frame.columns == ["verdict", "url", "verdict_2", "probability", "reasons"]
    expected = [("old", r.url, r.verdict, r.probability, " | ".join(r.reasons)) for r in check_many(urls)]
    assert frame.with_columns(pl.col("url").fill_null("")).rows() == expected
