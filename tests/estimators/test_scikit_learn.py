"""The estimators inside scikit-learn's own machinery."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import phishtree
import phishtree as pt

ESTIMATORS = [
    pt.ID3Classifier(),
    pt.C45Classifier(),
    pt.CARTClassifier(),
    pt.CARTClassifier(pruning="none"),
    pt.CARTRegressor(),
    pt.CARTRegressor(pruning="none"),
    pt.OptimalClassifier(),
    pt.OptimalClassifier(search="exact", max_depth=2),
    pt.ForestClassifier(n_estimators=10),
    pt.ForestRegressor(n_estimators=10),
    pt.BoostedClassifier(),
    pt.BoostedRegressor(),
]


def expected_failures(estimator):
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    if isinstance(estimator, pt.ForestClassifier | pt.ForestRegressor):
        return dict.fromkeys(checks, "a bootstrap draws repeated rows one by one")
    if isinstance(estimator, pt.CARTClassifier) and estimator.pruning == "cost":
        return dict.fromkeys(checks, "smoothing and leaf sizes count rows, not weight")
    return {}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture
def orders():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"city": random.choice(["Oslo", "Lima", "Pune"], 400), "price": random.normal(size=400)})
    return X, ((X["city"] == "Lima") & (X["price"] > 0)).astype(int)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_pipeline_grid_search_and_pickle_on_a_frame_with_text(estimator, orders):
    pipeline = make_pipeline(FunctionTransformer(), clone(estimator))
    search = GridSearchCV(pipeline, {f"{pipeline.steps[-1][0]}__max_depth": [1, 4]}, cv=3).fit(*orders)
    assert search.best_score_ > 0.9
    assert (pickle.loads(pickle.dumps(search)).predict(orders[0]) == search.predict(orders[0])).all()


@pytest.mark.parametrize("wrapper", [AdaBoostClassifier, BaggingClassifier])
@pytest.mark.parametrize("tree", [pt.C45Classifier(max_depth=3), pt.CARTClassifier(max_depth=3, pruning="none")])
def test_inside_other_ensembles(wrapper, tree):
    X = np.random.default_rng(0).normal(size=(300, 2))
    assert wrapper(tree, n_estimators=10, random_state=0).fit(X, X.sum(axis=1) > 0).score(X, X.sum(axis=1) > 0) > 0.93


@pytest.mark.parametrize("name", [name for name in phishtree.__all__ if name.endswith(("Classifier", "Regressor"))])
def test_the_docstring_describes_every_parameter_and_attribute(name):
    estimator = getattr(phishtree, name)()
    described = set(re.findall(r"^(\w+) : ", estimator.__doc__, re.MULTILINE))
    if "oob_score" in described:
        estimator.set_params(oob_score=True)
    estimator.fit(pd.DataFrame({"x": [0, 1]}), [0, 1])
    attributes = {each for each in dir(estimator) if each.endswith("_") and not each.startswith("_")}
    assert described == set(estimator.get_params()) | attributes
