"""What every format gives: a header, and rows in batches that remember their lines."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.table.files.locales import Locale
from phishtree.table.matching import name_key, quoted

# Rows are read about this many characters at a time, which keeps memory flat.
BATCH_CHARACTERS = 1 << 22


class Batch(NamedTuple):
    """Rows, and the line (or sheet row) of each, counting from 1.

    The frame's columns stand in the file's order but are numbered, since Polars takes a name like "^a$" for
    a pattern. `weights` are those of an ARFF file that gives its rows any.
    """

    frame: pl.DataFrame
    lines: np.ndarray
    weights: np.ndarray | None = None

    def where(self, mask: pl.Series) -> Self:
        kept = mask.to_numpy()
        weights = None if self.weights is None else self.weights[kept]
        return self._replace(frame=self.frame.filter(mask), lines=self.lines[kept], weights=weights)

    def without_empty_rows(self) -> Self:
        """Leave out rows that are nothing but separators and spaces."""
        if any(column.dtype != pl.String and not column.null_count() for column in self.frame):
            return self
        empty = pl.repeat(True, len(self.frame), eager=True)
        for column in self.frame:
            empty &= is_blank(column)
            if not empty.any():
                return self
        return self.where(~empty)


# Rows, or a call that splits their text into rows and can be sent to another process.
Chunk = Batch | Callable[[], Batch]


@dataclass
class TableFile:
    """An open file. `batches()` starts again from the first row each time it is called.

    In a `typed` file the columns come with their types; otherwise every cell is text, as it was written.
    Without a header the file is not `named`, and its columns are x0, x1...
    `expected` maps positions to number types, and is filled by a caller that does not need those columns' text.
    Later batches then have that type wherever every cell is a plain number or missing, which is much quicker.
    `lazy_batches()`, where a format has it, gives the same rows as blocks of text for another process to split.
    `unit` is what messages call a row's number: "line", or "row" in a sheet.
    Some files say what their columns are for: which is the `target`, which are `categorical`, and which are
    `not_features`, such as a stored index, each with the reason. `ordered` columns had an order that cannot be read.
    """

    name: str
    format: str
    names: list[str]
    batches: Callable[[], Iterator[Batch]]
    named: bool = True
    typed: bool = False
    unit: str = "line"
    locale: Locale = field(default_factory=Locale)
    notes: list[str] = field(default_factory=list)
    expected: dict[int, pl.DataType] = field(default_factory=dict)
    lazy_batches: Callable[[], Iterator[Chunk]] | None = None
    target: str | None = None
    categorical: list[str] = field(default_factory=list)
    ordered: list[str] = field(default_factory=list)
    not_features: dict[str, str] = field(default_factory=dict)
    missing: list[tuple[str | None, str]] = field(default_factory=list)
    sheet: str | None = None

    def note(self, text: str) -> None:
        """Add a remark once, however often the file is read."""
        if text not in self.notes:
            self.notes.append(text)

    def set_missing(self, entries: Sequence[str]) -> None:
        """Take the user's words for a missing value: WORD for every column, or COLUMN=WORD for one."""
        for entry in entries:
            column, equals, word = entry.partition("=")
            if equals and name_key(column) in map(name_key, self.names):
                self.missing.append((name_key(column), word.strip()))
                continue
            self.missing.append((None, entry))
            if equals and column:
                self.note(f"There is no column {quoted(column)}, so all of {quoted(entry)} is read as missing.")

    def missing_words(self, name: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(word for column, word in self.missing if column in (None, name_key(name))))

    def metadata(self) -> Self:
        """A copy without the rows. Unlike the open file, it can be sent to another process."""
        return replace(self, batches=_closed, lazy_batches=None)

    def chunks(self) -> Iterator[Chunk]:
        return (self.lazy_batches or self.batches)()

    def filled_batches(self) -> Iterator[Batch]:
        """The batches that have rows, less any row of bare separators."""
        batches = self.batches() if self.typed else map(Batch.without_empty_rows, self.batches())
        return (batch for batch in batches if len(batch.lines))

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.name}, {self.unit} {line}: {problem}")


def _closed() -> Iterator[Batch]:
    raise ValueError("a file's metadata has no rows")


def is_blank(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    return (column.str.strip_chars() == "").fill_null(True)


def text_frame(rows: Sequence[Sequence[str | None]], width: int) -> pl.DataFrame:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return numbered(pl.Series(cells, dtype=pl.String) for cells in columns)


def numbered(columns: Iterable[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame([column.alias(str(at)) for at, column in enumerate(columns)])


def with_names(columns: Iterable[pl.Series], names: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def require_cells(n_cells: int, limit: int | None, name: str) -> None:
    if limit is not None and n_cells > limit:
        raise InputError(f"{name} has more than the {limit:,} cells that are allowed")


@contextmanager
def as_input_error(name: str, kind: str, *errors: type[BaseException]) -> Iterator[None]:
    """What a library raises for a damaged file becomes one line."""
    try:
        yield
    except errors as error:
        raise InputError(f"{name} is not a readable {kind}: {str(error).partition(chr(10))[0]}") from None
