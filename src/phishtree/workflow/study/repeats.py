"""Rows with equal feature vectors, which let a model score by memory."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from phishtree.table.typed import Table

# From this many rows a vector, or this share of all possible vectors, a new row will seldom be a new vector.
MANY_ROWS_A_VECTOR, MOST_OF_THE_POSSIBLE = 10, 0.5


@dataclass(frozen=True)
class Repeats:
    """`groups` gives equal vectors the same number. `are_natural` if the columns leave rows little room to differ."""

    groups: np.ndarray
    n_distinct: int
    are_natural: bool

    @property
    def n_rows(self) -> int:
        """The rows that repeat an earlier one."""
        return len(self.groups) - self.n_distinct


def find_repeats(table: Table) -> Repeats:
    """Missing values are equal. A group's number is its first row, so how values are spelt cannot change the folds."""
    frame = pl.from_numpy(table.values, orient="row")
    groups = frame.with_row_index("row").select(pl.col("row").first().over(frame.columns)).to_series().to_numpy()
    n_distinct = int(np.count_nonzero(groups == np.arange(len(table))))
    n_possible = math.prod(column.n_unique() for column in frame)
    crowded = len(table) >= MANY_ROWS_A_VECTOR * n_distinct or n_distinct / n_possible >= MOST_OF_THE_POSSIBLE
    return Repeats(groups, n_distinct, crowded and n_distinct < len(table))
