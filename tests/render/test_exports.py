"""Exported SQL and Python are run, and must answer as `predict` does."""

import math
import sqlite3
from datetime import date, datetime

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from random_trees import (
    COLUMNS,
    Spec,
    as_records,
    balanced,
    chain,
    leaf,
    model_of,
    probing_rows,
    random_model,
)
from shared_data import TABLES, needs_shared

from phishtree import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier, InputError, read_table
from phishtree.render.python import to_python
from phishtree.render.sql import literal, to_sql
from phishtree.table.typed import Column, Table
from phishtree.tree.arrays import FRACTIONAL


def in_sqlite(model, records):
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in records[0])
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE t ({names})")
    rows = [[v.isoformat() if isinstance(v, date) else v for v in record.values()] for record in records]
    database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(rows[0]))})", rows)
    return [answer for (answer,) in database.execute(f"SELECT {to_sql(model)} FROM t")]


def in_duckdb(model, records):
    database = duckdb.connect()
    database.register("t", pa.Table.from_pylist([{**record, "#": at} for at, record in enumerate(records)]))
    return [answer for (answer,) in database.execute(f'SELECT {to_sql(model)} FROM t ORDER BY "#"').fetchall()]


def in_python(model, records):
    scope = {}
    exec(to_python(model), scope)
    return [scope["predict"](record) for record in records]


everywhere = pytest.mark.parametrize("run", [in_sqlite, in_duckdb, in_python])


def assert_agrees(run, model, table):
    expected = model.predict(table).tolist()
    assert run(model, as_records(table)) == (expected if model.labels else pytest.approx(expected, abs=1e-12))


@everywhere
@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
@pytest.mark.parametrize("classes", [("a'b", "色", "{x}"), (-1, 1), (False, True), (0.5, 2.0), None])
def test_random_trees_with_missing_values_ties_boundaries_and_hostile_names(run, algorithm, classes):
    for seed in range(3):
        model = random_model(seed + 10 * len(classes or ()), algorithm, classes)
        assert_agrees(run, model, probing_rows(model, 150))


@everywhere
@pytest.mark.parametrize(("depth", "missing"), [(3000, 0), (300, FRACTIONAL)])
def test_deep_trees_stay_within_every_nesting_limit(run, depth, missing):
    model = chain(depth, missing)
    assert_agrees(run, model, probing_rows(model, 20))


@everywhere
def test_a_tie_made_by_mixing_goes_to_the_earliest_class(run):
    leaves = [leaf(0, 1), leaf(0, 2), leaf(3, 0), leaf(0, 4), leaf(4, 0)]
    for turn in range(5):
        children = leaves[turn:] + leaves[:turn]
        model = model_of(Spec((), 0, children, levels={at: at for at in range(5)}, missing=FRACTIONAL), COLUMNS[3:4])
        assert model.predict(Table(model.columns, np.array([[np.nan]]))).tolist() == ["no"]
        assert run(model, [{"colour": None}, {"colour": "new"}]) == ["no", "no"]


@needs_shared
@everywhere
@pytest.mark.parametrize(
    ("estimator", "name", "target"),
    [
        (ID3Classifier, "vote", None),
        (C45Classifier, "soybean", None),
        (C45Classifier, "colic", None),
        (CARTClassifier, "autos", None),
        (CARTRegressor, "autos", "width"),
    ],
)
def test_trees_fitted_to_real_tables(run, estimator, name, target):
    X, y = read_table(TABLES / f"{name}.arff", target)
    fitted = estimator().fit(X, y)
    assert run(fitted.model_, X.to_dicts()) == fitted.predict(X).tolist()
    assert_agrees(run, fitted.model_, probing_rows(fitted.model_))


@everywhere
def test_one_leaf(run):
    assert run(model_of(leaf(1, 2)), [{"size": 1.0}]) == ["yes"]


@everywhere
@pytest.mark.parametrize("missing", [0, 1, FRACTIONAL])
def test_nan_is_a_missing_value(run, missing):
    model = model_of(Spec((), 0, [leaf(3, 0), leaf(0, 2)], 2.0, missing=missing))
    assert run(model, [{"size": math.nan}]) == ["yes" if missing == 1 else "no"]


@everywhere
def test_whole_days_against_a_threshold_at_midnight(run):
    model = model_of(
        Spec((), 2, [leaf(1, 0), leaf(0, 1)], (datetime(2024, 3, 1) - datetime(1970, 1, 1)).days * 86400.0)
    )
    assert run(model, [{"seen": date(2024, 3, day)} for day in (1, 2)]) == ["no", "yes"]


def test_both_databases_read_every_double_exactly():
    random = np.random.default_rng(0)
    values = (random.random(6000) * 10.0 ** random.integers(-25, 25, 6000)).tolist()
    values += random.random(6000).round(7).tolist()
    query = "VALUES " + ", ".join(f"({literal(value)})" for value in values)
    for database in (sqlite3.connect(":memory:"), duckdb.connect()):
        assert [value for (value,) in database.execute(query).fetchall()] == values


@everywhere
def test_a_tree_too_bushy_to_nest(run):
    model = balanced(11)
    assert_agrees(run, model, Table(model.columns, np.arange(2049.0)[:, None]))


def test_python_reads_lists_and_the_text_of_a_csv_file():
    test = Spec((), 1, [leaf(1, 0), leaf(0, 1)], levels={0: 0, 2: 1})
    model = model_of(Spec((), 0, [test, leaf(1, 0)], 2.5), [COLUMNS[0], COLUMNS[4]])
    rows = [["2.5", "1"], ["", "1.0"], ["2.6", "1"], [2, "-1"], [None, 1]]
    assert in_python(model, rows) == ["yes", "yes", "no", "no", "yes"]


@pytest.mark.parametrize("export", [to_sql, to_python])
def test_an_ensemble_is_refused(export):
    with pytest.raises(InputError, match="needs a single tree"):
        export(random_model(0, "forest"))


@pytest.mark.parametrize(("names", "cause"), [("aA", "letter case"), (["a\0"], "NUL"), ([""], "no name")])
def test_names_that_sql_cannot_hold_are_refused(names, cause):
    with pytest.raises(InputError, match=cause):
        to_sql(model_of(Spec((), 0, [leaf(1, 0), leaf(0, 1)]), map(Column, names)))
