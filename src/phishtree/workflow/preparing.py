"""A file becomes a table to learn from, with an account of how it was read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.table.files.column_types import TextColumn
from phishtree.table.files.loading import choose_columns, load_columns, resolve_names
from phishtree.table.files.matched import require_finite, require_labels
from phishtree.table.files.opening import as_text, open_table
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Batch, TableFile
from phishtree.table.files.unpacking import Source
from phishtree.table.frames import to_table, to_target
from phishtree.table.matching import quoted
from phishtree.table.typed import Table, Target
from phishtree.workflow.roles import Roles, Task, is_quantity, reason_to_leave_out

# Beyond this many classes, most must have two rows: every node keeps a count for each class.
MAX_SPARSE_CLASSES = 1000
_TOTALS = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|合计|总计", re.IGNORECASE)


@dataclass(frozen=True)
class ColumnReport:
    name: str
    kind: str
    gaps: int  # The number of missing values; `train --json` gives it under this key.
    categories: int | None = None


@dataclass(frozen=True)
class ReadReport:
    """How a file was read. `left_out` gives the reason for each column that is not learned from."""

    file: str
    format: str
    rows: int
    target: str
    task: Task
    classes: dict[str, int]
    columns: list[ColumnReport]
    left_out: dict[str, str]
    notes: list[str]


@dataclass(frozen=True)
class Dataset:
    table: Table
    target: Target
    reading: ReadReport


def prepare(source: Source, roles: Roles | None = None, options: ReadOptions | None = None, name: str = "") -> Dataset:
    """Read a path, "-" or bytes; leave out identifiers; and tell classification from regression."""
    roles, options = roles or Roles(), options or ReadOptions()
    with open_table(source, options, name) as file:
        categorical, ignored, kept = (_names(file, x) for x in (roles.categorical, roles.ignore, roles.keep))
        target, features, _ = choose_columns(file, roles.target, (), ignored)
        batch = load_columns(file, [*features, target], categorical, options.max_cells)
    *columns, labels = batch.frame
    _refuse_totals(columns, batch.lines, file)
    _refuse_repeated_header(batch, [*features, target], file)
    labelled = _target(labels, target, "classification" if target in categorical else roles.task, batch.lines, file)
    chosen = dict(zip(features, columns, strict=True))
    left_out = dict.fromkeys(ignored, "ignored") | _unusable_columns(chosen, {*categorical, *kept}, file)
    chosen = {name: column for name, column in chosen.items() if name not in left_out}
    for name, column in chosen.items():
        require_finite(column, name, batch.lines, file)
    table = to_table(chosen, [name for name in categorical if name in chosen])
    table = replace(table, named=file.named)
    task: Task = "regression" if labelled.classes is None else "classification"
    reports = [
        ColumnReport(column.name, column.kind, _count_missing(chosen[column.name]), len(column.categories) or None)
        for column in table.columns
    ]
    reading = ReadReport(
        file.name, file.format, len(table), target, task, _class_sizes(labelled), reports, left_out, file.notes
    )
    return Dataset(table, labelled, reading)


def _names(file: TableFile, given: Sequence[str]) -> list[str]:
    """Names may come several to a string, separated by commas."""
    names = [name for text in given for name in ([text] if text in file.names else text.split(","))]
    return resolve_names(file, list(dict.fromkeys(names)))


def _unusable_columns(columns: dict[str, pl.Series], wanted: set[str], file: TableFile) -> dict[str, str]:
    reasons = {name: reason_to_leave_out(name, column) for name, column in columns.items() if name not in wanted}
    unusable = {name: reason for name, reason in reasons.items() if reason}
    if len(unusable) < len(columns):
        return unusable
    name, reason = next(iter(unusable.items()))
    if len(columns) == 1 and reason == "a row number":  # If it is the only column, 1, 2, 3... must be a measurement.
        return {}
    raise InputError(f"{file.name} has no column to learn from: {quoted(name)} is {reason}; --keep overrides")


def _refuse_totals(columns: list[pl.Series], lines: np.ndarray, file: TableFile) -> None:
    """A last row that is headed "Total", under numbers that add up to it, is no example to learn from."""
    headings = [column[-1] for column in columns if column.dtype == pl.String and column[-1]]
    if headings and _TOTALS.fullmatch(headings[0]) and len(lines) > 2:
        numbers = [column.cast(pl.Float64) for column in columns if column.dtype.is_numeric() and column[-1]]
        if any(np.isclose(float(column[:-1].sum()), column[-1], 1e-3) for column in numbers):
            raise file.error(lines[-1], "this is a row of totals; remove it")


def _refuse_repeated_header(batch: Batch, names: list[str], file: TableFile) -> None:
    """Files that were joined end to end repeat it. Above a column of numbers it shows as a stray word."""
    if set(batch.frame.dtypes) == {pl.String}:
        same = pl.all_horizontal(pl.nth(at) == name for at, name in enumerate(names))
        repeats = batch.frame.select(same).to_series().arg_true()
        if len(repeats):
            raise file.error(batch.lines[repeats[0]], "this row repeats the header; remove it")


def _target(labels: pl.Series, name: str, task: Task | None, lines: np.ndarray, file: TableFile) -> Target:
    if task == "regression" and not labels.dtype.is_numeric():
        labels = TextColumn(name, as_text(labels), lines, file).as_kind("numeric")
    require_labels(labels, name, lines, file)
    require_finite(labels, name, lines, file)
    regression = task == "regression" if task else is_quantity(labels)
    if labels.dtype.is_numeric() and not regression:
        whole = (labels == labels.floor()).all() and (labels.cast(pl.Float64).abs() < 2**63).all()
        labels = labels.cast(pl.Int64) if whole else as_text(labels)
    target = to_target(labels.alias(name), regression)
    if (
        target.classes is not None
        and len(target.classes) > MAX_SPARSE_CLASSES
        and 2 * len(target.classes) > len(target)
    ):
        raise InputError(
            f"{file.name}: {quoted(name)} has {len(target.classes):,} classes in {len(target):,} rows, "
            "so it names rows rather than kinds; choose the column to predict with --target"
        )
    return target


def _count_missing(column: pl.Series) -> int:
    return column.null_count() + (int(column.is_nan().sum()) if column.dtype.is_float() else 0)


def _class_sizes(target: Target) -> dict[str, int]:
    if target.classes is None:
        return {}
    return dict(zip(map(str, target.classes.tolist()), np.bincount(target.values).tolist(), strict=True))
