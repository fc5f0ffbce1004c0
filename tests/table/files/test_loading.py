import csv
import datetime as dt
import gzip
import io
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal
from shared_data import TABLES, UCI, needs_shared

from phishtree import InputError, read_table
from phishtree.table.files import rows
from phishtree.table.files.opening import read_batches
from phishtree.table.files.options import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore:the data")

CLEAN = """colour,weight,price,code,day,fruit
red,1200,1.5,007,2024-01-15,apple
green,130,2.25,012,2024-02-03,pear
red,,1234.5,100,2024-03-20,apple
crème,-5,0.125,007,2023-12-01,pear
"""
EXPECTED = pl.DataFrame(
    {
        "colour": ["red", "green", "red", "crème"],
        "weight": [1200, 130, None, -5],
        "price": [1.5, 2.25, 1234.5, 0.125],
        "code": ["007", "012", "100", "007"],
        "day": [dt.datetime(*day) for day in [(2024, 1, 15), (2024, 2, 3), (2024, 3, 20), (2023, 12, 1)]],
        "fruit": ["apple", "pear", "apple", "pear"],
    }
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def dated(form):
    text = CLEAN
    for day in EXPECTED["day"]:
        text = text.replace(f"{day:%Y-%m-%d}", day.strftime(form))
    return text


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200").replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\xa0234"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "currency": CLEAN.replace(",1.5", ",$1.50"),
    "per cent": CLEAN.replace("0.125", "12.5%"),
    "accountant": CLEAN.replace("-5", "(5)"),
    "typographic": CLEAN.replace("-5", "−５"),
    "separator hint": "sep=;\n" + GERMAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "title": "Fruit, by weight\n\n" + CLEAN,
    "padded title": "Fruit,,,,,\nMade:,2024-01-01,,,,\n,,,,,\n" + CLEAN,
    "group names": "Look,,Sale,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("pear\n", "pear\n\n  \n,,,,,\n"),
    "padding": CLEAN.replace(",", " , "),
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "fence": f"```csv\n{CLEAN}```\n",
    "question mark": CLEAN.replace(",,", ",?,"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "spreadsheet missing": CLEAN.replace(",,", ",#N/A,"),
    "letter case": CLEAN.replace("red,,", "RED,,"),
    "loose accent": CLEAN.replace("è", "e\u0300"),
    **{
        form: dated(form)
        for form in ("%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%d%b%Y", "%Y-%m-%dT01:00+01:00")
    },
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")},
    "source line": CLEAN + "Source: Fruit Board, 2024\n",
    "padded notes": CLEAN + ",,,,,\nAll prices are in euros,,,,,\n* Estimated in part,,,,,\n\n",
    "row count": CLEAN + "(4 rows)\n",
    "totals": CLEAN + "Total,1325,1238.375,,,\n",
    "row names": "".join(f"row{at},{line}" if at else line for at, line in enumerate(CLEAN.splitlines(True))),
    "pandas index": "".join(
        f"{index},{line}" for index, line in zip(["", 7, 0, 3, 0], CLEAN.splitlines(True), strict=True)
    ),
    "aligned": "".join(f"  {line.replace(',,', ',NA,').replace(',', '   ')} \n" for line in CLEAN.splitlines()),
    "spaces and a tab": CLEAN.replace(",,", ",?,").replace(",", "\t", 1).replace(",", " "),
    "spreadsheet division": CLEAN.replace(",,", ",#DIV/0!,"),
    "currency codes": CLEAN.replace(",1.5", ",USD 1.50").replace("2.25", "2.25 USD"),
    "markdown": "".join(
        f"| {line.replace(',', ' | ')} |\n" for line in CLEAN.replace("\n", "\n---" + ",---" * 5 + "\n", 1).splitlines()
    ),
    "psql": CLEAN.replace(",", " | ").replace("\n", "\n------+------\n", 1),
    "savetxt": "# " + CLEAN.replace(",,", ",nan,").replace(",", " "),
    "SAS": CLEAN.replace(",,", ",.,"),
    "gzip": gzip.compress(CLEAN.encode()),
}


def read(data, **options):
    X, y = read_table(data.encode() if isinstance(data, str) else data, **options)
    return X.hstack([y])


def workbook(*sheets):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "yyyy-mm-dd"}) as book:
        for cells in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(cells):
                sheet.write_row(number, 0, row)
    return out.getvalue()


