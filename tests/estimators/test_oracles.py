"""Agreement with Weka, scikit-learn and the textbooks."""

import re

import numpy as np
import polars as pl
import pytest
from shared_data import ORACLES, TABLES, UCI, needs_shared
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import phishtree as pt

# J48 merges values within 1e-5 of each other, and on these tables alone that changes its tree.
CLOSE_VALUES = {"glass"}


def tables_with(oracle):
    return sorted(path.parent.name for path in ORACLES.glob(f"*/{oracle}.txt")) or ["absent"]


def oracle_probabilities(name, oracle, classes):
    frame = pl.read_csv(ORACLES / name / f"{oracle}.pred.csv.gz", infer_schema=False)
    return frame.select(f"p_{label}" for label in classes).cast(float).to_numpy()


@needs_shared
@pytest.mark.parametrize(("oracle", "pruning"), [("j48", "error"), ("j48-U", "none")])
@pytest.mark.parametrize("name", tables_with("j48"))
def test_c45_is_j48(name, oracle, pruning):
    X, y = pt.read_table(TABLES / f"{name}.arff")
    if name in CLOSE_VALUES:
        X = X.with_columns(merge_close_values(X[column]) for column in X.columns)
    model = pt.C45Classifier(pruning=pruning).fit(X, y)
    sizes = re.findall(r"(?:Leaves|the tree)\s+:\s+(\d+)", (ORACLES / name / f"{oracle}.txt").read_text("utf-8"))
    assert [model.get_n_leaves(), model.get_n_nodes()] == list(map(int, sizes))
    np.testing.assert_allclose(model.predict_proba(X), oracle_probabilities(name, oracle, model.classes_), atol=1e-6)


def merge_close_values(column):
    values, index = np.unique(column.to_numpy(), return_inverse=True)
    for at in range(len(values) - 2, -1, -1):
        if values[at] + 1e-5 >= column.filter(column > values[at]).min():
            values[at] = values[at + 1]
    return pl.Series(column.name, values[index])


@needs_shared
@pytest.mark.parametrize("name", tables_with("id3"))
def test_id3_is_wekas(name):
    X, y = pt.read_table(TABLES / f"{name}.arff")
    model, printed = pt.ID3Classifier().fit(X, y), (ORACLES / name / "id3.txt").read_text("utf-8")
    np.testing.assert_allclose(model.predict_proba(X), oracle_probabilities(name, "id3", model.classes_), atol=1e-9)
    assert next(iter(model.to_dict())) == re.search(r"^(\S+) = ", printed, re.MULTILINE)[1]


@needs_shared
def test_textbook_trees():
    assert pt.ID3Classifier().fit(*pt.read_table(TABLES / "weather.nominal.arff")).to_dict() == {
        "outlook": {
            "sunny": {"humidity": {"high": "no", "normal": "yes"}},
            "overcast": "yes",
            "rainy": {"windy": {"TRUE": "no", "FALSE": "yes"}},
        }
    }
    by_colour = {"色泽": {"青绿": "是", "乌黑": {"触感": {"硬滑": "是", "软粘": "否"}}, "浅白": "是"}}
    assert pt.ID3Classifier().fit(*pt.read_table(TABLES / "watermelon2.arff")).to_dict() == {
        "纹理": {
            "清晰": {"根蒂": {"蜷缩": "是", "稍蜷": by_colour, "硬挺": "否"}},
            "稍糊": {"触感": {"硬滑": "否", "软粘": "是"}},
            "模糊": "否",
        }
    }


@needs_shared
def test_the_uci_tables_published_values():
    X, y = pt.read_table(UCI / "phishing-websites.arff")
    assert (pt.entropy(y), pt.gini(y)) == pytest.approx((0.990624, 0.493515), abs=5e-7)
    for name, expected in {
        "SSLfinal_State": (0.499483, 0.375733, 0.195029),
        "URL_of_Anchor": (0.477303, 0.316477, 0.227166),
        "Prefix_Suffix": (0.123432, 0.218732, 0.433540),
    }.items():
        measured = [measure(X[name], y) for measure in (pt.information_gain, pt.gain_ratio, pt.gini_index)]
        assert measured == pytest.approx(expected, abs=5e-7)
    model = pt.C45Classifier().fit(X, y)
    assert (model.get_n_nodes(), model.get_n_leaves(), (model.predict(X) == y.to_numpy()).sum()) == (297, 169, 10_753)


@needs_shared
def test_gain_with_missing_values_is_the_textbooks():
    X, y = pt.read_table(TABLES / "watermelon2a.arff")
    assert [pt.information_gain(X[name], y) for name in ("色泽", "纹理")] == pytest.approx([0.252, 0.424], abs=5e-4)


@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 5, "min_samples_leaf": 8},
        {"min_samples_leaf": 0.02},
        {"min_samples_split": 150, "min_samples_leaf": 5},
        {"max_leaf_nodes": 17},
        {"min_impurity_decrease": 0.004},
        {"min_weight_fraction_leaf": 0.03},
        {"ccp_alpha": 0.005},
    ],
)
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_cart_is_scikit_learns_where_nothing_ties(limits, criterion, missing):
    random = np.random.default_rng(3)
    X, weights = random.normal(size=(1_500, 5)).astype(np.float32), random.uniform(0.5, 2, 1_500)
    y = X[:, 0] * X[:, 1] + X[:, 2] + random.normal(size=1_500)
    X[random.random(X.shape) < missing] = np.nan
    kinds = (pt.CARTRegressor, DecisionTreeRegressor)
    if criterion != "squared_error":
        y, kinds = np.digitize(y, [-0.7, 0.7]), (pt.CARTClassifier, DecisionTreeClassifier)
    limits = {"ccp_alpha": 0.0, "min_samples_leaf": 12, "criterion": criterion} | limits
    ours, theirs = (kind(**limits).fit(X, y, weights) for kind in kinds)
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    answer = "predict" if criterion == "squared_error" else "predict_proba"
    np.testing.assert_allclose(getattr(ours, answer)(X), getattr(theirs, answer)(X), atol=1e-9)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    np.testing.assert_array_equal(ours.decision_path(X).sum(axis=1), theirs.decision_path(X).sum(axis=1))
    our_path, their_path = (model.cost_complexity_pruning_path(X, y, weights) for model in (ours, theirs))
    first = (their_path.ccp_alphas < 1e-12).sum() - 1  # Rounding makes scikit-learn split a few pure nodes.
    np.testing.assert_allclose(our_path.ccp_alphas, their_path.ccp_alphas[first:], atol=1e-9)
    np.testing.assert_allclose(our_path.impurities, their_path.impurities[first:], atol=1e-9)
