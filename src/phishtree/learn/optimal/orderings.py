"""Each column as one or more orderings of its values, so that every split is "the first so many against the rest".

A numeric column has one ordering. With missing values it has two: missing first, and missing last. A categorical
column has enough orderings that every set of its levels begins or ends one, or, if that would be too many, one
ordering for each class. Missing values are one more level there.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from phishtree.table.typed import Column

# A column of many levels is ordered by the rates of at most this many classes, the heaviest.
MOST_RATE_ORDERINGS = 8


class CodedColumn(NamedTuple):
    """`codes` numbers each row's value in rising order. A missing value has the last code."""

    codes: np.ndarray
    n_codes: int
    has_missing: bool


def code_column(values: np.ndarray) -> CodedColumn:
    distinct, codes = np.unique(values, return_inverse=True)
    return CodedColumn(codes.astype(np.int32), len(distinct), bool(np.isnan(distinct[-1])))


def is_unordered(column: Column) -> bool:
    return column.kind == "categorical" and not column.ordered


def natural_orderings(column: CodedColumn) -> list[np.ndarray]:
    """Each row's rank in each ordering of a column whose values have an order of their own."""
    if column.has_missing and column.n_codes > 2:
        return [column.codes, (column.codes + 1) % column.n_codes]
    return [column.codes]


def subset_orderings(column: CodedColumn) -> list[np.ndarray]:
    """Each row's rank in orderings that between them part the levels into two sets in every possible way."""
    return [rank_of_level[column.codes] for rank_of_level in _covering_ranks(column.n_codes)]


def rate_orderings(column: CodedColumn, labels: np.ndarray, weights: np.ndarray, n_classes: int) -> list[np.ndarray]:
    """Each row's rank when the levels are sorted by the rate of one class."""
    heaviest = np.argsort(-np.bincount(labels, weights, n_classes), kind="stable")
    level_weights = np.bincount(column.codes, weights)
    orderings = []
    for label in heaviest[: 1 if n_classes == 2 else MOST_RATE_ORDERINGS]:
        rates = np.bincount(column.codes, weights * (labels == label)) / level_weights
        orderings.append(rates.argsort(kind="stable").argsort()[column.codes])
    return orderings


@cache
def _covering_ranks(n_levels: int) -> list[np.ndarray]:
    """The fewest orderings that will do, as each level's rank: 3 for four levels, 10 for six and 35 for eight.

    The last level stays on the right. The sets of the others are divided into chains, in which each set is the one
    before plus a level (de Bruijn's symmetric chains), and the sets of one chain begin one ordering.
    """
    # A chain is a list of levels, with the lengths of its shortest and longest prefix.
    chains: list[tuple[list[int], int, int]] = [([], 0, 0)]
    for level in range(n_levels - 1):
        longer_chains = []
        for order, shortest, longest in chains:
            longer_chains.append(([*order[:longest], level, *order[longest:]], shortest, longest + 1))
            if shortest < longest:
                longer_chains.append(([level, *order], shortest + 1, longest))
        chains = longer_chains
    return [np.argsort([*order, n_levels - 1]).astype(np.int32) for order, _, _ in chains]