@pytest.fixture(params=[16, 1 << 20], ids=["many batches", "one batch"])
def any_batch_size(request, monkeypatch):
    monkeypatch.setattr(rows, "BATCH_CHARACTERS", request.param)


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(way, any_batch_size):
    assert_frame_equal(read(SAVED[way]), EXPECTED, check_exact=True)


@pytest.mark.parametrize(
    ("way", "remark"),
    [
        ("letter case", "Read 'RED' as 'red'|Read 'red' as 'RED'"),
        ("title", "Skipped 1 line above"),
        ("source line", "Skipped 1 line below the table, from 'Source: Fruit"),
        ("totals", "1 row of totals or averages, at line 6"),
        ("pandas index", "Left out 'x0': an unnamed index"),
        ("utf-16", "in utf-16"),
    ],
)
def test_what_the_reader_puts_right_is_a_warning(way, remark):
    with pytest.warns(UserWarning, match=remark):
        read(SAVED[way])


@pytest.mark.filterwarnings("error")
def test_a_clean_file_gives_no_warning():
    assert len(read(CLEAN)) == 4


@pytest.mark.parametrize("last", ["Note: buy now,1,spam", "Total,5,ham", "average,2,ham", "see you at noon,,"])
def test_a_last_row_that_may_be_data_is_kept(last):
    assert len(read(f"text,n,y\nhello,1,ham\naverage,3,spam\nbye,2,ham\n{last}\n")) == 4


def test_subtotals_are_left_out():
    text = CLEAN.replace("red,,", "A Total,1330,,,,\nred,,") + "B Total,-5,,,,\nGrand Total,1325,,,,\n"
    assert_frame_equal(read(text), EXPECTED, check_exact=True)


def test_total_may_be_a_category():
    assert len(read("loss,cost,y\n" + "Partial,2,a\nTotal,9,b\nPartial,3,a\nTotal,3,b\n" * 3)) == 12


def test_money_and_per_cent():
    assert read('x,y\n"R$ 1,200.50",a\n R$ -   ,b\n')["x"].to_list() == [1200.5, 0]
    with pytest.warns(UserWarning, match="mixes"):
        read("x,y\n$5,a\n€7,b\n")
    with pytest.raises(InputError, match=r"line 4: '12\.5' .* no % sign"):
        read("x,y\n5%,a\n7%,b\n12.5,a\n")
    with pytest.raises(InputError, match="has a unit"):
        read("x,y\n1.5K,a\n2M,b\n30K,a\n1.1M,b\n")


def test_a_last_row_cut_short_is_no_footnote():
    with pytest.raises(InputError, match="line 6: 1 cell"):
        read(CLEAN + "red\n")


def test_notes_and_totals_under_a_sheet():
    below = [["Total", 1325], ["Average", 441.67], [], ["Source: Fruit Board"]]
    assert_frame_equal(read(workbook([EXPECTED.columns, *EXPECTED.rows(), *below])), EXPECTED, check_exact=True)


@pytest.mark.parametrize(
    ("header", "options", "names"),
    [
        ("V1,V2,Y\nlength,mass,grade", {}, ["length", "mass", "grade"]),
        ("V1,V2,Y\nlength,mass,grade", {"skip": 0}, ["V1", "V2", "Y"]),
        ("length,mass,grade\n-,-,", {}, ["length", "mass", "grade"]),
        ("length,mass,grade\n-,kg,", {}, ["length", "mass", "grade"]),
        ("length,mass,grade\nmm,g,", {}, ["length", "mass", "grade"]),
        ("Q1,Q2,Q3\nHow long is the part?,How heavy?,Grade\nid:1,id:2,id:3", {}, ["Q1", "Q2", "Q3"]),
    ],
)
def test_a_header_of_several_rows(header, options, names):
    frame = read(header + "\n" + "".join(f"{n},{n / 2},{'ab'[n % 2]}\n" for n in range(9)), **options)
    assert (frame.columns, frame[names[0]].to_list()) == (names, list(range(9)))


def test_a_second_header_above_keywords():
    frame = read("V1,V2,V3\nroad,wind,ride\n" + "dry,calm,go\nwet,gusty,stay\n" * 12)
    assert (frame.columns, len(frame)) == (["road", "wind", "ride"], 24)


