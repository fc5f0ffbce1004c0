import datetime as dt
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from phishtree import InputError
from phishtree.table.frames import match_row, match_table, match_target, to_table, to_target
from phishtree.table.typed import Column

NAN = np.nan
MIXED = {
    "code": ["007", "7", None],
    "flag": [True, None, False],
    "count": [3, None, 1_700_000_030],
    "day": [dt.date(1970, 1, 2), None, dt.date(1970, 1, 1)],
}
CONTAINERS = {
    "columns": dict,
    "dicts": lambda data: pl.DataFrame(data).to_dicts(),
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "arrow": pa.table,
    "pandas": pd.DataFrame,
    "pandas nullable": lambda data: pd.DataFrame(data).convert_dtypes(),
    "pandas arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "lists": lambda data: [list(row) for row in zip(*data.values(), strict=True)],
    "objects": lambda data: np.array(list(data.values()), object).T,
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_table(container):
    X = CONTAINERS[container](MIXED)
    table = to_table(X)
    assert [(column.kind, column.categories) for column in table.columns] == [
        ("categorical", ("007", "7")),
        ("categorical", (False, True)),
        ("numeric", ()),
        ("date", ()),
    ]
    assert table.named == (container not in ("lists", "objects"))
    assert_array_equal(table.values, [[0, 1, 3, 86400], [1, NAN, NAN, NAN], [NAN, 0, 1_700_000_030, 0]])
    assert_array_equal(match_table(X, table.columns, table.named).values, table.values)


@pytest.mark.parametrize("container", [name for name in CONTAINERS if "pandas" not in name])
def test_integer_categories_stay_exact_integers(container):
    table = to_table(CONTAINERS[container]({"id": [2**60 + 1, None, 2**60]}), "all")
    assert table.columns[0].categories == (2**60, 2**60 + 1)
    assert_array_equal(table.values[:, 0], [1, NAN, 0])


def test_a_numeric_array_passes_through_without_other_libraries():
    X = np.ones((3, 2), np.float32)
    assert to_table(X).values is X
    assert match_table(X, to_table(X).columns, False).values is X
    code = (
        "import sys, numpy; from phishtree.table.frames import *; to_table(numpy.eye(2)); to_target([1, 2]);"
        "print({'polars', 'pandas', 'narwhals'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_rare_words_in_a_long_text_array():
    words = np.array(["common"] * 5000)
    words[[1, 2, 4999]] = "a", "d", "z"
    table = to_table(words[:, None])
    assert_array_equal(np.array(table.columns[0].categories)[table.values[:, 0]], words)


def test_declared_categories_keep_their_order():
    for column in (pl.Series(["b", "c"], dtype=pl.Enum("cab")), pd.Series(pd.Categorical([*"bc"], [*"cab"]))):
        table = to_table({"x": column})
        assert table.columns[0].categories == ("c", "a", "b")
        assert table.values[:, 0].tolist() == [2, 0]
        target = to_target(column)
        assert (target.classes.tolist(), target.values.tolist(), target.n_declared) == (["b", "c"], [0, 1], 3)


def test_only_categories_that_are_declared_ordered_are_ordered():
    grades = pd.Series(pd.Categorical(["high", None, "low"], ["low", "mid", "high"], ordered=True))
    arrow = pa.array(grades)
    for column in (
        grades,
        arrow,
        pa.chunked_array([arrow[:1], arrow[1:]]),
        pd.Series(pd.arrays.ArrowExtensionArray(arrow)),
    ):
        table = to_table({"x": column})
        assert (table.columns[0].ordered, table.columns[0].categories) == (True, ("low", "mid", "high"))
        assert_array_equal(table.values[:, 0], [2, NAN, 0])
    for column in (
        grades.cat.as_unordered(),
        pa.array(["a"]).dictionary_encode(),
        pl.Series(["a"], dtype=pl.Enum("ba")),
    ):
        assert not to_table({"x": column}).columns[0].ordered


@pytest.mark.parametrize(
    ("values", "dtype"),
    [([1, -128], "i1"), ([1.0, 2.0], "i1"), ([1, 128], "f4"), ([0.5, None], "f4"), ([0.1, 1.0], "f8"),
     ([2**24 + 1, 0], "f8"), ([1e300, 0.0], "f8"), (["a", None], "f4")],
)  # fmt: skip
def test_frames_take_the_narrowest_exact_type(values, dtype):
    table = to_table(pl.DataFrame({"x": values, "word": ["a", "b"]}))
    assert table.values.dtype == dtype and table.values.flags.f_contiguous


def test_a_moment_is_one_number_in_every_unit_and_zone():
    moment = pd.Timestamp("2024-03-01 12:00:00.25", tz="UTC")
    columns = {
        "zoned": pd.Series([moment]).dt.tz_convert("Asia/Tokyo"),
        "polars": pl.Series([moment.to_pydatetime()]).dt.convert_time_zone("Asia/Tokyo"),
        "nanoseconds": np.array(["2024-03-01T12:00:00.25"], "M8[ns]"),
        "object": [moment],
    }
    assert to_table(columns).values.tolist() == [[moment.timestamp()] * 4]


@pytest.mark.parametrize("choice", [["B"], "b", [1], [-1], [False, True], np.array([False, True])])
def test_categorical_features(choice):
    table = to_table(pd.DataFrame({"a": [1, 2], "b": [5, -3]}), choice)
    assert table.columns == (Column("a"), Column("b", "categorical", (-3, 5)))
    assert table.values.tolist() == [[1, 1], [2, 0]]


@pytest.mark.parametrize(
    ("X", "choice", "message"),
    [
        ([], None, "empty"),
        (np.empty((12, 0)), None, r"0 feature\(s\) \(shape=\(12, 0\)\) while a minimum of 1 is required."),
        (np.ones(3), None, "Reshape your data"),
        ([1, 2], None, "Reshape your data"),
        ([[1, 2], [3]], None, "row 1 .* has 1 values"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), None, "named 'a'"),
        (np.ones((2, 2), complex), None, "Complex data not supported"),
        ("table.csv", None, "not str"),
        ([[1]], [1], "index 1"),
        ([[1]], [True, False], "mask of 2"),
        ([[1]], 0.5, "must be names"),
        ({"a": [1]}, ["b"], "no column 'b'"),
        ([[1], [np.inf]], "all", "'x0' holds infinity in row 1"),
    ],
)
def test_bad_tables_are_refused(X, choice, message):
    with pytest.raises(InputError, match=message):
        to_table(X, choice)


MODEL = (Column("Size"), Column("kind", "categorical", ("1", "-1", "007")))


def test_columns_match_by_name_in_any_order_and_case():
    X = pd.DataFrame({"extra": [0, 0], "KIND": ["-1", "new"], "size": ["1.5", "NA"]})
    assert_array_equal(match_table(X, MODEL, True).values, [[1.5, 1], [NAN, NAN]])
    numbers = pd.DataFrame({"b": [1.0], "a": [2.0]})
    assert match_table(numbers, (Column("a"), Column("b")), True).values.tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ({"size": [1]}, "no column 'kind'"),
        ({"size": [1], "SIZE": [1], "kind": [1]}, "more than one column that could be 'Size'"),
        ({"size": [1, "big"], "kind": [1, 1]}, "'Size' holds 'big' in row 1"),
        ([[1]], "X has 1 features, but Tree is expecting 2 features as input"),
    ],
)
def test_a_mismatch_is_named(X, message):
    with pytest.raises(InputError, match=message):
        match_table(X, MODEL, True, "Tree")


