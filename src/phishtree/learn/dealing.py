"""Shuffle rows by their content, so that folds do not depend on the rows' order or the categories' names."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.exact.encoding.encoder import Encoded
from phishtree.learn.simd.hashing import splitmix64
from phishtree.learn.simd.sorting import sortable
from phishtree.learn.simd.strided import StridedArray, cell
from phishtree.learn.simd.views import by_reference
from phishtree.runtime.kernels import kernel
from phishtree.table.typed import Target

TILE = 128
# Enough to tell rows apart without reading all of a wide table.
MOST_COLUMNS = 64
TIE_BITS = 12


class _Hashing(NamedTuple):
    cells: StridedArray
    columns: np.ndarray
    first_category: np.ndarray
    stand_ins: np.ndarray
    targets: np.ndarray
    hashes: np.ndarray
    tie_breaks: np.ndarray


def deal(encoded: Encoded, target: Target, weights: np.ndarray | None, seed: int, round_number: int) -> np.ndarray:
    """Each row's place in an order that runs through one class after another, at random within each."""
    n_rows, n_categories = len(target), encoded.n_categories
    columns = np.arange(0, len(n_categories), -(-len(n_categories) // MOST_COLUMNS))
    first_category = np.where(n_categories > 0, n_categories.cumsum() - n_categories, -1)
    hashes, stand_ins = np.empty(n_rows, np.int64), np.zeros(n_categories.sum(), np.int64)
    tie_breaks = np.zeros(n_rows, np.int64) if weights is None else weights.astype(np.float64).view(np.int64)
    job = _Hashing(
        encoded.columns.cells, columns, first_category, stand_ins, target.values.astype(np.float64), hashes, tie_breaks
    )
    _hash_rows(job, int(seed) % 2**62 + (round_number << 40))
    # NumPy sorts bare integers much faster than it finds an order, so class, hash and row share one key.
    row_bits, label_bits = (
        n_rows.bit_length(),
        0 if target.classes is None else len(target.classes).bit_length(),
    )
    keys = hashes & (2 ** (63 - label_bits) - 2 ** (row_bits + TIE_BITS))
    keys |= (tie_breaks & (2**TIE_BITS - 1)) << row_bits | np.arange(n_rows)
    if label_bits:
        keys |= target.values.astype(np.int64) << (63 - label_bits)
    keys.sort()
    turn = np.empty(n_rows, np.int64)
    turn[keys & (2**row_bits - 1)] = np.arange(n_rows)
    return turn


@kernel
def _hash_rows(hashing: _Hashing, seed: int) -> None:
    """A category is known by the targets of the rows that have it, which renaming does not change.

    Rows that look alike in that way are told apart by their codes and weights.
    """
    job = by_reference(hashing)
    hashes, n_rows = job.hashes, len(job.hashes)
    for row in range(n_rows):
        hashes[row] = splitmix64(splitmix64(seed) + sortable(job.targets[row]))
    for at in range(len(job.columns)):
        column, first = job.columns[at], job.first_category[job.columns[at]]
        for row in range(n_rows if first >= 0 else 0):
            value = cell(job.cells, row, column)
            if value == value:
                job.stand_ins[first + int(value)] += hashes[row]
    for tile in range(0, n_rows, TILE):
        for at in range(len(job.columns)):
            column, first = job.columns[at], job.first_category[job.columns[at]]
            for row in range(tile, min(tile + TILE, n_rows)):
                value = cell(job.cells, row, column)
                known = job.stand_ins[first + int(value)] if first >= 0 and value == value else sortable(value)
                hashes[row] = splitmix64(hashes[row] + known)
                job.tie_breaks[row] = splitmix64(job.tie_breaks[row] + sortable(value))
