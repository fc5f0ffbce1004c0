"""Write a kernel's entry point, `PyObject *entry(PyObject *expected, PyObject *arguments)`.

It checks and unpacks the arguments, runs the kernel without the GIL, and packs the result. `expected` holds
NotImplemented, which it returns for arguments of another signature, then RuntimeError, then `expectations`.

Numba's own entry points need Numba. This one uses only Python's stable ABI and the first fields of a NumPy array,
so the same machine code serves every version of Python, NumPy and Numba.
"""

from itertools import count
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from phishtree.runtime.machine_code.loading import ENTRY_POINT
from phishtree.runtime.machine_code.signatures import Array, Scalar, Tuple

POINTER, INT, INT64, DOUBLE = cgutils.voidptr_t, ir.IntType(32), ir.IntType(64), ir.DoubleType()
# NumPy's PyArrayObject: the object header, data, ndim, shape, strides, base, dtype and flags.
NUMPY_ARRAY = ir.LiteralStructType(
    [ir.ArrayType(ir.IntType(8), object.__basicsize__), POINTER, INT, *[INT64.as_pointer()] * 2, POINTER, POINTER, INT]
)
C_CONTIGUOUS = 1
MISMATCH, FAILURE, FIRST_EXPECTATION = range(3)
# By type of number: the function of the C API that reads it, and what that returns.
READERS = {
    "bool": ("PyObject_IsTrue", INT),
    "int64": ("PyLong_AsLongLong", INT64),
    "uint64": ("PyLong_AsUnsignedLongLongMask", INT64),
    "float64": ("PyFloat_AsDouble", DOUBLE),
}


def numba_type(kind: Scalar | Array | Tuple) -> Any:
    if isinstance(kind, Scalar):
        return numba.from_dtype(np.dtype(kind.dtype))
    if isinstance(kind, Array):
        return types.Array(numba.from_dtype(kind.dtype), kind.ndim, "C" if kind.contiguous else "A")
    return types.BaseTuple.from_types(list(map(numba_type, kind.items)), kind.kind)


def write_entry_point(compiled: Any, signature: Tuple) -> Any:
    """An LLVM module. `compiled` is Numba's CompileResult for the kernel."""
    context = compiled.target_context
    module = context.create_module(ENTRY_POINT)
    writer = _Writer(context, ir.Function(module, ir.FunctionType(POINTER, [POINTER, POINTER]), ENTRY_POINT))
    builder = writer.builder
    arguments = writer.unpack_items(builder.function.args[1], signature)
    with builder.if_then(cgutils.is_not_null(builder, writer.call("PyErr_Occurred", POINTER))):
        builder.ret(POINTER(None))  # An integer did not fit in 64 bits.

    thread = writer.call("PyEval_SaveThread", POINTER)
    status, result = context.call_internal_no_propagate(builder, compiled.fndesc, compiled.signature, arguments)
    writer.call("PyEval_RestoreThread", ir.VoidType(), thread)

    with builder.if_then(status.is_error):
        message = context.insert_const_string(module, f"the kernel {compiled.fndesc.qualname} raised an error")
        writer.call("PyErr_SetString", ir.VoidType(), writer.expected(FAILURE), message)
        builder.ret(POINTER(None))
    layout, values = writer.pack(result, compiled.signature.return_type)
    build_value = ir.Function(module, ir.FunctionType(POINTER, [POINTER], var_arg=True), "Py_BuildValue")
    builder.ret(builder.call(build_value, [context.insert_const_string(module, layout), *values]))
    return module


class _Writer:
    def __init__(self, context: Any, function: Any) -> None:
        self.context = context
        self.builder = ir.IRBuilder(function.append_basic_block())
        self._next_expectation = count(FIRST_EXPECTATION)
        self._mismatch = function.append_basic_block()
        with self.builder.goto_block(self._mismatch):
            not_implemented = self.expected(MISMATCH)
            self.call("Py_IncRef", ir.VoidType(), not_implemented)
            self.builder.ret(not_implemented)

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), arguments)

    def expected(self, index: int) -> Any:
        return self.call("PyTuple_GetItem", POINTER, self.builder.function.args[0], INT64(index))

    def require(self, value: Any, wanted: int) -> None:
        matched = self.builder.append_basic_block()
        self.builder.cbranch(self.builder.icmp_signed("==", value, value.type(wanted)), matched, self._mismatch)
        self.builder.position_at_end(matched)

    def require_instance(self, item: Any) -> None:
        self.require(self.call("PyObject_IsInstance", INT, item, self.expected(next(self._next_expectation))), 1)

    def unpack(self, item: Any, kind: Scalar | Array | Tuple) -> Any:
        if isinstance(kind, Tuple):
            return self.context.make_tuple(self.builder, numba_type(kind), self.unpack_items(item, kind))
        self.require_instance(item)
        if isinstance(kind, Array):
            return self.unpack_array(item, kind)
        number = self.call(*READERS[kind.dtype], item)
        return cgutils.as_bool_bit(self.builder, number) if kind.dtype == "bool" else number

    def unpack_items(self, items: Any, kind: Tuple) -> list[Any]:
        self.require_instance(items)
        self.require(self.call("PyTuple_Size", INT64, items), len(kind.items))
        return [
            self.unpack(self.call("PyTuple_GetItem", POINTER, items, INT64(index)), item)
            for index, item in enumerate(kind.items)
        ]

    def unpack_array(self, item: Any, kind: Array) -> Any:
        builder = self.builder
        fields = builder.bitcast(item, NUMPY_ARRAY.as_pointer())
        data, ndim, shape, strides, _, dtype, flags = (
            builder.load(cgutils.gep_inbounds(builder, fields, 0, index)) for index in range(1, 8)
        )
        wanted_dtype, equal = self.expected(next(self._next_expectation)), INT(2)
        self.require(self.call("PyObject_RichCompareBool", INT, dtype, wanted_dtype, equal), 1)
        self.require(ndim, kind.ndim)
        self.require(builder.and_(flags, INT(C_CONTIGUOUS)), C_CONTIGUOUS if kind.contiguous else 0)
        array = self.context.make_array(numba_type(kind))(self.context, builder)
        self.context.populate_array(
            array,
            data=builder.bitcast(data, array.data.type),
            shape=[builder.load(builder.gep(shape, [INT(axis)])) for axis in range(kind.ndim)],
            strides=[builder.load(builder.gep(strides, [INT(axis)])) for axis in range(kind.ndim)],
            itemsize=kind.dtype.itemsize,
            meminfo=None,
        )
        return array._getvalue()

    def pack(self, result: Any, kind: Any) -> tuple[str, list[Any]]:
        """A format and values for Py_BuildValue."""
        if kind == types.none:
            return "", []
        if isinstance(kind, types.Boolean):
            return "N", [self.call("PyBool_FromLong", POINTER, self.builder.zext(result, INT64))]
        if kind in types.integer_domain:
            code, widest = ("L", types.int64) if kind.signed else ("K", types.uint64)
            return code, [self.context.cast(self.builder, result, kind, widest)]
        if isinstance(kind, types.Float):
            return "d", [self.context.cast(self.builder, result, kind, types.float64)]
        if isinstance(kind, types.Tuple | types.UniTuple):
            parts = [self.pack(self.builder.extract_value(result, index), each) for index, each in enumerate(kind)]
            return f"({''.join(code for code, _ in parts)})", [value for _, values in parts for value in values]
        raise TypeError(f"a kernel returns nothing, a number or a tuple of numbers, not {kind}")
