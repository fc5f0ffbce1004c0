"""Lay counted columns out for vector work.

Columns of like depth sit side by side, eight to a *panel*. In a histogram, level `v` of the column in `slot`
is at `first_lane[slot] + 8 * v`, so one vector load fetches that level for the whole panel.
Where any counted column has gaps, level 0 holds the gaps of every column and values start at level 1.
"""

from typing import NamedTuple

import numpy as np

from phishtree.learn.machine.bytes import TALLY_COLUMNS, TALLY_LEVELS, transpose_block
from phishtree.learn.machine.lanes import WIDTH
from phishtree.learn.machine.spans import by_reference
from phishtree.runtime.kernels import helper, inlined, kernel
from phishtree.runtime.threads import parallel_map

CACHE_LINE = 64
CHUNK_CELLS = 1 << 20
TILE = 512


class Panels(NamedTuple):
    n_columns: int
    n_shallow: int  # The first slots, whose panels are shallow enough for byte tallies.
    first_level: int
    depth: np.ndarray  # By panel: its number of levels.
    n_levels: np.ndarray  # By slot, not counting the gaps' level.
    first_lane: np.ndarray  # By slot.
    level_value: np.ndarray  # By lane. A level that no row has repeats the value before it.
    by_column: np.ndarray  # Codes, by the table's own column numbers, for parting a node's rows.
    by_row: np.ndarray  # Codes, by slot, for counting them.


class Coded(NamedTuple):
    """Columns whose `codes` are 0 for a gap, and otherwise run from `lowest` through `n_levels` values."""

    codes: np.ndarray
    lowest: np.ndarray
    n_levels: np.ndarray
    level_values: np.ndarray


def lay_panels(coded: Coded, columns: np.ndarray, n_rows: int, has_gaps: bool, threads: int) -> Panels:
    """Put `columns`, which rise in depth, in slots 0, 1, ... and shift their codes to start at the first level."""
    n_panels = -(-len(columns) // WIDTH)
    last_in_panel = np.minimum(np.arange(1, n_panels + 1) * WIDTH, len(columns)) - 1
    depth = np.maximum(coded.n_levels[columns[last_in_panel]], 1) + has_gaps
    padded_rows = coded.codes.shape[1]
    panels = Panels(
        n_columns=len(columns),
        n_shallow=WIDTH * int(np.count_nonzero(depth <= TALLY_LEVELS)),
        first_level=int(has_gaps),
        depth=depth,
        n_levels=coded.n_levels[columns],
        first_lane=(((depth.cumsum() - depth) * WIDTH)[:, None] + np.arange(WIDTH)).ravel(),
        level_value=np.full(int(depth.sum()) * WIDTH, np.inf),
        by_column=coded.codes,
        # A tally reads 32 codes at a time, so it may run past the last row.
        by_row=aligned_empty(padded_rows + TALLY_COLUMNS // WIDTH, n_panels * WIDTH, np.uint8),
    )
    if n_panels:
        # Unused slots of the last panel copy the last column; nothing reads their results.
        sources = columns.take(np.arange(n_panels * WIDTH), mode="clip")
        job = _Laying(panels, coded, sources, sources * padded_rows, n_rows)
        _name_levels(job)
        chunk = max(1, CHUNK_CELLS // len(sources) // TILE) * TILE
        parallel_map(lambda row: _lay_rows(job, row, min(row + chunk, padded_rows)), range(0, n_rows, chunk), threads)
    return panels


def aligned_empty(rows: int, columns: int, dtype: type) -> np.ndarray:
    """An array that starts on a cache line, so that vectors do not straddle two."""
    size = rows * columns * np.dtype(dtype).itemsize
    memory = np.empty(size + CACHE_LINE, np.uint8)
    skip = -memory.ctypes.data % CACHE_LINE
    return memory[skip : skip + size].view(dtype).reshape(rows, columns)


class _Laying(NamedTuple):
    panels: Panels
    coded: Coded
    columns: np.ndarray
    starts: np.ndarray
    n_rows: int


@kernel
def _name_levels(laying: _Laying) -> None:
    job = by_reference(laying)
    panels, coded = job.panels, job.coded
    for slot in range(panels.n_columns):
        column, value = job.columns[slot], 0.0
        last = coded.n_levels[column] - 1
        for level in range(last + 1):
            if level == 0 or level == last or _occurs(coded.codes[column], job.n_rows, coded.lowest[column] + level):
                value = coded.level_values[column][level]
            panels.level_value[panels.first_lane[slot] + WIDTH * (panels.first_level + level)] = value


@helper
def _occurs(codes: np.ndarray, count: int, code: int) -> bool:
    for tile in range(0, count, TILE):
        found = False
        for row in range(tile, min(tile + TILE, count)):
            found |= np.uint8(codes[row]) == np.uint8(code)
        if found:
            return True
    return False


@kernel
def _lay_rows(laying: _Laying, start: int, stop: int) -> None:
    job = by_reference(laying)
    codes, by_row, starts = job.coded.codes, job.panels.by_row, job.starts
    for tile in range(start, stop, TILE):
        end = min(tile + TILE, stop)
        for slot in range(job.panels.n_columns):
            column = job.columns[slot]
            _shift_down(codes[column][tile:], end - tile, job.coded.lowest[column] - job.panels.first_level)
        for slot in range(0, len(starts), WIDTH):
            for row in range(tile, end, WIDTH):
                transpose_block(codes[0][row:], starts[slot:], by_row[row][slot:], len(starts))


@inlined
def _shift_down(codes: np.ndarray, count: int, shift: int) -> None:
    for row in range(count):
        codes[row] = max(np.uint8(codes[row]), np.uint8(shift)) - np.uint8(shift)
