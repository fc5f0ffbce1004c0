"""`OptimalClassifier` as users meet it. test_optimal_search.py checks the searches themselves."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import phishtree as pt


def loans(seed, n_rows=6000):
    """No group of rows is mostly bad, so one leaf is as accurate as the true rule."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "debt": random.integers(0, 100, n_rows),
            "region": random.choice(["north", "south", "east"], n_rows),
            "age": random.integers(20, 70, n_rows),
        }
    )
    risk = 0.01 + 0.12 * (X["debt"] > 70) + 0.06 * (X["region"] == "east")
    return X, random.random(n_rows) < risk, risk


@pytest.mark.parametrize("options", [{}, {"search": "exact", "time_limit": 0.1}])
def test_a_rare_outcome_gets_risk_bands_that_hold_on_new_rows(options):
    (X, y, _), (X_new, y_new, risk) = loans(0), loans(1)
    model = pt.OptimalClassifier(**options).fit(X, y)
    probabilities = model.predict_proba(X_new)[:, 1]
    assert model.risk_bands_
    assert roc_auc_score(y_new, probabilities) > roc_auc_score(y_new, risk) - 0.02
    assert log_loss(y_new, probabilities) < log_loss(y_new, risk) + 0.005


@pytest.mark.parametrize("search", ["fast", "exact"])
@pytest.mark.parametrize("added_risk", [0, 0.2])
def test_where_one_leaf_is_the_most_accurate_the_leaves_go_to_risk(search, added_risk):
    X, y, _ = loans(0)
    X = X.assign(debt=X["debt"] > 70).drop(columns="age")
    y = y | (np.random.default_rng(2).random(len(y)) < added_risk)
    model = pt.OptimalClassifier(search=search).fit(X, y)
    assert (model.risk_bands_, model.proved_optimal_) == (True, search == "exact")
    assert model.get_n_leaves() >= 3
    assert not model.predict(X).any()
    assert pt.OptimalClassifier(search=search, scoring="accuracy").fit(X, y).get_n_leaves() == 1


def test_a_rare_outcome_that_can_be_picked_out_gets_the_smallest_accurate_tree():
    X, _, _ = loans(0)
    y = (X["debt"] > 89) & (X["region"] == "east")
    model = pt.OptimalClassifier().fit(X, y)
    assert (model.risk_bands_, model.get_n_leaves(), model.score(X, y)) == (False, 3, 1)
    assert pt.OptimalClassifier(scoring="log_loss").fit(X, y).risk_bands_


def test_class_weight_is_the_same_as_weighting_the_rows():
    X, y, _ = loans(0, 1000)
    model = pt.OptimalClassifier(class_weight={True: 15, False: 1}).fit(X, y)
    assert model.predict(X)[y].mean() > 0.7
    assert model.to_text() == pt.OptimalClassifier().fit(X, y, np.where(y, 15, 1)).to_text()


@pytest.mark.parametrize("options", [{}, {"search": "exact", "max_depth": 2}])
def test_no_leaf_has_less_than_the_least_share_of_the_weight(options):
    random = np.random.default_rng(0)
    X, y, weights = random.normal(size=(100, 3)), random.integers(0, 2, 100), random.exponential(size=100)
    model = pt.OptimalClassifier(min_weight_fraction_leaf=0.2, **options).fit(X, y, weights)
    leaf_weights = pd.Series(weights).groupby(model.apply(X)).sum()
    assert len(leaf_weights) > 2
    assert leaf_weights.min() >= 0.2 * weights.sum()
    with pytest.raises(pt.InputError, match="not both"):
        model.set_params(min_samples_leaf=2).fit(X, y, weights)


def test_a_column_of_many_levels_does_not_take_over():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"customer": random.integers(0, 800, 4000).astype(str), "amount": random.normal(size=4000)})
    y = X["amount"] + 2 * random.normal(size=4000) > 0
    assert pt.OptimalClassifier().fit(X, y).feature_importances_[0] < 0.2


def test_smoothing_leaves_no_probability_at_zero_and_changes_no_class():
    X, y = np.arange(100)[:, None], np.arange(100) == 50
    model = pt.OptimalClassifier(smoothing=1000).fit(X, y)
    assert (model.predict(X) == y).all()
    assert model.predict_proba(X).min() > 0


@pytest.mark.parametrize("options", [{}, {"search": "exact", "max_depth": 2, "time_limit": 600}])
def test_the_tree_is_saved_drawn_explained_and_exported_like_any_other(options, tmp_path):
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "price": np.where(random.random(300) < 0.2, np.nan, random.integers(0, 40, 300) * 100.0),
            "city": random.choice(["Oslo", "Lima", "Pune"], 300),
            "noise": random.normal(size=300),
        }
    )
    y = np.where(np.where(X["city"] == "Lima", X["price"].isna(), X["price"] > 1800), "yes", "no")
    model = pt.OptimalClassifier(**options).fit(X, y)
    assert (model.score(X, y), model.get_n_leaves()) == (1, 4)
    assert "1800" in model.to_text().replace(",", "")

    model.save(tmp_path / "model.json")
    loaded = pt.load(tmp_path / "model.json")
    assert (loaded.get_params(), loaded.proved_optimal_) == (model.get_params(), model.proved_optimal_)
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()
    model.draw(tmp_path / "tree.svg")
    assert "Optimal tree" in (tmp_path / "tree.svg").read_text()
    assert "city" in str(model.explain(X.iloc[0]))
    database = sqlite3.connect(":memory:")
    X.to_sql("orders", database)
    assert [label for (label,) in database.execute(f"SELECT {model.to_sql()} FROM orders")] == y.tolist()
    database.close()


@pytest.mark.parametrize("search", ["fast", "exact"])
@pytest.mark.parametrize(
    ("X", "y"), [([[1.0]], [0]), ([[1.0], [2.0]], [1, 1]), ([[1.0], [1.0]], [0, 1]), ([[np.nan], [np.nan]], [0, 1])]
)
def test_a_table_with_nothing_to_split_gives_one_leaf(search, X, y):
    assert pt.OptimalClassifier(search=search).fit(X, y).get_n_leaves() == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"search": "quick"}, "search must be one of 'fast', 'exact'"),
        ({"time_limit": 0}, "time_limit must be a number of seconds above 0"),
        ({"max_leaf_nodes": None}, "at most 256 leaves"),
        ({"max_leaf_nodes": 257}, "at most 256 leaves"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(pt.InputError, match=message):
        pt.OptimalClassifier(**options).fit([[0], [1]], [0, 1])


def test_with_no_leaf_limit_the_depth_decides():
    X = np.arange(16)[:, None]
    assert pt.OptimalClassifier(max_leaf_nodes=None, max_depth=4).fit(X, X[:, 0] % 4).get_n_leaves() > 8


@pytest.mark.parametrize("search", ["fast", "exact"])
def test_a_small_table_with_a_rare_outcome_gets_bands_and_not_one_leaf(search):
    X = {"grade": ["poor"] * 40 + ["good"] * 80}
    y = [1] * 14 + [0] * 105 + [1]
    model = pt.OptimalClassifier(search=search).fit(X, y)
    poor, good = model.predict_proba({"grade": ["poor", "good"]})[:, 1]
    assert model.risk_bands_ and poor > 2 * good
