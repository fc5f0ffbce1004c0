"""Exported SQL is run in each database, and must answer as `predict`, `predict_proba` and `apply` do."""

import math
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pytest
from databases import OPENERS
from random_trees import COLUMNS, Spec, as_records, balanced, chain, leaf, model_of, probing_rows, random_model
from shared_data import TABLES, needs_shared

import phishtree as pt
from phishtree.render.sql import to_sql
from phishtree.render.sql.dialects import DIALECTS
from phishtree.table.frames import match_table
from phishtree.table.typed import Column, Table
from phishtree.tree.arrays import FRACTIONAL

ALGORITHMS = ["cart", "id3", "c45", "forest", "boosted"]
NO_YES = [leaf(1, 0), leaf(0, 1)]


@pytest.fixture(scope="module", params=OPENERS)
def database(request):
    with OPENERS[request.param]() as opened:
        yield opened


def dialects_of(database):
    return ["mysql"] if database.dialect == "mysql" else [database.dialect, None]


def assert_agrees(database, model, table, records=None, dialects=None):
    database.load(records or as_records(table))
    predictions = model.predict(table).tolist()
    probabilities = model.predict_proba(table)
    leaves = model.apply(table)
    for dialect in dialects or dialects_of(database):

        def select(output, label=None, dialect=dialect):
            return database.select(to_sql(model, output, dialect, label))

        assert select("class") == (predictions if model.labels else close_to(predictions))
        assert select("leaf") == (leaves if len(model.trees) > 1 else leaves[:, 0]).tolist()
        if model.labels:
            usual = probabilities[:, 1] if len(model.labels) == 2 else probabilities.max(axis=1)
            assert select("probability") == close_to(usual.tolist())
            assert select("probability", model.labels[0]) == close_to(probabilities[:, 0].tolist())


def close_to(numbers):
    return pytest.approx(numbers, rel=1e-12, abs=1e-12)


def assert_reads(database, model, cells, sql_type=None, dialects=None):
    """The first column holds `cells`."""
    name = model.columns[0].name
    database.load([{name: cell} for cell in cells], sql_type and {name: sql_type})
    expected = model.predict(match_table({name: cells}, model.columns, True)).tolist()
    assert len(set(expected)) > 1
    for dialect in dialects or [database.dialect]:
        assert database.select(to_sql(model, dialect=dialect)) == expected


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("classes", [("a'b\\", "色", "{x}"), (-1, 1), (False, True), (0.1, 2.0), None])
def test_random_models_with_missing_values_ties_boundaries_and_hostile_names(database, algorithm, classes):
    model = random_model(len(str(classes)), algorithm, classes, depth=4 if algorithm in ALGORITHMS[3:] else 5)
    assert_agrees(database, model, probing_rows(model, 100))


def test_a_log_link(database):
    model = replace(random_model(0, "boosted", None, depth=2), link_function="log")
    assert_agrees(database, model, probing_rows(model, 20))


@pytest.mark.parametrize(("depth", "missing"), [(3000, 0), (300, FRACTIONAL)])
def test_deep_trees_stay_within_every_nesting_limit(database, depth, missing):
    model = chain(depth, missing)
    assert_agrees(database, model, probing_rows(model, 10), dialects=[database.dialect])


@pytest.mark.parametrize("aggregation", ["single", "mean"])
def test_a_tree_too_bushy_to_nest_with_the_longest_conditions(database, aggregation):
    columns = (Column("x", "date", missing_words=("TBD", "1900-01-01")),)
    model = replace(balanced(8), columns=columns, aggregation=aggregation)
    table = Table(columns, np.arange(0.0, 257, 7)[:, None])
    database.load(as_records(table))
    for dialect in dialects_of(database):
        assert database.select(to_sql(model, dialect=dialect)) == model.predict(table).tolist()


def test_more_trees_than_an_expression_may_be_deep(database):
    model = random_model(0, "boosted", ("no", "yes"), depth=1, columns=(0, 1))
    model = replace(model, trees=model.trees * 250)
    table = probing_rows(model, 10)
    database.load(as_records(table))
    assert database.select(to_sql(model, dialect=database.dialect)) == model.predict(table).tolist()


def test_a_tie_made_by_fractional_instances_goes_to_the_earliest_class(database):
    leaves = [leaf(0, 1), leaf(0, 2), leaf(3, 0), leaf(0, 4), leaf(4, 0)]
    database.load([{"colour": None}, {"colour": "new"}])
    for turn in range(5):
        children = leaves[turn:] + leaves[:turn]
        model = model_of(Spec((), 0, children, levels={at: at for at in range(5)}, missing=FRACTIONAL), COLUMNS[3:4])
        assert database.select(to_sql(model, dialect=database.dialect)) == ["no", "no"]


