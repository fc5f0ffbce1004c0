"""The textbook measures, in bits where they are logarithmic.

A column is split into one branch for each value. Rows where it is missing are left out, and a gain is then scaled
by the share of rows that remain, as C4.5 does.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from phishtree.learn.criteria import entropy_of_counts, gini_of_counts
from phishtree.runtime.errors import InputError
from phishtree.table.cells import MISSING, read_cells
from phishtree.table.targets import one_column, to_target
from phishtree.table.typed import Column, Table, Target


@dataclass(frozen=True)
class ColumnMeasures:
    """A number or date is split at the `threshold` of highest gain; it is None for categories."""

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
    """The entropy that knowing `x` removes. ID3 splits on the column where this is highest."""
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
    pairs, pair_counts = np.unique(branches * n_classes + labels[known], return_counts=True)
    branch_sizes, class_counts = np.bincount(branches), np.bincount(labels[known])
    mutual_information = (
        entropy_of_counts(class_counts) + entropy_of_counts(branch_sizes) - entropy_of_counts(pair_counts)
    )
    gain = max(mutual_information, 0.0) * n_known / len(labels)
    split_information = entropy_of_counts(np.append(branch_sizes, len(labels) - n_known))
    ratio = gain / split_information if split_information else 0.0
    index = 1 - float(np.sum(pair_counts**2 / branch_sizes[pairs // n_classes])) / n_known
    return ColumnMeasures(name, gain, ratio, index, threshold)


def _best_threshold(values: np.ndarray, labels: np.ndarray) -> float | None:
    """The threshold at the root of an ID3 tree on this column alone."""
    from phishtree.learn.settings import Settings
    from phishtree.learn.training import train  # Here, so that the five measures need no compiler.

    if len(values) == 0:
        return None
    table = Table((Column("x"),), values[:, None])
    target = Target("y", labels, np.arange(labels.max() + 1))
    root = train(table, target, Settings("id3", max_depth=1)).trees[0]
    return float(root.threshold[0]) if root.n_children[0] else None
