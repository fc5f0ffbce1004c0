"""What boosted models promise their users."""

import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import phishtree as pt
from phishtree.learn.boosting import booster
from phishtree.tree import sweeping
from phishtree.tree.file import model_to_bytes

LOSSES = ["squared_error", "absolute_error", "quantile", "poisson"]
SIZES = pd.CategoricalDtype(["small", "medium", "large", "huge"], ordered=True)


def make_frame(n_rows, seed=0, n_codes=90):
    """Columns of every kind, and a positive amount that depends on them all."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "number": random.normal(size=n_rows),
            "count": random.integers(0, 5, n_rows),
            "colour": random.choice(["red", "green", "blue", "grey"], n_rows),
            "size": pd.Categorical.from_codes(random.integers(0, 4, n_rows), dtype=SIZES),
            "code": random.integers(0, n_codes, n_rows),
            "flag": random.random(n_rows) < 0.3,
        }
    )
    signal = (
        np.sin(3 * X.number) + X["count"] % 2 + (X.colour == "blue") + X["size"].cat.codes % 2 + X.code % 3 - X.flag
    )
    X = X.assign(code="c" + X.code.astype(str))
    for name in ("number", "colour", "code"):
        X[name] = X[name].mask(random.random(n_rows) < 0.1)
    return X, np.exp((signal + random.normal(size=n_rows) / 2) / 3).to_numpy()


def fit(task, X, amounts, weights=None, **settings):
    if task in LOSSES:
        return pt.BoostedRegressor(loss=task, **settings).fit(X, amounts, weights)
    return pt.BoostedClassifier(**settings).fit(X, amounts.argsort().argsort() * task // len(amounts), weights)


@pytest.mark.parametrize("n_rows", [12_000, 70_000])  # Threads share out the columns of one, and the other's rows.
@pytest.mark.parametrize("task", [2, 3, "quantile", "poisson"])
def test_any_number_of_threads_gives_the_same_file(task, n_rows):
    X, amounts = make_frame(n_rows, n_codes=600)
    X = X.assign(**{f"more {at}": X.number * at + np.sin(X.index * at) for at in range(1, 4)})
    weights = np.random.default_rng(0).exponential(2, n_rows)
    settings = {"n_estimators": 3, "early_stopping": True, "subsample": 0.7}
    files = {model_to_bytes(fit(task, X, amounts, weights, n_jobs=n, **settings).model_) for n in (1, 2, 3)}
    assert len(files) == 1


@pytest.mark.parametrize("n_codes", [90, 2000])
@pytest.mark.parametrize("task", [2, 3, *LOSSES])
def test_the_model_gives_the_scores_that_training_kept(task, n_codes, monkeypatch):
    """Validation rows are routed by their bins during training, and by their values afterwards."""
    kept = []
    result = booster.Booster.result
    monkeypatch.setattr(booster.Booster, "result", lambda self, *more: kept.append(self.scores) or result(self, *more))
    (X, amounts), (X_val, amounts_val) = make_frame(6000, 0, n_codes), make_frame(500, 1, n_codes + 5)
    y, y_val = (
        each if task in LOSSES else np.digitize(each, [1.8, 2.5][: task - 1]) for each in (amounts, amounts_val)
    )
    model = pt.BoostedRegressor(loss=task) if task in LOSSES else pt.BoostedClassifier()
    model.set_params(n_estimators=15, early_stopping=True, subsample=0.8).fit(X, y, X_val=X_val, y_val=y_val)
    assert model.feature_importances_.all()
    np.testing.assert_allclose(model.model_.scores(model._match(X_val)), kept[0][:, len(X) :].T, atol=1e-12)


@pytest.mark.parametrize("task", [2, 3, "poisson"])
def test_sweeping_gives_what_walking_does(task, monkeypatch):
    model = fit(task, *make_frame(3000), n_estimators=10, early_stopping=False)
    table = model._match(make_frame(1001, 1, 95)[0])
    assert sweeping.plan_sweep(model.model_.packed, table.columns) is not None
    swept = model.model_.scores(table)
    monkeypatch.setattr(sweeping, "FEWEST_ROWS", np.inf)
    np.testing.assert_array_equal(swept, model.model_.scores(table))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("task", [2, *LOSSES])
def test_monotonic_constraints_hold_against_the_data(task, seed):
    X, amounts = make_frame(1500, seed)
    directions = {"number": 1, 1: -1, "size": 1, "flag": 1}
    settings = {"n_estimators": 20, "learning_rate": 0.5, "early_stopping": False, "max_leaf_nodes": 20}
    model = fit(task, X, amounts, monotonic_cst=directions, subsample=0.8, random_state=seed, **settings)
    grids = {
        "number": np.linspace(-3, 3, 25),
        "count": range(4, -1, -1),
        "size": SIZES.categories,
        "flag": [False, True],
    }
    rises = {}
    for name, grid in grids.items():
        scores = [model.model_.scores(model._match(X[:200].assign(**{name: value}))) for value in grid]
        rises[name] = np.diff(scores, axis=0)
        assert rises[name].min() >= -1e-12, name
    assert rises["number"].max() > 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"monotonic_cst": {"nobody": 1}}, "'nobody', which is not a column"),
        ({"monotonic_cst": {"colour": 1}}, "'colour', whose categories have no order"),
        ({"monotonic_cst": {"number": 2}}, "must be 1, -1 or 0 for 'number'"),
        ({"monotonic_cst": [1, 0]}, "each of the 6 columns"),
        ({"monotonic_cst": np.ones(6) * [1, 0, 0, 0, 0, 0]}, "needs two classes"),
        ({"max_bins": 256}, "max_bins must be"),
        ({"subsample": 0}, "subsample must be"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(pt.InputError, match=cause):
        fit(3, *make_frame(50), **settings)


def test_bad_regressions_are_named():
    X, amounts = make_frame(200)
    with pytest.raises(pt.InputError, match="needs counts"):
        fit("poisson", X, -amounts)
    with pytest.raises(pt.InputError, match="needs loss='quantile'"):
        fit("squared_error", X, amounts, quantile=0.9)
    with pytest.raises(pt.InputError, match="diverged"):
        fit("squared_error", X, amounts, learning_rate=50, early_stopping=False)


@pytest.mark.parametrize("quantile", [0.1, 0.9])
def test_a_quantile_covers_its_share_of_new_rows(quantile):
    X, amounts = make_frame(8000)
    model = fit("quantile", X[:6000], amounts[:6000], quantile=quantile)
    assert np.mean(amounts[6000:] <= model.predict(X[6000:])) == pytest.approx(quantile, abs=0.04)


@pytest.mark.parametrize("scale", [2.0**-60, 2.0**60])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_targets_unit_does_not_matter(loss, scale):
    X, amounts = make_frame(400)
    plain, scaled = (fit(loss, X, amounts * each, n_estimators=5, early_stopping=False) for each in (1, scale))
    assert scaled.score(X, amounts * scale) == pytest.approx(plain.score(X, amounts), abs=0.05)


def test_large_counts_do_not_stop_early():
    X = np.random.default_rng(0).normal(size=(2000, 2))
    counts = np.random.default_rng(1).poisson(1e9 * np.exp(X[:, 0] / 1e4))
    assert pt.BoostedRegressor(loss="poisson").fit(X, counts).score(X, counts) > 0.88


@pytest.mark.parametrize("task", [2, 3, "poisson"])
def test_each_stage_is_the_model_of_that_many_rounds(task):
    X, amounts = make_frame(300)
    longer, shorter = (fit(task, X, amounts, n_estimators=n, early_stopping=False) for n in (5, 3))
    for method in ["predict"] if task in LOSSES else ["predict", "predict_proba", "decision_function"]:
        stages = list(getattr(longer, f"staged_{method}")(X))
        assert len(stages) == 5
        np.testing.assert_array_equal(stages[2], getattr(shorter, method)(X))


def test_requested_rounds_are_not_cut_in_silence():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(2000, 3)), random.integers(0, 2, 2000)
    assert pt.BoostedClassifier(n_estimators=150).fit(X[:100], y[:100]).n_estimators_ == 150
    assert pt.BoostedClassifier(n_estimators=150, early_stopping=False).fit(X, y).n_estimators_ == 150
    with pytest.warns(UserWarning, match="of the 150 rounds asked for"):
        assert pt.BoostedClassifier(n_estimators=150).fit(X, y).n_estimators_ < 150


def test_a_class_that_is_wholly_held_out_is_still_possible():
    X, groups = np.random.default_rng(0).normal(size=(1000, 2)), np.arange(1000) // 100
    for held_group in range(10):
        y = np.where(groups == held_group, 2, X[:, 0] > 0)
        assert pt.BoostedClassifier().fit(X, y, groups=groups).predict_proba(X)[:, 2].mean() > 0.01


def test_limits_on_a_tree_are_kept():
    X, amounts = make_frame(2000)
    settings = {"n_estimators": 3, "early_stopping": False, "max_features": None}

    def trees(**limits):
        return fit("squared_error", X, amounts, **settings, **limits).model_.trees

    assert {len(tree) for tree in trees(max_leaf_nodes=5)} == {9}
    assert {tree.depth() for tree in trees(max_depth=3, max_leaf_nodes=None)} == {3}
    assert min(tree.weight.min() for tree in trees(min_samples_leaf=0.1)) >= 200
    assert min(tree.weight[tree.n_children > 0].min() for tree in trees(min_samples_split=700)) >= 700
    assert min(tree.gain[tree.n_children > 0].min() for tree in trees(min_impurity_decrease=0.02)) >= 40
    assert all(850 < tree.weight[0] < 1150 for tree in trees(subsample=0.5))
    assert len({each for tree in trees(max_bins=3) for each in tree.threshold[tree.column == 0]} - {np.inf}) <= 2


def test_a_threshold_is_the_shortest_decimal_between_the_nodes_sides():
    X = np.array([[0, 1712.3], [0, 1893.1], [1, 1731.9], [1, 1765.2], [1, 1841.7]]).repeat(30, axis=0)
    y = np.repeat([0.0, 1, 50, 50, 50], 30)
    model = pt.BoostedRegressor(n_estimators=1, early_stopping=False, max_features=None, l2_regularization=0).fit(X, y)
    assert model.model_.trees[0].threshold[1] == 1800


@pytest.mark.parametrize("n_levels", [100, 3000])
def test_many_levels_help_if_they_matter_and_are_harmless_if_not(n_levels):
    random = np.random.default_rng(0)
    number, level = random.normal(size=30_000), random.integers(0, n_levels, 30_000)
    X, effect = pd.DataFrame({"number": number, "code": level.astype(str)}), random.normal(size=n_levels)[level]

    def held_out(measure, X, log_odds):
        y = np.random.default_rng(1).logistic(size=len(X)) < log_odds
        return measure(y[20_000:], pt.BoostedClassifier().fit(X[:20_000], y[:20_000]).predict_proba(X[20_000:])[:, 1])

    assert held_out(log_loss, X, number) < held_out(log_loss, X[["number"]], number) + 0.002
    assert held_out(roc_auc_score, X, effect) > 0.65


def test_a_long_list_of_levels_is_split_only_a_few_times_in_a_tree():
    random = np.random.default_rng(0)
    level = random.integers(0, 10_000, 100_000)
    X, y = pd.DataFrame({"code": level.astype(str)}), random.normal(size=10_000)[level]
    model = pt.BoostedRegressor(n_estimators=40, early_stopping=False).fit(X, y)
    assert max(len(tree.levels) for tree in model.model_.trees) < 30_000
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("loss", LOSSES)
def test_a_regressor_is_saved_explained_and_drawn(loss, tmp_path):
    X, amounts = make_frame(300)
    model = fit(loss, X, amounts, monotonic_cst={"number": 1})
    model.save(tmp_path / "model.json")
    loaded = pt.load(tmp_path / "model.json")
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    explanation = loaded.explain(X[:1])
    total = explanation.baseline + sum(explanation.contributions.values())
    assert (np.exp(total) if loss == "poisson" else total) == pytest.approx(explanation.prediction)
    loaded.draw(tmp_path / "tree.svg")
    assert "boosting" in (tmp_path / "tree.svg").read_text()


def test_an_interrupted_fit_leaves_no_thread_behind(monkeypatch):
    def interrupt(*_):
        assert any(thread.name == "phishtree-boosting" for thread in threading.enumerate())
        raise KeyboardInterrupt

    monkeypatch.setattr(booster, "copy_tree", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit(2, *make_frame(20_000), n_jobs=2)
    assert not any(thread.name == "phishtree-boosting" for thread in threading.enumerate())


@pytest.mark.parametrize("parameters", [{"loss": "absolute_error"}, {"loss": "quantile", "quantile": 0.8}])
def test_a_wild_held_out_target_does_not_stop_a_quantile_early(parameters):
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 2))
    y = X[:, 0] + 0.1 * random.normal(size=600)
    spoiled = np.append(999_999_999, y[501:])
    model = pt.BoostedRegressor(**parameters).fit(X[:500], y[:500], X_val=X[500:], y_val=spoiled)
    assert model.score(X[500:], y[500:]) > 0.9


def test_outliers_do_not_hide_the_medians_of_many_categories():
    random = np.random.default_rng(0)
    levels = random.integers(0, 400, 6000)
    X = pd.DataFrame({"code": [f"c{level}" for level in levels]})
    clean = random.normal(size=400)[levels] + 0.2 * random.normal(size=6000)
    y = clean + 10_000 * (np.arange(6000) % 100 == 0)
    assert pt.BoostedRegressor(loss="absolute_error").fit(X, y).score(X, clean) > 0.8
