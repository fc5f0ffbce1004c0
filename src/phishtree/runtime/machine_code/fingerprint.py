"""A digest of everything that goes into a kernel's machine code, so that stored code is never stale.

It covers source files and the values of constants. It leaves out file times, paths and bytecode, which differ from
one installation to the next.
"""

import hashlib
from collections.abc import Iterator
from enum import EnumType
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from phishtree.runtime.kernels import Kernel, source_of

_COMPILER = [Path(__file__).with_name(f"{name}.py") for name in ("signatures", "frontend", "entry", "backend")]


def fingerprint(kernel: Kernel) -> str:
    facts = {f"{kernel.function.__qualname__} {kernel.function.__code__.co_firstlineno} {object.__basicsize__}"}
    files = set(map(str, _COMPILER))
    pending: list[Any] = [kernel]
    seen = set()
    while pending:
        item = pending.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, Path):
            files.add(str(item))
        elif isinstance(item, FunctionType):
            files.add(item.__code__.co_filename)
            if not source_of(item.__code__.co_filename):  # It was typed in, or made by `exec`.
                facts.add(repr((item.__code__.co_code, item.__code__.co_consts, item.__code__.co_names)))
            for name, value in _named_by(item):
                facts.add(f"{item.__qualname__} {name} {_describe(value)}")
                pending += _code_in(value)
        else:
            pending += item.dependencies
    parts = sorted(fact.encode() for fact in facts) + sorted(map(source_of, files))
    return hashlib.sha256(b"\0".join(parts)).hexdigest()


def _named_by(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """The defaults, closure variables and globals that a function uses, and those that it reads as `module.name`."""
    yield "defaults", function.__defaults__
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        yield name, cell.cell_contents
    names = _names_in(function.__code__)
    for name in names & function.__globals__.keys():
        value = function.__globals__[name]
        if not isinstance(value, ModuleType):
            yield name, value
        elif value.__name__.startswith("phishtree."):
            yield from ((f"{name}.{member}", vars(value)[member]) for member in names & vars(value).keys())


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _code_in(value: Any) -> list[Any]:
    """Kernels and intrinsics list their `dependencies`. Plain functions are the emitters' own helpers."""
    if isinstance(value, tuple):
        return [code for item in value for code in _code_in(item)]
    if isinstance(value, FunctionType):
        return [value] if value.__module__.startswith("phishtree.") else []
    return [value] if hasattr(type(value), "dependencies") else []


def _describe(value: Any) -> str:
    """Numba compiles the value of a constant into the code."""
    if isinstance(value, np.ndarray | np.generic):
        return f"{value.dtype.descr} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, np.dtype):
        return str(value.descr)
    if isinstance(value, tuple):
        return f"{getattr(value, '_fields', '')}({', '.join(map(_describe, value))})"
    if isinstance(value, int | float | str | bytes | None):
        return repr(value)
    if isinstance(value, Kernel):
        return value.function.__qualname__
    if isinstance(value, EnumType):
        return repr(list(value))
    if isinstance(value, type) and issubclass(value, np.generic | tuple):
        return f"{value.__name__}{getattr(value, '_fields', '')}"
    return ""
