import gzip
import io
import json
import zipfile

import pytest
import xlsxwriter
from messages import BAD, GOOD, message, zipped

from phishtree import InputError, check_file
from phishtree.phishing.sources.reading import open_links
from phishtree.table.files import archives, rows

SQUID = "1700000000.123    100 10.0.0.1 TCP_MISS/200 4512 {} jane HIER_DIRECT/203.0.113.9 text/html\n"
ZEEK = "#separator \\x09\n#fields\tts\tid.orig_h\t{}\n#types\ttime\taddr\n{}#close\t2027\n"
FORMATS = {
    "squid": (
        SQUID.format(f"GET {BAD}") + SQUID.format("CONNECT a.com:443") + f"cut short {GOOD}\n",
        [(BAD, 1), ("a.com:443", 2), (GOOD, 3)],
    ),
    "zeek http": (
        ZEEK.format("host\turi\treferrer", f"1\t10.0.0.1\ta.com\t/x\t{GOOD}\n2\t10.0.0.1\tb.com\t{BAD}\t-\n"),
        [("a.com/x", 4), (GOOD, 4), (BAD, 5)],
    ),
    "zeek dns": (ZEEK.format("query\tqtype_name", "1\t10.0.0.1\ta.com\tA\n"), [("a.com", 4)]),
    "zeek tls": (ZEEK.format("server_name", "1\t10.0.0.1\ta.com\n"), [("a.com", 4)]),
    "json lines": (
        '{"id.orig_h":"10.0.0.1","host":"a.com","uri":"/x"}\n\n{"dns":{"rrname":"b.com"},"ip":"10.0.0.1"}\n'
        + f'{{"note":"see {GOOD}."}}\n{{"url":"{BAD}',
        [("a.com/x", 1), ("b.com", 3), (GOOD, 4), (BAD, 5)],
    ),
    "hosts": (
        "# From a.org\n127.0.0.1 localhost\n::1 ip6-loopback\n0.0.0.0 a.com b.com # c.com\n0.0.0.0 0.0.0.0\n",
        [("a.com", 4), ("b.com", 4)],
    ),
    "adblock": (
        "[Adblock Plus]\n! By a.org\n||a.com^$third-party\nc.com##.ad\n@@||b.com/x.js|\n",
        [("a.com", 3), ("b.com/x.js", 5)],
    ),
    "commented header": (f'####\n# See {GOOD}\n# id,url\n"1","{BAD}"\n', [(BAD, 4)]),
    "pasted mail": (
        f"From: A <a@b.com>\nSent: Monday\n\nDear Sir, hello,\n{GOOD}<{BAD}>\ninvoice.pdf\nThanks, A\n",
        [(GOOD, 5), (BAD, 5)],
    ),
    "short note": (f"Dear Sir,\nsee {BAD} now\ninvoice.pdf\nThanks\n", [(BAD, 2)]),
    "prose with commas": (f"Hi, see {BAD} now\nYes, and {GOOD} too\nThanks, Jo\n", [(BAD, 1), (GOOD, 2)]),
    "any other log": (f'[2027-01-04 09:00] 10.0.0.1 "GET {BAD} HTTP/1.1" 200\n', [(BAD, 1)]),
    "two links a line": (f"a.com\n{GOOD} {BAD}\nb.com\n", [("a.com", 1), (GOOD, 2), (BAD, 2), ("b.com", 3)]),
    "two links a cell": (f'id,urls\n1,"{GOOD}\n{BAD}"\n2,a.com\n', [(GOOD, 2), (BAD, 2), ("a.com", 4)]),
    "two columns": (f"Link,Reported URL\n{GOOD},{BAD}\n", [(GOOD, 2), (BAD, 2)]),
    "names like patterns": (f"^a$,*\n{GOOD},{BAD}\n", [(GOOD, 2), (BAD, 2)]),
    "ragged row": (
        f"a,b\na.com,x\nb.com,y,{BAD}\nc.com,z\nd.com,z\n",
        [("a.com", 2), ("b.com", 3), (BAD, 3), ("c.com", 4), ("d.com", 5)],
    ),
    "host and path": ("ip,host,path\n10.0.0.1,a.com,/x\n", [("a.com/x", 2)]),
    "only sentences": (f"id,body\n1,Go to {BAD} now\n2,Hello\n3,Bye\n", [(BAD, 2)]),
    "stray quote": (f'id,url,s\n1,a.com,"Urgent\n2,{BAD},ok\n3,b.com,"Re"\n', [("a.com", 2), (BAD, 3), ("b.com", 4)]),
}
PACKINGS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "gzip in zip": lambda text: zipped({"a": gzip.compress(text.encode())}),
}


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_gives_its_links_and_their_lines(kind, packing, monkeypatch):
    monkeypatch.setattr(rows, "BATCH_CHARACTERS", 60)
    text, expected = FORMATS[kind]
    results = check_file(PACKINGS[packing](text))
    assert [(result.url, result.found_in["line"]) for result in results] == expected
    assert results.notes[0].startswith("Read the data")


