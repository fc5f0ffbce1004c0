"""Decide which columns are counted and which are ordered, and prepare both."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.exact.encoding.coding import FACTS, Coding
from phishtree.learn.exact.encoding.ordering import sort_columns
from phishtree.learn.exact.encoding.panels import NO_PANELS, Panels, lay_panels
from phishtree.learn.exact.encoding.small_integers import UNFIT, code_small_integers
from phishtree.learn.simd.strided import StridedArray, locate, readable
from phishtree.learn.simd.vectors import WIDTH
from phishtree.table.typed import Table

MOST_LEVELS = UNFIT - 1


class Columns(NamedTuple):
    """The kernels' view. A column's *slot* is its place in the search: counted columns first, then ordered."""

    cells: StridedArray
    panels: Panels
    first_ordered: int
    entries: np.ndarray  # By ordered column: the whole table's sorted rows.
    slot_of: np.ndarray
    column_of: np.ndarray
    n_categories: np.ndarray  # By slot; 0 for numbers.
    facts: np.ndarray  # By slot.


class Encoded(NamedTuple):
    table: Table
    columns: Columns
    n_categories: np.ndarray  # By column.
    most_categories: int
    has_gaps: bool


def encode(table: Table, most_levels: int, threads: int) -> Encoded:
    """Columns of up to `most_levels` values are counted. That choice affects speed alone."""
    table = Table(table.columns, readable(table.values), table.named)
    (n_rows, n_columns), cells = table.values.shape, locate(table.values)
    facts, codes = np.zeros(n_columns, FACTS), np.empty((n_columns, n_rows + -n_rows % WIDTH), np.uint8)
    coding = Coding(cells, n_rows, facts, codes, np.empty((n_columns, most_levels)))
    all_counted = code_small_integers(coding, threads) == n_columns
    entries = np.empty((0, n_rows), np.uint32) if all_counted else sort_columns(coding, threads)
    if True in facts["infinite"].tolist():
        table.reject_infinity()

    # Lists, since for a few dozen columns NumPy's cost by the call would outweigh the whole of a small fit.
    is_counted, n_categories = facts["counted"].tolist(), [len(column.categories) for column in table.columns]
    counted = sorted((at for at in range(n_columns) if is_counted[at]), key=facts["n_values"].tolist().__getitem__)
    in_panels, ordered = _fill_panels(counted), _fill_panels([at for at in range(n_columns) if not is_counted[at]])
    column_of, slot_of = np.array(in_panels + ordered), np.empty(n_columns, np.int64)
    slot_of[column_of[::-1]] = np.arange(len(column_of))[::-1]  # Backwards, so that padding is overwritten.
    panels = lay_panels(coding, column_of[: len(in_panels)], len(counted), threads) if counted else NO_PANELS
    by_column = np.array(n_categories)
    columns = Columns(
        cells, panels, len(in_panels), entries, slot_of, column_of, by_column[column_of], facts[column_of]
    )
    return Encoded(table, columns, by_column, max(n_categories), True in facts["has_gaps"].tolist())


def _fill_panels(columns: list[int]) -> list[int]:
    """Repeat the last column up to a whole number of vectors. Nothing reads the repeats' results."""
    return columns + columns[-1:] * (-len(columns) % WIDTH)
