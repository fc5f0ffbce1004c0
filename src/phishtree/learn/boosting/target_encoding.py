"""Features for a column with more levels than a byte can number.

If the commonest levels cover nearly every row, the others share one bin. Otherwise levels are binned by their mean
target, shrunk toward the table's. A training row's mean comes from the other folds, so the feature looks as useful in
training as it will be on new rows, and a column of mere labels gains nothing.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phishtree.learn.boosting.binning import MISSING, MOST_BINS, Feature, bins_of_levels, find_edges
from phishtree.table.typed import Target
from phishtree.tree.algorithms import RegressionLoss

N_FOLDS = 5
NO_FOLD = N_FOLDS
COMMON_LEVELS_SHARE = 0.95
N_BINS = 32
# A level is treated as missing unless it has this many rows and is among this many of the commonest. Splits list
# their levels, so these bound the size of the model.
FEWEST_ROWS = 2
MOST_LEVELS = 20_000
# With many classes, each of the commonest gets a feature.
MOST_CLASSES = 8
# An outlier lies beyond the middle 90% of the targets by this many times their range.
OUTLIER_RANGES = 2


class Outcomes(NamedTuple):
    """By row. Rows in NO_FOLD are there to be scored, and lend nothing to any mean."""

    target: Target
    weights: np.ndarray | None
    folds: np.ndarray
    loss: RegressionLoss | None


def encode_levels(
    column: int, levels: np.ndarray, n_levels: int, outcomes: Outcomes
) -> Iterator[tuple[Feature, np.ndarray]]:
    """Each of the column's features, with its bins by row."""
    rows = np.flatnonzero((outcomes.folds != NO_FOLD) & (levels >= 0))
    n_rows = np.bincount(levels[rows], minlength=n_levels)
    commonest = np.argsort(-n_rows, kind="stable")
    if n_rows[commonest[: MOST_BINS - 1]].sum() >= COMMON_LEVELS_SHARE * len(rows):
        bin_of_level = np.where(n_rows > 0, MOST_BINS - 1, MISSING).astype(np.uint8)
        bin_of_level[commonest[: MOST_BINS - 1]] = np.arange(MOST_BINS - 1)
        yield Feature(column, MOST_BINS, None, bin_of_level), bins_of_levels(bin_of_level, levels)
        return
    cell_of_row = outcomes.folds[rows].astype(np.int64) * n_levels + levels[rows]
    weights = np.ones(len(rows)) if outcomes.weights is None else outcomes.weights[rows] / outcomes.weights[rows].mean()

    def without_each_fold(amounts: np.ndarray | None) -> np.ndarray:
        """Sums by fold and level, over the rows of the other folds. For NO_FOLD, that is over all."""
        by_fold = np.bincount(cell_of_row, amounts, (N_FOLDS + 1) * n_levels).reshape(-1, n_levels)
        return by_fold.sum(axis=0) - by_fold

    is_known = without_each_fold(None) >= FEWEST_ROWS
    is_known[:, commonest[MOST_LEVELS:]] = False
    level_weights = without_each_fold(weights)
    for outcome in _outcomes_to_average(outcomes.target.take(rows), outcomes.loss):
        deviations = outcome - np.average(outcome, weights=weights)
        sums = without_each_fold(weights * deviations)
        prior = _prior_weight(sums[NO_FOLD], level_weights[NO_FOLD], np.average(deviations**2, weights=weights))
        means = np.where(is_known, sums / (level_weights + prior), np.nan)
        edges = find_edges(means[NO_FOLD][levels[rows]], N_BINS)
        bins = np.where(is_known, edges["threshold"].searchsorted(means), MISSING).astype(np.uint8)
        by_row = np.where(levels >= 0, bins[outcomes.folds, levels], np.uint8(MISSING))
        yield Feature(column, len(edges) + 1, edges, bins[NO_FOLD]), by_row


def _outcomes_to_average(target: Target, loss: RegressionLoss | None) -> Iterator[np.ndarray]:
    if loss in ("absolute_error", "quantile"):  # Outliers do not sway these, so they must not sway the means.
        low, high = np.quantile(target.values, [0.05, 0.95])
        reach = OUTLIER_RANGES * (high - low) or np.inf
        yield target.values.astype(np.float64).clip(low - reach, high + reach)
        return
    if target.classes is None or len(target.classes) <= 2:
        yield target.values.astype(np.float64)
        return
    for label in np.argsort(-np.bincount(target.values), kind="stable")[:MOST_CLASSES]:
        yield (target.values == label).astype(np.float64)


def _prior_weight(sums: np.ndarray, weights: np.ndarray, variance: float) -> float:
    """Empirical Bayes: the variance within levels over that between them, found by the method of moments."""
    seen = weights > 0
    between = ((sums[seen] ** 2 / weights[seen]).sum() - seen.sum() * variance) / weights.sum()
    return max(1.0, (variance - between) / max(between, 1e-3 * variance)) if variance > 0 else 1.0