def test_oranges_header_says_what_each_column_is():
    X, y = read_table(b"ride\tzone\tname\twind\nd\td\ts\tc\nclass\t\tmeta\ngo\t1\tAl\t2.5\nstay\t2\tBo\t9\n")
    assert (X.to_dict(as_series=False), y.name) == ({"zone": ["1", "2"], "wind": [2.5, 9]}, "ride")


@pytest.mark.parametrize(
    ("cells", "is_numeric"),
    [
        ([*map(str, range(1, 30)), "03"], True),
        ([*map(str, range(10, 40)), "03"], True),
        (["04", "08", "15.5"], True),
        ([*map(str, range(10001, 10040)), "02134"], False),
        ([f"{month:02}" for month in range(1, 13)], False),
        (["038", "008", "250.01", "428"], False),
    ],
)
def test_a_leading_zero_makes_codes_only_where_it_is_meant(cells, is_numeric):
    assert read("x,y\n" + "".join(f"{cell},a\n" for cell in cells))["x"].dtype.is_numeric() == is_numeric


def test_the_users_words_for_a_missing_value(any_batch_size):
    text = "age,score,town,y\n99,tbd,Ely,a\n30,99,TBD,b\n-9.0,-9,Ayr,a\n"
    frame = read(text, missing=["TBD", -9, "Age=99"])
    assert frame.rows() == [(None, None, "Ely", "a"), (30, 99, None, "b"), (None, None, "Ayr", "a")]
    with pytest.warns(UserWarning, match="no column 'aeg'"):
        read(text, missing=["TBD", "aeg=99"])


@pytest.mark.parametrize("index", [None, "part"])
def test_the_index_that_pandas_stores_is_no_feature(index):
    frame = pd.DataFrame({"size": [1, 2, 3], "y": [*"aba"]}, pd.Index([7, 0, 3], name=index))
    assert read(frame.to_parquet()).columns == ["size", "y"]
    X, y = read_table(frame.to_parquet(), keep=[index or "__index_level_0__"])
    assert (X.width, y.name) == (2, "y")


@pytest.mark.parametrize("n_rows", [4, 1000, 100_000])
def test_a_parquet_file_of_any_size_is_read_from_disk(tmp_path, n_rows):
    frame = pl.DataFrame(np.random.default_rng(0).random((n_rows, 3)))
    frame.to_pandas().to_parquet(tmp_path / "t.parquet")
    assert_frame_equal(read(tmp_path / "t.parquet"), frame)


def test_parquet_keeps_its_types():
    out = io.BytesIO()
    EXPECTED.write_parquet(out)
    assert_frame_equal(read(out.getvalue()), EXPECTED)


def test_a_workbook_with_a_title_and_margins():
    cells = [[], ["Fruit"], [], *([None, *row] for row in [EXPECTED.columns, *EXPECTED.rows()])]
    assert_frame_equal(read(workbook([["Cover"], ["page"]], cells)), EXPECTED, check_exact=True)
    assert_frame_equal(read(workbook([["a", "b"], [1, 2]], cells), sheet="sheet2"), EXPECTED)


def test_a_workbook_keeps_every_digit_and_reports_a_stray_word_by_row():
    assert read(workbook([["x", "y"], [1.25e-11, "a"], [0.123456789012, "b"]]))["x"].to_list() == [
        1.25e-11,
        0.123456789012,
    ]
    with pytest.raises(InputError, match="row 1504: 'heavy'"):
        read(workbook([[], [], ["x", "y"], *([n, "a"] for n in range(1500)), ["heavy", "b"]]))


def test_a_workbook_with_a_far_cell_is_refused_before_it_is_unpacked():
    with pytest.raises(InputError, match="more than the 50,000,000 cells"):
        read(workbook([["x", "y"], *[[]] * 9000, [None] * 16000 + [1]]))


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("是好瓜 不是好瓜", "gbk"),
        ("Größe klein", "cp1252"),
        ("ação não", "cp1252"),
        ("España Málaga", "cp1252"),
        ("Москва Казань", "cp1251"),
        ("①はい いいえ", "cp932"),
    ],
)
def test_two_labels_are_enough_to_show_the_encoding(words, encoding):
    text = "x,y\n" + "".join(f"{n},{word}\n" for n in range(100) for word in words.split())
    assert read(text.encode(encoding))["y"][:2].to_list() == words.split()


