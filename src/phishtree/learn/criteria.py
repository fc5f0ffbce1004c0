"""The split criteria. To add one, declare it here and give it its formulas in `exact/impurity.py`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phishtree.table.typed import Target

# How kernels know a criterion.
GINI, ENTROPY, SQUARED_ERROR = range(3)


class TargetSums(NamedTuple):
    """Weighted sums over each node's validation rows. Targets are measured from `origin`, which keeps precision."""

    origin: float
    weight: np.ndarray
    total: np.ndarray
    squares: np.ndarray


@dataclass(frozen=True)
class Criterion:
    code: int
    gain_name: str  # What drawings call the impurity that a split removes.
    impurity: Callable[[np.ndarray, np.ndarray | None], float]  # Of some targets and their weights.
    # Regression only: the loss by which pruning judges each node's prediction, and the least target allowed.
    leaf_loss: Callable[[np.ndarray, TargetSums], np.ndarray] | None = None
    least_target: float = -math.inf

    @property
    def is_regression(self) -> bool:
        return self.leaf_loss is not None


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


def _squared_error(predictions: np.ndarray, sums: TargetSums) -> np.ndarray:
    shift = predictions - sums.origin
    return sums.squares - 2 * shift * sums.total + sums.weight * shift**2


CRITERIA = {
    "gini": Criterion(GINI, "Gini decrease", _gini),
    "entropy": Criterion(ENTROPY, "gain", _entropy),
    "log_loss": Criterion(ENTROPY, "gain", _entropy),  # scikit-learn's other name for it.
    "squared_error": Criterion(SQUARED_ERROR, "variance decrease", _variance, _squared_error),
}


def criterion_for(name: str | None, target: Target) -> Criterion:
    """With no name, the usual criterion for this kind of target."""
    return CRITERIA[name or ("squared_error" if target.classes is None else "gini")]
