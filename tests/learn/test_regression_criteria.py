"""Absolute error and Poisson deviance, against a splitter that tries everything and against scikit-learn."""

import numpy as np
import pytest
from random_tables import mixed_table
from sklearn.tree import DecisionTreeRegressor

import phishtree as pt
from phishtree.learn.criteria import CRITERIA
from phishtree.learn.exact import learner
from phishtree.learn.settings import Settings
from phishtree.learn.training import train
from phishtree.table.typed import Target


def total_impurity(name, y, w):
    if name == "poisson" and not y.any():
        return np.inf  # Such a leaf would call every later count impossible.
    return w.sum() * CRITERIA[name].impurity(y, w)


def threshold_splits(x):
    for value in np.unique(x[x == x]):
        yield from (x <= value, (x <= value) | np.isnan(x))


@pytest.mark.small
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("name", ["absolute_error", "poisson"])
def test_the_root_takes_the_best_threshold(monkeypatch, name, seed):
    monkeypatch.setattr(learner, "most_histogram_bins", lambda *_: [0, 64][seed // 6])
    table, target = mixed_table(seed, 70, 0, missing=0.2 * (seed % 2))
    random = np.random.default_rng(seed)
    y = random.poisson(np.exp((target.values - 1000) / 2)) * (1.0 if seed % 3 else 1e7)
    w = random.exponential(size=70) + 0.01 if seed % 4 > 1 else np.ones(70)
    numeric = [at for at, column in enumerate(table.columns) if column.kind == "numeric"]
    table = type(table)(tuple(table.columns[at] for at in numeric), table.values[:, numeric])
    tree = train(table, Target("y", y), Settings(pruning="none", criterion=name, max_depth=1), w).trees[0]
    sides = [
        total_impurity(name, y[left], w[left]) + total_impurity(name, y[~left], w[~left])
        for x in table.values.T
        for left in threshold_splits(x)
        if 0 < left.sum() < 70
    ]
    assert tree.gain[0] == pytest.approx(total_impurity(name, y, w) - min(sides), rel=1e-8, abs=1e-8)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", ["absolute_error", "poisson"])
def test_trees_are_scikit_learn_s(name, weighted):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 3)).astype(np.float32)
    y = random.gamma(2, np.exp(X[:, 0] - X[:, 1] ** 2 / 2))
    weights = random.uniform(0.5, 2, 3000) if weighted else None
    settings = {"criterion": name, "max_depth": 3, "min_samples_leaf": 30}
    ours = pt.CARTRegressor(pruning="none", **settings).fit(X, y, weights)
    theirs = DecisionTreeRegressor(**settings).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
    paths = [model.cost_complexity_pruning_path(X, y, weights) for model in (ours, theirs)]
    np.testing.assert_allclose(paths[0].impurities, paths[1].impurities)


def test_absolute_error_sees_past_outliers_in_numbers_and_categories():
    random = np.random.default_rng(0)
    X = {"size": random.random(2000), "kind": random.choice(list("abcdefgh"), 2000)}
    clean = 5.0 * (X["size"] > 0.5) + 3 * np.isin(X["kind"], list("adeh"))
    y = clean + random.normal(size=2000) * 0.3 + (random.random(2000) < 0.03) * random.normal(size=2000) * 1e4
    model = pt.CARTRegressor(criterion="absolute_error", min_samples_leaf=20).fit(X, y)
    assert np.abs(model.predict(X) - clean).mean() < 0.1


def test_poisson_predicts_no_zero_and_refuses_negative_targets():
    random = np.random.default_rng(0)
    X = {"age": random.random(1000), "kind": random.choice(list("abcd"), 1000)}
    y = random.poisson(X["age"] * (X["kind"] != "a"))
    for pruning in ("none", "cost", "post"):
        assert pt.CARTRegressor(criterion="poisson", pruning=pruning).fit(X, y).predict(X).min() > 0
    with pytest.raises(pt.InputError, match=r"row \d+ .* is negative"):
        pt.CARTRegressor(criterion="poisson").fit(X, y - 1)


@pytest.mark.parametrize("outlier", [1e3, 999_999_999])
def test_outliers_do_not_prune_away_a_tree_of_medians(tmp_path, outlier):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 2))
    clean = X[:, 0] + 0.1 * random.normal(size=300)
    y = np.where(np.arange(300) % 50 == 0, outlier, clean)
    model = pt.CARTRegressor(criterion="absolute_error").fit(X, y)
    assert model.score(X, clean) > 0.85
    assert model.min_samples_leaf_ == 17
    model.save(tmp_path / "model.json")
    assert pt.load(tmp_path / "model.json").min_samples_leaf_ == 17
    assert str(model.trace(X, y)).endswith("kept")  # The root, so the trace regrew this tree.
