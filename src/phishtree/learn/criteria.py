"""The split criteria. To add one, declare it here and give it its formulas in `exact/impurity.py`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from phishtree.table.typed import Target

# How kernels know a criterion.
GINI, ENTROPY, SQUARED_ERROR, POISSON, ABSOLUTE_ERROR = range(5)

# This many levels fit noise no better than the search for a number's threshold does, and are not charged for.
FREE_LEVELS = 6


@dataclass(frozen=True)
class Criterion:
    code: int
    gain_name: str  # What drawings call the impurity that a split removes.
    impurity: Callable[[np.ndarray, np.ndarray | None], float]  # Of some targets and their weights.
    is_regression: bool = False
    needs_positive_means: bool = False  # No target may then be negative.
    predicts_medians: bool = False


def entropy_of_counts(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(0.0 - shares @ np.log2(shares))


def gini_of_counts(counts: np.ndarray) -> float:
    return float(1 - np.sum((counts / counts.sum()) ** 2))


def _entropy(labels: np.ndarray, weights: np.ndarray | None) -> float:
    return entropy_of_counts(np.bincount(labels, weights))


def _gini(labels: np.ndarray, weights: np.ndarray | None) -> float:
    return gini_of_counts(np.bincount(labels, weights))


def _variance(targets: np.ndarray, weights: np.ndarray | None) -> float:
    return float(np.average((targets - np.average(targets, weights=weights)) ** 2, weights=weights))


def _half_poisson_deviance(targets: np.ndarray, weights: np.ndarray | None) -> float:
    mean = np.average(targets, weights=weights)
    ratios = np.divide(targets, mean, out=np.ones(len(targets)), where=targets > 0)
    return float(np.average(targets * np.log(ratios), weights=weights))


def _mean_absolute_error(targets: np.ndarray, weights: np.ndarray | None) -> float:
    median = np.quantile(targets, 0.5, method="inverted_cdf", weights=weights)
    return float(np.average(np.abs(targets - median), weights=weights))


CRITERIA = {
    "gini": Criterion(GINI, "Gini decrease", _gini),
    "entropy": Criterion(ENTROPY, "gain", _entropy),
    "log_loss": Criterion(ENTROPY, "gain", _entropy),  # scikit-learn's other name for it.
    "squared_error": Criterion(SQUARED_ERROR, "variance decrease", _variance, is_regression=True),
    "poisson": Criterion(
        POISSON, "deviance decrease", _half_poisson_deviance, is_regression=True, needs_positive_means=True
    ),
    "absolute_error": Criterion(
        ABSOLUTE_ERROR, "error decrease", _mean_absolute_error, is_regression=True, predicts_medians=True
    ),
}


def criterion_for(name: str | None, target: Target) -> Criterion:
    """With no name, the usual criterion for this kind of target."""
    return CRITERIA[name or ("squared_error" if target.classes is None else "gini")]
