"""Numba, set up for kernels: it says when it compiles, and its disk cache is quick to load and never stale."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache


def compile_lazily(function: Callable[..., Any], cached: bool, **options: Any) -> Any:
    dispatcher = numba.njit(**options)(function)
    if cached:
        dispatcher._cache = _KernelCache(function)
    return dispatcher


class _KernelCache(FunctionCache):
    """Beside the source or, for a read-only install, in the user's cache folder."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba watches only the kernel's own file, though its helpers are compiled into it too.
        self._cache_file._source_stamp = [(path.stat().st_mtime, path.stat().st_size) for path in _sources(function)]

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first load its whole compiler, and SciPy with it: half a second that a cached kernel can skip."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _sources(function: Callable[..., Any]) -> list[Path]:
    """The files of a function and of everything in this package that it names, directly or not."""
    modules, functions = {function.__module__}, [function]
    for each in functions:
        for named in map(each.__globals__.get, each.__code__.co_names):
            inner = getattr(named, "__wrapped__", None)
            if getattr(inner, "__module__", "").startswith("phishtree.") and inner not in functions:
                assert inner is not None
                modules.add(inner.__module__)
                functions.append(inner)
    return sorted(Path(str(sys.modules[module].__file__)) for module in modules)


class _Notice(event.Listener):
    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith("phishtree."):
            self.given = True
            print("phishtree: compiling kernels for this machine; later runs reuse them", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())
