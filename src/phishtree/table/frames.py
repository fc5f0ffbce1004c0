"""Data in memory becomes a `Table`: with its own column types for fitting, or with a model's for prediction."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from phishtree.runtime.errors import InputError
from phishtree.runtime.threads import parallel_map, thread_count
from phishtree.table.cells import MISSING, ColumnData, is_a, read_cells
from phishtree.table.containers import Container, open_container
from phishtree.table.matching import find_names, listed, match_cells, match_columns, name_key
from phishtree.table.targets import match_target as match_target
from phishtree.table.targets import to_target as to_target
from phishtree.table.typed import Column, Table

# Below this many rows, handing columns to another thread costs more than it saves.
THREADED_ROWS = 50_000


def to_table(X: Any, categorical_features: Any = None) -> Table:
    """Typed columns for fitting. `categorical_features` holds names or indices, or is a mask or "all"."""
    data = open_container(X)
    if data.labels and data.labels != _default_labels(data.shape[1]):
        data = data._replace(names=data.labels)
    names = data.names or [column.name for column in numbered_columns(data.shape[1])]
    if data.names and len(set(names)) < len(names):
        repeated = [name for name, times in Counter(names).items() if times > 1]
        raise InputError(f"more than one column is named {listed(repeated)}")
    chosen = _chosen_columns(categorical_features, names)
    if data.numbers is not None and not chosen:
        if data.names is None:
            return Table(numbered_columns(len(names)), data.numbers, named=False)
        return Table(tuple(map(Column, names)), data.numbers)
    cells = _each_column(
        lambda at: _untyped_if_empty(_read(data, at, names[at], at in chosen)), len(names), data.shape[0]
    )
    columns = tuple(map(_column, names, cells))
    return Table(columns, _stacked(cells), data.names is not None)


def match_table(X: Any, columns: tuple[Column, ...], named: bool, owner: str = "the model") -> Table:
    """A model's columns out of `X`: by name if both sides have names, otherwise by position."""
    data = open_container(X)
    positions = _positions(data, columns, named, owner)
    if data.numbers is not None and not [each for each in columns if each.kind == "categorical" or each.missing_words]:
        in_order = isinstance(positions, range) or positions == list(range(data.shape[1]))
        return Table(columns, data.numbers if in_order else data.numbers[:, positions], named)

    def matched(at: int) -> ColumnData:
        column = columns[at]
        return match_cells(_read(data, positions[at], column.name, column.kind == "categorical"), column)

    return Table(columns, _stacked(_each_column(matched, len(columns), data.shape[0])), named)


def match_row(row: Any, columns: tuple[Column, ...], named: bool, owner: str = "the model") -> Table:
    """`match_table` for one row: a dict, list, 1-D array, series or one-row frame."""
    if is_a(row, "pandas", "Series"):
        row = row.to_dict() if all(isinstance(label, str) for label in row.index) else row.tolist()
    if isinstance(row, np.ndarray) and row.ndim == 1 and not row.dtype.names:
        row = row[np.newaxis]
    elif isinstance(row, list | tuple):
        row = row if row and isinstance(row[0], list | tuple | Mapping) else [row]
    elif isinstance(row, Mapping) or is_a(row, "polars", "Series"):
        row = [row]
    table = match_table(row, columns, named, owner)
    if len(table) != 1:
        raise InputError(f"one row is expected, not {len(table)}")
    return table


@lru_cache(16)
def numbered_columns(n_columns: int) -> tuple[Column, ...]:
    """The columns of a numeric table that has no names."""
    return tuple(Column(f"x{at}") for at in range(n_columns))


def _column(name: str, cells: ColumnData) -> Column:
    is_text = bool(cells.categories) and isinstance(cells.categories[0], str)
    return Column(name, cells.kind, cells.categories, ordered=cells.ordered, merges_spellings=is_text)


def _chosen_columns(choice: Any, names: list[str]) -> Collection[int]:
    if choice is None:
        return ()
    if isinstance(choice, str):
        return range(len(names)) if choice == "all" else find_names([choice], names, "X")
    items = [x.item() if isinstance(x, np.generic) else x for x in choice] if np.iterable(choice) else [None]
    if items and all(isinstance(item, bool) for item in items):
        if len(items) != len(names):
            raise InputError(f"categorical_features is a mask of {len(items)}, but X has {len(names)} columns")
        return {at for at, item in enumerate(items) if item}
    if not all(type(item) in (str, int) for item in items):
        raise InputError(f'categorical_features must be names, indices, a mask or "all", not {choice!r}')
    indices = [item for item in items if isinstance(item, int)]
    if outside := [index for index in indices if not -len(names) <= index < len(names)]:
        raise InputError(f"categorical_features has index {outside[0]}, but X has {len(names)} columns")
    by_name = find_names([item for item in items if isinstance(item, str)], names, "X")
    return {*by_name, *(index % len(names) for index in indices)}


