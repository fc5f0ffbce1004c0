"""What a user supplies for holding rows out: a column of groups or times, or a validation file."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.table.cells import read_cells
from phishtree.table.files.column_types import TextColumn
from phishtree.table.files.matched import MatchedFile, expecting_columns, find_columns
from phishtree.table.files.opening import as_text, open_table
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import TableFile, counted
from phishtree.table.matching import quoted
from phishtree.table.typed import Column, Table, Target


@dataclass(frozen=True)
class TrainingSchema:
    """What further rows are matched to, before there is a model."""

    columns: tuple[Column, ...]
    named: bool
    target: str
    classes: np.ndarray | None


def read_times(column: pl.Series, name: str, lines: np.ndarray, file: TableFile) -> np.ndarray:
    if column.dtype in (pl.String, pl.Enum, pl.Categorical):
        texts = as_text(column).str.replace(r"^([qQ][1-4])[-/ ]?([0-9]{4})$", "$2$1")
        if (
            texts.str.contains(r"^[0-9]{4}([-/ ]?[qQwWmM]?[0-9]{1,2})$").all()
            and texts.drop_nulls().str.len_bytes().n_unique() == 1
        ):
            column = texts.rank("dense")  # Periods such as 2024-03 or 2024Q1 sort as text does.
        else:
            column = TextColumn(name, _with_first_day(texts), lines, file).inferred()
    cells = read_cells(column)
    if cells.kind == "categorical":
        raise InputError(f"{file.name}: the time {quoted(name)} must hold dates or numbers, or periods like 2024-03")
    times = cells.values.astype(np.float64)
    if (unknown := ~np.isfinite(times)).any():
        raise file.error(lines[unknown.argmax()], f"the time {quoted(name)} is missing; fill it in or remove the row")
    return _months_if_dotted(times)


def _with_first_day(texts: pl.Series) -> pl.Series:
    """Months such as Mar-2024, 3/2024 and 2024-3 become dates. Mar-24 does not, since it may be a day."""
    return (
        texts.str.replace(r"^([A-Za-z]{3,9})\.?,?[-/ ]([0-9]{4})$", "1 $1 $2")
        .str.replace(r"^([0-9]{1,2})[-/]([0-9]{4})$", "$2-$1")
        .str.replace(r"^([0-9]{4})[-/]([0-9]{1,2})$", "$1-$2-1")
    )


def _months_if_dotted(times: np.ndarray) -> np.ndarray:
    """Months written as 03.2024 have been read as numbers, which would sort by month before year."""
    month, year = np.floor(times), times % 1 * 10_000
    are_months = (month >= 1) & (month <= 12) & (abs(year - 2000) <= 100) & (abs(year - year.round()) < 1e-6)
    return year.round() * 12 + month if are_months.all() else times


def read_validation(
    path: str, table: Table, target: Target, options: ReadOptions, training_file: TableFile
) -> tuple[Table, Target]:
    schema = TrainingSchema(table.columns, table.named, target.name, target.classes)
    with open_table(path, expecting_columns(schema, options)) as file:
        matched = MatchedFile(schema, file, find_columns(schema, file))
        tables, labels = zip(*matched.labelled_batches(), strict=True)
    rows = replace(table, values=np.concatenate([part.values for part in tables]))
    training_file.note(f"Read {counted(len(rows), 'row')} for validation from {file.name}.")
    training_file.notes += [f"{file.name}: {note}" for note in matched.notes()]
    return rows, matched.match_labels(pl.concat(labels))
