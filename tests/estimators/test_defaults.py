"""The default tree on the tables that people really have."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

import phishtree as pt

MODELS = [
    pt.CARTClassifier(),
    pt.ForestClassifier(n_estimators=20),
    pt.BoostedClassifier(n_estimators=60, early_stopping=True),
]


def rare_outcome(seed, n_rows=8000):
    """Three risk bands, none of them near one half."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.random((n_rows, 5)), columns=list("abcde"))
    risk = np.select([X.a > 0.8, X.b > 0.5], [0.2, 0.06], 0.01)
    return X, (random.random(n_rows) < risk) * 1, risk


def noisy_rule(seed, n_rows):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 5))
    return X, (X[:, 0] > 0) ^ (random.random(n_rows) < 0.2)


@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "roc_auc"])
def test_a_rare_outcome_keeps_its_risk_bands(scoring):
    model = pt.CARTClassifier(scoring=scoring).fit(*rare_outcome(0)[:2])
    X, y, risk = rare_outcome(1)
    predicted = model.predict_proba(X)[:, 1]
    assert roc_auc_score(y, predicted) > roc_auc_score(y, risk) - 0.02
    assert log_loss(y, predicted) < log_loss(y, risk) + (0.01 if scoring == "roc_auc" else 0.005)
    assert 3 <= model.get_n_leaves() <= 12


def test_counting_errors_gives_the_textbook_s_one_leaf():
    assert pt.CARTClassifier(scoring="accuracy").fit(*rare_outcome(0)[:2]).get_n_leaves() == 1


def test_no_class_is_impossible_and_a_clean_rule_stays_exact():
    X = np.random.default_rng(0).integers(0, 10, (2000, 3))
    y = (X[:, 0] > 4) + 2 * (X[:, 1] > 7)
    model = pt.CARTClassifier().fit(X, y)
    assert model.score(X, y) == 1
    assert model.get_n_leaves() == 4
    assert model.predict_proba(X).min() > 0
    assert model.predict_proba(X).max(axis=1).min() > 0.98


@pytest.mark.parametrize(
    "model",
    [pt.ID3Classifier(), pt.C45Classifier(), pt.CARTClassifier(pruning="none"), pt.CARTClassifier(ccp_alpha=0.01)],
)
def test_textbook_trees_give_the_frequencies_in_their_leaves(model):
    X, y = noisy_rule(0, 300)
    leaves = model.fit(X, y).apply(X)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], pd.Series(y).groupby(leaves).transform("mean"))


def test_smoothing_follows_its_formula():
    X, y = np.repeat([[0], [1]], [90, 10], axis=0), np.repeat([0, 1], [90, 10])
    model = pt.CARTClassifier(pruning="none", smoothing=50).fit(X, y)
    assert model.predict_proba([[1]])[0, 1] == pytest.approx(0.1 + 0.9 / (1 + 50 / 100 + 1 / 10))
    assert model.smoothing_ == 50


def test_the_scale_of_the_weights_changes_nothing():
    X, y, _ = rare_outcome(0, 2000)
    weights = np.random.default_rng(0).integers(1, 4, 2000) * 1.0
    first, second = (pt.CARTClassifier().fit(X, y, weights * scale).predict_proba(X) for scale in (1, 2.0**-10))
    assert np.abs(first - second).mean() < 0.01


