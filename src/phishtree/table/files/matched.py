"""A file read as a model needs it: the model's columns decide how each cell is parsed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import parallel_map, thread_count
from phishtree.table.cells import MISSING, read_cells
from phishtree.table.files.column_types import TextColumn, plain_numbers
from phishtree.table.files.locales import clean_text
from phishtree.table.files.opening import as_text
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Batch, TableFile
from phishtree.table.matching import (
    MISSING_MARKS,
    find_names,
    listed,
    match_cells,
    match_classes,
    match_columns,
    quoted,
)
from phishtree.table.typed import Column, Table, Target

# A column of labels with more unknown classes than this is some other column.
MAX_UNSEEN_CLASSES = 1000
THREADED_ROWS = 1000


class Schema(Protocol):
    """What matching needs to know of a model: its columns, and the name and classes of its target."""

    @property
    def columns(self) -> tuple[Column, ...]: ...
    @property
    def named(self) -> bool: ...
    @property
    def target(self) -> str: ...
    @property
    def classes(self) -> np.ndarray | None: ...


def expecting_columns(model: Schema, options: ReadOptions | None) -> ReadOptions:
    """The options with the model's column names, by which the reader finds the header."""
    names = tuple(column.name for column in model.columns) if model.named else ()
    return replace(options or ReadOptions(), known_names=names)


def find_columns(model: Schema, file: TableFile) -> list[int]:
    """The position in the file of each of the model's columns."""
    names = file.names if file.named else None
    positions = match_columns(model.columns, model.named, names, len(file.names), file.name, model.target)
    if positions is None:
        cause = "the model has no column names" if file.named else "it has no header"
        raise InputError(
            f"{file.name} has {len(file.names)} columns and the model has {len(model.columns)}; "
            f"they must match by position, since {cause}"
        )
    return list(positions)


