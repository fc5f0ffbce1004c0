"""Forests for numbers, out-of-bag scores, and sparse input."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import phishtree as pt


def test_a_regression_forest_is_as_good_as_scikit_learn_s(tmp_path):
    X, y = make_friedman1(2000, noise=1, random_state=0)
    ours = pt.ForestRegressor(n_estimators=40, oob_score=True).fit(X[:1000], y[:1000])
    theirs = RandomForestRegressor(40, oob_score=True, random_state=0).fit(X[:1000], y[:1000])
    assert ours.score(X[1000:], y[1000:]) > theirs.score(X[1000:], y[1000:]) - 0.015
    assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.02)
    ours.save(tmp_path / "forest.json")
    loaded = pt.load(tmp_path / "forest.json")
    assert isinstance(loaded, pt.ForestRegressor)
    assert (loaded.predict(X) == ours.predict(X)).all()


def test_out_of_bag_rows_were_never_seen():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(600, 3)), random.integers(0, 2, 600)
    model = pt.ForestClassifier(n_estimators=30, oob_score=True).fit(X, y, np.arange(600) % 7 > 0)
    assert model.score(X, y) > 0.9
    assert 0.4 < model.oob_score_ < 0.6
    np.testing.assert_allclose(model.oob_decision_function_[::7], model.predict_proba(X[::7]))
    one_tree = pt.ForestClassifier(n_estimators=1, oob_score=True).fit(X, y)
    drawn = np.isnan(one_tree.oob_decision_function_[:, 0])
    assert one_tree.score(X[drawn], y[drawn]) == 1
    assert not hasattr(one_tree.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_out_of_bag_needs_a_bootstrap():
    with pytest.raises(pt.InputError, match="bootstrap"):
        pt.ForestClassifier(oob_score=True, bootstrap=False).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("kind", [pt.CARTClassifier, pt.C45Classifier, pt.ForestClassifier, pt.BoostedClassifier])
def test_pipelines_with_sparse_encoders_work(kind):
    words = np.random.default_rng(0).choice([f"word{number}" for number in range(30)], (1500, 4))
    y = (words == "word7").any(axis=1)
    texts = [" ".join(row) for row in words]
    assert make_pipeline(TfidfVectorizer(), kind()).fit(texts, y).score(texts, y) == 1
    first = np.isin(words[:, 0], ["word7", "word8"])
    assert make_pipeline(OneHotEncoder(), kind()).fit(words, first).score(words, first) == 1


def test_a_sparse_matrix_gives_the_dense_one_s_tree_up_to_a_limit():
    X = sparse.random_array((300, 20), density=0.2, rng=0)
    y = X.sum(axis=1)
    assert pt.CARTRegressor().fit(X, y).to_text() == pt.CARTRegressor().fit(X.toarray(), y).to_text()
    with pytest.raises(pt.InputError, match="250,000,000 cells"):
        pt.CARTRegressor().fit(sparse.csr_array((300, 10**6)), y)
