"""A file becomes a table to learn from, with an account of how it was read."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from phishtree.learn.folds import number_groups
from phishtree.runtime.errors import InputError
from phishtree.table.files.column_types import STRAY_SHARE, TextColumn, without_missing_labels
from phishtree.table.files.loading import ChosenColumns, LoadedColumns, choose_columns, load_columns, resolve_names
from phishtree.table.files.matched import note_unlabelled, require_finite
from phishtree.table.files.opening import as_text, open_table
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Batch, TableFile, numbered
from phishtree.table.files.unpacking import Source
from phishtree.table.frames import to_table, to_target
from phishtree.table.matching import listed, quoted
from phishtree.table.typed import Table, Target
from phishtree.workflow.holdout import read_times, read_validation
from phishtree.workflow.roles import (
    IDENTIFIER,
    ROW_NUMBER,
    Roles,
    Task,
    identifies_repeated_rows,
    is_quantity,
    is_remarks,
    reason_to_leave_out,
    suspected_missing_code,
)

# Beyond this many classes, most must have two rows: every node keeps a count for each class.
MAX_SPARSE_CLASSES = 1000
# The reasons for which columns are set aside.
_GROUP = "the group"
_TIME = "the time"


@dataclass(frozen=True)
class ColumnReport:
    name: str
    kind: str
    n_missing: int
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

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON, where a column's number of missing values has the key "gaps"."""
        columns = [
            {"name": each.name, "kind": each.kind, "gaps": each.n_missing, "categories": each.categories}
            for each in self.columns
        ]
        return asdict(self) | {"columns": columns}


@dataclass(frozen=True)
class Dataset:
    """Rows to learn from. Each of the arrays, where there is one, has an entry for every row.

    `weights` come from the file. `groups` are whole numbers, equal for rows that must share a fold, and `times`
    are numbers that put the rows in order. `validation` holds further rows, matched to the same columns and classes.
    """

    table: Table
    target: Target
    reading: ReadReport
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    validation: tuple[Table, Target] | None = None


def prepare(source: Source, roles: Roles | None = None, options: ReadOptions | None = None, name: str = "") -> Dataset:
    """Read a path, "-" or bytes; leave out identifiers and unlabelled rows; and tell classification from regression."""
    options = options or ReadOptions()
    with open_table(source, options, name) as file:
        return prepare_open(file, roles or Roles(), options)


def prepare_open(file: TableFile, roles: Roles, options: ReadOptions) -> Dataset:
    group, time = (resolve_names(file, [each])[0] if each else None for each in (roles.group, roles.time))
    set_aside = {name: role for name, role in ((group, _GROUP), (time, _TIME)) if name}
    chosen = choose(file, roles, set_aside)
    names, (batch, other_spellings) = _load(file, chosen, set_aside, options)
    if not (roles.target or file.target) and chosen.features[1:] and is_remarks(chosen.target, batch.frame[:, -1]):
        chosen = _passing_over_remarks(chosen, _names(file, roles.keep), file)
        names, (batch, other_spellings) = _load(file, chosen, set_aside, options)
    # Identifiers are judged on every row, since a row number that skips the unlabelled rows would not look like one.
    columns = dict(zip(names, batch.frame, strict=True))
    wanted = {*chosen.categorical, *_names(file, roles.keep)}
    left_out = chosen.left_out | _unusable_columns(columns, chosen, wanted, file)
    task = "classification" if chosen.target in chosen.categorical else roles.task
    batch = _labelled_rows(batch, chosen.target, task, roles.target or file.target, file)
    columns = dict(zip(names, batch.frame, strict=True))
    target = _target(columns[chosen.target], chosen.target, task, batch.lines, file)
    features = {name: columns[name] for name in chosen.features if name not in left_out}
    table = _table(features, chosen.categorical, other_spellings, batch.lines, file)
    _note_missing_codes(features | {chosen.target: columns[chosen.target]}, file)
    if batch.weights is not None:
        file.note(f"The rows have weights, which add up to {batch.weights.sum():,.10g}.")
    validation = read_validation(roles.validation, table, target, options, file) if roles.validation else None
    return Dataset(
        table,
        target,
        _report(file, table, target, left_out),
        batch.weights,
        number_groups(columns[group]) if group else None,
        read_times(columns[time], time, batch.lines, file) if time else None,
        validation,
    )


def guess_tasks(file: TableFile, options: ReadOptions) -> list[Task | None]:
    """For each column, the task that it would set as the target. None where that cannot be told."""
    try:
        batch, _ = load_columns(file, file.names, file.categorical, options.max_cells)
    except InputError:  # The fault may lie in a column that will be left out.
        return [None] * len(file.names)
    tasks: list[Task | None] = []
    for name, column in zip(file.names, batch.frame, strict=True):
        known = column.drop_nulls().drop_nans() if column.dtype.is_float() else column.drop_nulls()
        is_regression = name not in file.categorical and len(known) > 0 and is_quantity(known)
        tasks.append("regression" if is_regression else "classification")
    return tasks


def choose(file: TableFile, roles: Roles, set_aside: dict[str, str]) -> ChosenColumns:
    if roles.target and (role := set_aside.get(resolve_names(file, [roles.target])[0])):
        raise InputError(f"{quoted(roles.target)} cannot be both the target and {role}")
    categorical, ignored, kept = (_names(file, given) for given in (roles.categorical, roles.ignore, roles.keep))
    chosen = choose_columns(file, roles.target, categorical, list(dict.fromkeys([*ignored, *set_aside])), kept)
    return chosen._replace(left_out=chosen.left_out | set_aside)


