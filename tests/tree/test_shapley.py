"""SHAP values against their definition, and against the shap package."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import shap
from random_trees import chain, leaf, model_of, probing_rows, random_model, smoothed
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import phishtree as pt
from phishtree.runtime.kernels import always_compile, always_interpret
from phishtree.table.frames import match_table
from phishtree.tree.arrays import AS_MISSING, FRACTIONAL

ESTIMATORS = [name for name in pt.__all__ if name.endswith(("Classifier", "Regressor"))]


def branch_taken(tree, node, value):
    listed = slice(tree.level_start[node], tree.level_start[node + 1])
    branches = dict(zip(tree.levels[listed].tolist(), tree.level_branch[listed].tolist(), strict=True))
    if np.isnan(value):
        return tree.missing_branch[node]
    if not branches:
        return int(value > tree.threshold[node])
    other = tree.missing_branch[node] if tree.other_branch[node] == AS_MISSING else tree.other_branch[node]
    return branches.get(value, other)


def expectation(tree, row, known, node=0):
    """The tree's value where only the columns in `known` are."""
    children = range(tree.first_child[node], tree.first_child[node] + tree.n_children[node])
    if not children:
        return tree.value[node]
    column = tree.column[node]
    branch = branch_taken(tree, node, row[column]) if column in known else FRACTIONAL
    if branch != FRACTIONAL:
        return expectation(tree, row, known, children[branch])
    values = [expectation(tree, row, known, child) for child in children]
    return np.average(values, axis=0, weights=tree.weight[children])


def brute_force(model, row):
    """Shapley's formula, over every subset of each tree's columns."""
    n_outputs = len(model.expected_scores())
    values = np.zeros((len(row), n_outputs))
    for number, tree in enumerate(model.trees):
        outputs = [number % n_outputs] if model.aggregation == "sum" else slice(None)
        used = sorted(set(tree.column[tree.n_children > 0].tolist()))
        subsets = [frozenset(each) for size in range(len(used) + 1) for each in combinations(used, size)]
        worth = {subset: expectation(tree, row, subset) for subset in subsets}
        for subset in subsets:
            for column in set(used) - subset:
                weight = 1 / (len(used) * math.comb(len(used) - 1, len(subset)))
                values[column, outputs] += weight * (worth[subset | {column}] - worth[subset])
    return values / len(model.trees) if model.aggregation == "mean" else values


def assert_exact(model, table, n_checked=3):
    with always_compile():
        values = model.shap_values(table)
    assert values.sum(axis=1) + model.expected_scores() == pytest.approx(model.scores(table), abs=1e-9)
    for row in range(-n_checked, 0):
        assert values[row] == pytest.approx(brute_force(model, table.values[row].astype(float)), abs=1e-11)


def messy(n_rows=400):
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": random.normal(size=n_rows),
            "count": random.integers(0, 5, n_rows),
            "colour": random.choice(["red", "green", "blue", "white"], n_rows),
            "shape": random.choice(["round", "long", "flat"], n_rows),
        }
    )
    amounts = np.exp(X["size"] / 2) + X["count"] * (X["colour"] == "red") + (X["shape"] == "long")
    return X.mask(random.random(X.shape) < 0.1), (amounts + random.random(n_rows)).to_numpy()