@pytest.mark.parametrize("n_rows", [1000, 10_000])
@pytest.mark.parametrize("kind", [pt.CARTClassifier, pt.CARTRegressor])
def test_repeated_rows_do_not_reward_memory(kind, n_rows):
    X, y = noisy_rule(0, n_rows)
    rows = np.append(np.arange(n_rows), np.arange(n_rows * 4 // 10))
    assert kind().fit(X[rows], y[rows] * 1).get_n_leaves() <= 4


@pytest.mark.parametrize("cv", [None, GroupKFold(4)])
def test_groups_keep_near_copies_from_rewarding_memory(cv):
    X, y = noisy_rule(0, 300)
    patient = np.arange(300).repeat(8)
    X, y = X[patient] + np.random.default_rng(0).normal(size=(2400, 5)) * 1e-3, y[patient]
    assert pt.CARTClassifier().fit(X, y).get_n_leaves() > 30
    assert pt.CARTClassifier(cv=cv).fit(X, y, groups=[f"p{each}" for each in patient]).get_n_leaves() <= 6


@pytest.mark.parametrize("cv", [4, KFold(3), TimeSeriesSplit(3), [(np.arange(600), np.arange(600, 1000))]])
def test_cv_takes_what_scikit_learn_s_does(cv, tmp_path):
    X, y = noisy_rule(0, 1000)
    model = pt.CARTClassifier(cv=cv).fit(X, y, np.arange(1000) % 10 > 0)
    assert 2 <= model.get_n_leaves() <= 4
    model.save(tmp_path / "model.json")
    assert (pt.load(tmp_path / "model.json").predict_proba(X) == model.predict_proba(X)).all()


def with_codes(seed, codes, effect):
    """A rule on one number, plus `effect` for each code."""
    random = np.random.default_rng(seed)
    x = random.normal(size=len(codes))
    y = x + effect[codes] + random.logistic(size=len(codes)) > 1
    return pd.DataFrame({"x": x, "code": pd.Categorical(codes)}), y


def held_out_auc(model, X, y):
    half = len(y) // 2
    return roc_auc_score(y[half:], model.fit(X[:half], y[:half]).predict_proba(X[half:])[:, 1])


@pytest.mark.parametrize("n_codes", [100, 3000, 100_000])
@pytest.mark.parametrize("model", MODELS)
def test_a_column_of_meaningless_codes_costs_almost_nothing(model, n_codes):
    X, y = with_codes(0, np.random.default_rng(1).integers(0, n_codes, 12_000), np.zeros(n_codes))
    assert held_out_auc(model, X, y) > held_out_auc(model, X[["x"]], y) - 0.01


@pytest.mark.parametrize("has_long_tail", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_codes_that_matter_are_still_used(model, has_long_tail):
    random = np.random.default_rng(1)
    codes = random.zipf(1.2, 12_000) % 50_000 if has_long_tail else random.integers(0, 200, 12_000)
    X, y = with_codes(0, codes, random.normal(size=50_000) * 1.5)
    assert held_out_auc(model, X, y) > held_out_auc(model, X[["x"]], y) + 0.05


@pytest.mark.parametrize(
    "model", [pt.CARTClassifier(pruning="none", max_depth=1), pt.ForestClassifier(max_depth=1, bootstrap=False)]
)
def test_an_ordered_category_splits_in_its_order(model):
    grades = ["low", "rare", "middle", "high", "top"]
    given = np.repeat(["low", "middle", "high", "top"], [30, 10, 10, 12])
    y = np.isin(given, ["middle", "top"])

    def frame(values, ordered):
        return pd.DataFrame({"grade": pd.Categorical(values, grades, ordered)})

    assert model.fit(frame(given, False), y).score(frame(given, False), y) == 1
    model.fit(frame(given, True), y)
    assert model.predict(frame(["low", "middle", "high", "top"], True)).tolist() == [False, True, True, True]


@pytest.mark.parametrize(
    "model",
    [
        pt.ID3Classifier(),
        pt.C45Classifier(),
        pt.CARTClassifier(ccp_alpha=0.1),
        pt.ForestClassifier(),
        pt.BoostedClassifier(early_stopping=False),
    ],
)
def test_validation_rows_that_nothing_would_use_are_refused(model):
    X, y = noisy_rule(0, 50)
    with pytest.raises(pt.InputError, match="nothing would use the validation rows"):
        model.fit(X, y, X_val=X, y_val=y)


def test_validation_rows_tune_the_default_tree():
    (X, y, _), (X_val, y_val, _) = rare_outcome(0), rare_outcome(1)
    assert pt.CARTClassifier().fit(X, y, X_val=X_val, y_val=y_val).get_n_leaves() >= 3
    assert pt.CARTClassifier().fit(X, y, X_val=X_val, y_val=y_val[::-1]).get_n_leaves() <= 2


@pytest.mark.parametrize(
    ("model", "groups", "cause"),
    [
        (pt.CARTClassifier(scoring="f1"), None, "scoring must be one of"),
        (pt.CARTClassifier(scoring="squared_error"), None, "cannot judge"),
        (pt.CARTRegressor(scoring="brier"), None, "cannot judge"),
        (pt.CARTClassifier(scoring="roc_auc", pruning="post"), None, "one node at a time"),
        (pt.CARTClassifier(cv=1), None, "cv must be"),
        (pt.CARTClassifier(cv="five"), None, "cv cannot split"),
        (pt.CARTClassifier(cv=GroupKFold(3)), None, "cv cannot split"),
        (pt.CARTClassifier(), [1, 2], "one label for each"),
    ],
)
def test_bad_settings_name_their_cause(model, groups, cause):
    X, y = noisy_rule(0, 50)
    with pytest.raises(pt.InputError, match=cause):
        model.fit(X, y * 1, groups=groups)


def test_hundreds_of_classes_are_not_pruned_away():
    random = np.random.default_rng(0)
    X, centres = random.normal(size=(24_000, 10)), random.normal(size=(400, 10))
    y = (X @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
    default, unpruned = (pt.CARTClassifier(pruning=pruning).fit(X[:20_000], y[:20_000]) for pruning in ("cost", "none"))
    assert default.score(X[20_000:], y[20_000:]) > 0.8 * unpruned.score(X[20_000:], y[20_000:])
