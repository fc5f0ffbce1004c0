"""A model's answers for a file, one batch of rows at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
import polars as pl

from phishtree.render.wording import counted
from phishtree.runtime.errors import InputError
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import parallel_map, thread_count
from phishtree.table.cells import MISSING, read_cells
from phishtree.table.files.column_types import TextColumn, plain_numbers
from phishtree.table.files.loading import spelling_key
from phishtree.table.files.opening import as_text, open_table
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Batch, TableFile, with_names
from phishtree.table.files.unpacking import Source
from phishtree.table.files.writing import OutputRows
from phishtree.table.matching import MISSING_MARKS, find_categories, find_names, match_cells, name_key, quoted
from phishtree.table.typed import Category, Column, Table
from phishtree.tree.model import Model
from phishtree.workflow.joining import ColumnMapping, join_columns
from phishtree.workflow.preparing import require_finite


@dataclass(frozen=True)
class Predictor:
    """A model tied to the columns of one file.

    `unseen` counts, by column, the cells so far whose category the model does not have.
    """

    model: Model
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
        """A row of bare separators is a row of gaps if the file holds the model's columns alone."""
        return batch if self.file.typed or len(self.positions) == len(self.file.names) else batch.without_empty_rows()

    def table(self, batch: Batch) -> Table:
        """The batch as the model's columns, whose types decide how each cell is read."""
        return self._read(batch)[0]

    def predict_batch(
        self, batch: Batch, every_class: bool = False, placing: ColumnMapping | None = None
    ) -> OutputRows:
        """The batch's columns, where `placing` puts them; then `prediction`, and for a classifier its `probability`."""
        (table, bare), labels = self._read(batch), self.model.labels
        if not labels:
            answers = {"prediction": pl.Series(self.model.predict(table))}
        else:
            shares = self.model.predict_proba(table)
            winners = shares.argmax(axis=1)
            answers = {
                "prediction": pl.Series(labels, strict=False).gather(winners),
                "probability": pl.Series(shares[np.arange(len(shares)), winners]),
            }
            if every_class:
                answers |= {f"probability_{label}": pl.Series(shares[:, at]) for at, label in enumerate(labels)}
        placing = placing or join_columns([self.file.names])[0]
        names = [*placing.names, *_new_names(list(answers), placing.names)]
        frame = with_names([*placing.widened(batch.frame), *answers.values()], names)
        return OutputRows(frame, {placing.positions[at] for at in bare})

    def notes(self) -> list[str]:
        return self.file.notes + [
            f"{quoted(name)} has a category new to the model in {counted(count, 'row')}, taken as missing."
            for name in self.file.names
            if (count := self.unseen[name])
        ]

    def _read(self, batch: Batch) -> tuple[Table, set[int]]:
        """Also gives the positions of the file's columns that held bare numbers."""
        columns, bare = self.model.columns, set()

        def read(at: int) -> np.ndarray:
            column, position = columns[at], self.positions[at]
            series, name = batch.frame.to_series(position), self.file.names[position]
            if column.kind == "categorical":
                return self._codes(series, column, name)
            if series.dtype == pl.String and column.kind == "numeric":
                numbers = plain_numbers(series, self.file.locale.decimal)
                if numbers is not None and _all_finite(values := numbers.to_numpy(), numbers.null_count()):
                    bare.add(position)
                    return values
            if series.dtype in (pl.String, pl.Enum, pl.Categorical):
                series = TextColumn(name, as_text(series), batch.lines, self.file).as_kind(column.kind)
            require_finite(series, name, batch.lines, self.file)
            return match_cells(read_cells(series), column).values

        values = parallel_map(read, range(len(columns)), thread_count(None) if len(batch.lines) > 1000 else 1)
        return Table(columns, np.array(values).T, self.model.named), bare

    def _codes(self, series: pl.Series, column: Column, name: str) -> np.ndarray:
        cells = read_cells(series, categorical=True)
        codes = np.array([*find_spellings(cells.categories, column.categories), MISSING])
        new = [
            at for at in np.flatnonzero(codes[:-1] == MISSING) if str(cells.categories[at]).strip() not in MISSING_MARKS
        ]
        if new:
            self.unseen[name] += int(np.isin(cells.values, new).sum())
        return np.where(codes == MISSING, np.nan, codes).take(cells.values)


@contextmanager
def open_for(model: Model, source: Source, options: ReadOptions | None = None, name: str = "") -> Iterator[Predictor]:
    """Open a file and find the model's columns in it."""
    known = tuple(column.name for column in model.columns) if model.named else ()
    with open_table(source, replace(options or ReadOptions(), known_names=known), name) as file:
        yield Predictor(model, file, _positions(model, file))


def find_row(predictor: Predictor, number: int) -> Batch:
    """One row of the file, counting from 1 below the header."""
    passed = 0
    for frame, lines in predictor.batches():
        if 0 <= (at := number - 1 - passed) < len(lines):
            return Batch(frame.slice(at, 1), lines[at : at + 1])
        passed += len(lines)
    raise InputError(f"{predictor.file.name} has no row {number}: its {passed:,} rows count from 1")


def find_spellings(values: Sequence[Category], categories: tuple[Category, ...]) -> list[int]:
    """`find_categories`, forgiving the slips of typing that reading a file for training forgives."""
    codes = find_categories(values, categories)
    if MISSING not in codes:
        return codes
    by_key = _codes_by_key(categories)
    return [
        by_key.get(spelling_key(value), MISSING) if code == MISSING and isinstance(value, str) else code
        for value, code in zip(values, codes, strict=True)
    ]


@lru_cache(64)
def _codes_by_key(categories: tuple[Category, ...]) -> dict[str, int]:
    codes: dict[str, int] = {}
    for code, category in enumerate(categories):
        if isinstance(category, str):
            key = spelling_key(category)
            codes[key] = MISSING if key in codes else code
    return codes


def _all_finite(values: np.ndarray, n_gaps: int) -> bool:
    return values.dtype.kind != "f" or np.count_nonzero(np.isfinite(values)) == len(values) - n_gaps


def _positions(model: Model, file: TableFile) -> list[int]:
    """By name where both sides have names. Otherwise by place, allowing for the target's column."""
    wanted, n_found = [column.name for column in model.columns], len(file.names)
    if file.named and (model.named or set(wanted) <= set(file.names)):
        return find_names(wanted, file.names, file.name)
    if n_found == len(wanted):
        return list(range(n_found))
    places = {f"x{at}": at for at in range(n_found)}
    if not model.named and all(name in places for name in wanted) and model.target in places:
        return [places[name] for name in wanted]
    if n_found == len(wanted) + 1 and (model.named or model.target not in places):
        return list(range(len(wanted)))
    lack = "the model has no column names" if file.named else "it has no header"
    raise InputError(
        f"{file.name} has {n_found} columns and the model has {len(wanted)}; they must match by place, since {lack}"
    )


def _new_names(names: list[str], taken: list[str]) -> list[str]:
    """The input keeps its names, so an answer that would clash becomes prediction_2."""
    used, suffix, number = set(map(name_key, taken)), "", 1
    while any(name_key(name + suffix) in used for name in names):
        number += 1
        suffix = f"_{number}"
    return [name + suffix for name in names]
