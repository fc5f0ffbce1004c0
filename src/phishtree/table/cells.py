"""One column from NumPy, a list, pandas, Polars or Arrow, as numbers or as coded categories."""

import datetime as dt
import sys
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from itertools import count
from numbers import Complex, Real
from typing import Any, Literal, NamedTuple

import numpy as np

from phishtree.runtime.errors import InputError
from phishtree.table.categories import MISSING as MISSING
from phishtree.table.typed import Category
from phishtree.table.words import code_few_words

_MISSING_TYPES = ("NoneType", "NAType", "NaTType", "MaskedConstant")
_SAMPLE_SIZE = 4000
# Below this many rows, Python codes text in less time than Polars takes to wake its threads.
_FEW_ROWS = 2000
# From this many, hashing text saves more than its kernel takes to load.
_MANY_ROWS = 20_000
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


class ColumnData(NamedTuple):
    """One column's values: numbers or seconds (NaN if missing), or indices into `categories` (MISSING if so)."""

    kind: Literal["numeric", "categorical", "date"]
    values: np.ndarray
    categories: tuple[Category, ...] = ()
    ordered: bool = False

    def infinite_rows(self) -> np.ndarray | None:
        """A mask of the rows whose category is an infinite number, if any category is."""
        codes = [code for code, value in enumerate(self.categories) if value in (np.inf, -np.inf)]
        return np.isin(self.values, codes) if codes else None


def is_a(value: Any, library: str, *names: str) -> bool:
    """`isinstance` that does not import the library: if it is not loaded, the value cannot be its."""
    module = sys.modules.get(library)
    return module is not None and any(isinstance(value, getattr(module, name, ())) for name in names)


def read_cells(column: Any, categorical: bool = False) -> ColumnData:
    """Text, booleans and categories are always coded; `categorical` codes numbers and dates too."""
    if isinstance(column, np.ndarray):
        cells = _from_array(column, categorical)
    elif isinstance(column, list | tuple):
        cells = _from_objects(column, categorical)
    elif is_a(column, "pandas", "Series"):
        cells = _from_pandas(column, categorical)
    elif is_a(column, "pyarrow", "Array", "ChunkedArray"):
        cells = _from_arrow(column, categorical)
    else:
        cells = _from_polars(column, categorical)
    return _as_categories(cells) if categorical and cells.kind != "categorical" else cells