@dataclass(frozen=True)
class MatchedFile:
    """A file, and the `positions` of a model's columns in it.

    `unseen` counts, by column, the cells so far whose category the model does not have.
    """

    model: Schema
    file: TableFile
    positions: list[int]
    unseen: Counter[str] = field(default_factory=Counter)

    def batches(self) -> Iterator[Batch]:
        with Progress(f"Reading {self.file.name}, rows") as job:
            for batch in map(self.rows_to_predict, self.file.batches()):
                if len(batch.lines):
                    yield batch
                    job.advance(len(batch.lines))

    def rows_to_predict(self, batch: Batch) -> Batch:
        """Drop rows of bare separators, unless the file has only the model's columns: then all values are missing."""
        if self.file.typed or len(self.positions) == len(self.file.names):
            return batch
        return batch.without_empty_rows()

    def table(self, batch: Batch) -> Table:
        """The batch as the model's columns."""
        return self._read(batch)[0]

    def labelled_batches(self, target: str | None = None) -> Iterator[tuple[Table, pl.Series]]:
        """Each batch as the model's columns, with its labels from the column `target` or the model's own."""
        position = self._target_position(target)
        is_empty = True
        for batch in self.batches():
            is_empty = False
            yield self.table(batch), self._labels(batch, position)
        if is_empty:
            raise InputError(f"{self.file.name} has a header but no rows")

    def match_labels(self, labels: pl.Series) -> Target:
        """Labels from `labelled_batches` as indices into the model's classes, or as numbers."""
        classes = self.model.classes
        if classes is None:
            return Target(labels.name, labels.to_numpy())
        target = match_classes(labels.name, read_cells(labels, categorical=True), classes)
        assert target.classes is not None
        unseen = target.classes[len(classes) :].tolist()
        if target.values.min() >= len(classes) or len(unseen) > MAX_UNSEEN_CLASSES:
            raise InputError(
                f"{self.file.name}: {quoted(labels.name)} holds {listed(unseen, 4)}, none of the model's classes "
                f"({listed(classes.tolist(), 4)}); name the column of labels with --target"
            )
        return target

    def notes(self) -> list[str]:
        return self.file.notes + [
            f"{quoted(name)} has a category new to the model in {n_rows:,} {'row' if n_rows == 1 else 'rows'}, "
            "taken as missing."
            for name in self.file.names
            if (n_rows := self.unseen[name])
        ]

    def _read(self, batch: Batch) -> tuple[Table, set[int]]:
        """Also gives the positions of the file's text columns that held plain numbers and nothing else."""
        columns = self.model.columns
        numeric_positions = set()

        def read(at: int) -> np.ndarray:
            column, position = columns[at], self.positions[at]
            series = batch.frame.to_series(position)
            name = self.file.names[position]
            if column.kind == "categorical":
                return self._codes(series, column, name)
            if series.dtype == pl.String and column.kind == "numeric":
                numbers = plain_numbers(series, self.file.locale.decimal)
                if numbers is not None and _all_finite(values := numbers.to_numpy(), numbers.null_count()):
                    numeric_positions.add(position)
                    return values
            if series.dtype in (pl.String, pl.Enum, pl.Categorical):
                series = TextColumn(name, as_text(series), batch.lines, self.file).as_kind(column.kind)
            require_finite(series, name, batch.lines, self.file)
            return match_cells(read_cells(series), column).values

        threads = thread_count(None) if len(batch.lines) > THREADED_ROWS else 1
        values = parallel_map(read, range(len(columns)), threads)
        return Table(columns, np.array(values).T, self.model.named), numeric_positions

    def _codes(self, series: pl.Series, column: Column, name: str) -> np.ndarray:
        cells = read_cells(series, categorical=True)
        codes = match_cells(cells, column, merge_spellings=True).values
        is_missing = codes == MISSING
        for code, n_rows in zip(*np.unique(cells.values[is_missing], return_counts=True), strict=True):
            if code != MISSING and str(cells.categories[code]).strip() not in MISSING_MARKS:
                self.unseen[name] += int(n_rows)
        return np.where(is_missing, np.nan, codes)

    def _target_position(self, name: str | None) -> int:
        """The column named as the model's target or, where names cannot tell, the one that is left over."""
        model, file = self.model, self.file
        left_over = sorted(set(range(len(file.names))).difference(self.positions))
        unnamed = not (model.named and file.named) or model.target in ("", "target")
        if name is None and unnamed and len(left_over) == 1:
            return left_over[0]
        try:
            return find_names([model.target if name is None else name], file.names, file.name)[0]
        except InputError as error:
            raise InputError(f"{error}; name the column of labels with --target") from None

    def _labels(self, batch: Batch, position: int) -> pl.Series:
        file = self.file
        labels = batch.frame.to_series(position)
        name = file.names[position]
        if self.model.classes is None and labels.dtype.is_numeric():
            labels = labels.cast(pl.Float64)
        elif self.model.classes is None:
            labels = TextColumn(name, as_text(labels), batch.lines, file).as_kind("numeric")
        elif file.typed:
            labels = as_text(labels.fill_nan(None) if labels.dtype.is_float() else labels)
        else:
            labels = clean_text(labels)
        require_labels(labels, name, batch.lines, file)
        require_finite(labels, name, batch.lines, file)
        return labels.alias(name)


def require_labels(labels: pl.Series, name: str, lines: np.ndarray, file: TableFile) -> None:
    missing = (labels.fill_nan(None) if labels.dtype.is_float() else labels).is_null().arg_true()
    if len(missing):
        others = f", and on {len(missing) - 1:,} more" if len(missing) > 1 else ""
        problem = f"the target {quoted(name)} is missing{others}; fill it in, remove the row, or see --target"
        raise file.error(lines[missing[0]], problem)


def require_finite(column: pl.Series, name: str, lines: np.ndarray, file: TableFile) -> None:
    if column.dtype.is_float() and (infinite := column.is_infinite()).any():
        raise file.error(lines[infinite.arg_true()[0]], f"column {quoted(name)} holds infinity")


def _all_finite(values: np.ndarray, n_missing: int) -> bool:
    return values.dtype.kind != "f" or np.count_nonzero(np.isfinite(values)) == len(values) - n_missing
