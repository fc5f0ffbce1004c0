"""Rows that are equal in every column, which let a model score by memory."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phishtree.learn.simd.hashing import splitmix64
from phishtree.learn.simd.sorting import sortable
from phishtree.learn.simd.strided import StridedArray, cell, locate, readable
from phishtree.learn.simd.views import by_reference
from phishtree.runtime.kernels import kernel
from phishtree.table.typed import Table

# With this many copies of the average row, or this share of all possible rows, a new row will seldom be unseen.
MANY_COPIES = 10
MOST_OF_THE_POSSIBLE = 0.5
# A numeric column with more values than this is a measurement, which could have taken values between them too.
MOST_DISCRETE_VALUES = 20
TILE_ROWS = 128
# A table's first rows are usually varied enough to show that far more rows are possible than occur.
FIRST_ROWS = 1000
UNUSED = -1


@dataclass(frozen=True)
class Repeats:
    """`groups` gives equal rows the same number. `are_natural` if repeats are to be expected by chance."""

    groups: np.ndarray
    n_distinct: int
    are_natural: bool

    @property
    def n_rows(self) -> int:
        """The rows that repeat an earlier one."""
        return len(self.groups) - self.n_distinct


class _Grouping(NamedTuple):
    cells: StridedArray
    n_columns: int
    hashes: np.ndarray
    first_rows: np.ndarray  # A hash table, whose size is a power of two.
    groups: np.ndarray


def find_repeats(table: Table) -> Repeats:
    """A missing value equals a missing value. A group's number is its first row."""
    values, n_rows = readable(table.values), len(table)
    job, n_distinct = _group(values)
    are_natural = n_distinct < n_rows and (n_rows >= MANY_COPIES * n_distinct or _fills_its_space(table, n_distinct))
    return Repeats(job.groups, n_distinct, are_natural)


def hash_rows(table: Table) -> np.ndarray:
    """An int64 for each row, which equal rows share in any table."""
    return _group(readable(table.values))[0].hashes


def _group(values: np.ndarray) -> tuple[_Grouping, int]:
    n_rows = len(values)
    first_rows = np.full(2 << n_rows.bit_length(), UNUSED, np.int32)
    job = _Grouping(locate(values), values.shape[1], np.zeros(n_rows, np.int64), first_rows, np.empty(n_rows, np.int64))
    return job, _group_equal_rows(job)


def _fills_its_space(table: Table, n_distinct: int) -> bool:
    """Whether the distinct rows are most of those that the columns' values could make."""
    for rows in (table.values[:FIRST_ROWS], table.values):
        n_possible = 1
        for column, values in zip(table.columns, rows.T, strict=True):
            n_values = len(np.unique(values))
            n_possible *= n_values
            is_measurement = column.kind != "categorical" and n_values > MOST_DISCRETE_VALUES
            if is_measurement or n_distinct < MOST_OF_THE_POSSIBLE * n_possible:
                return False
    return True


@kernel
def _group_equal_rows(grouping: _Grouping) -> int:
    """Rows count as equal if their 64-bit hashes are. A rare collision only puts two rows in one fold."""
    job = by_reference(grouping)
    cells, hashes, first_rows, n_rows = grouping.cells, job.hashes, job.first_rows, len(job.hashes)
    for tile in range(0, n_rows, TILE_ROWS):
        for column in range(job.n_columns):
            for row in range(tile, min(tile + TILE_ROWS, n_rows)):
                hashes[row] = splitmix64(hashes[row] ^ sortable(cell(cells, row, column)))
    n_distinct, mask = 0, len(first_rows) - 1
    for row in range(n_rows):
        bucket = hashes[row] & mask
        while first_rows[bucket] != UNUSED and hashes[first_rows[bucket]] != hashes[row]:
            bucket = (bucket + 1) & mask
        if first_rows[bucket] == UNUSED:
            first_rows[bucket] = row
            n_distinct += 1
        job.groups[row] = first_rows[bucket]
    return n_distinct
