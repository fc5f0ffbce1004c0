"""What to predict: labels or numbers from any one-column container."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from phishtree.runtime.errors import InputError
from phishtree.table.cells import MISSING, ColumnData, code_numbers, is_a, read_cells, recode
from phishtree.table.containers import open_container, reject_sparse
from phishtree.table.matching import match_cells, match_classes
from phishtree.table.typed import Column, Target


def to_target(y: Any, regression: bool = False) -> Target:
    """Labels as indices into the sorted classes that occur, or numbers for regression."""
    name, y = one_column(y)
    if regression:
        numbers = match_cells(read_cells(y), Column(name)).values.astype(np.float64, copy=False)
        _require_labels(name, np.isnan(numbers), np.isinf(numbers))
        return Target(name, numbers)
    if type(y) is np.ndarray and y.dtype.kind in "iub":
        classes, codes = code_numbers(y)
        return Target(name, codes, classes, len(classes))
    cells = read_cells(y, categorical=True)
    labels = cells.categories
    _require_labels(name, cells.values == MISSING, cells.infinite_rows())
    present, codes = code_numbers(cells.values)
    order = sorted(range(len(present)), key=lambda at: labels[present[at]])
    classes = _label_array([labels[code] for code in present[order]], y)
    if classes.dtype.kind == "f" and (classes % 1).any() and not _is_declared(y):
        raise InputError(
            f"Unknown label type: continuous. {name!r} holds {classes[classes % 1 != 0][0]}, "
            "but classes are words or whole numbers; use a regressor to predict a quantity"
        )
    if order != sorted(order):
        codes = recode(codes, np.argsort(order))
    return Target(name, codes, classes, len(labels))


def match_target(y: Any, classes: np.ndarray | None) -> Target:
    """Labels as indices into a model's classes, followed by any that it lacks; or numbers if it has no classes."""
    target = to_target(y, regression=classes is None)
    if classes is None or target.classes is None:
        return target
    labels = ColumnData("categorical", target.values, tuple(target.classes.tolist()))
    return match_classes(target.name, labels, classes)


def one_column(y: Any, role: str = "y") -> tuple[str, Any]:
    """The column's name, and its values in a form that `read_cells` takes."""
    if y is None:
        raise InputError("fitting requires y to be passed, but the target y is None")
    name = None
    if not isinstance(y, np.ndarray):
        reject_sparse(y, role)
        name = getattr(y, "name", None)
        if isinstance(y, Sequence) and not isinstance(y, str | bytes):
            y = np.array(y, object) if y and isinstance(y[0], list | tuple | np.ndarray) else list(y)
        elif len(getattr(y, "shape", ())) == 2 and y.shape[1] == 1 and y.shape[0]:
            frame = open_container(y)
            name = frame.names[0] if frame.names else None
            y = frame.column(0)
        elif is_a(y, "pandas", "Series") or is_a(y, "polars", "Series"):
            y = y.to_numpy() if _is_plain_integer(y) else y
        elif is_a(y, "pandas", "Categorical"):
            y = sys.modules["pandas"].Series(y)
        elif not is_a(y, "pyarrow", "Array", "ChunkedArray"):
            y = np.asarray(y)
    if isinstance(y, np.ndarray) and y.ndim != 1:
        if y.ndim != 2 or y.shape[1] != 1:
            raise InputError(f"{role} should be a 1d array, one value a row, but its shape is {y.shape}")
        y = np.asarray(y)[:, 0]
    if len(y) == 0:
        raise InputError(f"{role} is empty")
    return name if name and isinstance(name, str) else "target", y


def _is_plain_integer(series: Any) -> bool:
    if isinstance(series.dtype, np.dtype):
        return series.dtype.kind in "iu"
    return is_a(series, "polars", "Series") and series.dtype.is_integer() and not series.null_count()


def _is_declared(y: Any) -> bool:
    return is_a(getattr(y, "dtype", None), "pandas", "CategoricalDtype")


def _require_labels(name: str, missing: np.ndarray, infinite: np.ndarray | None) -> None:
    for rows, fault in ((missing, "is missing (NaN)"), (infinite, "is infinity")):
        if rows is not None and rows.any():
            raise InputError(f"the label in row {rows.argmax()} (counting from 0) of {name!r} {fault}")


def _label_array(labels: list[Any], y: Any) -> np.ndarray:
    dtype = getattr(y, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "fUS":
        return np.array(labels, dtype)
    return np.array(labels, object if isinstance(labels[0], str) else None)
