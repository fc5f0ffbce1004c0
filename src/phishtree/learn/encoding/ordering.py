"""Sort columns. A sorted column is a list of entries, `row << 1 | fresh`, with its gaps last.

`fresh` is 1 where the value differs from the one before, which is all that a split search needs to know.
"""

from typing import NamedTuple

import numpy as np

from phishtree.learn.encoding.small_integers import GAP, TILE
from phishtree.learn.machine.cells import Cells, cell
from phishtree.learn.machine.sorting import INDEX_MASK, LARGEST, Sorter, make_sorter, sort, sortable
from phishtree.learn.machine.spans import by_reference
from phishtree.runtime.kernels import helper, kernel
from phishtree.runtime.threads import checkpoint, parallel_map

BATCH_CELLS = 1 << 15
COLUMNS_IN_A_CACHE_LINE = 8
FACTS = np.dtype([("n_values", "i8"), ("lowest", "f8"), ("highest", "f8"), ("has_gaps", "?")], align=True)


class Sorting(NamedTuple):
    cells: Cells
    columns: np.ndarray
    entries: np.ndarray
    facts: np.ndarray
    codes: np.ndarray
    level_values: np.ndarray
    keys: np.ndarray
    sorter: Sorter


def sort_columns(
    cells: Cells, n_rows: int, columns: np.ndarray, codes: np.ndarray, level_values: np.ndarray, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's entries and FACTS. Those whose values fit in `level_values` get codes from 1 as well."""
    entries, facts = np.empty((len(columns), n_rows), np.uint32), np.empty(len(columns), FACTS)
    # Neighbouring columns are read together, as far as a small share of the table's own memory allows.
    for_the_cache = min(COLUMNS_IN_A_CACHE_LINE, len(columns) // (4 * threads))
    batch = min(max(1, for_the_cache, BATCH_CELLS // n_rows), len(columns))
    starts = iter(range(0, len(columns), batch))

    def work(_: int) -> None:
        keys = np.empty((batch, n_rows), np.int64)
        job = Sorting(cells, columns, entries, facts, codes, level_values, keys, make_sorter(n_rows))
        for start in starts:
            checkpoint()
            _sort_batch(job, start, min(batch, len(columns) - start))

    parallel_map(work, range(min(threads, -(-len(columns) // batch))), threads)
    return entries, facts


@kernel
def _sort_batch(sorting: Sorting, start: int, count: int) -> None:
    job = by_reference(sorting)
    n_rows = len(job.sorter.order)
    for tile in range(0, n_rows, TILE):
        for at in range(count):
            column, keys = job.columns[start + at], job.keys[at]
            for row in range(tile, min(tile + TILE, n_rows)):
                keys[row] = sortable(cell(sorting.cells, row, column))
    for at in range(count):
        sort(job.keys[at], n_rows, job.sorter)
        column, entries, facts = job.columns[start + at], job.entries[start + at], job.facts[start + at]
        n_runs, n_known = _list_entries(job.keys[at], job.sorter, entries)
        facts.has_gaps, facts.n_values = n_known < n_rows, n_runs - (n_known < n_rows)
        facts.lowest = cell(job.cells, entries[0] >> 1, column)
        facts.highest = cell(job.cells, entries[max(n_known - 1, 0)] >> 1, column)
        if facts.n_values <= len(job.level_values[column]):
            _write_codes(job, column, entries, facts.n_values)


@helper
def _list_entries(keys: np.ndarray, sorter: Sorter, entries: np.ndarray) -> tuple[int, int]:
    order, n_runs, n_known, previous = sorter.order, 0, 0, -LARGEST
    for at in range(len(entries)):
        row = order[at] & INDEX_MASK
        key = keys[row]
        entries[at] = row << 1 | (key != previous)
        n_runs, n_known, previous = n_runs + (key != previous), n_known + (key != LARGEST), key
    return n_runs, n_known


@helper
def _write_codes(job: Sorting, column: int, entries: np.ndarray, n_values: int) -> None:
    codes, level = job.codes[column], 0
    for at in range(len(entries)):
        row = entries[at] >> 1
        if entries[at] & 1:
            level += 1
            if level <= n_values:
                job.level_values[column][level - 1] = cell(job.cells, row, column)
        codes[row] = level if level <= n_values else GAP
