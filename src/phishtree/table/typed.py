"""Typed columns: the one form in which data reaches learning and prediction."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from phishtree.runtime.errors import InputError

Category = str | int | float | bool


@dataclass(frozen=True)
class Column:
    """A column's name and type, and what a model must remember in order to read new values as it read the old.

    `description` and `meanings` (one a category) are optional plain words.
    `ordered` categories run from low to high, and are split in that order.
    If the column `merges_spellings`, then "RED" and "red." find the category "red". `other_spellings` are those
    that were met in training; SQL, which cannot work out every spelling, lists them.
    `missing_words` are the user's own marks for a missing value, such as "TBD" or "-99".
    """

    name: str
    kind: Literal["numeric", "categorical", "date"] = "numeric"
    categories: tuple[Category, ...] = field(default=(), hash=False)  # There may be millions.
    description: str = ""
    meanings: tuple[str, ...] = ()
    ordered: bool = False
    merges_spellings: bool = False
    other_spellings: tuple[str, ...] = ()
    missing_words: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    """Rows by columns, as one array of any integer or float type, in either memory order.

    A category is its index in `Column.categories`, a date is seconds since 1970 UTC, and a missing value is NaN.
    `named` is false when the input had no names, so that the columns are x0, x1... and match by position.
    """

    columns: tuple[Column, ...]
    values: np.ndarray
    named: bool = True

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, values=self.values[rows])

    def reject_infinity(self) -> None:
        """Learning and prediction call this once their own pass over the values has met an infinity."""
        infinite = np.argwhere(np.isinf(self.values))
        if len(infinite):
            row, column = infinite[0]
            raise InputError(f"column {self.columns[column].name!r} holds infinity in row {row} (counting from 0)")


@dataclass(frozen=True)
class Target:
    """What to predict: indices into the sorted `classes`, or float64 numbers where `classes` is None.

    `n_declared` also counts classes that the source declares but no row has; C4.5's size rule uses it.
    """

    name: str
    values: np.ndarray
    classes: np.ndarray | None = None
    n_declared: int = 0

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, values=self.values[rows])
