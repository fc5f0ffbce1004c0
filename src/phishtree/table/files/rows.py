"""What every format gives: a header, and rows in batches that remember their lines."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.table.files.spelling import Spelling

# Rows are read about this many characters at a time, which keeps memory flat.
BATCH_CHARACTERS = 1 << 22


class Batch(NamedTuple):
    """Rows, and the line (or sheet row) of each, counting from 1."""

    frame: pl.DataFrame
    lines: np.ndarray

    def where(self, mask: pl.Series) -> Self:
        return self._replace(frame=self.frame.filter(mask), lines=self.lines[mask.to_numpy()])

    def without_empty_rows(self) -> Self:
        """Leave out rows that are nothing but separators and spaces."""
        empty = pl.repeat(True, len(self.frame), eager=True)
        for column in self.frame:
            empty &= is_blank(column)
            if not empty.any():
                return self
        return self.where(~empty)


@dataclass
class TableFile:
    """An open file. `batches()` starts again from the first row each time it is called.

    In a `typed` file the columns come with their types; otherwise every cell is text, as it was written.
    Without a header the file is not `named`, and its columns are x0, x1...
    """

    name: str
    format: str
    names: list[str]
    batches: Callable[[], Iterator[Batch]]
    named: bool = True
    typed: bool = False
    unit: str = "line"
    spelling: Spelling = field(default_factory=Spelling)
    notes: list[str] = field(default_factory=list)

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.name}, {self.unit} {line}: {problem}")


def is_blank(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    return (column.str.strip_chars() == "").fill_null(True)


def text_frame(rows: Sequence[Sequence[str | None]], names: Sequence[str]) -> pl.DataFrame:
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pl.DataFrame([pl.Series(*pair, pl.String) for pair in zip(names, columns, strict=True)])


def pick(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Columns by their plain names: to `select`, a name like "*" or "^a$" would be a pattern."""
    return pl.DataFrame([frame.get_column(name) for name in names])