def test_gbk_is_found_however_late_it_starts():
    text = "x,y\n" + "1,yes\n" * 30_000 + "2,好瓜\n3,不是好瓜\n"
    assert read(text.encode("gbk"))["y"][-1] == "不是好瓜"


@pytest.mark.parametrize(
    ("late", "last"), [("1.5", 1.5), ("007", "007"), ("12345678901234567891", "12345678901234567891")]
)
def test_a_late_cell_is_not_retyped(late, last, any_batch_size):
    column = read("y,x,z\n" + "a,+2,01.5\n" * 50 + f"b,{late},1\n")["x"]
    assert (column[0], column[-1]) == (2 if last == 1.5 else "+2", last)


@pytest.mark.parametrize("late", ["007", " 007", '"007"', "300", "1.5", "?", "NA", "nan", "", "1e17", "1" * 19])
@pytest.mark.parametrize("early", ["1", "1.25"])
def test_the_batch_size_changes_nothing(early, late, monkeypatch):
    text = "a,b,c,y\n" + f"{early},1,{early},u\n" * 30 + f"{late},2,{late},v\n" + f"{early},3,{early},u\n" * 9
    whole = read(text)
    monkeypatch.setattr(rows, "BATCH_CHARACTERS", 40)
    assert_frame_equal(read(text), whole, check_exact=True)


def test_words_that_are_common_among_numbers_make_categories():
    assert set(read("doors,y\n" + "2,a\n4,b\n5more,a\n" * 9)["doors"]) == {"2", "4", "5more"}


def test_case_that_may_carry_meaning_and_words_like_none_are_kept():
    assert read("gene,y\nAA,None\nAa,none at all\naa,NA\n").rows() == [
        ("AA", "None"),
        ("Aa", "none at all"),
        ("aa", None),
    ]


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        ("1,2,a\n3,4,b\n5,6,a\n", ["x0", "x1", "x2"], 3),
        (",,a\n3,4,b\n5,6,a\n", ["x0", "x1", "x2"], 3),
        ("red,sweet,a\nred,sour,b\ngreen,sweet,a\n", ["x0", "x1", "x2"], 3),
        (
            "size,colour,spam\nbig,red,spam\nbig,red,ham\nsmall,blue,spam\nsmall,blue,ham\n",
            ["size", "colour", "spam"],
            4,
        ),
        ("0,1,2\n0.5,7,1\n0.7,3,0\n", ["0", "1", "2"], 2),
        (",size,y\n0,5,a\n1,7,b\n", ["size", "y"], 2),
        (",x0,y\n0,5,a\n1,7,b\n", ["x0", "y"], 2),
        (",size,y\n0.5,5,a\n1.5,7,b\n", ["x0", "size", "y"], 2),
        ("x,x,x_2,x\n1,2,3,a\n", ["x", "x_3", "x_2", "x_4"], 1),
        ("c\td\tt\nc\tc\tc\nd\tc\tt\nc\td\tt\n", ["x0", "x1", "x2"], 4),
        ("*,^a$,y\n0,5,a\n1,7,b\n", ["*", "^a$", "y"], 2),
        ("a,b,c\na,x,1\nb,y,0\n", ["a", "b", "c"], 2),
        ("word,y\nx^,a\nb,b\n", ["word", "y"], 2),
    ],
)
def test_the_header_is_told_from_data(text, names, n_rows):
    frame = read(text)
    assert (frame.columns, len(frame)) == (names, n_rows)


@pytest.mark.parametrize(
    ("data", "message", "remedy"),
    [
        (
            "x,y\n1,a\n\n2,b\nthree,a\n4,b\n",
            "line 5: 'three' in column 'x' .* --categorical",
            {"categorical": ["X"]},
        ),
        ('x,y\n1,"a\nb"\n2,b\nthree,a\n', "line 5: 'three'", {"categorical": ["x"]}),
        ("x,y\n01/02/2024,a\n03/04/2024,b\n", "line 2: .* two ways; say --dates", {"dates": "dmy"}),
        ("x;y\n1,234;a\n5;b\n", "line 2: .* two ways; .* --decimal", {"decimal": ","}),
        ("x;y\n5.500;a\n7;b\n", "line 2: .* two ways; .* --decimal", {"decimal": ","}),
        ("x,y\n1 kg,a\n2 kg,b\n3 kg,a\n4 kg,b\n", "has a unit", {"categorical": ["x"]}),
        ("x:y\n1:a\n2:b\n", "--separator", {"separator": ":"}),
        ("7,rare\n" + "1,a\n2,b\n" * 20, "--header or --no-header", {"header": False}),
    ],
    ids=range(8),
)
def test_an_ambiguous_file_names_the_option_that_settles_it(data, message, remedy, any_batch_size):
    with pytest.raises(InputError, match=message):
        read(data)
    assert read(data, **remedy).width == 2


