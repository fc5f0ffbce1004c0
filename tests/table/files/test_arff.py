import datetime as dt

import polars as pl
import pytest
from scipy.io import arff
from shared_data import TABLES, needs_shared

from phishtree import InputError, read_table
from phishtree.table.files import rows

HEADER = """% A comment
@RELATION 'a b'
@attribute 'the size' INTEGER [0,9]
@attribute kind {z, 'a,b', "it\\'s",
   青绿, NA, '?',} % values may span lines
@attribute day date "yyyy-MM-dd HH:mm"
@attribute note string
@attribute class{yes,no,never}

@data
"""


def test_the_forms_that_weka_reads():
    X, y = read_table(
        (
            HEADER
            + "1,'a,b','2024-01-02 03:04','5% off',no,\n"
            + "% between rows\n\n"
            + "?  青绿 ? ? yes\n"
            + "{1 '?', 2 ?, 3 x}\n"
            + "{0 2.5, 2 ?, 3 x, 4 no}\n"
        ).encode()
    )
    assert X.schema["kind"] == pl.Enum(["z", "a,b", "it's", "青绿", "NA", "?"])
    assert X.rows() == [
        (1, "a,b", dt.datetime(2024, 1, 2, 3, 4), "5% off"),
        (None, "青绿", None, None),
        (0, "?", None, "x"),
        (2.5, "z", None, "x"),
    ]
    assert (y.dtype, y.to_list()) == (pl.Enum(["yes", "no", "never"]), ["no", "yes", "yes", "no"])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,other,?,x,no", "'other' is not a declared value of 'kind'"),
        ("one,z,?,x,no", "'one' is not a number"),
        ("1,z,today,x,no", "'today' is not a date"),
        ("1,z,?,x", "4 values, but there are 5"),
        ("1,'z,?,x,no", "a quote is never closed"),
        ("{9 1}", "a sparse row"),
        ("1,z,?,x,no,{-2}", "a row's weight must be a number of at least 0"),
    ],
)
def test_a_bad_row_is_named_by_line(row, message):
    with pytest.raises(InputError, match=f"line 13: {message}"):
        read_table(f"{HEADER}\n1,z,?,x,no\n{row}\n".encode())


def one_column(kind, *values):
    lines = "".join(f"{value},a\n" for value in values)
    return read_table(f"@relation r\n@attribute x {kind}\n@attribute y {{a}}\n@data\n{lines}".encode())[0]["x"]


# Weka gives the same moments.
DATES = [
    ("yyyy-MM-dd h:mm a", "2024-03-01 1:05 PM", "2024-03-01 13:05"),
    ("yyyy-MM-dd hh:mm a", "2024-03-01 12:05 AM", "2024-03-01 00:05"),
    ("yyyy-MM-dd'T'HH:mm:ssXXX", "2024-03-01T10:00:00+05:30", "2024-03-01 04:30"),
    ("yyyy-MM-dd'T'HH:mm:ssXXX", "2024-03-01T10:00:00Z", "2024-03-01 10:00"),
    ("yyyy-MM-dd HH:mmX", "2024-03-01 10:00-08", "2024-03-01 18:00"),
    ("dd/MMM/yyyy:HH:mm:ss Z", "01/Mar/2024:23:00:00 -0130", "2024-03-02 00:30"),
    ("yyyy-MM-dd HH:mm:ss.S", "2024-03-01 10:00:00.5", "2024-03-01 10:00:00.005"),
    ("yyyy-MM-dd HH:mm:ss.SSS", "2024-03-01 10:00:00.250", "2024-03-01 10:00:00.250"),
    ("EEE MMM dd HH:mm:ss zzz yyyy", "Fri Mar 01 10:00:00 EST 2024", "2024-03-01 15:00"),
    ("EEEE, d MMMM yyyy HH:mm z", "Friday, 1 March 2024 10:00 GMT+01:00", "2024-03-01 09:00"),
    ("yyyy-MM-dd HH", "2024-03-01 07", "2024-03-01 07:00"),
    ("yyyyMMddHHmm", "202403010705", "2024-03-01 07:05"),
    ("M/d/yy", "3/1/24", "2024-03-01"),
    ("yyyy-MM", "2024-03", "2024-03-01"),
    ("yyyy DDD", "2024 061", "2024-03-01"),
    ("kk 'o''clock'", "24 o'clock", "1970-01-01"),
]


@pytest.mark.parametrize(("pattern", "text", "moment"), DATES)
def test_dates_in_javas_patterns(pattern, text, moment):
    assert one_column(f'date "{pattern}"', f'"{text}"', "?").to_list() == [dt.datetime.fromisoformat(moment), None]


@pytest.mark.parametrize(
    ("pattern", "text", "message"),
    [
        ("yyyy-MM-dd", "2024-02-30", "is not a date"),
        ("HH:mm", "25:00", "is not a date"),
        ("HH:mm z", "10:00 XYZ", "is not a date"),
        ("YYYY-ww", "2024-09", "line 2: the date format 'YYYY-ww' is not supported"),
    ],
)
def test_a_date_that_cannot_be_read_is_refused(pattern, text, message):
    with pytest.raises(InputError, match=message):
        one_column(f'date "{pattern}"', f'"{text}"')


def test_escapes_are_javas():
    assert one_column("string", r"'\101\60x'", r"'\477'", r"'a\tb\\'").to_list() == ["A0x", "'7", "a\tb\\"]


def test_a_sparse_row_that_omits_a_date_means_1970():
    X, _ = read_table((HEADER + "{0 1}\n").encode())
    assert X["day"].to_list() == [dt.datetime(1970, 1, 1)]


@pytest.mark.parametrize("batch_size", [16, 1 << 20])
def test_row_weights_are_given_if_asked_for_and_mentioned_if_not(batch_size, monkeypatch):
    monkeypatch.setattr(rows, "BATCH_CHARACTERS", batch_size)
    data = (HEADER + "1,z,?,x,no\n" * 3 + "1,z,?,x,no,{2.5}\n{0 1}, {3}\n1,z,?,x,no\n").encode()
    assert read_table(data, return_weights=True)[2].tolist() == [1, 1, 1, 2.5, 3, 1]
    with pytest.warns(UserWarning, match="return_weights=True"):
        read_table(data)


@needs_shared
def test_every_classic_table_has_its_recorded_shape():
    for name, *expected in pl.read_csv(TABLES / "index.csv").iter_rows():
        X, y = read_table(TABLES / f"{name}.arff")
        kinds = [X.dtypes.count(pl.Enum), X.dtypes.count(pl.Float64)]
        found = [len(X), *kinds, y.n_unique(), len(y.dtype.categories), sum(X.null_count().row(0))]
        assert found == expected, name


@needs_shared
@pytest.mark.parametrize("name", ["credit-a", "labor", "vote"])
def test_values_agree_with_scipy(name):
    records, _ = arff.loadarff(TABLES / f"{name}.arff")
    X, y = read_table(TABLES / f"{name}.arff")
    for column, field in zip([*X, y], records.dtype.names, strict=True):
        cells = [cell.decode().strip("'") if isinstance(cell, bytes) else cell for cell in records[field]]
        assert column.to_list() == [None if cell == "?" or cell != cell else cell for cell in cells]
