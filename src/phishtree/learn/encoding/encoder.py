"""Decide which columns are counted and which are ordered, and prepare both."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phishtree.learn.encoding.ordering import sort_columns
from phishtree.learn.encoding.panels import CHUNK_CELLS, Coded, Panels, lay_panels
from phishtree.learn.encoding.small_integers import GAP, UNFIT, ZERO, Narrowing, narrow
from phishtree.learn.machine.cells import Cells, locate, readable
from phishtree.learn.machine.lanes import WIDTH
from phishtree.runtime.threads import parallel_map
from phishtree.table.typed import Table

MOST_LEVELS = UNFIT - 1


class Columns(NamedTuple):
    """The kernels' view. A column's *slot* is its place in the search: counted columns first, then ordered."""

    cells: Cells
    panels: Panels
    any_cut_in_panels: bool
    first_ordered: int
    entries: np.ndarray  # By ordered column: the whole table's sorted rows.
    slot_of: np.ndarray
    column_of: np.ndarray
    n_categories: np.ndarray  # By slot; 0 for numbers.
    has_gaps: np.ndarray  # By slot.
    half_range: np.ndarray  # By slot.


@dataclass(frozen=True)
class Encoded:
    table: Table
    columns: Columns
    n_categories: np.ndarray  # By column.
    has_gaps: bool


def encode(table: Table, most_levels: int, threads: int) -> Encoded:
    """Columns of up to `most_levels` values are counted. That choice affects speed alone."""
    table = Table(table.columns, readable(table.values), table.named)
    cells, n_rows = locate(table.values), len(table)
    coded, has_gaps, counted = _code_small_integers(cells, table.values.shape, most_levels, threads)
    ordered, entries = np.flatnonzero(~counted), np.empty((0, n_rows), np.uint32)
    half_range = (coded.n_levels - 1) / 2
    if len(ordered):
        entries, facts = sort_columns(cells, n_rows, ordered, coded.codes, coded.level_values, threads)
        if np.isinf(facts["lowest"]).any() or np.isinf(facts["highest"]).any():
            table.reject_infinity()
        few = facts["n_values"] <= most_levels
        coded.lowest[ordered], coded.n_levels[ordered] = 1, facts["n_values"]
        counted[ordered], has_gaps[ordered] = few, facts["has_gaps"]
        half_range[ordered] = facts["highest"] / 2 - facts["lowest"] / 2  # A whole range could overflow.
        ordered, entries = ordered[~few], _drop_rows(entries, few)

    by_depth = np.flatnonzero(counted)
    by_depth = by_depth[coded.n_levels[by_depth].argsort(kind="stable")]
    panels = lay_panels(coded, by_depth, n_rows, bool(has_gaps[by_depth].any()), threads)
    first_ordered = len(panels.first_lane)
    slot_of = np.empty(len(counted), np.int64)
    slot_of[by_depth], slot_of[ordered] = np.arange(len(by_depth)), np.arange(len(ordered)) + first_ordered
    column_of = np.zeros(first_ordered + -(-len(ordered) // WIDTH) * WIDTH, np.int64)
    column_of[slot_of] = np.arange(len(counted))
    n_categories = np.array([len(column.categories) for column in table.columns])
    columns = Columns(
        cells=cells,
        panels=panels,
        any_cut_in_panels=not n_categories[by_depth].all(),
        first_ordered=first_ordered,
        entries=entries,
        slot_of=slot_of,
        column_of=column_of,
        n_categories=n_categories[column_of],
        has_gaps=has_gaps[column_of],
        half_range=half_range[column_of],
    )
    return Encoded(table, columns, n_categories, bool(has_gaps.any()))


def _code_small_integers(
    cells: Cells, shape: tuple[int, ...], most_levels: int, threads: int
) -> tuple[Coded, np.ndarray, np.ndarray]:
    """Codes, which columns have gaps, and which columns all this holds for."""
    n_rows, n_columns = shape
    codes = np.empty((n_columns, -(-n_rows // WIDTH) * WIDTH), np.uint8)
    fits = np.full(n_columns, n_rows >= WIDTH)
    job = Narrowing(cells, codes, fits)
    n_chunks = max(1, min(n_rows * n_columns // CHUNK_CELLS, n_rows // WIDTH))
    parallel_map(
        lambda at: narrow(job, n_rows * at // n_chunks, n_rows * (at + 1) // n_chunks),
        range(n_chunks),
        threads,
    )
    lowest, highest = np.ones(n_columns, np.int64), np.zeros(n_columns, np.int64)
    written = slice(None) if fits.all() else fits
    block = codes[written, :n_rows]
    lowest[written], highest[written] = block.min(axis=1), block.max(axis=1)
    has_gaps = lowest == GAP
    for column in np.flatnonzero(has_gaps):
        lowest[column] = int((codes[column, :n_rows] - 1).min()) + 1  # A gap wraps round to the top.
    n_levels = highest - lowest + 1
    fits &= (highest != UNFIT) & (n_levels > 0) & (n_levels <= most_levels)
    level_values = (lowest - ZERO)[:, None] + np.arange(float(most_levels))
    return Coded(codes, lowest, n_levels, level_values), has_gaps, fits


def _drop_rows(array: np.ndarray, unwanted: np.ndarray) -> np.ndarray:
    """Close the array up in place, since a copy would double the largest thing in memory."""
    kept = np.flatnonzero(~unwanted)
    for place in np.flatnonzero(kept != np.arange(len(kept))):
        array[place] = array[kept[place]]
    return array[: len(kept)]
