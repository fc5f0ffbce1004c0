"""Arrays, lists and frames, taken apart into columns.

Each library is called directly. A wrapper such as narwhals would add 0.1 to 0.5 ms to every call, which is
as much as the rest of a small prediction takes.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from phishtree.runtime.errors import InputError
from phishtree.table.cells import is_a

FEW_ROWS = 100
# A sparse matrix is made dense, at up to eight bytes a cell.
MOST_SPARSE_CELLS = 250_000_000
_RESHAPE = "Reshape your data using array.reshape(-1, 1) if it is one column, or array.reshape(1, -1) if one row"


class Container(NamedTuple):
    """Any two-dimensional input. `column(position)` gives one column, in a form that `read_cells` takes.

    `names` is None where the input has none. `numbers` is set where it is one numeric array already.
    `labels` holds, as text, the whole numbers that a pandas frame may have instead of names.
    """

    shape: tuple[int, int]
    names: list[str] | None
    column: Callable[[int], Any]
    numbers: np.ndarray | None = None
    labels: list[str] | None = None


def open_container(X: Any) -> Container:
    container = _from_array(X) if isinstance(X, np.ndarray) else _from_anything(X)
    n_rows, n_columns = container.shape
    if n_rows == 0:
        raise InputError(f"X is empty: 0 sample(s) (shape=(0, {n_columns})) while a minimum of 1 is required.")
    if n_columns == 0:
        raise InputError(f"X has no columns: 0 feature(s) (shape=({n_rows}, 0)) while a minimum of 1 is required.")
    return container


def reject_sparse(data: Any, name: str) -> None:
    if is_a(data, "scipy.sparse", "sparray", "spmatrix"):
        raise InputError(f"sparse input is not supported: pass {name}.toarray()")


def _from_anything(X: Any) -> Container:
    if isinstance(X, list | tuple):
        return _from_rows(X)
    if is_a(X, "pandas", "DataFrame"):
        return _from_pandas(X)
    if is_a(X, "polars", "LazyFrame"):
        X = X.collect()
    if is_a(X, "polars", "DataFrame"):
        return _from_polars(X)
    if is_a(X, "pyarrow", "Table", "RecordBatch"):
        return Container(X.shape, X.column_names, X.column)
    if isinstance(X, Mapping):
        return _from_columns(X)
    if is_a(X, "scipy.sparse", "sparray", "spmatrix"):
        return _from_sparse(X)
    if not hasattr(X, "__array__"):
        raise InputError(f"X must be an array, a list of rows or a data frame, not {type(X).__name__}")
    return _from_array(np.asarray(X))


def _from_array(array: np.ndarray) -> Container:
    if type(array) is not np.ndarray and not np.ma.is_masked(array):
        array = np.asarray(array)
    dtype = array.dtype
    if dtype.names and array.ndim == 1:
        return _from_columns({name: array[name] for name in dtype.names})
    if array.ndim != 2:
        raise InputError(f"X must have rows and columns, but its shape is {array.shape}. {_RESHAPE}")
    plain = dtype.kind in "iuf" and type(array) is np.ndarray
    if plain and (dtype.char in "eg" or not dtype.isnative):  # Kernels take none of these.
        array = array.astype(np.float64)
    return Container(array.shape, None, array.T.__getitem__, array if plain else None)


def _from_sparse(matrix: Any) -> Container:
    """Cells that are not stored are zeros, not missing values."""
    if math.prod(matrix.shape) > MOST_SPARSE_CELLS:
        raise InputError(
            f"sparse X of shape {matrix.shape} has more than the {MOST_SPARSE_CELLS:,} cells allowed at once; "
            "use fewer columns (the encoder's max_features or max_categories), or predict fewer rows at a time"
        )
    matrix = matrix.tocsr(copy=True)
    matrix.sum_duplicates()
    if matrix.dtype.kind != "c" and np.isin(matrix.data, (0, 1)).all():  # One-hot columns need only a byte a cell.
        matrix = matrix.astype(np.int8)
    return _from_array(matrix.toarray())


def _from_pandas(frame: Any) -> Container:
    given = frame.columns.tolist()
    texts = [str(label) for label in given]
    numbered = all(isinstance(label, int) for label in given)
    names = None if numbered else texts
    labels = texts if numbered else None
    dtypes = set(frame.dtypes.tolist())
    if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.kind in "iuf":
        return _from_array(frame.to_numpy())._replace(names=names, labels=labels)
    return Container(frame.shape, names, [series for _, series in frame.items()].__getitem__, labels=labels)


def _from_rows(rows: Sequence[Any]) -> Container:
    if rows and all(isinstance(row, Mapping) for row in rows):
        keys = list(dict.fromkeys(key for row in rows for key in row))
        names = [str(key) for key in keys]
        return Container((len(rows), len(keys)), names, lambda at: [row.get(keys[at]) for row in rows])
    for number, row in enumerate(rows):
        if not isinstance(row, list | tuple) and not _is_vector(row):
            raise InputError(f"X must be a list of rows, but item {number} is not a row. {_RESHAPE}")
        if len(row) != len(rows[0]):
            raise InputError(f"row {number} (counting from 0) has {len(row)} values, but row 0 has {len(rows[0])}")
    rows = [row if isinstance(row, list | tuple) else list(row) for row in rows]
    numbers = None
    if rows and set(map(type, chain.from_iterable(rows))) <= {int, float, np.float64, np.int64}:
        with suppress(OverflowError):
            numbers = np.array(rows, np.float64)
    shape = len(rows), len(rows[0]) if rows else 0
    return Container(shape, None, lambda at: [row[at] for row in rows], numbers)


def _from_polars(frame: Any) -> Container:
    """A few rows of numbers are quicker taken whole than column by column."""
    import polars as pl

    plain = len(frame) <= FEW_ROWS and {type(dtype) for dtype in frame.dtypes} <= {pl.Float64, pl.Int64}
    return Container(frame.shape, frame.columns, frame.to_series, frame.to_numpy() if plain else None)


def _from_columns(columns: Mapping[Any, Any]) -> Container:
    names = [str(name) for name in columns]
    values = list(columns.values())
    for name, column in zip(names, values, strict=True):
        if not _is_vector(column):
            raise InputError(f"column {name!r} is not a list of values; give one row as [row]")
        if len(column) != len(values[0]):
            raise InputError(f"column {name!r} has {len(column)} values, but {names[0]!r} has {len(values[0])}")
    values = [list(column) if isinstance(column, Sequence) else column for column in values]
    return Container((len(values[0]) if values else 0, len(values)), names, values.__getitem__)


def _is_vector(value: Any) -> bool:
    if isinstance(value, str | bytes | Mapping | set):
        return False
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) == 1
