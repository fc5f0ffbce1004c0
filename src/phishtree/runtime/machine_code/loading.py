"""Link an object file into this process."""

import ctypes
from typing import Any, NamedTuple

from llvmlite import binding as llvm

from phishtree.runtime.machine_code.processors import this_processor
from phishtree.runtime.machine_code.signatures import Tuple, expectations

ENTRY_POINT = "phishtree_entry"
_PROTOTYPE = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object)


class ObjectCode(NamedTuple):
    data: bytes
    imports: list[str]  # The functions that it calls in Python and the C library.


class LoadedKernel:
    """Called with a tuple of arguments. It returns NotImplemented if they are of another signature."""

    def __init__(self, code: ObjectCode, signature: Tuple) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), this_processor().target_machine())
        if not all(map(llvm.address_of_symbol, code.imports)):
            _register_numba_symbols(code.imports)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code.data))
        self._engine.finalize_object()
        self._entry = _PROTOTYPE(self._engine.get_function_address(ENTRY_POINT))
        self._expected = (NotImplemented, RuntimeError, *expectations(signature))

    def __call__(self, arguments: tuple[Any, ...]) -> Any:
        return self._entry(self._expected, arguments)


def _register_numba_symbols(names: list[str]) -> None:
    """A few mathematical functions are Numba's own. LLVM would abort the process on a name that it cannot find."""
    from numba.core.registry import cpu_target

    cpu_target.target_context.refresh()
    if unknown := [name for name in names if not llvm.address_of_symbol(name)]:
        raise RuntimeError(f"a kernel calls {', '.join(unknown)}, which this process does not have")