@pytest.mark.parametrize(
    "document",
    [
        [{"id": 1, "url": BAD, "details": [{"ip_address": "203.0.113.9"}]}],
        {"count": 1, "data": {"items": [{"target": BAD}]}},
        {"blacklist": [BAD]},
        {BAD: {"seen": 1}},
        {"url": BAD},
        [BAD],
        [[1, BAD]],
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_json_of_any_shape(document, indent):
    assert [result.url for result in check_file(json.dumps(document, indent=indent).encode())] == [BAD]


def test_a_link_far_down_in_another_column_is_checked(monkeypatch):
    monkeypatch.setattr(rows, "BATCH_CHARACTERS", 500)
    last = check_file(("url,note\n" + f"{GOOD},fine\n" * 500 + f"{GOOD},also {BAD}\n").encode())[-1]
    assert (last.url, last.found_in["column"], last.cells["url"]) == (BAD, "note", GOOD)


def test_a_feed_of_bare_names():
    results = check_file(json.dumps({"version": "1.2", "blacklist": ["a.com", "invoice.zip", "notes.txt"]}).encode())
    assert [result.url for result in results] == ["a.com", "invoice.zip"]


def test_a_link_above_a_table_is_judged_or_else_named():
    data = f"Exported from {BAD}\nid,url\n1,{GOOD}\n".encode()
    assert [(result.url, result.found_in["line"]) for result in check_file(data)] == [(BAD, 1), (GOOD, 3)]
    with pytest.warns(UserWarning, match=f"line 1, is above the table and has the link {BAD}"):
        assert len(check_file(data, column="url")) == 1


@pytest.mark.parametrize(("cell", "below"), [(GOOD, [(GOOD, 4)]), ("none", [])])
def test_a_link_in_the_title_of_a_sheet_is_judged(cell, below):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([[f"Reports of {BAD}"], [], ["id", "seen"], [1, cell]]):
            sheet.write_row(number, 0, row)
    assert [(result.url, result.found_in["row"]) for result in check_file(out.getvalue())] == [(BAD, 1), *below]


def test_a_named_column_is_the_only_one_checked():
    assert [result.url for result in check_file(f"a,b\n{GOOD},{BAD}\n".encode(), column="a")] == [GOOD]


def test_a_long_cell_is_not_repeated_whole_for_each_of_its_links():
    body = f"see {BAD} " * 2000
    results = check_file(f"id,url\n1,{body}\n".encode())
    assert len(results) == 2000 and results[0].cells["url"] == body and len(results[1].cells["url"]) == 1000


def test_repeated_names_are_both_kept():
    assert check_file(f"url,note,note\n{BAD},a,b\n".encode())[0].cells == {"note": "a", "note_2": "b"}


@pytest.mark.parametrize(("words", "encoding"), [("アカウントの確認", "cp932"), ("Подтвердите запись", "cp1251")])
def test_other_columns_keep_their_letters(words, encoding):
    assert check_file(f"url,subject\n{BAD},{words}\n".encode(encoding))[0].cells == {"subject": words}


def test_every_sheet_is_checked_and_so_is_a_hyperlink_behind_a_cell():
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        book.add_worksheet("Summary").write_column(0, 0, ["Total", 2])
        book.add_worksheet("Empty")
        book.add_worksheet("Jan").write_column(0, 0, ["url", GOOD])
        sheet = book.add_worksheet("Feb")
        sheet.write_column(0, 0, ["link", "a.com"])
        sheet.write_url(2, 0, BAD, string="b.com")
    results = check_file(out.getvalue())
    places = [(result.url, result.found_in.get("sheet"), result.found_in.get("row")) for result in results]
    assert places == [(GOOD, "Jan", 2), ("a.com", "Feb", 2), ("b.com", "Feb", 3), (BAD, None, None)]
    assert "Found no link in sheet 'Summary' of the data." in results.notes
    assert [result.url for result in check_file(out.getvalue(), sheet="jan")] == [GOOD]


def test_the_first_link_of_a_sheet_is_not_taken_for_its_header():
    with xlsxwriter.Workbook(out := io.BytesIO(), {"strings_to_urls": False}) as book:
        book.add_worksheet().write_column(0, 0, [BAD, GOOD, "a.com"])
    assert [result.url for result in check_file(out.getvalue())] == [BAD, GOOD, "a.com"]


def test_a_folder_is_read_in_order_and_names_what_it_could_not_read(tmp_path):
    (tmp_path / "cur").mkdir()
    (tmp_path / "cur" / "1700.M1:2,S").write_bytes(bytes(message(BAD)))
    (tmp_path / "list.txt").write_text(GOOD)
    (tmp_path / "logo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    (tmp_path / "loop").symlink_to(tmp_path)
    with pytest.warns(UserWarning, match="logo.png is not text|loop is not an ordinary file") as warned:
        results = check_file(tmp_path)
    assert [result.url for result in results] == [BAD, GOOD] and len(warned) == 2
    assert results[1].found_in == {"file": str(tmp_path / "list.txt"), "line": 1}


def nested_zip(depth):
    return zipped({"a": nested_zip(depth - 1)}) if depth else BAD.encode()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no link was found"),
        (b"Dear Sir,\nnothing here.\n", "no link was found"),
        (b"id,url\n", "no link was found"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) + b"a.com\n", "is not text"),
        (b"%PDF-1.4\n/URI (http://a.com)", "is not text"),
        (zipped({"[Content_Types].xml": "<a>http://a.com</a>"}), "Office document"),
        (zipped({"a.txt": BAD})[:-9], "cut short"),
        (zipped({"a.txt": BAD}, zipfile.ZIP_BZIP2), "not examined: the data/a.txt is compressed by"),
        (b"\xd0\xcf\x11\xe0" + "__substg1.0_".encode("utf-16-le"), r"save it as \.eml"),
        (b"\xd0\xcf\x11\xe0 and no more", "not a readable"),
        (nested_zip(archives.MAX_NESTING + 1), "nested more than 10 deep"),
        (b"[" * 500 + b"]" * 500, "nested more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_input_that_gives_no_link_is_refused_with_the_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        check_file(data)


@pytest.mark.parametrize(
    "data",
    [
        zipped({"a": "a.com\n" * 200_000}),
        zipped({"a": zipped({"b": "a.com\n" * 90_000}), "c": gzip.compress(b"a.com\n" * 90_000)}),
        bytes(message(attach={"a.gz": gzip.compress(b"a.com\n" * 200_000)})),
    ],
    ids=["zip", "in all", "attachment"],
)
def test_the_unpacked_size_is_limited(data):
    with pytest.raises(InputError, match="unpacks to more than the 1 MiB"), open_links(data, max_bytes=1 << 20) as file:
        list(file.batches)


def test_domains_are_summed_up_worst_first(monkeypatch):
    monkeypatch.setattr(rows, "BATCH_CHARACTERS", 60)
    domains = check_file((f"{GOOD}\n" * 5 + f"{BAD}\n?\n{BAD}?2\n").encode()).domains
    assert domains.select("domain", "verdict", "links", "phishing", "low_risk").rows() == [
        ("paypa1-secure.xyz", "phishing", 2, 2, 0),
        ("bbc.co.uk", "low-risk", 5, 0, 5),
        ("", "invalid", 1, 0, 0),
    ]


def test_an_empty_cell_is_invalid_only_if_its_row_has_no_link():
    results = check_file(f"id,first_url,last_url\n1,{GOOD},{BAD}\n2,,{BAD}\n3,,\n".encode())
    assert [(result.cells["id"], result.url) for result in results] == [("1", GOOD), ("1", BAD), ("2", BAD), ("3", "")]


@pytest.mark.parametrize(
    "text",
    [
        f"id,url,note\n1,{GOOD},then went to evil.xyz/login\n2,,see setup.py/main\n",
        f'{{"url": "{GOOD}", "note": "then went to evil.xyz/login"}}',
        f"<html><a href={GOOD}>Go</a> to evil.xyz/login<script>y = box.top/scale</script>",
    ],
)
def test_a_name_with_a_path_is_found_beside_other_links(text):
    assert [result.url for result in check_file(text.encode()) if result.url] == [GOOD, "evil.xyz/login"]


def test_a_feed_that_is_keyed_by_name():
    feed = {"meta.data": {"source": GOOD}, "evil.xyz": {"score": 9}, "worse.top/login": {"tags": ["kit"]}}
    assert {result.url for result in check_file(json.dumps(feed).encode())} == {GOOD, "evil.xyz", "worse.top/login"}
