"""Exported ONNX is run in onnxruntime, and must answer as `predict` and `predict_proba` do."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from random_trees import Spec, as_records, chain, leaf, model_of, probing_rows, random_model
from shared_data import TABLES, needs_shared

import phishtree as pt
from phishtree.render.onnx import to_onnx
from phishtree.table.frames import match_table
from phishtree.table.typed import Column, Table

NO_YES = [leaf(1, 0), leaf(0, 1)]


def session_of(exported):
    onnx.checker.check_model(exported, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(exported.SerializeToString(), options)


def assert_agrees(model, table):
    records = as_records(table)
    inputs = {}
    for at, column in enumerate(model.columns):
        cells = [record[column.name] for record in records]
        if column.kind != "categorical":
            inputs[column.name] = table.values[:, at].astype(float)
        elif any(isinstance(category, str) for category in column.categories):
            inputs[column.name] = np.array([cell or "" for cell in cells], object)
        else:
            inputs[column.name] = np.array(cells, float)
    answers, *probabilities = session_of(to_onnx(model)).run(None, inputs)
    if model.labels:
        assert answers.tolist() == model.predict(table).tolist()
        np.testing.assert_allclose(probabilities[0], model.predict_proba(table), atol=1e-12, rtol=0, strict=True)
    else:
        np.testing.assert_allclose(answers, model.predict(table), atol=1e-12, rtol=1e-12, strict=True)


@pytest.mark.parametrize("algorithm", ["cart", "forest", "boosted"])
@pytest.mark.parametrize("classes", [("a'b", "色", "{x}"), (-1, 1), (False, True), (0.1, 2.0), None])
def test_random_models_with_missing_values_ties_and_values_beside_thresholds(algorithm, classes):
    for seed in range(5):
        model = random_model(seed, algorithm, classes)
        assert_agrees(model, probing_rows(model, 300))


def test_multiway_splits_with_empty_branches():
    for seed in range(10):
        model = random_model(seed, "c45")
        [tree] = model.trees
        missing_branch = np.arange(len(tree), dtype=np.int32) % np.maximum(tree.n_children, 1)
        model = replace(model, trees=(replace(tree, missing_branch=missing_branch),))
        assert_agrees(model, probing_rows(model, 300))


def test_many_trees_and_a_log_link():
    model = random_model(0, "boosted", None, depth=2)
    model = replace(model, trees=model.trees * 12, link_function="log")
    assert_agrees(model, probing_rows(model))


@pytest.mark.parametrize("model", [chain(10_000), model_of(leaf(1, 2))], ids=["deep", "one leaf"])
def test_extreme_shapes(model):
    assert_agrees(model, probing_rows(model))


@pytest.mark.parametrize(("n_levels", "depth"), [(10, 40), (20, 40), (100, 40), (40_000, 2)])
def test_long_lists_of_categories_within_each_other(n_levels, depth):
    columns = [Column(f"c{at}", "categorical", tuple(range(n_levels))) for at in range(depth)]
    spec = leaf(0, 1)
    for at in range(depth):
        spec = Spec((), at, [leaf(1, at % 2), spec], levels={level: int(level % 10 > 0) for level in range(n_levels)})
    model = model_of(spec, columns)
    assert_agrees(model, probing_rows(model, 300, missing=0.02))


@needs_shared
@pytest.mark.parametrize(
    ("estimator", "name", "target"),
    [
        (pt.CARTClassifier(), "soybean", None),
        (pt.CARTClassifier(multiway=True), "soybean", None),
        (pt.CARTRegressor(), "autos", "width"),
        (pt.ForestRegressor(), "autos", "width"),
        (pt.BoostedRegressor(loss="poisson"), "autos", "width"),
        (pt.ForestClassifier(), "autos", None),
        (pt.BoostedClassifier(), "colic", None),
        (pt.BoostedClassifier(n_estimators=40), "autos", None),
    ],
)
def test_models_fitted_to_real_tables(estimator, name, target):
    X, y = pt.read_table(TABLES / f"{name}.arff", target)
    model = estimator.fit(X, y).model_
    assert_agrees(model, match_table(X, model.columns, True))
    assert_agrees(model, probing_rows(model))


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        (Column("x", "categorical", ("blue", "red"), merges_spellings=True), ["red", "RED", " Red", "red.", "new", ""]),
        (Column("x", "categorical", (2**60, 2**60 + 1)), [2**60, 2**60 + 1, 0]),
        (Column("x", missing_words=("99", "TBD")), [0.0, 1.0, 99.0]),
    ],
)
def test_cells_are_matched_as_by_predict(column, cells):
    model = model_of(Spec((), 0, NO_YES, 0.5, levels={0: 0, 1: 1} if column.categories else {}), [column])
    inputs = {"x": np.array(cells, object if isinstance(cells[0], str) else None)}
    expected = model.predict(match_table(inputs, model.columns, True)).tolist()
    assert len(set(expected)) == 2
    assert session_of(to_onnx(model)).run(["label"], inputs)[0].tolist() == expected


def test_a_model_of_a_plain_array_takes_one_matrix():
    X = np.random.default_rng(0).normal(size=(200, 3))
    forest = pt.ForestClassifier(n_estimators=4).fit(X, X.argmax(axis=1))
    session = session_of(forest.to_onnx())
    assert (session.run(["label"], {"X": X})[0] == forest.predict(X)).all()
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == [0, 1, 2]


def test_columns_may_have_the_names_of_outputs_or_hold_nothing():
    columns = [Column("label"), Column("constant_0"), Column("empty", "categorical")]
    model = model_of(Spec((), 0, NO_YES, 0.5), columns)
    assert [output.name for output in to_onnx(model).graph.output] == ["label_", "probabilities"]
    assert_agrees(model, Table(model.columns, np.array([[0, 0, np.nan], [1, 0, np.nan]])))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (random_model(0, "c45"), "cannot express this c45 model, in which a row with a missing value"),
        (model_of(Spec((), 0, NO_YES), [Column("")]), "no name"),
        (chain(10_001), "too deep"),
    ],
)
def test_what_cannot_be_expressed_is_refused(model, cause):
    with pytest.raises(pt.InputError, match=cause):
        to_onnx(model)


def test_without_the_extra_the_command_says_what_to_install(tmp_path):
    program = "import sys; sys.modules['onnx'] = None; from phishtree.cli import main; main()"
    command = [sys.executable, "-c", program, "export", "uci", "--to", "onnx", "-o", tmp_path / "model.onnx"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert "needs the onnx package: pip install" in result.stderr
