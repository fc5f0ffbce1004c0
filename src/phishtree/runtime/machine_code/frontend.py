"""Numba's part of compiling: from a kernel's source to LLVM code that suits any processor.

Left to itself, Numba would optimise each helper and make machine code of it, and do so again in each caller.
Here it only collects their code, and `backend.py` optimises the whole once.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from llvmlite import binding as llvm
from numba.core import cgutils, codegen, compiler
from numba.core.compiler_lock import global_compiler_lock

from phishtree.runtime.machine_code.entry import numba_type, write_entry_point
from phishtree.runtime.machine_code.signatures import Tuple


def make_dispatcher(function: Callable[..., Any], inline: bool) -> Any:
    """Numba's object for a function, which compiles it for each signature that a caller needs."""
    private: dict[str, Any] = {
        "_nrt": False,  # Without Numba's memory runtime, handing an array to a helper costs no atomic reference count.
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
    }
    return numba.njit(function, pipeline_class=_Compiler, forceinline=inline, error_model="numpy", **private)


@global_compiler_lock
def translate(dispatcher: Any, signature: Tuple) -> bytes:
    """LLVM bitcode of a kernel, everything that it calls, and its entry point."""
    argument_types = tuple(map(numba_type, signature.items))
    dispatcher.compile(argument_types)
    result = dispatcher.overloads[argument_types]
    module = llvm.parse_assembly(str(write_entry_point(result, signature)))
    libraries = [result.library]
    for library in libraries:
        if isinstance(library, _Library):
            for text in library.modules:
                module.link_in(llvm.parse_assembly(text))
            libraries += [each for each in dict.fromkeys(library._linking_libraries) if each not in libraries]
    # Numba's own routines come last, since the linker takes only those that are called.
    for library in libraries:
        if not isinstance(library, _Library):
            module.link_in(library._get_module_for_linking(), preserve=True)
    return module.as_bitcode()


class _Library(codegen.JITCodeLibrary):
    """One function's code, kept as text."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.modules: list[str] = []

    def add_ir_module(self, module: Any) -> None:
        self.modules.append(cgutils.normalize_ir_text(str(module)))

    def finalize(self) -> None:
        self._finalized = True


class _Codegen(codegen.JITCPUCodegen):
    _library_class = _Library

    def set_env(self, name: str, environment: Any) -> None:
        """Kernels touch no Python objects, so they need no environment."""


_shared_codegen = cache(lambda: _Codegen("phishtree"))


class _Compiler(compiler.Compiler):
    def __init__(self, typing_context: Any, target_context: Any, _: Any, *arguments: Any) -> None:
        super().__init__(typing_context, target_context, _shared_codegen().create_library("kernel"), *arguments)
