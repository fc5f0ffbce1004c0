import datetime as dt

import polars as pl
import pytest
from scipy.io import arff
from shared_data import TABLES, needs_shared

from phishtree import InputError, read_table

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
        ("1,z,?,x,no,{2}", "row weights"),
    ],
)
def test_a_bad_row_is_named_by_line(row, message):
    with pytest.raises(InputError, match=f"line 13: {message}"):
        read_table(f"{HEADER}\n1,z,?,x,no\n{row}\n".encode())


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
