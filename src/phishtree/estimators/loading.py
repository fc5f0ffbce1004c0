"""A model file becomes a fitted estimator."""

import os
from dataclasses import fields
from typing import Any

from phishtree.estimators.boosting import BoostedClassifier, BoostedRegressor
from phishtree.estimators.forests import ForestClassifier, ForestRegressor
from phishtree.estimators.optimal import OptimalClassifier
from phishtree.estimators.trees import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier
from phishtree.phishing.uci import open_model

_CLASSIFIERS = {
    kind.algorithm: kind
    for kind in (ID3Classifier, C45Classifier, CARTClassifier, OptimalClassifier, ForestClassifier, BoostedClassifier)
}
_REGRESSORS: dict[str, Any] = {kind.algorithm: kind for kind in (CARTRegressor, ForestRegressor, BoostedRegressor)}


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator saved at `path`, or the shipped tree for "uci". Loading runs no code from the file."""
    model = open_model(path)
    kind = (_REGRESSORS if model.classes is None else _CLASSIFIERS)[model.algorithm]
    names = {field.name for field in fields(kind) if field.init} - {"n_jobs"}
    estimator = kind(**{name: value for name, value in model.parameters.items() if name in names})
    estimator.model_ = model
    return estimator
