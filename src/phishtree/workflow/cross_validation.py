"""Fit and cross-validate on a dataset, with its weights, groups, times and validation rows."""

from dataclasses import dataclass, replace

import numpy as np

from phishtree.learn.cross_validation import cross_predict
from phishtree.learn.folds import choose_folds
from phishtree.learn.settings import Settings
from phishtree.learn.training import train
from phishtree.learn.weights import weigh_classes
from phishtree.table.typed import Target
from phishtree.tree.model import Model
from phishtree.workflow.class_weights import ClassWeight
from phishtree.workflow.preparing import Dataset


@dataclass(frozen=True)
class HeldOutPredictions:
    """The rows that were held out: all of them, unless folds follow time. `nodes` has each fold's model's size."""

    target: Target
    predictions: np.ndarray
    weights: np.ndarray | None
    folds: np.ndarray
    nodes: list[int]


def fit(data: Dataset, settings: Settings, class_weight: ClassWeight = None) -> Model:
    weights = weigh_classes(data.target, class_weight, data.weights)
    model = train(data.table, data.target, settings, weights, data.validation, data.groups, data.times)
    if class_weight is None:
        return model
    return replace(model, parameters=model.parameters | {"class_weight": class_weight})


def folds_of(data: Dataset, n_folds: int, seed: int) -> np.ndarray:
    """By the rule that pruning follows, so that reported scores are no more flattering than its own."""
    return choose_folds(data.table, data.target, n_folds, seed, data.groups, data.times)


def predict_held_out(
    data: Dataset, settings: Settings, folds: np.ndarray, class_weight: ClassWeight = None
) -> HeldOutPredictions:
    """Each fold's model is grown and pruned without that fold. Class weights steer the models, but not the scores."""
    weights = weigh_classes(data.target, class_weight, data.weights)
    predictions, nodes = cross_predict(
        data.table, data.target, settings, folds, weights, data.validation, data.groups, data.times
    )
    scored = folds >= 0 if data.weights is None else (folds >= 0) & (data.weights > 0)
    row_weights = None if data.weights is None else data.weights[scored]
    return HeldOutPredictions(data.target.take(scored), predictions[scored], row_weights, folds[scored], nodes)


def describe_folds(data: Dataset, folds: np.ndarray) -> str:
    method = f"{len(np.unique(folds[folds >= 0]))}-fold cross-validation"
    if data.times is not None:
        return f"{method} in time order (each fold is predicted from earlier rows)"
    if data.groups is not None:
        return f"{method} that keeps each group in one fold"
    return method
