"""Sort columns. A sorted column is a list of entries, `row << 1 | fresh`, with its gaps last.

`fresh` is 1 where the value differs from the one before, which is all that a split search needs to know.
"""

from typing import NamedTuple

import numpy as np

from phishtree.learn.encoding.small_integers import GAP, TILE
from phishtree.learn.machine.cells import Cells, cell
from phishtree.learn.machine.sorting import sort, sortable
from phishtree.learn.machine.spans import by_reference
from phishtree.runtime.kernels import helper, kernel
from phishtree.runtime.threads import checkpoint, parallel_map

BATCH_CELLS = 1 << 16
COLUMNS_IN_A_CACHE_LINE = 8
FACTS = np.dtype(
    [("n_values", "i8"), ("half_range", "f8"), ("has_gaps", "?"), ("infinite", "?"), ("cut_short", "?")], align=True
)


class Sorting(NamedTuple):
    """NumPy's vector sort is quickest on bare integers, so a key is a value with its row in the last bits.

    The bits of the value that make way go to `tails`.
    """

    cells: Cells
    row_bits: int
    most_levels: int
    columns: np.ndarray
    entries: np.ndarray
    facts: np.ndarray
    codes: np.ndarray
    level_values: np.ndarray
    keys: np.ndarray
    tails: np.ndarray
    spare: np.ndarray


def sort_columns(
    cells: Cells, n_rows: int, columns: np.ndarray, codes: np.ndarray, level_values: np.ndarray, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's entries and FACTS. Those whose values fit in `level_values` get codes from 1 as well."""
    entries = np.empty((len(columns), n_rows), np.uint32)
    facts = np.zeros(len(columns), FACTS)
    for_the_cache = min(COLUMNS_IN_A_CACHE_LINE, len(columns) // (4 * threads))
    batch = min(max(1, for_the_cache, BATCH_CELLS // n_rows), len(columns))
    starts = iter(range(0, len(columns), batch))

    def work(_: int) -> None:
        keys, tails = np.empty((batch, n_rows), np.int64), np.empty((batch, n_rows), np.uint32)
        shared = Sorting(
            cells, n_rows.bit_length(), level_values.shape[1], columns, entries, facts, codes, level_values,
            keys, tails, np.empty(n_rows, np.int64),
        )  # fmt: skip
        for start in starts:
            checkpoint()
            count = min(batch, len(columns) - start)
            _make_keys(shared, start, count)
            keys[:count].sort(axis=1)
            _make_entries(shared, start, count)

    parallel_map(work, range(min(threads, -(-len(columns) // batch))), threads)
    return entries, facts


@kernel
def _make_keys(sorting: Sorting, start: int, count: int) -> None:
    job = by_reference(sorting)
    n_rows, tail = len(job.spare), (1 << job.row_bits) - 1
    for tile in range(0, n_rows, TILE):
        for at in range(count):
            column, keys, tails, facts = (
                job.columns[start + at],
                job.keys[at],
                job.tails[at],
                job.facts[start + at],
            )
            last_bits, infinite = 0, False
            for row in range(tile, min(tile + TILE, n_rows)):
                value = cell(sorting.cells, row, column)
                key = sortable(value)
                keys[row], tails[row] = key & ~tail | row, key & tail
                last_bits |= np.float64(value).view(np.int64)
                infinite |= abs(value) == np.inf
            facts.cut_short |= last_bits & tail != 0
            facts.infinite |= infinite


@kernel
def _make_entries(sorting: Sorting, start: int, count: int) -> None:
    job = by_reference(sorting)
    n_rows, row_bits = len(job.spare), job.row_bits
    for at in range(count):
        keys, entries, facts = job.keys[at], job.entries[start + at], job.facts[start + at]
        n_runs = _list_entries(keys, n_rows, row_bits, entries)
        if facts.cut_short and n_runs < n_rows:
            n_runs += _part_close_values(job, at, entries)
        column = job.columns[start + at]
        last = n_rows - 1
        facts.has_gaps = np.isnan(cell(job.cells, entries[last] >> 1, column))
        while facts.has_gaps and not entries[last] & 1:
            last -= 1
        highest = cell(job.cells, entries[max(last - facts.has_gaps, 0)] >> 1, column)
        facts.half_range = highest / 2 - cell(job.cells, entries[0] >> 1, column) / 2  # A whole one may overflow.
        facts.n_values = n_runs - facts.has_gaps
        if facts.n_values <= job.most_levels:
            _write_codes(job, column, entries, facts.n_values)


@helper
def _list_entries(keys: np.ndarray, count: int, row_bits: int, entries: np.ndarray) -> int:
    row_mask, n_runs = (1 << row_bits) - 1, 1
    entries[0] = (keys[0] & row_mask) << 1 | 1
    for at in range(1, count):
        fresh = keys[at] >> row_bits != keys[at - 1] >> row_bits
        entries[at] = (keys[at] & row_mask) << 1 | fresh
        n_runs += fresh
    return n_runs


@helper
def _part_close_values(job: Sorting, at: int, entries: np.ndarray) -> int:
    """Sort again each run whose values differ only in their tails; give the number of runs this adds."""
    keys, tails, n_rows = job.keys[at], job.tails[at], len(job.spare)
    added, end = 0, 1
    while end < n_rows:
        if entries[end] & 1 or tails[entries[end] >> 1] == tails[entries[end - 1] >> 1]:
            end += 1
            continue
        start = end
        while not entries[start] & 1:
            start -= 1
        while end < n_rows and not entries[end] & 1:
            end += 1
        for place in range(start, end):
            row = entries[place] >> 1
            keys[place - start] = tails[row] << job.row_bits | row
        sort(keys, end - start, job.spare)
        added += _list_entries(keys, end - start, job.row_bits, entries[start:]) - 1
    return added


@helper
def _write_codes(job: Sorting, column: int, entries: np.ndarray, n_values: int) -> None:
    codes, level = job.codes[column], 0
    for at in range(len(job.spare)):
        row = entries[at] >> 1
        if entries[at] & 1:
            level += 1
            if level <= n_values:
                job.level_values[column][level - 1] = cell(job.cells, row, column)
        codes[row] = level if level <= n_values else GAP