def code_numbers(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct numbers and each value's index among them. Small whole numbers need no sort."""
    low, high = values.min().item(), values.max().item()
    if -(2**31) < low <= high < 2**31 and high - low <= min(1024 + len(values), 2**31 - 1):
        steps = values.astype(np.int32, copy=False)
        if values.dtype.kind != "f" or (steps == values).all():
            steps = steps - int(low) if low else steps
            present = np.bincount(steps) > 0 if high - low > 1 else np.ones(int(high - low) + 1, bool)
            distinct = (present.nonzero()[0] + int(low)).astype(values.dtype)
            if len(distinct) == len(present):
                return distinct, steps.astype(np.int32)
            return distinct, (present.cumsum(dtype=np.int32) - 1).take(steps)
    distinct, codes = np.unique(values, return_inverse=True)
    return distinct, codes.astype(np.int32)


def recode(codes: np.ndarray, new_codes: Sequence[int] | np.ndarray) -> np.ndarray:
    """Give each category a new code. MISSING is -1, so it indexes the appended entry and stays MISSING."""
    return np.append(np.asarray(new_codes, np.int32), np.int32(MISSING)).take(codes)


def seconds(moment: dt.date | np.datetime64) -> float:
    """Seconds since 1970. A moment with no time zone is taken as UTC."""
    if isinstance(moment, np.datetime64):
        return float(_from_array(np.array([moment])).values[0])
    if not isinstance(moment, dt.datetime):
        moment = dt.datetime.combine(moment, dt.time())
    return ((moment if moment.tzinfo else moment.replace(tzinfo=dt.UTC)) - _EPOCH) / dt.timedelta(seconds=1)


def _from_array(array: np.ndarray, categorical: bool = False) -> ColumnData:
    kind = array.dtype.kind
    if is_a(array, "numpy.ma", "MaskedArray"):
        return _from_objects(array.tolist(), categorical)
    if kind in "iuf":
        return ColumnData("numeric", array)
    if kind == "b":
        distinct, codes = code_numbers(array)
        return ColumnData("categorical", codes, tuple(distinct.tolist()))
    if kind == "U":
        return _from_text(array)
    if kind in "Mm":
        # Whole microseconds first, so that one moment gives one number whatever unit it came in.
        ticks = array.astype(f"{kind}8[us]")
        values = np.where(np.isnat(ticks), np.nan, ticks.view(np.int64) / 1e6)
        return ColumnData("date" if kind == "M" else "numeric", values)
    return _from_objects(array.tolist(), categorical)


def _from_text(texts: np.ndarray) -> ColumnData:
    """A sample usually holds every word, and looking words up is quicker than sorting them all."""
    texts = np.ascontiguousarray(texts)
    distinct = np.unique(texts[:: len(texts) // 1000 + 1])
    codes = distinct.searchsorted(texts)
    if (missed := distinct.take(codes, mode="clip") != texts).any():
        distinct = np.union1d(distinct, texts[missed])
        codes = distinct.searchsorted(texts)
    return ColumnData("categorical", codes.astype(np.int32), tuple(distinct.tolist()))


def _from_objects(objects: Sequence[Any], categorical: bool = False) -> ColumnData:
    types = {kind for kind in set(map(type, objects)) if kind.__name__ not in _MISSING_TYPES}
    if any(issubclass(kind, Complex) and not issubclass(kind, Real) for kind in types):
        raise InputError("Complex data not supported")
    numbers = all(issubclass(kind, Real | Decimal) and kind is not bool for kind in types)
    if numbers and not categorical and np.timedelta64 not in types:
        try:
            return ColumnData("numeric", np.array(objects, np.float64))
        except TypeError:  # NumPy cannot convert pandas' NA and NaT.
            return ColumnData("numeric", np.array([np.nan if _is_missing(x) else x for x in objects], np.float64))
        except OverflowError:
            raise InputError("a number is too large for a 64-bit float") from None
    if any(kind.__hash__ is None or kind is tuple for kind in types):
        objects = [x if _is_missing(x) else str(x) for x in objects]
    index: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(index.__getitem__, objects), np.int32, len(objects))
    return _from_distinct(list(index), codes)


def _from_distinct(distinct: list[Any], codes: np.ndarray, declared: bool = False) -> ColumnData:
    """Infer a coded column's type from its distinct values. `declared` ones are categories, in the order given."""
    known = {code: value for code, value in enumerate(distinct) if not _is_missing(value)}
    for kind, types, measure in _MEASURES:
        if known and not declared and all(isinstance(value, types) for value in known.values()):
            numbers = [measure(known[code]) if code in known else np.nan for code in range(len(distinct))]
            return ColumnData(kind, np.array([*numbers, np.nan]).take(codes))
    plain = {code: _plain(value) for code, value in known.items()}
    if any(isinstance(value, str) for value in plain.values()):
        plain = {code: str(value) for code, value in plain.items()}
    categories = tuple(dict.fromkeys(plain.values()) if declared else sorted(set(plain.values())))
    position = {category: code for code, category in enumerate(categories)}
    new_codes = [position[plain[code]] if code in plain else MISSING for code in range(len(distinct))]
    if new_codes != list(range(len(distinct))):
        codes = recode(codes, new_codes)
    return ColumnData("categorical", codes, categories)


def _duration(span: dt.timedelta | np.timedelta64) -> float:
    return float(np.timedelta64(span, "us") / np.timedelta64(1, "s"))


def _time_of_day(time: dt.time) -> float:
    return seconds(dt.datetime.combine(_EPOCH, time))


# Python types that are read as numbers: the column's kind, the types, and the conversion.
_MEASURES: list[tuple[Literal["numeric", "date"], Any, Any]] = [
    ("date", dt.date | np.datetime64, seconds),
    ("numeric", dt.timedelta | np.timedelta64, _duration),
    ("numeric", dt.time, _time_of_day),
]


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.generic | Decimal):
        return bool(value != value)
    return type(value).__name__ in _MISSING_TYPES


def _plain(value: Any) -> Category:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Decimal):
        return float(value)
    return value if type(value) in (str, int, float, bool) else str(value)


def _as_categories(cells: ColumnData) -> ColumnData:
    known = cells.values == cells.values
    if known.all():
        distinct, codes = code_numbers(np.ascontiguousarray(cells.values))
    else:
        distinct = cells.values[:0]
        codes = np.full(len(known), MISSING, np.int32)
        if known.any():
            distinct, codes[known] = code_numbers(cells.values[known])
    if cells.kind == "date":
        moments = np.round(distinct * 1e6).astype("M8[us]")
        return ColumnData("categorical", codes, tuple(np.datetime_as_string(moments, unit="auto").tolist()))
    return ColumnData("categorical", codes, tuple(distinct.tolist()))


