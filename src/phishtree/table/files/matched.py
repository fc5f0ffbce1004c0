"""A file read as a model needs it: the model's columns decide how each cell is parsed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import parallel_map, thread_count
from phishtree.table.cells import MISSING, read_cells
from phishtree.table.files.column_types import TextColumn, plain_numbers, without_missing_labels, without_words
from phishtree.table.files.footers import without_totals
from phishtree.table.files.locales import clean_text
from phishtree.table.files.opening import as_text
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Batch, TableFile, counted
from phishtree.table.matching import (
    MISSING_MARKERS,
    find_categories,
    find_names,
    listed,
    match_cells,
    match_classes,
    match_columns,
    name_key,
    quoted,
)
from phishtree.table.typed import Category, Column, Table, Target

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
    if _are_renamed(model, file) and (by_values := _find_by_values(model.columns, file)):
        first, last = (quoted(file.names[at]) for at in (by_values[0], by_values[-1]))
        file.note(f"The columns {first} to {last} hold exactly the values of the model's, so they match by position.")
        return by_values
    positions = match_columns(model.columns, model.named, names, len(file.names), file.name, model.target)
    if positions is None:
        cause = "the model has no column names" if file.named else "it has no header"
        raise InputError(
            f"{file.name} has {len(file.names)} columns and the model has {len(model.columns)}; "
            f"they must match by position, since {cause}"
        )
    return list(positions)


def _are_renamed(model: Schema, file: TableFile) -> bool:
    """Whether the model is of a published table, as its described columns show, and the file names them otherwise."""
    if not (file.named and all(column.description and column.categories for column in model.columns)):
        return False
    return not {name_key(column.name) for column in model.columns} <= set(map(name_key, file.names))


def _find_by_values(columns: tuple[Column, ...], file: TableFile) -> list[int] | None:
    """The run of columns, first or after an index, that holds each of the model's categories and no other value."""
    own = {name_key(column.name): at for at, column in enumerate(columns)}
    for first in range(min(2, len(file.names) - len(columns) + 1)):
        positions = list(range(first, first + len(columns)))
        is_moved = any(own.get(name_key(file.names[position]), at) != at for at, position in enumerate(positions))
        if not is_moved and _holds_exactly(columns, positions, file):
            return positions
    return None


def _holds_exactly(columns: tuple[Column, ...], positions: list[int], file: TableFile) -> bool:
    found: list[set[int]] = [set() for _ in columns]
    for batch in file.filled_batches():
        for column, position, codes in zip(columns, positions, found, strict=True):
            texts = clean_text(as_text(batch.frame.to_series(position)).unique()).drop_nulls()
            codes.update(find_categories(texts.to_list(), column.categories))
            if MISSING in codes:
                return False
        if all(len(codes) == len(column.categories) for column, codes in zip(columns, found, strict=True)):
            return True
    return False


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
        """Each batch as the model's columns, with its labels from the column `target` or the model's own.

        Rows with no label, and rows of totals, are left out, and the file's notes say so.
        """
        file = self.file
        position = self._target_position(target)
        n_labelled = n_unlabelled = 0
        for batch in without_totals(self.batches(), file):
            if batch.weights is not None:
                file.note("The rows have weights, but each counts once in the scores.")
            labels = self._labels(batch, position)
            n_unlabelled += labels.null_count()
            n_labelled += labels.count()
            if labels.count():
                yield self.table(batch.where(labels.is_not_null())), labels.drop_nulls()
        if n_unlabelled:
            note_unlabelled(file, file.names[position], n_unlabelled, n_labelled)
        elif not n_labelled:
            raise InputError(f"{file.name} has a header but no rows")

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
            f"{quoted(name)} has a category new to the model in {counted(n_rows, 'row')}, taken as missing."
            for name in self.file.names
            if (n_rows := self.unseen[name])
        ]

    def _read(self, batch: Batch) -> tuple[Table, set[int]]:
        """Also gives the positions of the file's text columns that held plain numbers and nothing else."""
        columns = self.model.columns
        numeric_positions = set()

        def read(at: int) -> np.ndarray:
            column, position = columns[at], self.positions[at]
            name = self.file.names[position]
            if further := self.file.missing_words(name):
                column = replace(column, missing_words=column.missing_words + further)
            series = without_words(batch.frame.to_series(position), column.missing_words)
            if column.kind == "categorical":
                return self._codes(series, column, name)
            if series.dtype == pl.String and column.kind == "numeric" and not column.missing_words:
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
        cells = read_cells(self._with_decimal_points(series, column.categories), categorical=True)
        codes = match_cells(cells, column, merge_spellings=True).values
        is_missing = codes == MISSING
        for code, n_rows in zip(*np.unique(cells.values[is_missing], return_counts=True), strict=True):
            if code != MISSING and str(cells.categories[code]).strip() not in MISSING_MARKERS:
                self.unseen[name] += int(n_rows)
        return np.where(is_missing, np.nan, codes)

    def _with_decimal_points(self, texts: pl.Series, categories: Sequence[Category]) -> pl.Series:
        """Categories that are numbers were read in training with the file's decimal mark, so "1,5" must find 1.5."""
        if self.file.typed or self.file.locale.decimal != "," or any("," in str(each) for each in categories):
            return texts
        return texts.str.replace(r"^(\s*-?[0-9]+),([0-9]+\s*)$", "${1}.${2}")

    def _target_position(self, name: str | None) -> int:
        """The column named as the model's target or, where names cannot tell, the one that is left over."""
        model, file = self.model, self.file
        left_over = sorted(set(range(len(file.names))).difference(self.positions))
        unnamed = not (model.named and file.named) or model.target in ("", "target")
        if name is None and unnamed and len(left_over) == 1:
            return left_over[0]
        if name is None and _are_renamed(model, file) and left_over[-1:] == [self.positions[-1] + 1]:
            return left_over[-1]
        try:
            return find_names([model.target if name is None else name], file.names, file.name)[0]
        except InputError as error:
            raise InputError(f"{error}; name the column of labels with --target") from None

    def _labels(self, batch: Batch, position: int) -> pl.Series:
        file = self.file
        name = file.names[position]
        labels = without_words(batch.frame.to_series(position), file.missing_words(name))
        if labels.dtype.is_float():
            labels = labels.fill_nan(None)
        if self.model.classes is None and labels.dtype.is_numeric():
            labels = labels.cast(pl.Float64)
        elif self.model.classes is None:
            labels = TextColumn(name, as_text(labels), batch.lines, file).as_kind("numeric")
        elif file.typed:
            labels = as_text(labels)
        else:
            classes = self.model.classes.tolist()
            labels = self._with_decimal_points(without_missing_labels(clean_text(labels), classes), classes)
        require_finite(labels, name, batch.lines, file)
        return labels.alias(name)


def note_unlabelled(file: TableFile, target: str, n_unlabelled: int, n_labelled: int) -> None:
    if n_labelled == 0:
        raise InputError(f"{file.name}: the target {quoted(target)} is missing in every row; see --target")
    file.note(f"Left out {counted(n_unlabelled, 'row')} where the target {quoted(target)} is missing.")


def require_finite(column: pl.Series, name: str, lines: np.ndarray, file: TableFile) -> None:
    if column.dtype.is_float() and (infinite := column.is_infinite()).any():
        raise file.error(lines[infinite.arg_true()[0]], f"column {quoted(name)} holds infinity")


def _all_finite(values: np.ndarray, n_missing: int) -> bool:
    return values.dtype.kind != "f" or np.count_nonzero(np.isfinite(values)) == len(values) - n_missing
