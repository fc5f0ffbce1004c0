"""A model's predictions for a file, one batch of rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.table.files.matched import MatchedFile, expecting_columns, find_columns
from phishtree.table.files.opening import open_table
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Batch, with_names
from phishtree.table.files.unpacking import Source
from phishtree.table.files.writing import OutputRows
from phishtree.table.matching import name_key
from phishtree.table.typed import Table
from phishtree.tree.model import Model
from phishtree.workflow.joining import ColumnMapping, join_columns

# SHAP values come for every class, and only one class's are kept. This bounds how many are held at once.
MOST_SHAP_VALUES = 1 << 22


class Extras(NamedTuple):
    """Which further columns follow a row's prediction."""

    every_class: bool = False
    shap: bool = False


NO_EXTRAS = Extras()


@dataclass(frozen=True)
class Predictor(MatchedFile):
    """A fitted model, matched to the columns of one file."""

    model: Model

    def predict_batch(
        self, batch: Batch, extras: Extras = NO_EXTRAS, mapping: ColumnMapping | None = None
    ) -> OutputRows:
        """The batch's columns, where `mapping` puts them; then `prediction`, and for a classifier its `probability`."""
        table, numeric_positions = self._read(batch)
        predictions = self._predictions(table, extras.every_class)
        if extras.shap:
            predictions |= _shap_columns(self.model, table)
        mapping = mapping or join_columns([self.file.names])[0]
        names = [*mapping.names, *_new_names(list(predictions), mapping.names)]
        frame = with_names([*mapping.widened(batch.frame), *predictions.values()], names)
        return OutputRows(frame, {mapping.positions[at] for at in numeric_positions})

    def _predictions(self, table: Table, every_class: bool) -> dict[str, pl.Series]:
        labels = self.model.labels
        if not labels:
            return {"prediction": pl.Series(self.model.predict(table))}
        probabilities = self.model.predict_proba(table)
        winners = probabilities.argmax(axis=1)
        columns = {
            "prediction": pl.Series(labels, strict=False).gather(winners),
            "probability": pl.Series(probabilities[np.arange(len(table)), winners]),
        }
        if every_class:
            columns |= {f"probability_{label}": pl.Series(probabilities[:, at]) for at, label in enumerate(labels)}
        return columns


@contextmanager
def open_for(model: Model, source: Source, options: ReadOptions | None = None, name: str = "") -> Iterator[Predictor]:
    """Open a file and find the model's columns in it."""
    with open_table(source, expecting_columns(model, options), name) as file:
        yield Predictor(model, file, find_columns(model, file))


def find_row(predictor: Predictor, number: int) -> Batch:
    """One row of the file, counting from 1 below the header."""
    passed = 0
    for frame, lines, _ in predictor.batches():
        if 0 <= (at := number - 1 - passed) < len(lines):
            return Batch(frame.slice(at, 1), lines[at : at + 1])
        passed += len(lines)
    raise InputError(f"{predictor.file.name} has no row {number}: its {passed:,} rows count from 1")


def _shap_columns(model: Model, table: Table) -> dict[str, pl.Series]:
    """They explain the number, the second of two classes, or each row's predicted class among more."""
    expected = model.expected_scores()
    labels = model.labels
    classes = model.predict_proba(table).argmax(axis=1) if len(labels) > 2 else np.full(len(table), len(labels) - 1)
    outputs = classes if len(expected) > 1 else np.zeros(len(table), np.int64)
    values = np.empty((len(table), len(model.columns)), order="F")
    step = max(1, MOST_SHAP_VALUES // (len(model.columns) * len(expected)))
    for start in range(0, len(table), step):
        rows = slice(start, start + step)
        of_all = model.shap_values(table.take(rows))
        values[rows] = of_all[np.arange(len(of_all)), :, outputs[rows]]
    columns = {"explained_class": pl.Series(labels, strict=False).gather(classes)} if labels else {}
    columns["expected_value"] = pl.Series(expected[outputs])
    return columns | {f"shap_{column.name}": pl.Series(values[:, at]) for at, column in enumerate(model.columns)}


def _new_names(names: list[str], taken: list[str]) -> list[str]:
    """The input keeps its names, so a new column that would clash becomes prediction_2."""
    used = set(map(name_key, taken))
    suffix = ""
    number = 1
    while any(name_key(name + suffix) in used for name in names):
        number += 1
        suffix = f"_{number}"
    return [name + suffix for name in names]