def test_mixed_encodings_are_refused():
    data = "x,y\n1,é\n".encode() + b"1,a\n" * 40_000 + b"2,\xe9\n"
    with pytest.raises(InputError, match="--encoding"):
        read(data)
    assert read(data, encoding="cp1252")["y"][-1] == "é"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows"),
        ('x,y\n1,"a\n2,b\n3,"c" d\n', "line 2: a quote is never closed"),
        ("x,z,y\n1,2,a\n3,4,b\n5,6\n", "line 4: 2 cells"),
        ("x,y\n1,a\n3,b\n5,a,extra\n", "line 4: 3 cells"),
        ('x,y\n1,a\n2,"b\n3,a\n', "line 3: a quote is never closed"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (b"PAR1\x15 and no more", "not a readable Parquet"),
        (b"PK\x03\x04 and no more", "not a readable xlsx"),
        (random.Random(0).randbytes(4000), "not a table|not all"),
    ],
    ids=range(10),
)
def test_a_broken_file_gets_one_line(data, message):
    with pytest.raises(InputError, match=message):
        read(data)


def test_a_code_just_too_long_for_a_float_stays_text():
    assert read(f"x,y\n{2**53 + 1},a\n1,b\n")["x"][0] == str(2**53 + 1)


@pytest.mark.parametrize("option", [{"encoding": "rot13"}, {"separator": "ab"}, {"skip": -1}, {"dates": "ymd"}])
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=str(*option.values())):
        read(CLEAN, **option)


def test_a_limit_on_cells():
    with pytest.raises(InputError, match="more than the 20 cells"):
        read(CLEAN, max_cells=20)


@pytest.mark.parametrize("seed", range(20))
def test_batches_agree_with_the_csv_module(seed, any_batch_size):
    rng = random.Random(seed)
    letters = rng.choice(["ab", 'ab,"', 'ab,"\n é'])
    cells = [["z" + "".join(rng.choices(letters, k=rng.randrange(4))) for _ in range(3)] for _ in range(40)]
    out = io.StringIO()
    csv.writer(out).writerows([["p", "q", "r"], *cells])
    frames = read_batches(out.getvalue().encode(), ReadOptions(header=True))
    assert [list(row) for row in pl.concat(frames).rows()] == cells


def test_a_stray_quote_is_part_of_its_cell(any_batch_size):
    assert read('size,y\n5" disk,a\nother,b\n3" disk,a\n')["size"].to_list() == [
        '5" disk',
        "other",
        '3" disk',
    ]


def test_lenient_reading_keeps_every_line(any_batch_size):
    data = b'id,url\n1,a\n2\n3,b,c\n4,"d\n5,e\n6,f\n7,g\n'
    frame = pl.concat(read_batches(data, ReadOptions(lenient=True)))
    assert frame["url"].to_list() == ["a", "", "b,c", '"d', "e", "f", "g"]


def test_lenient_reading_is_not_fooled_by_a_later_quote_or_a_repeated_name():
    data = b'url,note,note\na,1,"Urgent\nb,2,ok\nc,3,"Re: hi"\nSource: d\n'
    frame = pl.concat(read_batches(data, ReadOptions(lenient=True, header=True)))
    assert (frame.columns, frame["url"].to_list()) == (["url", "note", "note_2"], ["a", "b", "c", "Source: d"])


@needs_shared
def test_real_tables():
    assert read_table(TABLES / "hannousse-features.csv.gz")[0].shape == (11430, 88)
    assert read_table(TABLES / "watermelon3.csv", target="色泽")[0].columns[0] == "编号"
    bare, declared = (read_table(UCI / name)[0] for name in ("headerless.arff", "phishing-websites.arff"))
    assert bare.cast(pl.String).rows() == declared.cast(pl.String).rows()
