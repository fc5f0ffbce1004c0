"""Numbers that follow the rules of compiled code where Python's and NumPy's differ.

Integers are 64 bits wide and wrap around, and dividing by zero raises nothing.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

_WHOLE = (int, np.integer, np.bool_)
_REAL = (*_WHOLE, float, np.floating)


class _Number:
    # Above NumPy's scalars and below its arrays, so that only the scalars leave an operation to this class.
    __array_priority__ = -1.0


class Signed(_Number, int):
    """An int64."""


class Unsigned(_Number, int):
    """A uint64."""


class Float(_Number, float):
    """A float64."""


def as_number(value: Any) -> Any:
    """A Python or NumPy number as one of the above, or as a bool. Anything else is returned as it is."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Unsigned | np.unsignedinteger):
        return Unsigned(value)
    if isinstance(value, _WHOLE):
        return Signed(value)
    return Float(value) if isinstance(value, _REAL) else value


def cast(value: Any, dtype: np.dtype) -> Any:
    """Convert a number as a processor does: an integer that does not fit loses its high bits."""
    if dtype.kind not in "iu":
        return value
    size = 1 << 8 * dtype.itemsize
    if dtype.kind == "u":
        return Unsigned(int(value) % size)
    return Signed((int(value) + size // 2) % size - size // 2)


_INT64, _UINT64 = np.dtype(np.int64), np.dtype(np.uint64)
_SHIFTS = (operator.lshift, operator.rshift)


def _calculate(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if not (isinstance(left, _REAL) and isinstance(right, _REAL)):
        return NotImplemented
    if operation is operator.truediv or not (isinstance(left, _WHOLE) and isinstance(right, _WHOLE)):
        return Float(operation(np.float64(left), np.float64(right)))
    if operation in (operator.floordiv, operator.mod) and right == 0:
        return Signed(0)
    # As in Numba, a result is unsigned only if both operands are; a shift keeps the type of what is shifted.
    typed = (left,) if operation in _SHIFTS else (left, right)
    unsigned = all(isinstance(each, Unsigned | np.unsignedinteger) for each in typed)
    return cast(operation(int(left), int(right)), _UINT64 if unsigned else _INT64)


def _define_operator(name: str) -> None:
    operation = getattr(operator, f"__{name}__")
    setattr(_Number, f"__{name}__", lambda self, other: _calculate(operation, self, other))
    setattr(_Number, f"__r{name}__", lambda self, other: _calculate(operation, other, self))


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor"):
    _define_operator(_name)


def _define_comparison(name: str) -> None:
    """Python's numbers cannot be compared with NumPy's scalars, which leave the comparison to this class."""

    def compare(self: Any, other: Any) -> Any:
        return getattr(operator, name)(_built_in(self), _built_in(other))

    setattr(_Number, f"__{name}__", compare)


def _built_in(value: Any) -> Any:
    if isinstance(value, _WHOLE):
        return int(value)
    return float(value) if isinstance(value, _REAL) else value


for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    _define_comparison(_name)


class KernelMath:
    """Stands in for `np` or `math` inside a kernel."""

    # NumPy has its own versions of these, whose last digit can differ from the C library's that machine code calls.
    FROM_C_LIBRARY = frozenset({"exp", "expm1", "log", "log2", "log10", "log1p", "sqrt", "tanh"})

    def __init__(self, module: Any) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._module, name)
        if isinstance(member, type) and issubclass(member, np.integer):
            return _Cast(member)
        if name in self.FROM_C_LIBRARY:
            return lambda value: _call_c_library(name, value)
        return member


class _Cast:
    """`np.uint8` and the like. Because it has a `dtype`, NumPy still takes it for the type."""

    def __init__(self, kind: type) -> None:
        self.dtype: np.dtype = np.dtype(kind)

    def __call__(self, value: Any) -> Any:
        return cast(value, self.dtype)


def _call_c_library(name: str, value: float) -> Float:
    try:
        return Float(getattr(math, name)(value))
    except (ValueError, OverflowError):  # Machine code gives NaN or an infinity, and so does NumPy.
        return Float(getattr(np, name)(float(value)))
