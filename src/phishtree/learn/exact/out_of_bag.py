"""Predict each training row by the trees of a forest that did not draw it."""

from dataclasses import replace

import numpy as np

from phishtree.learn.exact.forest import draw_bootstrap
from phishtree.learn.settings import Settings
from phishtree.learn.training_set import make_training_set
from phishtree.table.typed import Table, Target
from phishtree.tree.model import Model


def predict_out_of_bag(
    forest: Model, table: Table, target: Target, settings: Settings, weights: np.ndarray | None
) -> np.ndarray:
    """Rows by outputs, for the rows and settings that the forest was fitted with. NaN where every tree drew the row."""
    data = make_training_set(table, target, weights, settings)
    learned = np.arange(len(table)) if weights is None else np.flatnonzero(weights)
    totals, n_trees = np.zeros((len(table), forest.trees[0].value.shape[1])), np.zeros(len(table))
    for number, tree in enumerate(forest.trees):
        unseen = np.ones(len(table), bool)
        unseen[learned] = draw_bootstrap(data, number) == 0
        rows = np.flatnonzero(unseen)
        if len(rows):
            totals[rows] += replace(forest, trees=(tree,)).scores(table.take(rows), settings.n_jobs)
            n_trees[rows] += 1
    return totals / np.where(n_trees > 0, n_trees, np.nan)[:, None]
