"""Arrays that raise an IndexError where machine code would touch memory that is not theirs."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from phishtree.runtime.debugging.numbers import Signed, as_number, cast


class CheckedArray:
    """An array as a kernel sees it. No index may be negative, and a record's fields read as attributes.

    `whole` is the array that this one is a row or a slice of. With `signed`, every integer is read as int64.
    """

    def __init__(self, array: np.ndarray, whole: np.ndarray | None = None, signed: bool = False) -> None:
        self.array = array
        self.whole = array if whole is None else whole
        self.signed = signed

    def __getitem__(self, index: Any) -> Any:
        item = self.array[_not_negative(index)]
        if isinstance(item, np.ndarray):
            return CheckedArray(item, self.whole, self.signed)
        return Signed(item) if self.signed and isinstance(item, np.integer) else checked(item)

    def __setitem__(self, index: Any, value: Any) -> None:
        self.array[_not_negative(index)] = _stored(value, self.array.dtype)

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.array, name)

    def __repr__(self) -> str:
        return repr(self.array)

    def items(self, start: int, count: int) -> np.ndarray:
        """Exactly `count` items from `start` on, for a vector to read or write."""
        if count and not (count > 0 and 0 <= start <= len(self) - count):
            raise IndexError(f"items {start} to {start + count} are out of bounds for size {len(self)}")
        return self.array[start : start + count]

    def with_later_rows(self) -> "CheckedArray":
        """This row and all that follow it in the whole array, for a vector that runs past a row on purpose."""
        offset = self.array.ctypes.data - self.whole.ctypes.data
        return CheckedArray(self.whole.reshape(-1)[offset // self.array.itemsize :], self.whole, self.signed)


class CheckedRecord:
    """One item of a structured array."""

    _record: np.void

    def __init__(self, record: np.void) -> None:
        object.__setattr__(self, "_record", record)

    def __getitem__(self, field: str) -> Any:
        return checked(self._record[field])

    def __setitem__(self, field: str, value: Any) -> None:
        self._record[field] = _stored(value, self._record.dtype[field])

    def __getattr__(self, field: str) -> Any:
        if field not in (self._record.dtype.names or ()):
            raise AttributeError(field)
        return self[field]

    __setattr__ = __setitem__

    def __repr__(self) -> str:
        return repr(dict(zip(self._record.dtype.names or (), self._record.item(), strict=True)))


def checked(value: Any) -> Any:
    """An argument of a kernel, with its arrays and numbers replaced by the kinds above."""
    if isinstance(value, np.ndarray):
        return CheckedArray(value)
    if isinstance(value, np.void):
        return CheckedRecord(value)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(checked, value))
    return as_number(value)


def unchecked(result: Any) -> Any:
    """A kernel's result in Python's own types, as machine code returns it."""
    if isinstance(result, tuple):
        return tuple(map(unchecked, result))
    number = as_number(result)
    for kind in (bool, int, float):
        if isinstance(number, kind):
            return kind(number)
    return result


def _not_negative(index: Any) -> Any:
    if isinstance(index, tuple):
        return tuple(map(_not_negative, index))
    if isinstance(index, slice):
        start, stop = (None if end is None else _not_negative(end) for end in (index.start, index.stop))
        return slice(start, stop, index.step)
    position = int(index) if isinstance(index, bool | np.bool_) else operator.index(index)
    if position < 0:
        raise IndexError(f"index {position} is negative")
    return position


def _stored(value: Any, dtype: np.dtype) -> Any:
    if isinstance(value, CheckedArray):
        return value.array
    if isinstance(value, CheckedRecord):
        return value._record
    return int(cast(value, dtype)) if dtype.kind in "iu" else value