def _passing_over_remarks(chosen: ChosenColumns, kept: list[str], file: TableFile) -> ChosenColumns:
    """The column before the last becomes the target."""
    *features, target = chosen.features
    file.note(f"The last column, {quoted(chosen.target)}, holds remarks; --target makes it the target.")
    if chosen.target in kept:
        return chosen._replace(target=target, features=[*features, chosen.target])
    return chosen._replace(target=target, features=features, left_out=chosen.left_out | {chosen.target: "remarks"})


def _load(
    file: TableFile, chosen: ChosenColumns, set_aside: dict[str, str], options: ReadOptions
) -> tuple[list[str], LoadedColumns]:
    """The columns' names and cells, with the target last. A group's name is kept as it was written."""
    names = [*set_aside, *chosen.features, chosen.target]
    as_written = [*chosen.categorical, *(name for name, role in set_aside.items() if role == _GROUP)]
    return names, load_columns(file, names, as_written, options.max_cells)


def _labelled_rows(batch: Batch, name: str, task: Task | None, given: str | None, file: TableFile) -> Batch:
    """The rows that have a label, which is in the last column. `given` is the target's name, unless it was guessed."""
    *columns, labels = batch.frame
    if task == "regression" and not labels.dtype.is_numeric():
        labels = TextColumn(name, as_text(labels), batch.lines, file).as_kind("numeric")
    if labels.dtype.is_float():
        labels = labels.fill_nan(None)
    elif labels.dtype == pl.String and not file.typed:
        known = without_missing_labels(labels)
        if labels.count() - known.count() <= max(1, STRAY_SHARE * len(labels)):  # If they are common, they are a class.
            labels = known
    batch = batch._replace(frame=numbered([*columns, labels]))
    if not labels.has_nulls():
        return batch
    problem = f"{file.name}: the target {quoted(name)} is missing in {labels.null_count():,} of {len(labels):,} rows"
    if labels.drop_nulls().n_unique() == 1:
        raise InputError(f"{problem}, and the same in the rest; if a blank means a class, fill it in, or see --target")
    if not given and not file.format.startswith("ARFF") and labels.null_count() > labels.count():
        raise InputError(f"{problem}; to predict it all the same, or another column, name it with --target")
    note_unlabelled(file, name, labels.null_count(), labels.count())
    return batch.where(labels.is_not_null())


def _table(
    features: dict[str, pl.Series],
    categorical: list[str],
    other_spellings: dict[str, tuple[str, ...]],
    lines: np.ndarray,
    file: TableFile,
) -> Table:
    """The features, with columns that remember how they were read."""
    for name, column in features.items():
        require_finite(column, name, lines, file)
    table = to_table(features, [name for name in features if name in categorical])
    columns = (
        replace(each, other_spellings=other_spellings.get(each.name, ()), missing_words=file.missing_words(each.name))
        for each in table.columns
    )
    return Table(tuple(columns), table.values, file.named)


def _note_missing_codes(columns: dict[str, pl.Series], file: TableFile) -> None:
    codes = {name: code for name, column in columns.items() if (code := suspected_missing_code(column))}
    if codes:
        name, code = next(iter(codes.items()))
        others = f" (as may one in {listed(list(codes)[1:], 3)})" if len(codes) > 1 else ""
        option = shlex.quote(f"{name}={code}")
        file.note(f"{code} in {quoted(name)} may stand for no value{others}; --missing {option} reads it so.")


def _report(file: TableFile, table: Table, target: Target, left_out: dict[str, str]) -> ReadReport:
    columns = [
        ColumnReport(column.name, column.kind, int(np.isnan(values).sum()), len(column.categories) or None)
        for column, values in zip(table.columns, table.values.T, strict=True)
    ]
    task: Task = "regression" if target.classes is None else "classification"
    sizes = class_sizes(target)
    return ReadReport(file.name, file.format, len(table), target.name, task, sizes, columns, left_out, file.notes)


def _names(file: TableFile, given: Sequence[str]) -> list[str]:
    """Names may come several to a string, separated by commas."""
    names = [name for text in given for name in ([text] if text in file.names else text.split(","))]
    return resolve_names(file, list(dict.fromkeys(names)))


def _unusable_columns(
    columns: dict[str, pl.Series], chosen: ChosenColumns, wanted: set[str], file: TableFile
) -> dict[str, str]:
    """The features that a tree should not learn from, each with the reason."""
    unusable = {}
    rows = numbered(columns.values())
    for name in chosen.features:
        # The reader calls the second of two columns y_2, and a join often leaves the target there twice.
        is_twin = chosen.target == f"{name}_2" or name == f"{chosen.target}_2"
        if is_twin and columns[name].equals(columns[chosen.target]):
            reason: str | None = "a copy of the target"
        else:
            reason = reason_to_leave_out(name, columns[name])
        if not reason and chosen.features[1:] and identifies_repeated_rows(name, columns[name], rows):
            reason = IDENTIFIER
        if reason and name not in wanted:
            unusable[name] = reason
    if len(unusable) < len(chosen.features):
        return unusable
    name, reason = next(iter(unusable.items()))
    if (
        len(chosen.features) == 1 and reason == ROW_NUMBER
    ):  # If it is the only column, 1, 2, 3... must be a measurement.
        return {}
    raise InputError(f"{file.name} has no column to learn from: {quoted(name)} is {reason}; --keep overrides")


def _target(labels: pl.Series, name: str, task: Task | None, lines: np.ndarray, file: TableFile) -> Target:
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


def class_sizes(target: Target) -> dict[str, int]:
    if target.classes is None:
        return {}
    return dict(zip(map(str, target.classes.tolist()), np.bincount(target.values).tolist(), strict=True))
