"""Fit and cross-validate on a dataset, with its weights, groups, times and validation rows."""

from dataclasses import dataclass

import numpy as np

from phishtree.learn.cross_validation import cross_predict
from phishtree.learn.folds import assign_folds
from phishtree.learn.repeats import find_repeats
from phishtree.learn.settings import Settings
from phishtree.learn.training import train
from phishtree.table.typed import Target
from phishtree.tree.model import Model
from phishtree.workflow.preparing import Dataset


@dataclass(frozen=True)
class HeldOutPredictions:
    """The rows that were held out: all of them, unless folds follow time. `nodes` has each fold's model's size."""

    target: Target
    predictions: np.ndarray
    weights: np.ndarray | None
    folds: np.ndarray
    nodes: list[int]


def fit(data: Dataset, settings: Settings) -> Model:
    return train(data.table, data.target, settings)


def folds_of(data: Dataset, n_folds: int, seed: int) -> np.ndarray:
    repeats = find_repeats(data.table)
    if repeats.n_rows and not repeats.are_natural:
        return assign_folds(data.target, min(n_folds, repeats.n_distinct), seed, repeats.groups)
    return assign_folds(data.target, min(n_folds, len(data.table)), seed)


def predict_held_out(data: Dataset, settings: Settings, folds: np.ndarray) -> HeldOutPredictions:
    """Each fold's model is grown and pruned without that fold."""
    predictions, nodes = cross_predict(data.table, data.target, settings, folds)
    return HeldOutPredictions(data.target, predictions, None, folds, nodes)


def describe_folds(data: Dataset, folds: np.ndarray) -> str:
    return f"{folds.max() + 1}-fold cross-validation"
