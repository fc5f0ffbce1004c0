"""Weights of rows and of classes."""

from typing import Any

import numpy as np

from phishtree.runtime.errors import InputError
from phishtree.table.typed import Target

# Sums of weights are squared and multiplied, and must stay within float64.
LARGEST_WEIGHT = 1e30


def check_weights(given: Any, n_rows: int) -> np.ndarray:
    try:
        weights = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        raise InputError("sample_weight must hold numbers") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(
            f"sample_weight needs one number for each of the {n_rows:,} rows; its shape is {weights.shape}"
        )
    valid = (weights >= 0) & (weights <= LARGEST_WEIGHT)
    if not valid.all():
        row = valid.argmin()
        raise InputError(f"the weight in row {row} (counting from 0) is {_weight_fault(weights[row])}: {weights[row]}")
    if not weights.any():
        raise InputError("every weight is zero; at least one row needs a weight above zero")
    return weights


def _weight_fault(weight: float) -> str:
    if np.isnan(weight):
        return "missing"
    return "negative" if weight < 0 else f"beyond {LARGEST_WEIGHT:g}"


def weigh_classes(target: Target, class_weight: Any, weights: np.ndarray | None) -> np.ndarray | None:
    """The rows' weights, each multiplied by its class's: as a dict says, or "balanced" for equal totals."""
    if class_weight is None:
        return weights
    assert target.classes is not None
    if isinstance(class_weight, dict):
        by_class = _given_class_weights(class_weight, target.classes.tolist())
    elif isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(target.values, weights)
        by_class = totals.sum() / len(totals) / np.where(totals > 0, totals, np.inf)
    else:
        raise InputError(f"class_weight must be a dict, 'balanced' or None; got {class_weight!r}")
    return by_class[target.values] * (1 if weights is None else weights)


def _given_class_weights(given: dict[Any, Any], labels: list[Any]) -> np.ndarray:
    if not all(isinstance(weight, int | float | np.number) and 0 <= weight < np.inf for weight in given.values()):
        raise InputError(f"class_weight must give each class a number of at least 0; got {given!r}")
    # A key may name a class that this fold lacks, but then every class that it has must be named.
    unknown = [key for key in given if key not in labels]
    if unknown and not all(label in given for label in labels):
        raise InputError(f"class_weight names {unknown[0]!r}, which is not among the classes {labels[:10]}")
    return np.array([given.get(label, 1) for label in labels], np.float64)
