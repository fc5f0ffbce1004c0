"""Lay counted columns out for vector work.

Columns of like depth sit side by side, eight to a *panel*. In a histogram, level `v` of the column in `slot`
is at `first_lane[slot] + 8 * v`, so one vector load fetches that level for the whole panel.
Where any counted column has gaps, level 0 holds the gaps of every column and values start at level 1.
"""

from typing import NamedTuple

import numpy as np

from phishtree.learn.exact.encoding.coding import CHUNK_CELLS, Coding
from phishtree.learn.simd.bytes import COUNTER_BINS, COUNTER_COLUMNS, aligned_empty, transpose_block
from phishtree.learn.simd.vectors import WIDTH
from phishtree.learn.simd.views import by_reference
from phishtree.runtime.kernels import helper, inlined, kernel
from phishtree.runtime.threads import parallel_map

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


_NO_SLOTS, _NO_CODES = np.empty(0, np.int64), np.empty((0, 0), np.uint8)
NO_PANELS = Panels(0, 0, 0, _NO_SLOTS, _NO_SLOTS, _NO_SLOTS, np.empty(0), _NO_CODES, _NO_CODES)


class _Laying(NamedTuple):
    panels: Panels
    coding: Coding
    columns: np.ndarray
    starts: np.ndarray


def lay_panels(coding: Coding, columns: np.ndarray, n_counted: int, threads: int) -> Panels:
    """`columns` rise in depth and fill whole panels; those after the first `n_counted` repeat the last."""
    facts, padded_rows = coding.facts[columns], coding.codes.shape[1]
    n_levels, first_level = facts["n_values"].copy(), int(True in facts["has_gaps"].tolist())
    depth = n_levels[WIDTH - 1 :: WIDTH] + first_level
    depths = depth.tolist()
    panels = Panels(
        n_columns=n_counted,
        n_shallow=WIDTH * sum(each <= COUNTER_BINS for each in depths),
        first_level=first_level,
        depth=depth,
        n_levels=n_levels,
        first_lane=np.empty(len(columns), np.int64),
        level_value=np.empty(WIDTH * sum(depths)),
        by_column=coding.codes,
        # A tally reads 32 codes at a time, so it may run past the last row.
        by_row=aligned_empty(padded_rows + COUNTER_COLUMNS // WIDTH, len(columns), np.uint8),
    )
    job = _Laying(panels, coding, columns, columns * padded_rows)
    _name_levels(job)
    chunk = max(1, CHUNK_CELLS // len(columns) // TILE) * TILE
    parallel_map(lambda row: _lay_rows(job, row, min(row + chunk, padded_rows)), range(0, padded_rows, chunk), threads)
    return panels


@kernel
def _name_levels(laying: _Laying) -> None:
    job = by_reference(laying)
    panels, coding, lane = job.panels, job.coding, 0
    for slot in range(len(job.columns)):
        if slot > 0 and slot % WIDTH == 0:
            lane += WIDTH * panels.depth[slot // WIDTH - 1]
        panels.first_lane[slot] = lane + slot % WIDTH
        column, value, last = job.columns[slot], 0.0, panels.n_levels[slot] - 1
        for level in range(last + 1):
            code = coding.facts[column].first_code + level
            if level in (0, last) or _occurs(coding.codes[column], coding.n_rows, code):
                value = coding.level_values[column][level]
            panels.level_value[panels.first_lane[slot] + WIDTH * (panels.first_level + level)] = value


@helper
def _occurs(codes: np.ndarray, count: int, code: int) -> bool:
    for tile in range(0, count, TILE):
        found, some = np.uint8(0), codes[tile:]
        for row in range(min(TILE, count - tile)):
            found = max(found, np.uint8(np.uint8(some[row]) == np.uint8(code)))
        if found:
            return True
    return False


@kernel
def _lay_rows(laying: _Laying, start: int, stop: int) -> None:
    """Shift each column's codes to start at the first level, and copy them into rows."""
    job = by_reference(laying)
    codes, by_row, starts = job.coding.codes, job.panels.by_row, job.starts
    for tile in range(start, stop, TILE):
        end = min(tile + TILE, stop)
        for slot in range(job.panels.n_columns):
            column = job.columns[slot]
            _shift_down(codes[column][tile:], end - tile, job.coding.facts[column].first_code - job.panels.first_level)
        for slot in range(0, len(starts), WIDTH):
            for row in range(tile, end, WIDTH):
                transpose_block(codes[0][row:], starts[slot:], by_row[row][slot:], len(starts))


@inlined
def _shift_down(codes: np.ndarray, count: int, shift: int) -> None:
    for row in range(count):
        codes[row] = max(np.uint8(codes[row]), np.uint8(shift)) - np.uint8(shift)
