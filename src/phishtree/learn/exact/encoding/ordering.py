"""Sort columns. A sorted column is a list of entries, `row << 1 | fresh`, with its gaps last.

`fresh` is 1 where the value differs from the one before, which is all that a split search needs to know.
"""

from typing import NamedTuple

import numpy as np

from phishtree.learn.exact.encoding.coding import MISSING, TILE, Coding
from phishtree.learn.simd.sorting import INDEX_MASK, LARGEST, SortBuffers, make_sort_buffers, sort, sortable
from phishtree.learn.simd.strided import cell, prefetch_cell
from phishtree.learn.simd.views import by_reference
from phishtree.runtime.kernels import helper, kernel
from phishtree.runtime.threads import checkpoint, parallel_map

BATCH_CELLS = 1 << 15
COLUMNS_IN_A_CACHE_LINE = 8


class Sorting(NamedTuple):
    coding: Coding
    columns: np.ndarray
    entries: np.ndarray
    keys: np.ndarray
    sorter: SortBuffers


def sort_columns(coding: Coding, threads: int) -> np.ndarray:
    """Sort every column not yet counted. Code and count those with few values; give the others' entries."""
    n_rows, columns = coding.n_rows, (~coding.facts["counted"]).nonzero()[0]
    entries = np.empty((len(columns), n_rows), np.uint32)
    # Neighbouring columns are read together, as far as a small share of the table's own memory allows.
    for_the_cache = min(COLUMNS_IN_A_CACHE_LINE, len(columns) // (4 * threads))
    batch = min(max(1, for_the_cache, BATCH_CELLS // n_rows), len(columns))
    starts = iter(range(0, len(columns), batch))

    def work(_: int) -> None:
        job = Sorting(coding, columns, entries, np.empty((batch, n_rows), np.int64), make_sort_buffers(n_rows))
        for start in starts:
            checkpoint()
            _sort_batch(job, start, min(batch, len(columns) - start))

    parallel_map(work, range(min(threads, -(-len(columns) // batch))), threads)
    kept = [place for place, counted in enumerate(coding.facts["counted"][columns].tolist()) if not counted]
    for place, source in enumerate(kept):  # In place, since a copy would double the largest thing in memory.
        if place != source:
            entries[place] = entries[source]
    return entries[: len(kept)]


@kernel
def _sort_batch(sorting: Sorting, start: int, count: int) -> None:
    job = by_reference(sorting)
    cells, n_rows = sorting.coding.cells, job.coding.n_rows
    for tile in range(0, n_rows, TILE):
        for at in range(count):
            column, keys = job.columns[start + at], job.keys[at]
            for row in range(tile, min(tile + TILE, n_rows)):
                prefetch_cell(cells, row + TILE, column)
                keys[row] = sortable(cell(cells, row, column))
    for at in range(count):
        sort(job.keys[at], n_rows, job.sorter)
        column, entries = job.columns[start + at], job.entries[start + at]
        facts, (n_runs, n_known) = job.coding.facts[column], _list_entries(job.keys[at], job.sorter, entries)
        lowest, highest = cell(cells, entries[0] >> 1, column), cell(cells, entries[max(n_known - 1, 0)] >> 1, column)
        facts.has_gaps, facts.n_values, facts.first_code = n_known < n_rows, n_runs - (n_known < n_rows), MISSING + 1
        facts.half_range, facts.infinite = highest / 2 - lowest / 2, np.isinf(lowest) or np.isinf(highest)
        facts.counted = 0 < facts.n_values <= len(job.coding.level_values[column])
        if facts.counted:
            _write_codes(job.coding, column, entries)


@helper
def _list_entries(keys: np.ndarray, sorter: SortBuffers, entries: np.ndarray) -> tuple[int, int]:
    order, n_runs, n_known, previous = sorter.order, 0, 0, -LARGEST
    for at in range(len(entries)):
        row = order[at] & INDEX_MASK
        key = keys[row]
        entries[at] = row << 1 | (key != previous)
        n_runs, n_known, previous = n_runs + (key != previous), n_known + (key != LARGEST), key
    return n_runs, n_known


@helper
def _write_codes(coding: Coding, column: int, entries: np.ndarray) -> None:
    codes, n_values, level = coding.codes[column], coding.facts[column].n_values, 0
    for at in range(len(entries)):
        row = entries[at] >> 1
        if entries[at] & 1:
            level += 1
            if level <= n_values:
                coding.level_values[column][level - 1] = cell(coding.cells, row, column)
        codes[row] = level if level <= n_values else MISSING
