"""Shuffle rows by their content, so that folds do not depend on the rows' order or the categories' names."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.simd.hashing import splitmix64
from phishtree.learn.simd.sorting import sortable
from phishtree.learn.simd.strided import StridedArray, cell, locate, readable
from phishtree.learn.simd.views import by_reference
from phishtree.runtime.kernels import kernel
from phishtree.table.typed import Table, Target

TILE_ROWS = 128
# Enough to tell rows apart without reading all of a wide table.
MOST_COLUMNS = 64
TIE_BITS = 12
NUMERIC = -1


class _Hashing(NamedTuple):
    cells: StridedArray
    columns: np.ndarray
    first_level: np.ndarray  # By column: where its levels start in `level_hashes`, or NUMERIC.
    level_hashes: np.ndarray
    targets: np.ndarray
    hashes: np.ndarray
    tie_breaks: np.ndarray


def shuffle_by_content(
    table: Table, target: Target, weights: np.ndarray | None, seed: int, round_number: int
) -> np.ndarray:
    """Each row's rank in an order that runs through one class after another, at random within each."""
    n_rows, values = len(target), readable(table.values)
    n_levels = np.array([len(column.categories) for column in table.columns])
    job = _Hashing(
        cells=locate(values),
        columns=np.arange(0, len(n_levels), -(-len(n_levels) // MOST_COLUMNS)),
        first_level=np.where(n_levels > 0, n_levels.cumsum() - n_levels, NUMERIC),
        level_hashes=np.zeros(n_levels.sum(), np.int64),
        targets=target.values.astype(np.float64),
        hashes=np.empty(n_rows, np.int64),
        tie_breaks=np.zeros(n_rows, np.int64) if weights is None else weights.astype(np.float64).view(np.int64),
    )
    _hash_rows(job, int(seed) % 2**62 + (round_number << 40))
    # NumPy sorts bare integers much faster than it finds an order, so class, hash and row share one key.
    row_bits = n_rows.bit_length()
    label_bits = 0 if target.classes is None else len(target.classes).bit_length()
    keys = job.hashes & (2 ** (63 - label_bits) - 2 ** (row_bits + TIE_BITS))
    keys |= (job.tie_breaks & (2**TIE_BITS - 1)) << row_bits | np.arange(n_rows)
    if label_bits:
        keys |= target.values.astype(np.int64) << (63 - label_bits)
    keys.sort()
    rank = np.empty(n_rows, np.int64)
    rank[keys & (2**row_bits - 1)] = np.arange(n_rows)
    return rank


@kernel
def _hash_rows(hashing: _Hashing, seed: int) -> None:
    """A level is hashed by the targets of the rows that have it, which renaming it does not change.

    Rows whose hashes are equal for that reason are told apart by their raw values and weights.
    """
    job = by_reference(hashing)
    hashes, n_rows = job.hashes, len(job.hashes)
    for row in range(n_rows):
        hashes[row] = splitmix64(splitmix64(seed) + sortable(job.targets[row]))
    for at in range(len(job.columns)):
        column = job.columns[at]
        first_level = job.first_level[column]
        if first_level == NUMERIC:
            continue
        for row in range(n_rows):
            value = cell(job.cells, row, column)
            if not np.isnan(value):
                job.level_hashes[first_level + int(value)] += hashes[row]
    for tile in range(0, n_rows, TILE_ROWS):
        for at in range(len(job.columns)):
            column = job.columns[at]
            first_level = job.first_level[column]
            for row in range(tile, min(tile + TILE_ROWS, n_rows)):
                value = cell(job.cells, row, column)
                is_level = first_level != NUMERIC and not np.isnan(value)
                value_hash = job.level_hashes[first_level + int(value)] if is_level else sortable(value)
                hashes[row] = splitmix64(hashes[row] + value_hash)
                job.tie_breaks[row] = splitmix64(job.tie_breaks[row] + sortable(value))
