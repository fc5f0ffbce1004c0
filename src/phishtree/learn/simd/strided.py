"""Read a table's cells in place, whatever their type and order, with kernels that are compiled only once."""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from phishtree.learn.simd.instructions import BYTE, DOUBLE, DOUBLES, INT64, WIDTH, prefetch_address
from phishtree.learn.simd.intrinsics import Lanes, intrinsic, vector
from phishtree.runtime.debugging.numbers import Float
from phishtree.runtime.kernels import inlined

DTYPES = tuple(map(np.dtype, ("f8", "f4", "i8", "i4", "i1", "u1")))


class StridedArray(NamedTuple):
    """Where an array's cells lie. Whoever holds this must keep the array alive."""

    origin: int
    row_stride: int
    column_stride: int
    kind: int  # An index into DTYPES.
    n_rows: int
    n_columns: int


def readable(values: np.ndarray) -> np.ndarray:
    """The array itself, or an exact copy in a type that kernels can read."""
    return values if values.dtype in DTYPES else values.astype(np.float32 if values.itemsize <= 2 else np.float64)


def locate(values: np.ndarray) -> StridedArray:
    row_stride, column_stride = values.strides
    return StridedArray(values.ctypes.data, row_stride, column_stride, DTYPES.index(values.dtype), *values.shape)


@inlined
def cell(cells: StridedArray, row: int, column: int) -> float:
    _check_bounds(row, 1, cells.n_rows)
    _check_bounds(column, 1, cells.n_columns)
    return _read(cells.kind, cells.origin + row * cells.row_stride + column * cells.column_stride)


@inlined
def load_cells(cells: StridedArray, row: int, column: int) -> Lanes:
    """Eight cells of a column, from `row` down."""
    _check_bounds(row, WIDTH, cells.n_rows)
    _check_bounds(column, 1, cells.n_columns)
    first = cells.origin + row * cells.row_stride + column * cells.column_stride
    return _read_lanes(cells.kind, first, cells.row_stride)


@inlined
def prefetch_cell(cells: StridedArray, row: int, column: int) -> None:
    """Any row is safe."""
    _prefetch(cells.origin + row * cells.row_stride + column * cells.column_stride)


@intrinsic
def _check_bounds(start: int, count: int, size: int) -> None:
    if not 0 <= start <= size - count:
        raise IndexError(f"cells {start} to {start + count} are out of bounds for size {size}")


@_check_bounds.emitter
def _emit_check_bounds(builder: Any, start: Any, count: Any, size: Any) -> None:
    """Machine code checks nothing."""


@intrinsic
def _prefetch(address: int) -> None:
    """Start bringing memory into the cache."""


@_prefetch.emitter
def _emit_prefetch(builder: Any, address: Any) -> None:
    prefetch_address(builder, builder.inttoptr(address, BYTE.as_pointer()))


@intrinsic
def _read(kind: int, address: int) -> float:
    dtype = DTYPES[kind]
    return Float(np.frombuffer(ctypes.string_at(address, dtype.itemsize), dtype)[0])


@_read.emitter
def _emit_read(builder: Any, kind: Any, address: Any) -> Any:
    return _switch_on_dtype(builder, kind, DOUBLE, lambda item_type: _load(builder, address, item_type))


@intrinsic
def _read_lanes(kind: int, first: int, stride: int) -> Lanes:
    return vector([_read(kind, first + lane * stride) for lane in range(WIDTH)])


@_read_lanes.emitter
def _emit_read_lanes(builder: Any, kind: Any, first: Any, stride: Any) -> Any:
    def gather(item_type: Any) -> Any:
        items = ir.VectorType(item_type, WIDTH)(None)
        for lane in map(INT64, range(WIDTH)):
            address = builder.add(first, builder.mul(stride, lane))
            items = builder.insert_element(items, _load(builder, address, item_type), lane)
        return items

    return _switch_on_dtype(builder, kind, DOUBLES, gather)


def _load(builder: Any, address: Any, item_type: Any) -> Any:
    return builder.load(builder.inttoptr(address, item_type.as_pointer()), align=1)


def _switch_on_dtype(builder: Any, kind: Any, result_type: Any, read: Callable[[Any], Any]) -> Any:
    """Emit one case for each of DTYPES: read the items, then convert them to float64."""
    converters = {"f": builder.fpext, "i": builder.sitofp, "u": builder.uitofp}
    cases = [builder.append_basic_block() for _ in DTYPES]
    done = builder.append_basic_block()
    switch = builder.switch(kind, cases[0])
    outcomes = []
    for number, (dtype, case) in enumerate(zip(DTYPES, cases, strict=True)):
        switch.add_case(kind.type(number), case)
        builder.position_at_end(case)
        outcomes.append(converters[dtype.kind](read(_llvm_type(dtype)), result_type))
        builder.branch(done)
    builder.position_at_end(done)
    merged = builder.phi(result_type)
    for outcome, case in zip(outcomes, cases, strict=True):
        merged.add_incoming(outcome, case)
    return merged


def _llvm_type(dtype: np.dtype) -> Any:
    if dtype.kind == "f":
        return DOUBLE if dtype.itemsize == 8 else ir.FloatType()
    return ir.IntType(8 * dtype.itemsize)