def _positions(data: Container, columns: tuple[Column, ...], named: bool, owner: str) -> Sequence[int]:
    width = data.shape[1]
    if data.labels:  # pandas' whole-number labels count as names only if all of the model's are there.
        wanted = [column.name for column in columns] if named else _default_labels(width)
        if len(wanted) == len(columns) and set(wanted) <= set(data.labels):
            return find_names(wanted, data.labels, "X")
    names = None if data.names is None or _are_generated(data.names, columns) else data.names
    positions = match_columns(columns, named, names, width, "X", target=None)
    if positions is None:
        raise InputError(f"X has {width} features, but {owner} is expecting {len(columns)} features as input")
    return positions


def _default_labels(n_columns: int) -> list[str]:
    """The labels that pandas gives to columns with no names."""
    return [str(at) for at in range(n_columns)]


def _are_generated(names: list[str], columns: tuple[Column, ...]) -> bool:
    """Whether the names are the x0, x1... of a file with no header. They are real if the model has any of them."""
    if len(names) != len(columns) or names[0] != "x0":
        return False
    generated = [column.name for column in numbered_columns(len(names))]
    return names == generated and set(generated).isdisjoint(name_key(column.name) for column in columns)


def _read(data: Container, position: int, name: str, categorical: bool) -> ColumnData:
    try:
        cells = read_cells(data.column(position), categorical)
    except InputError as error:
        raise InputError(f"{error} (column {name!r})") from None
    if (infinite := cells.infinite_rows()) is not None:  # Once coded, an infinity would go unnoticed.
        raise InputError(f"column {name!r} holds infinity in row {infinite.argmax()} (counting from 0)")
    return cells


def _untyped_if_empty(cells: ColumnData) -> ColumnData:
    """A column with no values has no type. It becomes one with no categories, so any later value is missing."""
    if cells.values.dtype.kind == "f" and np.isnan(cells.values[0]) and np.isnan(cells.values).all():
        return ColumnData("categorical", np.full(len(cells.values), MISSING, np.int8))
    return cells


def _each_column(read: Callable[[int], ColumnData], n_columns: int, n_rows: int) -> list[ColumnData]:
    threads = thread_count(None) if n_rows >= THREADED_ROWS else 1
    return parallel_map(lambda at: _narrowed(read(at)), range(n_columns), threads)


def _narrowed(cells: ColumnData) -> ColumnData:
    """The same values, with NaN for the missing ones, in the narrowest type that holds them exactly."""
    values = cells.values
    if values.dtype.kind != "f":
        low, high = values.min().item(), values.max().item()
        if cells.kind == "categorical" and low == MISSING:
            values = values.astype(np.float32 if high < 2**24 else np.float64)
            values[cells.values == MISSING] = np.nan
        elif low >= -128 and high < 128:
            values = values.astype(np.int8, copy=False)
        else:
            values = values.astype(np.float32 if max(-low, high) <= 2**24 else np.float64)
        return cells._replace(values=values)
    for dtype in (np.int8, np.float32):
        if _fits(values[:64], dtype) and _fits(values, dtype):
            return cells._replace(values=values.astype(dtype, copy=False))
    return cells._replace(values=values.astype(np.float64, copy=False))


def _fits(values: np.ndarray, dtype: type) -> bool:
    """Whether a cast to this type changes no value."""
    with np.errstate(invalid="ignore", over="ignore"):
        narrow: np.ndarray = values.astype(dtype, copy=False)
    return narrow is values or bool(((narrow == values) | (narrow != narrow)).all())


def _stacked(cells: list[ColumnData]) -> np.ndarray:
    """The columns as one array. Empties `cells` as it goes, so that no column is held twice for long."""
    dtype = np.result_type(*{each.values.dtype for each in cells})
    values = np.empty((len(cells[0].values), len(cells)), dtype, order="F")
    while cells:
        last = cells.pop()
        values[:, len(cells)] = last.values
    return values
