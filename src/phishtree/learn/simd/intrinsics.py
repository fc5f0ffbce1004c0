"""Operations that are written twice: once in plain Python, and once as LLVM instructions."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from pathlib import Path
from typing import Annotated, Any

import numpy as np

# The annotations of the plain function are the intrinsic's signature. Besides these, it may use int, float and None.
Lanes = Annotated[Any, "eight float64; a number given in their place fills every lane"]
Mask = Annotated[Any, "eight truth values, from comparing lanes"]
Words = Annotated[Any, "sixteen uint32"]
Values = Annotated[Any, "lanes if any argument of this kind is, and otherwise one float"]
View = Annotated[Any, "an array reached through `by_reference`; as a result, like the last argument"]
Reference = Annotated[Any, "a NamedTuple; as a result, a pointer to the first argument"]


class Intrinsic:
    """Called as plain Python while debugging. In a compiled kernel, `emit` writes its instructions instead."""

    emit: Callable[..., Any]

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        update_wrapper(self, function)

    def __call__(self, *args: Any) -> Any:
        return self.function(*args)

    def emitter(self, emit: Callable[..., Any]) -> Callable[..., Any]:
        """Decorates `emit(builder, *arguments)`, which gets an llvmlite builder and the arguments as LLVM values."""
        self.emit = emit
        return emit

    @property
    def dependencies(self) -> list[Any]:
        """What its machine code is made from."""
        return [self.emit, Path(__file__).with_name("lowering.py")]

    @cached_property
    def _numba_type_(self) -> Any:
        """Numba reads this when a kernel names the intrinsic."""
        from phishtree.learn.simd.lowering import declare

        return declare(self)


def intrinsic(function: Callable[..., Any]) -> Intrinsic:
    return Intrinsic(function)


class Vector(np.ndarray):
    """Lanes in plain Python. As with a register, `a += b` makes a new vector and leaves other names for `a` alone."""

    def _not_in_place(self, other: Any) -> Any:
        return NotImplemented  # Python then falls back on the ordinary operator.

    __iadd__ = __isub__ = __imul__ = __iand__ = __ior__ = _not_in_place


def vector(items: Any, dtype: Any = np.float64) -> Any:
    return np.array(items, dtype).view(Vector)