@needs_shared
@pytest.mark.parametrize(
    ("estimator", "name", "target"),
    [
        (pt.ID3Classifier(), "vote", None),
        (pt.C45Classifier(), "soybean", None),
        (pt.C45Classifier(), "colic", None),
        (pt.CARTClassifier(), "autos", None),
        (pt.CARTRegressor(), "autos", "width"),
        (pt.ForestRegressor(n_estimators=4), "autos", "width"),
        (pt.BoostedRegressor(n_estimators=8, loss="poisson"), "autos", "width"),
        (pt.ForestClassifier(n_estimators=8), "autos", None),
        (pt.BoostedClassifier(n_estimators=8), "colic", None),
    ],
)
def test_models_fitted_to_real_tables(database, estimator, name, target):
    X, y = pt.read_table(TABLES / f"{name}.arff", target)
    model = estimator.fit(X, y).model_
    X = X[::3]
    assert_agrees(database, model, match_table(X, model.columns, True), X.to_dicts(), [database.dialect])


@pytest.mark.parametrize(
    "estimator", [pt.CARTClassifier(), pt.ForestClassifier(n_estimators=2), pt.BoostedClassifier()]
)
def test_one_class(database, estimator):
    estimator.fit({"size": [1.0, 2.0, 3.0]}, ["yes"] * 3)
    database.load([{"size": 1.0}])
    assert database.select(estimator.to_sql(dialect=database.dialect)) == ["yes"]
    assert database.select(estimator.to_sql("probability", database.dialect)) == [1]


@pytest.mark.parametrize("missing", [0, 1, FRACTIONAL])
def test_nan_is_a_missing_value(database, missing):
    model = model_of(Spec((), 0, [leaf(3, 0), leaf(0, 2)], 2.0, missing=missing), COLUMNS[:1])
    assert_reads(database, model, [math.nan, 1.0, 3.0], dialects=dialects_of(database))


def test_numbers_held_as_text(database):
    model = model_of(Spec((), 0, NO_YES, 2.0, missing=1), [Column("size", missing_words=("TBD", "-99"))])
    cells = ["0", "0.0", "-1e3", "10", "2", " tbd", "-99.0", None]
    assert_reads(database, model, cells, dialects=dialects_of(database))
    if database.dialect != "postgresql":  # It stops with an error.
        assert_reads(database, model, [*cells, "", "NA", "?"])


def test_every_double_is_read_exactly(database):
    random = np.random.default_rng(0)
    values = (random.random(3000) * 10.0 ** random.integers(-25, 25, 3000)).tolist()
    values += random.random(3000).round(7).tolist()
    database.load([{"x": 0}])
    dialect = DIALECTS[database.dialect]
    for start in range(0, len(values), 1000):
        some = values[start : start + 1000]
        assert database.select(", ".join(dialect.double(dialect.literal(value)) for value in some)) == [some]


@pytest.mark.parametrize("kind", ["tree", "fractional", "forest"])
def test_a_collation_that_ignores_case_does_not_merge_categories(database, kind):
    column = Column("gene", "categorical", ("Ab", "aB", "é", "e", "e "), merges_spellings=True)
    levels = {0: 0, 1: 1, 2: 0, 3: 1, 4: 0}
    model = model_of(Spec((), 0, NO_YES, levels=levels, missing=FRACTIONAL if kind == "fractional" else 0), [column])
    if database.dialect == "postgresql":
        database.run(
            "CREATE COLLATION IF NOT EXISTS loose (provider=icu, locale='und-u-ks-level1', deterministic=false)"
        )
    collation = {"postgresql": "loose", "mysql": "latin1_swedish_ci"}.get(database.dialect, "NOCASE")
    model = replace(model, aggregation="mean") if kind == "forest" else model
    assert_reads(database, model, [*column.categories, "AB", "ab", "E"], f"{database.text_type} COLLATE {collation}")


def test_backslashes_mean_the_same_under_either_setting(database):
    settings = {
        "postgresql": ("SET standard_conforming_strings = off", "RESET standard_conforming_strings"),
        "mysql": ("SET sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI'", "SET sql_mode = DEFAULT"),
    }
    change, restore = settings.get(database.dialect, ("SELECT 1", "SELECT 1"))
    column = Column("path", "categorical", ("C:\\new\\", "\\' OR 1=1 -- ", "a\r\nb", "other"))
    model = model_of(Spec((), 0, NO_YES, levels={0: 1, 1: 1, 2: 1, 3: 0}), [column], classes=("n\\", "y\\n"))
    database.load([{"path": category} for category in column.categories])
    database.run(change)
    try:
        assert database.select(to_sql(model, dialect=database.dialect)) == ["y\\n"] * 3 + ["n\\"]
    finally:
        database.run(restore)


