"""The textbook measures, in bits where they are logarithmic.

A column is split one branch a value. Rows with a gap in it are left out, and a gain is then scaled by the
share of rows that remain, as C4.5 does.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from phishtree.runtime.errors import InputError
from phishtree.table.cells import MISSING, read_cells
from phishtree.table.targets import one_column, to_target
from phishtree.table.typed import Column, Table, Target


@dataclass(frozen=True)
class ColumnMeasures:
    """A number or date is cut at the `threshold` of highest gain; it is None for categories."""

    name: str
    gain: float
    gain_ratio: float
    gini_index: float
    threshold: float | None = None


def entropy(y: Any) -> float:
    """How uncertain the class is: 0 for one class, 1 for two equally common ones."""
    return entropy_of_counts(np.bincount(to_target(y).values))


def gini(y: Any) -> float:
    """The chance that two rows drawn at random differ in class."""
    return gini_of_counts(np.bincount(to_target(y).values))


def information_gain(x: Any, y: Any) -> float:
    """The entropy that knowing `x` removes. ID3 tests the column where this is highest."""
    return _measure_values(x, y).gain


def gain_ratio(x: Any, y: Any) -> float:
    """Information gain over the entropy of `x` itself, which holds back columns with many values."""
    return _measure_values(x, y).gain_ratio


def gini_index(x: Any, y: Any) -> float:
    """The mean Gini impurity of the branches. Lower is better."""
    return _measure_values(x, y).gini_index


def rank_columns(table: Table, target: Target) -> list[ColumnMeasures]:
    """Every column's measures, highest gain first."""
    if target.classes is None:
        raise InputError(f"{target.name!r} is a quantity; gain and Gini index measure classes")
    table.reject_infinity()
    ranking = []
    for at, column in enumerate(table.columns):
        values, threshold = table.values[:, at].astype(np.float64), None
        known = ~np.isnan(values)
        branches = values[known]
        if column.kind != "categorical":
            threshold = _best_threshold(branches, target.values[known])
            branches = np.where(branches > (np.inf if threshold is None else threshold), 1.0, 0.0)
        ranking.append(_measure(column.name, branches.astype(np.int64), target.values, known, threshold))
    return sorted(ranking, key=lambda measures: -round(measures.gain, 12))


def _measure_values(x: Any, y: Any) -> ColumnMeasures:
    codes, labels = read_cells(one_column(x, "x")[1], categorical=True).values, to_target(y).values
    if len(codes) != len(labels):
        raise InputError(f"x has {len(codes):,} values but y has {len(labels):,}")
    return _measure("x", codes[codes != MISSING].astype(np.int64), labels, codes != MISSING, None)


def _measure(
    name: str, branches: np.ndarray, labels: np.ndarray, known: np.ndarray, threshold: float | None
) -> ColumnMeasures:
    if not known.any():
        return ColumnMeasures(name, 0.0, 0.0, gini_of_counts(np.bincount(labels)))
    n_classes, n_known = int(labels.max()) + 1, len(branches)
    pairs, joint = np.unique(branches * n_classes + labels[known], return_counts=True)
    sizes = np.bincount(branches)
    gain = (
        max(entropy_of_counts(np.bincount(labels[known])) + entropy_of_counts(sizes) - entropy_of_counts(joint), 0.0)
        * n_known
        / len(labels)
    )
    information = entropy_of_counts(np.append(sizes, len(labels) - n_known))
    index = 1 - float(np.sum(joint**2 / sizes[pairs // n_classes])) / n_known
    return ColumnMeasures(name, gain, gain / information if information else 0.0, index, threshold)


def _best_threshold(values: np.ndarray, labels: np.ndarray) -> float | None:
    """The root test of an ID3 tree on this column alone."""
    from phishtree.learn.settings import Settings
    from phishtree.learn.training import train  # Here, so that the five measures need no compiler.

    if len(values) == 0:
        return None
    table, target = Table((Column("x"),), values[:, None]), Target("y", labels, np.arange(labels.max() + 1))
    root = train(table, target, Settings("id3", max_depth=1)).trees[0]
    return float(root.threshold[0]) if root.n_children[0] else None


def entropy_of_counts(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(0.0 - shares @ np.log2(shares))


def gini_of_counts(counts: np.ndarray) -> float:
    return float(1 - np.sum((counts / counts.sum()) ** 2))
