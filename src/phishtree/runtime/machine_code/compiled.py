"""A kernel's machine code: found on disk if it is there, and compiled if not."""

import logging  # noqa: F401  Its own hook for forks must come before ours, since compiling may log.
import os
import threading
from functools import cache, cached_property
from typing import Any

from phishtree.runtime.kernels import Kernel
from phishtree.runtime.machine_code import store
from phishtree.runtime.machine_code.fingerprint import fingerprint
from phishtree.runtime.machine_code.loading import LoadedKernel, ObjectCode
from phishtree.runtime.machine_code.processors import Processor, this_processor
from phishtree.runtime.machine_code.signatures import Tuple, signature_of
from phishtree.runtime.progress import notify

# A fork waits for this lock. The child would otherwise inherit it, and LLVM's, held by a thread that it does not have.
_loading = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release)


class MachineCode:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.loaded: dict[Tuple, LoadedKernel] = {}
        self._fingerprint = fingerprint(kernel)

    def run(self, arguments: tuple[Any, ...]) -> Any:
        for function in self.loaded.values():
            result = function(arguments)
            if result is not NotImplemented:
                return result
        signature = signature_of(self.kernel.function, arguments)
        with _loading:
            if signature not in self.loaded:
                # A new dictionary, since other threads may be looping over the old one.
                self.loaded = self.loaded | {signature: LoadedKernel(self._object_code(signature), signature)}
        return self.loaded[signature](arguments)

    @cached_property
    def is_stored(self) -> bool:
        return store.holds(self.kernel.function.__name__, self._fingerprint, this_processor())

    def file_name(self, signature: Tuple, processor: Processor) -> str:
        return store.file_name(self.kernel.function.__name__, self._fingerprint, processor, signature)

    def _object_code(self, signature: Tuple) -> ObjectCode:
        name = self.file_name(signature, this_processor())
        code = store.find(name)
        if code is None:
            _say_once("compiling kernels for this machine, and saving them for later runs")
            from phishtree.runtime.machine_code.backend import make_object_code
            from phishtree.runtime.machine_code.frontend import translate

            code = make_object_code(translate(self.kernel.dispatcher, signature), this_processor())
            if not store.add_to_cache(name, code):
                _say_once("cannot save compiled kernels; set NUMBA_CACHE_DIR to a folder that you can write to")
        return code


@cache
def _say_once(message: str) -> None:
    notify(f"phishtree: {message}")
