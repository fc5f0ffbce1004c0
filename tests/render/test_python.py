"""Exported Python is run, and must answer as `predict` does."""

import math
from datetime import date, datetime

import numpy as np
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
from phishtree.table.typed import Table
from phishtree.tree.arrays import FRACTIONAL


def in_python(model, records):
    scope = {}
    exec(to_python(model), scope)
    return [scope["predict"](record) for record in records]


def assert_agrees(model, table):
    expected = model.predict(table).tolist()
    assert in_python(model, as_records(table)) == (expected if model.labels else pytest.approx(expected, abs=1e-12))


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
@pytest.mark.parametrize("classes", [("a'b", "色", "{x}"), (-1, 1), (False, True), (0.5, 2.0), None])
def test_random_trees_with_missing_values_ties_boundaries_and_hostile_names(algorithm, classes):
    for seed in range(3):
        model = random_model(seed + 10 * len(classes or ()), algorithm, classes)
        assert_agrees(model, probing_rows(model, 150))


@pytest.mark.parametrize(("depth", "missing"), [(3000, 0), (300, FRACTIONAL)])
def test_deep_trees_stay_within_every_nesting_limit(depth, missing):
    model = chain(depth, missing)
    assert_agrees(model, probing_rows(model, 20))


def test_a_tie_made_by_mixing_goes_to_the_earliest_class():
    leaves = [leaf(0, 1), leaf(0, 2), leaf(3, 0), leaf(0, 4), leaf(4, 0)]
    for turn in range(5):
        children = leaves[turn:] + leaves[:turn]
        model = model_of(Spec((), 0, children, levels={at: at for at in range(5)}, missing=FRACTIONAL), COLUMNS[3:4])
        assert model.predict(Table(model.columns, np.array([[np.nan]]))).tolist() == ["no"]
        assert in_python(model, [{"colour": None}, {"colour": "new"}]) == ["no", "no"]


@needs_shared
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
def test_trees_fitted_to_real_tables(estimator, name, target):
    X, y = read_table(TABLES / f"{name}.arff", target)
    fitted = estimator().fit(X, y)
    assert in_python(fitted.model_, X.to_dicts()) == fitted.predict(X).tolist()
    assert_agrees(fitted.model_, probing_rows(fitted.model_))


def test_one_leaf():
    assert in_python(model_of(leaf(1, 2)), [{"size": 1.0}]) == ["yes"]


@pytest.mark.parametrize("missing", [0, 1, FRACTIONAL])
def test_nan_is_a_missing_value(missing):
    model = model_of(Spec((), 0, [leaf(3, 0), leaf(0, 2)], 2.0, missing=missing))
    assert in_python(model, [{"size": math.nan}]) == ["yes" if missing == 1 else "no"]


def test_whole_days_against_a_threshold_at_midnight():
    model = model_of(
        Spec((), 2, [leaf(1, 0), leaf(0, 1)], (datetime(2024, 3, 1) - datetime(1970, 1, 1)).days * 86400.0)
    )
    assert in_python(model, [{"seen": date(2024, 3, day)} for day in (1, 2)]) == ["no", "yes"]


def test_a_tree_too_bushy_to_nest():
    model = balanced(11)
    assert_agrees(model, Table(model.columns, np.arange(2049.0)[:, None]))


def test_python_reads_lists_and_the_text_of_a_csv_file():
    test = Spec((), 1, [leaf(1, 0), leaf(0, 1)], levels={0: 0, 2: 1})
    model = model_of(Spec((), 0, [test, leaf(1, 0)], 2.5), [COLUMNS[0], COLUMNS[4]])
    rows = [["2.5", "1"], ["", "1.0"], ["2.6", "1"], [2, "-1"], [None, 1]]
    assert in_python(model, rows) == ["yes", "yes", "no", "no", "yes"]


def test_an_ensemble_is_refused():
    with pytest.raises(InputError, match="needs a single tree"):
        to_python(random_model(0, "forest"))
