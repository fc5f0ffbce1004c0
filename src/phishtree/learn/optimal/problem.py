"""The training set as both searches see it, and the form in which they hand over trees."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phishtree.learn.exact.policy import ROUNDING, count_cases
from phishtree.learn.limits import count_rows
from phishtree.learn.optimal.orderings import (
    CodedColumn,
    code_column,
    is_unordered,
    natural_orderings,
    rate_orderings,
    subset_orderings,
)
from phishtree.learn.training_set import TrainingSet
from phishtree.runtime.errors import InputError
from phishtree.runtime.threads import parallel_map

MOST_LEAVES = 256
# Weights become whole numbers whose total is about this, so that every sum is exact in any order.
TOTAL_WEIGHT = 2.0**50
# A tree costs the weight of its errors plus this for each split: more than rounding, and far less than a row.
SPLIT_PRICE = 2.0**13
# Sorting more levels than this by their rates fits noise, unless each has on average so many cases outside the
# largest class. Such a column is split only as CART, which charges for that, splits it.
MANY_LEVELS, FEWEST_CASES_A_LEVEL = 32, 50


class SplitNode(NamedTuple):
    """A tree. Rows whose rank in `ordering` is at most `threshold` go to the `low` subtree. A leaf is None."""

    ordering: int
    threshold: int
    low: "SplitNode | None" = None
    high: "SplitNode | None" = None


@dataclass(frozen=True)
class SearchProblem:
    """Equal rows of one class are merged into one, and the rows are sorted by class."""

    ranks: np.ndarray  # Orderings by rows.
    columns: np.ndarray  # By ordering: the table's column.
    labels: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray  # What a row adds to `min_leaf_size`: the table's rows that it stands for, or its weight.
    table_rows: np.ndarray  # One of the table's rows that it stands for.
    merged_rows: np.ndarray  # By row of the table: the row here that stands for it.
    has_missing: tuple[bool, ...]  # By column of the table.
    has_noisy_column: bool  # See MANY_LEVELS.
    n_classes: int
    n_cases: float  # The table's rows, or the total of its weights if those are whole numbers.
    has_every_split: bool  # False if some column has too many levels to try every set of them.
    max_depth: int
    max_leaves: int
    min_leaf_size: int

    def __len__(self) -> int:
        return len(self.labels)

    def class_weights(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(self.labels[rows], self.weights[rows], self.n_classes)

    def part(self, split: SplitNode, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the rows that go low, and of those that go high."""
        is_low = self.ranks[split.ordering][rows] <= split.threshold
        return rows[is_low], rows[~is_low]

    def leaves(self, tree: SplitNode | None, rows: np.ndarray | None = None) -> list[np.ndarray]:
        """The numbers of each leaf's rows."""
        rows = np.arange(len(self)) if rows is None else rows
        if tree is None:
            return [rows]
        low, high = self.part(tree, rows)
        return self.leaves(tree.low, low) + self.leaves(tree.high, high)

    def errors(self, tree: SplitNode | None) -> float:
        """The weight of the rows that the tree gets wrong."""
        return float(self.weights.sum() - sum(self.class_weights(rows).max() for rows in self.leaves(tree)))

    def cost(self, tree: SplitNode | None) -> float:
        return self.errors(tree) + SPLIT_PRICE * len(list_splits(tree))


def list_splits(tree: SplitNode | None) -> list[SplitNode]:
    return [] if tree is None else [tree, *list_splits(tree.low), *list_splits(tree.high)]