@pytest.mark.parametrize(
    ("categories", "values", "codes"),
    [
        (("1", "-1", "007"), [-1.0, 1, 7, 2], [1, 0, 2, NAN]),
        (("1", "-1", "007"), ["1.0", "7", "007"], [0, NAN, 2]),
        ((False, True), ["TRUE", "false", "maybe"], [1, 0, NAN]),
        ((3, 5), ["5", " 3.0"], [1, 0]),
        (("1", "1.0"), [1], [NAN]),
    ],
)
def test_numbers_and_text_find_the_same_category(categories, values, codes):
    table = match_table({"x": values}, (Column("x", "categorical", categories),), True)
    assert_array_equal(table.values[:, 0], codes)


@pytest.mark.parametrize(
    "row",
    [{"kind": -1, "size": 2}, [2, "-1"], [[2, -1]], np.array([2, -1]), pd.Series({"kind": "-1", "Size": 2}),
     pl.DataFrame({"kind": ["-1"], "Size": [2]}), pl.Series([2, -1])],
)  # fmt: skip
def test_one_row_in_any_form(row):
    assert match_row(row, MODEL, True).values.tolist() == [[2, 1]]


@pytest.mark.parametrize("dtype", ["i1", "u8", "i8", "f4", "?", "U3"])
@pytest.mark.parametrize("spread", [2, 100])
def test_labels_come_back_in_their_own_type(dtype, spread):
    y = np.random.default_rng(0).integers(0, spread, 50).astype(dtype)
    target = to_target(y)
    assert target.classes.dtype == y.dtype
    assert_array_equal(target.classes, np.unique(y))
    assert_array_equal(target.classes[target.values], y)


