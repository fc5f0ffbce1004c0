"""`monotonic_cst` in CART and forests."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier

import phishtree as pt

MODELS = [
    pt.CARTClassifier(),
    pt.CARTClassifier(pruning="none", criterion="entropy"),
    pt.CARTClassifier(pruning="error"),
    pt.CARTRegressor(pruning="none"),
    pt.CARTRegressor(pruning="post", criterion="poisson"),
    pt.CARTRegressor(max_depth=6, pruning="none", criterion="absolute_error"),
    pt.ForestClassifier(n_estimators=5),
    pt.ForestRegressor(n_estimators=5),
]


def answers(model, X):
    return model.predict_proba(X)[:, 1] if is_classifier(model) else model.predict(X)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("model", MODELS)
def test_no_row_s_prediction_goes_against_a_constraint(model, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "up": random.normal(size=600),
            "down": random.integers(0, 8, 600) * 1.0,
            "flag": random.random(600) < 0.5,
            "free": random.normal(size=600),
            "kind": random.choice(list("abc"), 600),
        }
    )
    y = np.exp(np.sin(3 * X.up) + X.up - (X.down - 3) ** 2 / 8 + X.free * (X.flag - 0.4) + random.normal(size=600))
    X.loc[random.random(600) < 0.1 * (seed % 2), ["up", "down"]] = np.nan
    directions = {"up": 1, "down": -1, "flag": 1}
    model = clone(model).set_params(monotonic_cst=directions if seed < 2 else [1, -1, 1, 0, 0])
    model.fit(X, y > y.median() if is_classifier(model) else y)
    grids = {"up": np.linspace(-3, 3, 25), "down": np.arange(8), "flag": [False, True]}
    for name, direction in directions.items():
        steps = np.diff([answers(model, X.assign(**{name: value})) for value in grids[name]], axis=0)
        assert (direction * steps).min() >= -1e-12
        assert name == "flag" or (direction * steps).max() > 0


@pytest.mark.parametrize("n_values", [10, 1000], ids=["histogram", "presorted"])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "absolute_error"])
def test_the_best_allowed_split_is_taken_when_the_best_is_not_allowed(criterion, n_values):
    x = (np.arange(1000) * n_values // 1000 / n_values)[:, None]
    y = (x[:, 0] < 0.2) | (x[:, 0] >= 0.9)
    kind = pt.CARTRegressor if criterion.endswith("error") else pt.CARTClassifier
    model = kind(criterion=criterion, pruning="none", max_depth=1, monotonic_cst=[1]).fit(x, y * 1)
    assert ((model.predict(x) == 1) == (x[:, 0] >= 0.9)).all()


def test_a_constrained_model_survives_saving(tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = pt.ForestClassifier(n_estimators=3, monotonic_cst={0: 1}).fit(X, X.sum(axis=1) > 0)
    model.save(tmp_path / "model.json")
    assert (pt.load(tmp_path / "model.json").predict_proba(X) == model.predict_proba(X)).all()


def test_a_multiway_tree_refuses_constraints():
    with pytest.raises(pt.InputError, match="two-way splits"):
        pt.CARTClassifier(multiway=True, monotonic_cst=[1]).fit([[0], [1]], [0, 1])
