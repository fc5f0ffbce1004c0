"""The estimators as people use them, and as they misuse them."""

import pickle
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import phishtree as pt
from phishtree.table.frames import to_table

TREES = [pt.ID3Classifier, pt.C45Classifier, pt.CARTClassifier]
CLASSIFIERS = [*TREES, pt.ForestClassifier, pt.BoostedClassifier]
X4, Y4 = [[0.0, 1], [1, 0], [2, 1], [3, 0]], [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("settings", "arguments", "cause"),
    [
        ({}, (np.empty((0, 2)), []), "0 sample|no rows|empty"),
        ({}, (np.empty((4, 0)), Y4), "0 feature"),
        ({}, (X4, [0, 1]), "4 rows but there are 2"),
        ({}, (X4, [0, None, 1, 1]), "row 1"),
        ({}, (pd.DataFrame({"a": [1, 2, 3, 4], "size": [1, 2, np.inf, 4]}), Y4), "'size' holds infinity in row 2"),
        ({}, (X4, Y4, [1, 1, -2, 1]), "row 2 .* negative"),
        ({}, (X4, Y4, [1, np.nan, 1, 1]), "row 1 .* missing"),
        ({}, (X4, Y4, [0, 0, 0, 0]), "every weight is zero"),
        ({"pruning": "lots"}, (X4, Y4), "pruning must be one of 'none'"),
        ({"max_depth": 0}, (X4, Y4), "max_depth must be a whole number"),
        ({"min_samples_leaf": 1.5}, (X4, Y4), "min_samples_leaf must"),
        ({"criterion": "squared_error"}, (X4, Y4), "criterion must"),
        ({"class_weight": {0: -1}}, (X4, Y4), "class_weight must"),
        ({"class_weight": {"0": 2}}, (X4, Y4), "class_weight names '0'"),
        ({"pruning": "none", "ccp_alpha": 0.1}, (X4, Y4), "needs pruning='cost'"),
        ({"random_state": "x"}, (X4, Y4), "random_state must"),
    ],
)
def test_bad_input_names_its_cause(settings, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        pt.CARTClassifier(**settings).fit(*arguments)


def test_validation_labels_must_suit_the_training_labels():
    with pytest.raises(pt.InputError, match="none of the validation labels"):
        pt.CARTClassifier(pruning="post").fit(X4, Y4, X_val=X4, y_val=list("aabb"))
    with pytest.raises(pt.InputError, match="beyond"):
        pt.CARTRegressor().fit(X4, Y4, X_val=X4, y_val=[0, 0, 0, 1e300])


def test_row_order_does_not_choose_among_categories_that_look_alike():
    X, y = np.array(list("cdacbccdedcb"))[:, None], np.array([0, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 1])
    forwards, backwards = (pt.ID3Classifier(pruning="post").fit(X[::step], y[::step]) for step in (1, -1))
    assert forwards.predict_proba(X).tolist() == backwards.predict_proba(X).tolist()


def test_prediction_names_a_missing_column_and_an_infinity():
    model = pt.ID3Classifier().fit(pd.DataFrame(X4, columns=["size", "ripe"]), Y4)
    with pytest.raises(ValueError, match="'ripe'"):
        model.predict(pd.DataFrame({"size": [1]}))
    with pytest.raises(ValueError, match="'size' holds infinity in row 1"):
        model.predict(pd.DataFrame({"ripe": [0, 0], "size": [1, -np.inf]}))


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_one_class_gives_leaves_alone(kind):
    model = kind().fit(X4, ["a"] * 4)
    assert (model.get_depth(), model.predict(X4).tolist(), model.predict_proba(X4).shape) == (0, ["a"] * 4, (4, 1))


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize(
    "column",
    [
        pd.Series(["007", "7"], dtype="str"),
        pd.Series([3, 5], dtype="category"),
        pd.Series([3, 5], dtype="Int64"),
        pd.Series([True, False], dtype="boolean"),
        pd.to_datetime(pd.Series([date(2020, 1, 1), date(2021, 1, 1)])),
    ],
    ids=lambda column: str(column.dtype),
)
def test_every_column_type_is_used_and_labels_keep_theirs(kind, column):
    X, y = pd.DataFrame({"x": pd.concat([column] * 30, ignore_index=True)}), np.tile(np.array([10, -3], np.int16), 30)
    predicted = kind().fit(X, y).predict(X)
    assert (predicted.dtype, predicted.tolist()) == (y.dtype, y.tolist())


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_new_category_counts_as_missing(kind):
    model = kind().fit(pl.DataFrame({"colour": ["red"] * 20 + ["green"] * 10}), ["apple"] * 20 + ["pear"] * 10)
    new, missing = model.predict_proba(pl.DataFrame({"colour": ["blue", None]}))
    assert new.tolist() == missing.tolist()
    assert model.predict(pl.DataFrame({"colour": ["blue"]})).tolist() == ["apple"]


@pytest.mark.parametrize("kind", [*CLASSIFIERS, pt.CARTRegressor])
def test_a_loaded_model_has_its_class_settings_and_answers(kind, tmp_path):
    random = np.random.default_rng(0)
    X, y = random.integers(0, 5, (400, 3)), random.integers(0, 3, 400)
    own = {} if kind is pt.CARTRegressor else {"class_weight": {0: 2.5}}
    model = kind(max_depth=3, categorical_features=[1], **own).fit(X, y)
    model.save(tmp_path / "model.json")
    loaded = pt.load(tmp_path / "model.json")
    assert (type(loaded), loaded.get_params()) == (kind, model.get_params())
    assert loaded.predict(X).tolist() == model.predict(X).tolist()


def test_a_very_deep_tree_is_saved_pickled_and_printed(tmp_path):
    X, y = np.arange(3_000.0)[:, None], np.arange(3_000) % 2
    model = pt.CARTClassifier(pruning="none").fit(X, y)
    assert model.get_depth() == 2_999
    model.save(tmp_path / "deep.json")
    for copy in (pt.load(tmp_path / "deep.json"), pickle.loads(pickle.dumps(model))):
        assert (copy.predict(X) == y).all()
    assert len(model.rules()) == 3_000
    assert model.to_text().count("\n") >= 3_000
    assert model.decision_path(X).sum(axis=1).max() == 3_000


def test_balanced_class_weights_even_the_classes_out():
    model = pt.CARTClassifier(class_weight="balanced").fit(np.zeros((10, 1)), [0] * 9 + [1])
    assert model.predict_proba([[0]])[0] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", [pt.ForestClassifier, pt.BoostedClassifier])
def test_contributions_add_up_to_the_score(kind, n_classes):
    X = np.random.default_rng(0).normal(size=(500, 4))
    model = kind(n_estimators=10).fit(X, np.digitize(X[:, 0] + X[:, 1], [0, 1][: n_classes - 1])).model_
    table = to_table(X)
    start, by_column = model.contributions(table)
    np.testing.assert_allclose(start + by_column.sum(axis=1), model.scores(table), atol=1e-9)
    assert set(np.abs(by_column).sum(axis=(0, 2)).argsort()[2:]) == {0, 1}


def test_boosting_stops_early_on_noise_and_heeds_validation_rows():
    random = np.random.default_rng(0)
    X = random.normal(size=(2_000, 3))
    assert pt.BoostedClassifier().fit(X, random.integers(0, 2, 2_000)).n_estimators_ < 30
    y = X[:, 0] > 0
    rounds = [pt.BoostedClassifier().fit(X, y, X_val=X, y_val=y_val).n_estimators_ for y_val in (~y, y)]
    assert rounds[0] == 1
    assert rounds[1] > 30


def test_a_notebook_shows_the_fitted_tree():
    model = pt.ID3Classifier()
    assert "ID3Classifier" in model._repr_mimebundle_()["text/html"]
    assert "ripeness" in model.fit(pl.DataFrame({"ripeness": [1, 2]}), ["no", "yes"])._repr_mimebundle_()["text/html"]
