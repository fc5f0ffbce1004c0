"""Kernels: plain Python functions that Numba compiles on first use and caches on disk."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from types import FunctionType
from typing import Any

import numpy as np


class Kernel:
    """A function compiled to release the GIL. Kernels may call each other but never allocate.

    Numba is imported on the first compiled call. `plain` runs the same source in the interpreter,
    which is quicker for a few rows than loading Numba.
    """

    def __init__(self, function: Callable[..., Any], cached: bool = False, **options: bool) -> None:
        self.function, self.cached = function, cached
        self.options = options
        update_wrapper(self, function)

    def __call__(self, *args: Any) -> Any:
        return self.compiled(*args)

    @cached_property
    def compiled(self) -> Any:
        # Without Numba's memory runtime, handing an array to a helper costs no atomic reference count.
        options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
        from phishtree.runtime.compiling import compile_lazily

        return compile_lazily(self.function, self.cached, **options, **self.options)

    @cached_property
    def plain(self) -> Callable[..., Any]:
        scope = dict(self.function.__globals__)
        for name in self.function.__code__.co_names:
            if isinstance(scope.get(name), Kernel):
                scope[name] = scope[name].plain
        return FunctionType(self.function.__code__, scope)

    @property
    def _numba_type_(self) -> Any:
        """Numba reads this when one kernel names another."""
        return self.compiled._numba_type_


def kernel(function: Callable[..., Any]) -> Kernel:
    """A kernel that Python calls."""
    return Kernel(function, cached=True)


def helper(function: Callable[..., Any]) -> Kernel:
    """A kernel for other kernels. Python can call only its `plain` form."""
    return Kernel(function, no_cpython_wrapper=True)


def inlined(function: Callable[..., Any]) -> Kernel:
    """A helper that is always merged into its callers."""
    return Kernel(function, no_cpython_wrapper=True, forceinline=True)


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view: Numba compiles anew for writable and read-only arrays, so inputs are all one kind."""
    view = array.view()
    view.flags.writeable = False
    return view
