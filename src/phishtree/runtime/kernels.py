"""Kernels: plain Python functions that run as machine code, and the rule for when to interpret them instead."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from phishtree.runtime.machine_code.compiled import MachineCode

# Numba's own switch. With it, every kernel runs as plain Python with its indices checked.
DEBUGGING = os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")

# How long a kernel is interpreted, in total, before its machine code is loaded; or compiled, if it is not on disk.
LOAD_SECONDS = 0.04
COMPILE_SECONDS = 0.3

_must_interpret: ContextVar[bool | None] = ContextVar("must_interpret", default=None)


class Kernel:
    """A function compiled to release the GIL. Kernels may call each other but never allocate.

    Calling it runs machine code, which is loaded or compiled on the first call. `for_job` may choose to run the
    same source in the interpreter instead, which for a few rows is quicker than loading anything.
    """

    def __init__(self, function: Callable[..., Any], from_python: bool = False, inline: bool = False) -> None:
        self.function = function
        self.from_python = from_python
        self.inline = inline
        self._loaded = False
        self._interpreted_seconds = 0.0
        source_of(function.__code__.co_filename)
        update_wrapper(self, function)

    def __call__(self, *args: Any) -> Any:
        if DEBUGGING or not self.from_python:
            return self.checked(*args)
        result = self.machine_code.run(args)
        self._loaded = True
        return result

    def for_job(self, seconds: float) -> Callable[..., Any]:
        """The form of this kernel to call for a job that would take the interpreter about `seconds`.

        This is the one rule for compiling or interpreting: use machine code once it is loaded, and get it once
        interpreting would have cost more in total than that is worth.
        """
        interpret = _must_interpret.get()
        if interpret is None:
            self._interpreted_seconds += seconds
            interpret = not (self._loaded or self._worth_loading())
        return self._interpret if interpret and not DEBUGGING else self

    def _worth_loading(self) -> bool:
        if self._interpreted_seconds > COMPILE_SECONDS:
            return True
        return self._interpreted_seconds > LOAD_SECONDS and self.machine_code.is_stored

    def _interpret(self, *args: Any) -> Any:
        with np.errstate(all="ignore"):  # Machine code wraps integers around and divides by zero in silence.
            return self.plain(*args)

    @cached_property
    def machine_code(self) -> "MachineCode":
        from phishtree.runtime.machine_code.compiled import MachineCode

        return MachineCode(self)

    @cached_property
    def plain(self) -> Callable[..., Any]:
        """The function as it is written, calling its helpers as they are written."""
        scope = dict(self.function.__globals__)
        for name in self.function.__code__.co_names:
            if isinstance(scope.get(name), Kernel):
                scope[name] = scope[name].plain
        return FunctionType(self.function.__code__, scope, None, self.function.__defaults__, self.function.__closure__)

    @cached_property
    def checked(self) -> Callable[..., Any]:
        """Much slower than `plain`, but with the arithmetic of machine code and every index checked."""
        from phishtree.runtime.debugging.running import call_from_python, with_checked_globals

        function = with_checked_globals(self.function)
        return (lambda *args: call_from_python(function, args)) if self.from_python else function

    @property
    def dependencies(self) -> list[Any]:
        """What its machine code is made from, for `machine_code/fingerprint.py`."""
        return [self.function]

    @cached_property
    def dispatcher(self) -> Any:
        from phishtree.runtime.machine_code.frontend import make_dispatcher

        return make_dispatcher(self.function, self.inline)

    @property
    def _numba_type_(self) -> Any:
        """Numba reads this when one kernel names another."""
        return self.dispatcher._numba_type_


def kernel(function: Callable[..., Any]) -> Kernel:
    """A kernel that Python calls."""
    return Kernel(function, from_python=True)


def helper(function: Callable[..., Any]) -> Kernel:
    """A kernel for other kernels. It has no machine code of its own, so Python should call its `plain` form."""
    return Kernel(function)


def inlined(function: Callable[..., Any]) -> Kernel:
    """A helper that is always merged into its callers."""
    return Kernel(function, inline=True)


@cache
def source_of(file_name: str) -> bytes:
    """A file as it was when its kernels were defined. If it is edited later, this process still runs the old code."""
    try:
        return Path(file_name).read_bytes()
    except OSError:
        return b""


def always_interpret() -> AbstractContextManager[None]:
    """In this block and thread, `for_job` chooses the interpreter. A server answers so while it warms up."""
    return _choosing(interpret=True)


def always_compile() -> AbstractContextManager[None]:
    """In this block and thread, `for_job` chooses machine code, however small the job."""
    return _choosing(interpret=False)


@contextmanager
def _choosing(interpret: bool) -> Iterator[None]:
    token = _must_interpret.set(interpret)
    try:
        yield
    finally:
        _must_interpret.reset(token)


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view. Machine code ignores the flag, but while debugging, a kernel that writes to it raises."""
    view = array.view()
    view.flags.writeable = False
    return view