@pytest.mark.parametrize(
    ("categories", "cells"),
    [
        ((False, True), [True, False, None]),
        ((False, True), [1, 0, None]),
        ((False, True), ["TRUE", "false", None]),
        (("False", "True"), [True, False, None]),
        ((1, 0), ["1", "0", None]),
        (("1", "2"), [1, 2, 3]),
        (("-1", "1"), [-1, 1, 3]),
        (("0.5", "2"), [0.5, 2.0, 3.0]),
        (("1-2", "3-4"), ["1-2", " 3-4", "5"]),
        ((2**60, 2**60 + 1), [2**60, 2**60 + 1]),
    ],
)
def test_categories_held_in_another_type(database, categories, cells):
    model = model_of(Spec((), 0, NO_YES, levels={0: 0, 1: 1}), [Column("x", "categorical", categories)])
    assert_reads(database, model, cells)


def around(threshold):
    """A model that splits there, and moments on both sides."""
    model = model_of(Spec((), 0, NO_YES, threshold.timestamp()), [Column("seen", "date")])
    steps = [timedelta(0), timedelta(microseconds=1), *(timedelta(hours=hours) for hours in (1, 6, 30))]
    return model, [threshold + sign * step for step in steps for sign in (-1, 1)]


def test_whole_days_against_a_threshold_at_midnight(database):
    model, _ = around(datetime(2024, 3, 1, tzinfo=UTC))
    assert_reads(database, model, [date(2024, 3, 1), date(2024, 3, 2)], dialects=dialects_of(database))


def test_zoned_timestamps_are_not_shifted_by_the_sessions_zone(database):
    if database.dialect not in ("duckdb", "postgresql"):
        pytest.skip("it has no zoned type")
    model, moments = around(datetime(2024, 3, 1, 23, 30, tzinfo=UTC))
    assert_reads(database, model, moments, "TIMESTAMPTZ", dialects_of(database))


@pytest.mark.parametrize("minutes", [0, 330, -480])
@pytest.mark.parametrize("separator", " T")
def test_timestamps_as_text_with_an_offset(database, minutes, separator):
    model, moments = around(datetime(2024, 3, 1, 23, 30, tzinfo=UTC))
    texts = [moment.astimezone(timezone(timedelta(minutes=minutes))).isoformat(separator) for moment in moments]
    assert_reads(database, model, [*texts, "2024-03-01", "2024-03-01T23:45:00Z", "2024-03-01 23:45"])


def test_mariadb_rejects_sql_written_for_another_database(database):
    if database.dialect != "mysql":
        pytest.skip("only MariaDB takes a quoted name for text")
    model = model_of(Spec((), 0, NO_YES, levels={0: 0, 1: 1}), COLUMNS[4:5])
    database.load([{"code": 0}])
    for dialect in DIALECTS.keys() - {"mysql"}:
        with pytest.raises(Exception, match="export with the dialect mysql"):
            database.select(to_sql(model, dialect=dialect))


def test_a_table_that_lacks_a_column_is_an_error(database):
    database.load([{"other": 1.0}])
    with pytest.raises(Exception, match="size"):
        database.select(to_sql(model_of(Spec((), 0, NO_YES, 2.0)), dialect=database.dialect))


@pytest.mark.parametrize(
    ("names", "dialect", "cause"),
    [
        ("aA", None, "letter case"),
        ("éÉ", "mysql", "letter case"),
        (["x" * 63 + "a", "x" * 63 + "b"], "postgresql", "63 bytes"),
        (["a\0"], None, "NUL"),
        ([""], None, "no name"),
    ],
)
def test_names_that_sql_cannot_hold_are_refused(names, dialect, cause):
    with pytest.raises(pt.InputError, match=cause):
        to_sql(model_of(Spec((), 0, NO_YES), map(Column, names)), dialect=dialect)


@pytest.mark.parametrize(
    ("classes", "asked", "cause"),
    [
        (("a", "b"), {"output": "proba"}, "output must be one of 'class', 'probability', 'leaf'"),
        (("a", "b"), {"dialect": "oracle"}, "dialect must be one of"),
        (("a", "b"), {"output": "probability", "label": "c"}, "no class 'c'; it has 'a', 'b'"),
        (("a", "b"), {"label": "a"}, "needs the output 'probability'"),
        (None, {"output": "probability"}, "regression model has no probability"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(classes, asked, cause):
    with pytest.raises(pt.InputError, match=cause):
        to_sql(random_model(0, classes=classes), **asked)


def test_a_huge_ensemble_is_refused_at_once():
    model = balanced(14)
    with pytest.raises(pt.InputError, match="limit for SQL is 1,000,000"):
        to_sql(replace(model, trees=model.trees * 40, aggregation="mean"))
