"""Which rows are held out together. Pruning, early stopping and the reported scores all take their folds from here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from phishtree.learn.repeats import MANY_COPIES, find_repeats
from phishtree.learn.shuffling import shuffle_by_content
from phishtree.runtime.errors import InputError
from phishtree.runtime.threads import parallel_map
from phishtree.table.cells import MISSING, read_cells
from phishtree.table.typed import Table, Target

# With folds in time order, the earliest rows are only ever learned from. This is their share, and their fold.
FIRST_PERIOD_SHARE = 0.5
NEVER_HELD_OUT = -1
# A row that makes up this much of a table, such as one of all zeros, repeats by nature even if the others do not.
COMMON_ROW_SHARE = 0.02
# Beyond this many cells, folds take turns rather than each holding its own copy of the data.
PARALLEL_FOLD_CELLS = 4_000_000
CELLS_WORTH_A_THREAD = 100_000


class Fold(NamedTuple):
    """Two masks over the rows."""

    learned: np.ndarray
    held_out: np.ndarray


@dataclass(frozen=True)
class RowStructure:
    """What the user says of how rows depend on each other: groups, times, or folds of their own."""

    groups: np.ndarray | None = None  # Rows with the same number are held out together.
    times: np.ndarray | None = None  # A row is judged only by a model of earlier rows.
    folds: Sequence[Fold] | None = None

    def __post_init__(self) -> None:
        if self.groups is not None and self.times is not None:
            raise InputError("folds can keep groups together or follow time, but not both; give one of the two")

    def take(self, rows: np.ndarray) -> "RowStructure":
        return RowStructure(
            None if self.groups is None else self.groups[rows],
            None if self.times is None else self.times[rows],
            self.folds and [Fold(fold.learned[rows], fold.held_out[rows]) for fold in self.folds],
        )

    def without_constants(self) -> "RowStructure":
        """The rows that one fold learns from may all be of one group or time, which is then no guide."""

        def if_varied(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None or (values == values[0]).all() else values

        return RowStructure(if_varied(self.groups), if_varied(self.times), self.folds)


@dataclass(frozen=True)
class Splitter:
    """Folds of one table. They depend on its content and the seed, but not on the order of its rows."""

    table: Table
    target: Target
    weights: np.ndarray | None
    seed: int
    structure: RowStructure
    threads: int = 1

    def assign(self, n_folds: int, round_number: int = 0) -> np.ndarray:
        """Each row's fold. There are fewer folds if there are too few rows, groups or times for them."""
        if self.structure.times is not None:
            return _assign_periods(self.structure.times, n_folds)
        return self._rank_groups(round_number) % n_folds

    def folds(self, n_folds: int, n_rounds: int = 1) -> list[Fold]:
        """None at all, if the table is one row or one row's copies."""
        folds, in_time = self.structure.folds, self.structure.times is not None
        if folds is None:
            rounds = range(1 if in_time else n_rounds)
            folds = [fold for number in rounds for fold in list_folds(self.assign(n_folds, number), in_time)]
        return [fold for fold in folds if fold.learned.any() and fold.held_out.any()]

    def hold_out(self, fraction: float) -> np.ndarray:
        """Mark about this share of each class, or the latest rows, always leaving some to learn from."""
        if self.structure.times is not None:
            return _assign_periods(self.structure.times, 1, 1 - fraction) != NEVER_HELD_OUT
        rank = self._rank_groups(0)
        held_out = np.floor((rank + 1) * fraction) > np.floor(rank * fraction)
        if self.structure.groups is not None and not held_out.any():  # A few large groups: take the smallest.
            return rank == rank.max()
        return held_out

    @cached_property
    def _groups(self) -> np.ndarray | None:
        if self.structure.groups is not None:
            if (self.structure.groups == self.structure.groups[0]).all():
                raise InputError("every row is in the same group, so none can be held out")
            return self.structure.groups
        # A copy of a row that was learned from would reward memory. But where rows repeat by nature, so will new ones.
        repeats = find_repeats(self.table)
        if not repeats.n_rows or repeats.are_natural:
            return None
        n_rows = len(repeats.groups)
        is_common = np.bincount(repeats.groups)[repeats.groups] >= max(MANY_COPIES, COMMON_ROW_SHARE * n_rows)
        return np.where(is_common, np.arange(n_rows), repeats.groups)

    def _rank_groups(self, round_number: int) -> np.ndarray:
        shuffle = partial(shuffle_by_content, self.table, self.target, self.weights, self.seed, round_number)
        threads = self.threads if self.table.values.size >= CELLS_WORTH_A_THREAD else 1
        jobs: list[Callable[[], Any]] = [shuffle, lambda: self._groups]  # Each hashes every cell.
        rank, groups = parallel_map(lambda job: job(), jobs, threads)
        return _rank_groups(rank, groups)


