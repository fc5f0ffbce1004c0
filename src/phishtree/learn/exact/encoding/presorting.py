"""Sort columns. A column's *sorted index* lists `row << 1 | new-value flag` in order of value, missing values last.

The flag is 1 where the value differs from the one before, which is all that a split search needs to know of it.
"""

from typing import NamedTuple

import numpy as np

from phishtree.learn.exact.encoding.binning import MISSING_BIN, TILE_ROWS, Binning
from phishtree.learn.simd.sorting import INDEX_MASK, LARGEST, SortBuffers, make_sort_buffers, sort, sortable
from phishtree.learn.simd.strided import cell, prefetch_cell
from phishtree.learn.simd.views import by_reference, viewed_like
from phishtree.learn.simd.words import N_WORDS
from phishtree.runtime.kernels import helper, inlined, kernel
from phishtree.runtime.threads import checkpoint, parallel_map

BATCH_CELLS = 1 << 15
COLUMNS_IN_A_CACHE_LINE = 8


class _Sorting(NamedTuple):
    binning: Binning
    columns: np.ndarray
    sorted_index: np.ndarray
    values: np.ndarray  # By column of a batch.
    keys: np.ndarray  # The same memory, since each value becomes its sort key in place.
    buffers: SortBuffers


def sort_columns(binning: Binning, threads: int) -> np.ndarray:
    """Sort every column not yet binned. Bin those that turn out to have few values; give the others' sorted index."""
    n_rows, columns = binning.n_rows, np.flatnonzero(~binning.stats["is_binned"])
    sorted_index = np.empty((len(columns), n_rows), np.uint32)
    # Neighbouring columns are read together, as far as a small share of the table's own memory allows.
    neighbours = min(COLUMNS_IN_A_CACHE_LINE, len(columns) // (4 * threads))
    batch_size = min(max(1, neighbours, BATCH_CELLS // n_rows), len(columns))
    starts = iter(range(0, len(columns), batch_size))

    def work(_: int) -> None:
        keys = np.empty((batch_size, n_rows), np.int64)
        job = _Sorting(binning, columns, sorted_index, keys.view(np.float64), keys, make_sort_buffers(n_rows))
        for start in starts:
            checkpoint()
            _sort_batch(job, start, min(batch_size, len(columns) - start))

    n_batches = -(-len(columns) // batch_size)
    parallel_map(work, range(min(threads, n_batches)), threads)
    kept = np.flatnonzero(~binning.stats["is_binned"][columns]).tolist()
    for target, source in enumerate(kept):  # In place, since a copy would double the largest thing in memory.
        if target != source:
            sorted_index[target] = sorted_index[source]
    return sorted_index[: len(kept)]


@inlined
def carry_new_value_flags(flags: int, kept: int, carry: int) -> tuple[int, int]:
    """The flags of the `kept` lanes once the others are dropped, and whether a dropped flag is left over for later.

    All are bit masks. In the sum, a flag on a dropped lane carries up to the next lane that is kept.
    """
    dropped = kept ^ (2**N_WORDS - 1)
    total = dropped + (flags & dropped) + carry
    return (total | flags) & kept, total >> N_WORDS


@kernel
def _sort_batch(sorting: _Sorting, start: int, n_columns: int) -> None:
    job = by_reference(sorting)
    cells, n_rows = sorting.binning.cells, job.binning.n_rows
    for tile in range(0, n_rows, TILE_ROWS):
        for at in range(n_columns):
            column, values = job.columns[start + at], job.values[at]
            for row in range(tile, min(tile + TILE_ROWS, n_rows)):
                prefetch_cell(cells, row + TILE_ROWS, column)
                values[row] = cell(cells, row, column)
    for at in range(n_columns):
        column, index = job.columns[start + at], job.sorted_index[start + at]
        values, keys = job.values[at], job.keys[at]
        n_runs, n_known = _count_sort(values, job.buffers, index)
        if n_runs == 0:
            for row in range(n_rows):
                keys[row] = sortable(values[row])
            sort(keys, n_rows, job.buffers)
            n_runs, n_known = _write_index(keys, job.buffers, index)
        lowest = cell(cells, index[0] >> 1, column)
        highest = cell(cells, index[max(n_known - 1, 0)] >> 1, column)
        stats = job.binning.stats[column]
        stats.has_missing = n_known < n_rows
        stats.has_infinity = np.isinf(lowest) or np.isinf(highest)
        stats.n_values = n_runs - (n_known < n_rows)
        stats.first_bin = MISSING_BIN + 1
        stats.half_range = highest / 2 - lowest / 2
        stats.is_binned = 0 < stats.n_values <= len(job.binning.bin_values[column])
        if stats.is_binned:
            _write_bins(job.binning, column, index)


@helper
def _count_sort(values: np.ndarray, buffers: SortBuffers, index: np.ndarray) -> tuple[int, int]:
    """The short cut for whole numbers in a narrow range. Give what `_write_index` does, or zeros if they are not."""
    n_rows = len(index)
    lowest, highest = np.inf, -np.inf
    for row in range(n_rows):
        value = values[row]
        if value > np.floor(value):
            return 0, 0
        lowest = value if value < lowest else lowest  # NaN fails all three comparisons.
        highest = value if value > highest else highest
    width = highest - lowest + 1
    if not 0 < width < n_rows:
        return 0, 0

    # By offset from the lowest value, with missing values last: the rows, and then `next rank << 1 | is the first`.
    slots, offsets, n_values = viewed_like(buffers.spare, index), buffers.order, int(width)
    for offset in range(n_values + 1):
        slots[offset] = 0
    for row in range(n_rows):
        value = values[row]
        offsets[row] = int(value - lowest if value == value else width)
    for row in range(n_rows):
        slots[offsets[row]] += 1
    n_known = n_rows - slots[n_values]
    n_runs = rank = 0
    for offset in range(n_values + 1):
        count = slots[offset]
        slots[offset] = rank << 1 | 1
        n_runs += count > 0
        rank += count
    for row in range(n_rows):
        slot = slots[offsets[row]]
        index[slot >> 1] = row << 1 | slot & 1
        slots[offsets[row]] = (slot | 1) + 1
    return n_runs, n_known


@helper
def _write_index(keys: np.ndarray, buffers: SortBuffers, index: np.ndarray) -> tuple[int, int]:
    """Give the number of runs of equal values, and of known values."""
    order = buffers.order
    n_runs = n_known = 0
    previous = -LARGEST
    for rank in range(len(index)):
        row = order[rank] & INDEX_MASK
        key = keys[row]
        index[rank] = row << 1 | (key != previous)
        n_runs += key != previous
        n_known += key != LARGEST
        previous = key
    return n_runs, n_known


@helper
def _write_bins(binning: Binning, column: int, index: np.ndarray) -> None:
    bins, n_values = binning.bins[column], binning.stats[column].n_values
    n_runs = 0
    for rank in range(len(index)):
        row = index[rank] >> 1
        if index[rank] & 1:
            n_runs += 1
            if n_runs <= n_values:
                binning.bin_values[column][n_runs - 1] = cell(binning.cells, row, column)
        bins[row] = n_runs if n_runs <= n_values else MISSING_BIN