def make_problem(data: TrainingSet, most_subset_levels: int) -> SearchProblem:
    """A categorical column of up to `most_subset_levels` levels gets every split that it has."""
    assert data.target.classes is not None
    n_classes = len(data.target.classes)
    max_depth, max_leaves = _size_limits(data)
    data.table.reject_infinity()
    coded = parallel_map(code_column, list(data.table.values.T), data.threads)

    table_rows, merged_row = _merge_equal_rows(coded, data.target.values)
    labels = data.target.values[table_rows].astype(np.int32)
    row_weights = _whole_weights(np.ones(len(data)) if data.weights is None else data.weights)
    weights = np.bincount(merged_row, row_weights)
    sizes, min_leaf_size = _leaf_size_limit(data, np.bincount(merged_row).astype(np.float64), weights)
    n_cases, _ = count_cases(data)
    minority_cases = n_cases * (1 - np.bincount(labels, weights).max() / weights.sum())

    ranks: list[np.ndarray] = []
    columns: list[int] = []
    has_every_split, has_noisy_column = True, False
    for index, column in enumerate(coded):
        column = column._replace(codes=column.codes[table_rows])
        if not is_unordered(data.table.columns[index]):
            orderings = natural_orderings(column)
        elif column.n_codes <= most_subset_levels:
            orderings = subset_orderings(column)
        elif column.n_codes > max(MANY_LEVELS, minority_cases / FEWEST_CASES_A_LEVEL):
            has_every_split, has_noisy_column = False, True
            orderings = []
        else:
            has_every_split = False
            orderings = rate_orderings(column, labels, weights, n_classes)
        ranks += orderings
        columns += [index] * len(orderings)
    if not ranks:  # Kernels need an ordering, even one that has no split.
        ranks, columns = [np.zeros(len(labels), np.int32)], [0]

    return SearchProblem(
        ranks=np.array(ranks, np.int32),
        columns=np.array(columns),
        labels=labels,
        weights=weights,
        sizes=sizes,
        table_rows=table_rows,
        merged_rows=merged_row,
        has_missing=tuple(column.has_missing for column in coded),
        has_noisy_column=has_noisy_column,
        n_classes=n_classes,
        n_cases=n_cases,
        has_every_split=has_every_split,
        max_depth=max_depth,
        max_leaves=max_leaves,
        min_leaf_size=min_leaf_size,
    )


def _size_limits(data: TrainingSet) -> tuple[int, int]:
    """The depth and the leaves that a tree can have, each as far as the other allows."""
    depth, leaves = data.settings.max_depth, data.settings.max_leaf_nodes
    assert leaves is not None
    if depth is not None and depth < int(leaves).bit_length():
        leaves = 2**depth
    if leaves > MOST_LEAVES:
        raise InputError(
            f"an optimal tree can have at most {MOST_LEAVES} leaves: lower the limit on leaves or depth, or use CART"
        )
    return int(min(depth or leaves, leaves - 1)), int(leaves)


def _leaf_size_limit(data: TrainingSet, n_rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, int]:
    """Each merged row's size, and the least size of a leaf. Searches keep track of rows or of weight, not both."""
    min_rows = count_rows(data.settings.min_samples_leaf or 1, len(data))
    min_share = data.settings.min_weight_fraction_leaf * (1 - ROUNDING)
    if data.weights is None or not min_share:
        return n_rows, max(min_rows, math.ceil(min_share * len(data)))
    if min_rows > 1:
        raise InputError("with weights, an optimal tree takes min_samples_leaf or min_weight_fraction_leaf, not both")
    return weights, math.ceil(min_share * weights.sum())


def _whole_weights(weights: np.ndarray) -> np.ndarray:
    """Scaled by a power of two, so that weights that were whole keep their exact proportions."""
    scale = TOTAL_WEIGHT / 2.0 ** math.ceil(math.log2(weights.sum()))
    return np.maximum(np.rint(weights * scale), 1.0)


def _merge_equal_rows(columns: list[CodedColumn], labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One row of each set of equal rows, and each row's set. The sets are in an order that only their values decide."""
    keys, n_keys = labels.astype(np.int64), int(labels.max()) + 1
    for column in columns:
        if n_keys * column.n_codes >= 2**63:
            distinct, keys = np.unique(keys, return_inverse=True)
            n_keys = len(distinct)
            if n_keys == len(keys):  # The rows all differ already.
                break
        keys = keys * column.n_codes + column.codes
        n_keys *= column.n_codes
    distinct, merged_row = np.unique(keys, return_inverse=True)
    table_rows = np.empty(len(distinct), np.int64)
    table_rows[merged_row] = np.arange(len(keys))
    return table_rows, merged_row
