"""The types of a kernel's arguments. A kernel has one piece of machine code for each signature it is called with."""

import inspect
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

_ACCEPTED: dict[str, Any] = {
    "bool": (bool, np.bool_),
    "int64": (int, np.signedinteger),
    "uint64": np.unsignedinteger,
    "float64": (float, np.floating),
}
# A number is converted to the type that it is annotated with, so that `limit=1` and `limit=1.0` share machine code.
_NUMBERS = (float, int, np.number, np.bool_)
_ANNOTATED = {float: ("float64", _NUMBERS), bool: ("bool", _NUMBERS), int: ("int64", _ACCEPTED["int64"])}


class Scalar(NamedTuple):
    dtype: str
    accepted: Any  # For `isinstance`.

    def __str__(self) -> str:
        return self.dtype


class Array(NamedTuple):
    dtype: np.dtype
    ndim: int
    contiguous: bool

    def __str__(self) -> str:
        return f"{self.dtype.descr if self.dtype.names else self.dtype.str}[{self.ndim}{'C' * self.contiguous}]"


class Tuple(NamedTuple):
    kind: type  # `tuple`, or a NamedTuple.
    items: tuple["Scalar | Array | Tuple", ...]

    def __str__(self) -> str:
        names = getattr(self.kind, "_fields", range(len(self.items)))
        return f"({', '.join(f'{name}: {item}' for name, item in zip(names, self.items, strict=True))})"


def signature_of(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Tuple:
    annotations = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
    if len(arguments) != len(annotations):
        raise TypeError(f"{function.__name__} takes {len(annotations)} arguments, not {len(arguments)}")
    return Tuple(tuple, tuple(map(_type_of, arguments, annotations)))


def _type_of(value: Any, annotation: Any) -> Scalar | Array | Tuple:
    if isinstance(value, np.ndarray):
        return Array(value.dtype, value.ndim, value.flags.c_contiguous)
    if isinstance(value, tuple):
        annotations = getattr(type(value), "__annotations__", {}).values()
        return Tuple(type(value), tuple(_type_of(*pair) for pair in zip_longest(value, annotations)))
    for dtype, accepted in [_ANNOTATED.get(annotation, ("", ())), *_ACCEPTED.items()]:
        if isinstance(value, accepted):
            return Scalar(dtype, accepted)
    raise TypeError(f"a kernel takes numbers, arrays and tuples of those, not {type(value).__name__}")


def expectations(kind: Scalar | Array | Tuple) -> Iterator[Any]:
    """The classes and dtypes that the entry point compares its arguments with, in the order that it does so."""
    if isinstance(kind, Scalar):
        yield kind.accepted
    elif isinstance(kind, Array):
        yield from (np.ndarray, kind.dtype)
    else:
        yield kind.kind
        for item in kind.items:
            yield from expectations(item)