def number_groups(labels: Any) -> np.ndarray:
    """A column of labels of any type, as numbers. A row whose label is missing is a group of its own."""
    cells = read_cells(labels, categorical=True)
    alone = len(cells.categories) + np.arange(len(cells.values))
    return np.where(cells.values == MISSING, alone, cells.values)


def choose_folds(
    table: Table,
    target: Target,
    n_folds: int,
    seed: int,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
) -> np.ndarray:
    """Each row's fold, by the rules that pruning follows."""
    return Splitter(table, target, None, seed, RowStructure(groups, times)).assign(n_folds)


def assign_folds(target: Target, n_folds: int, seed: int, groups: np.ndarray | None = None) -> np.ndarray:
    """Each row's fold, at random with the classes evenly spread. Only the given `groups` stay together."""
    order = np.random.default_rng(seed).permutation(len(target))
    if target.classes is not None:
        order = order[target.values[order].argsort(kind="stable")]
    rank = _rank_groups(order.argsort(), groups)
    if not 2 <= n_folds <= rank.max() + 1:
        kind = "rows" if groups is None else "distinct rows"
        raise InputError(f"cannot make {n_folds} folds of {rank.max() + 1:,} {kind}")
    return rank % n_folds


def list_folds(fold_of_row: np.ndarray, in_time: bool) -> list[Fold]:
    """Each fold learns from all the others or, in time order, from those before it."""
    return [
        Fold(fold_of_row < fold if in_time else fold_of_row != fold, fold_of_row == fold)
        for fold in range(fold_of_row.max() + 1)
    ]


def _rank_groups(rank: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """From each row's rank in a shuffle that keeps classes together, the rank of its group.

    Groups are ranked by size and then by class, so that folds which take them in turn get a like share of both.
    """
    if groups is None:
        return rank
    group_of_row = groups if _are_small_numbers(groups) else np.unique(groups, return_inverse=True)[1]
    sizes, rank_sums = np.bincount(group_of_row), np.bincount(group_of_row, rank)
    used = np.flatnonzero(sizes)
    order = used[np.lexsort((rank_sums[used], -sizes[used]))]
    group_rank = np.empty(len(sizes), np.int64)
    group_rank[order] = np.arange(len(order))
    return group_rank[group_of_row]


def _are_small_numbers(groups: np.ndarray) -> bool:
    return groups.dtype.kind == "i" and groups.min() >= 0 and groups.max() < len(groups)


def _assign_periods(times: np.ndarray, n_folds: int, first_share: float = FIRST_PERIOD_SHARE) -> np.ndarray:
    """The rows after the first period, in runs of about equal size. Rows of one time stay together."""
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) < 2:
        raise InputError("every row has the same time, so no later rows can be held out")
    share_before = (counts.cumsum() - counts) / len(times)
    period = np.floor((share_before - first_share) / (1 - first_share) * n_folds).clip(NEVER_HELD_OUT)
    period[-1] = max(period[-1], 0)
    fold_of_time = np.unique(period, return_inverse=True)[1] + NEVER_HELD_OUT  # Closes up periods that have no rows.
    return fold_of_time[distinct.searchsorted(times)]