@pytest.mark.small
@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45", "forest", "boosted"])
@pytest.mark.parametrize("classes", [("a", "b"), ("a", "b", "c"), None])
def test_random_models_against_brute_force(algorithm, classes):
    for seed in range(3):
        model = random_model(seed, algorithm, classes, depth=3 if algorithm in ("id3", "c45") else 4)
        assert_exact(model, probing_rows(model, 4))


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
def test_columns_that_are_split_again_and_again(algorithm):
    """With three columns, a row may be fractional at one split of a column and whole at the next."""
    for seed in range(4):
        model = random_model(seed, algorithm, depth=6, columns=(0, 3, 4))
        assert_exact(smoothed(model) if seed % 2 else model, probing_rows(model, 150), n_checked=8)


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_estimator_on_a_messy_table(name, n_classes):
    X, amounts = messy()
    regression = name.endswith("Regressor")
    estimator = getattr(pt, name)()
    if "n_estimators" in estimator.get_params():
        estimator.set_params(n_estimators=4)
    estimator.fit(X, amounts if regression else np.minimum(amounts // 2, n_classes - 1).astype(int))
    model = estimator.model_
    assert_exact(model, match_table(X, model.columns, True))
    scores = getattr(estimator, "decision_function", getattr(estimator, "predict_proba", estimator.predict))(X)
    values = estimator.shap_values(X)
    assert values.shape == (*X.shape, *scores.shape[1:])
    assert np.shape(estimator.expected_value_) == scores.shape[1:]
    assert values.sum(axis=1) + estimator.expected_value_ == pytest.approx(scores)


def test_a_poisson_model_is_explained_on_the_log_scale():
    X, amounts = messy()
    boosted = pt.BoostedRegressor(loss="poisson", n_estimators=10).fit(X, amounts)
    assert np.exp(boosted.shap_values(X).sum(axis=1) + boosted.expected_value_) == pytest.approx(boosted.predict(X))


@pytest.mark.parametrize("missing", [0, FRACTIONAL])
def test_a_very_deep_tree(missing):
    model = chain(3000, missing)
    table = probing_rows(model, 70)
    assert model.shap_values(table)[:, 0] == pytest.approx(model.scores(table) - model.expected_scores(), abs=1e-9)


def test_a_path_through_sixty_columns_still_adds_up():
    X = np.vstack([np.eye(60), np.zeros(60)])
    tree = pt.CARTRegressor(pruning="none").fit(X, np.append(1.5 ** np.arange(60) / 1.5**59, 0) + X.any(axis=1))
    assert tree.get_depth() > 50
    assert tree.shap_values(X).sum(axis=1) + tree.expected_value_ == pytest.approx(tree.predict(X), abs=1e-10)


@pytest.mark.small
def test_one_leaf_credits_nothing():
    model = model_of(leaf(1, 3))
    assert not model.shap_values(probing_rows(model, 3)).any()
    assert model.expected_scores().tolist() == [0.25, 0.75]


def test_values_do_not_depend_on_threads_the_batch_or_the_interpreter():
    model = random_model(1, "forest")
    table = probing_rows(model, 30_000)
    values = model.shap_values(table, n_jobs=1)
    assert (model.shap_values(table, n_jobs=3) == values).all()
    with always_interpret():
        assert replace(model).shap_values(table.take(slice(-2, None))) == pytest.approx(values[-2:], abs=1e-14)


@pytest.mark.parametrize(
    ("ours", "theirs"), [(pt.CARTClassifier, DecisionTreeClassifier), (pt.CARTRegressor, DecisionTreeRegressor)]
)
def test_the_shap_package_says_the_same_of_scikit_learns_tree(ours, theirs):
    random = np.random.default_rng(0)
    X = random.integers(-2, 3, size=(3000, 8))  # With few values, the two trees' thresholds part all rows alike.
    amounts = X[:, 0] * X[:, 1] + X[:, 2:].sum(axis=1) + random.normal(size=len(X))
    y = amounts if ours is pt.CARTRegressor else np.digitize(amounts, [-1, 1])
    settings = {"max_depth": 5, "min_samples_leaf": 60}
    tree = ours(pruning="none", **settings).fit(X, y)
    explainer = shap.TreeExplainer(theirs(**settings).fit(X, y))
    np.testing.assert_allclose(tree.shap_values(X), explainer.shap_values(X), atol=1e-6, strict=True)
    np.testing.assert_allclose(tree.expected_value_, explainer.expected_value, atol=1e-6)


def test_the_shap_package_says_the_same_of_boosted_trees_with_missing_values():
    X, amounts = messy()
    X = X[["size", "count"]].assign(noise=np.random.default_rng(1).random(len(X))).to_numpy()
    boosted = pt.BoostedClassifier(n_estimators=10, early_stopping=False).fit(X, amounts > 2)

    def described(tree):
        left = np.where(tree.n_children > 0, tree.first_child, -1)
        return {
            "children_left": left,
            "children_right": left + (left > 0),
            "children_default": left + tree.missing_branch,
            "features": tree.column,
            "thresholds": tree.threshold,
            "values": tree.value.copy(),
            "node_sample_weight": tree.weight,
        }

    explainer = shap.TreeExplainer({"trees": [described(tree) for tree in boosted.model_.trees]})
    np.testing.assert_allclose(boosted.shap_values(X), explainer.shap_values(X), atol=1e-10, strict=True)


@pytest.mark.parametrize("columns", [["size", "count"], ["size", "count", "colour", "shape"]])
def test_kernel_explainer_takes_a_model_fitted_to_a_frame(columns):
    X, amounts = messy()
    X = X[columns]
    tree = pt.CARTClassifier().fit(X, amounts > 2)
    explainer = shap.KernelExplainer(tree.predict_proba, X[:20])
    values = explainer.shap_values(X[20:25], silent=True)
    assert values.sum(axis=1) + explainer.expected_value == pytest.approx(tree.predict_proba(X[20:25]))
    assert tree.feature_names_in_.tolist() == columns