def _from_pandas(series: Any, categorical: bool) -> ColumnData:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _from_array(series.to_numpy(), categorical)
    if dtype.name == "category":
        cells = _from_distinct(dtype.categories.tolist(), series.array.codes, declared=True)
        return cells._replace(ordered=bool(dtype.ordered))
    if is_a(dtype, "pandas", "DatetimeTZDtype"):
        return _from_array(series.dt.tz_convert(None).to_numpy())
    if is_a(dtype, "pandas", "ArrowDtype"):
        return _from_arrow(series.array.__arrow_array__(), categorical)
    if dtype.kind in "iuf" and not categorical:
        return ColumnData("numeric", series.to_numpy(np.float64, na_value=np.nan))
    codes, distinct = series.factorize()
    return _from_distinct(distinct.tolist(), codes.astype(np.int32))


def _from_arrow(array: Any, categorical: bool) -> ColumnData:
    if not getattr(array.type, "ordered", False):
        return _from_polars(array, categorical)
    if is_a(array, "pyarrow", "ChunkedArray"):
        array = array.combine_chunks()
    codes = array.indices.cast("int32").fill_null(MISSING).to_numpy()
    return _from_distinct(array.dictionary.to_pylist(), codes, declared=True)._replace(ordered=True)


def _from_polars(series: Any, categorical: bool) -> ColumnData:
    """An Enum is not taken as ordered: it is also Polars' only type for a declared set, such as ARFF's nominals."""
    import polars as pl

    if len(series) < _FEW_ROWS and isinstance(series, pl.Series) and series.dtype == pl.String:
        return _from_objects(series.to_list(), categorical=True)
    # A name like "^a$" would be taken for a pattern.
    series = series.alias("") if isinstance(series, pl.Series) else pl.Series("", series)
    dtype = series.dtype  # Asked once, since for an Enum this builds the list of categories anew.
    if dtype == pl.String and len(series) >= _MANY_ROWS and (coded := code_few_words(series)):
        return _from_distinct(*coded)
    if dtype in (pl.String, pl.Categorical):
        series = _as_enum(series)
        dtype = series.dtype
    if isinstance(dtype, pl.Enum):
        categories = tuple(dtype.categories.to_list())
        return ColumnData("categorical", _enum_codes(series, len(categories)), categories)
    if dtype == pl.Boolean and series.has_nulls():
        return _from_distinct([False, True], series.cast(pl.Int8).fill_null(MISSING).to_numpy())
    if dtype.is_integer() and categorical and series.has_nulls():  # NumPy would make floats of them.
        codes = (series.rank("dense").cast(pl.Int32) - 1).fill_null(MISSING)
        return ColumnData("categorical", codes.to_numpy(), tuple(series.drop_nulls().unique().sort().to_list()))
    if dtype in (pl.Decimal, pl.Int128, pl.Null):
        series = series.cast(pl.Float64)
    return _from_objects(series.to_list()) if dtype.is_nested() else _from_array(series.to_numpy())


def _as_enum(texts: Any) -> Any:
    """A sample usually holds every word, which saves one of the two passes over a long column."""
    import polars as pl

    def coded(words: Any) -> Any:
        return texts.cast(pl.Enum(words.unique().drop_nulls().cast(pl.String).sort()), strict=False)

    if len(texts) > 50 * _SAMPLE_SIZE:
        sample = texts.gather_every(len(texts) // _SAMPLE_SIZE)
        # If a word occurs only once in the sample, the column probably has others that the sample lacks.
        if not sample.drop_nulls().is_unique().any() and (enum := coded(sample)).null_count() == texts.null_count():
            return enum
    return coded(texts)


def _enum_codes(series: Any, n_categories: int) -> np.ndarray:
    """Few Polars calls, since each waits on its thread pool; with no nulls, the codes are not even copied."""
    codes = series.to_physical()
    few = n_categories < 128
    if codes.has_nulls():
        with_nan = codes.to_numpy()
        return np.fmax(with_nan, MISSING).astype(np.int8 if few else np.int32)
    unsigned = codes.to_numpy()
    return unsigned.view(np.int8) if few and unsigned.itemsize == 1 else unsigned.astype(np.int32)