@pytest.mark.parametrize("wrap", [list, pd.Series, pl.Series, pa.array, pd.Categorical, pd.DataFrame])
@pytest.mark.parametrize("labels", [[10**12, -1, -1], ["b", "a", "a"], [True, False, False]])
def test_labels_from_any_container(wrap, labels):
    target = to_target(wrap(labels))
    assert repr(target.classes[target.values].tolist()) == repr(labels)


@pytest.mark.parametrize(
    ("y", "regression", "message"),
    [
        (["a", None], False, "row 1 .* missing"),
        (np.array([1, NAN]), True, "row 1 .* missing"),
        (np.array([1, np.inf]), False, "row 1 .* infinity"),
        ([1, np.inf], True, "row 1 .* infinity"),
        ([0.5, 1], False, "Unknown label type: continuous"),
        (["1", "a"], True, "'a' in row 1"),
        (None, False, "requires y to be passed"),
        (np.eye(2), False, "1d array"),
    ],
)
def test_bad_labels_are_refused(y, regression, message):
    with pytest.raises(InputError, match=message):
        to_target(y, regression)


def test_unseen_labels_follow_the_models_classes():
    target = match_target(["1", "other", "-1"], np.array([-1, 1]))
    assert (target.values.tolist(), target.classes.tolist()) == ([1, 2, 0], [-1, 1, "other"])


def test_the_generated_names_of_a_headerless_file_match_by_position():
    columns = to_table({"width": [1.0], "height": [2.0]}).columns
    assert match_table(pl.DataFrame({"x0": [3], "x1": [4]}), columns, True).values.tolist() == [[3, 4]]
    for names in (["x1", "x0"], ["x0", "x2"], ["x0", "x1", "x2"]):
        with pytest.raises(InputError, match="no columns 'width', 'height'"):
            match_table(pl.DataFrame({name: [3] for name in names}), columns, True)
    with pytest.raises(InputError, match="no column 'x2'"):
        match_table(pl.DataFrame({"x0": [3], "x1": [4]}), to_table({"x1": [1.0], "x2": [2.0]}).columns, True)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize("rare", ["a", "m", None])
@pytest.mark.parametrize("n_words", [3, 200])
def test_a_long_column_keeps_a_word_that_its_sample_lacks(dtype, rare, n_words):
    words = pl.Series(["a", *map("w{}".format, range(n_words - 1))])
    texts = words.gather(np.random.default_rng(0).integers(n_words, size=250_000)).scatter(1, rare)
    table = to_table({"word": texts.cast(dtype)})
    categories = table.columns[0].categories
    assert list(categories) == texts.drop_nulls().unique().sort().to_list()
    assert pl.Series(categories).gather(pl.Series(table.values[:, 0]).cast(pl.UInt32, strict=False)).equals(texts)


@pytest.mark.parametrize("labels", [[0, 1], [1, 0], [2019, 2020]])
@pytest.mark.parametrize("second", [[3, 4], ["a", "b"]])
def test_whole_number_labels_match_in_any_order(labels, second):
    frame = pd.DataFrame(dict(zip(labels, [[1, 2], second], strict=True)))
    table = to_table(frame)
    for again in (frame[labels[::-1]], frame.to_numpy(), frame.set_axis([8, 9], axis=1)):
        assert match_table(again, table.columns, table.named).values.tolist() == table.values.tolist()


@pytest.mark.parametrize("missing", [None, np.nan])
@pytest.mark.parametrize("later", ["late", 1.5, pd.Timestamp("2024-01-31")])
def test_a_column_that_was_all_missing_may_later_hold_anything(missing, later):
    table = to_table(pd.DataFrame({"note": [missing, missing], "size": [1, 2]}))
    matched = match_table(pd.DataFrame({"note": [later], "size": [2]}), table.columns, table.named)
    np.testing.assert_array_equal(matched.values, [[np.nan, 2]])
