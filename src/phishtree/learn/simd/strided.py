"""Read a table's cells in place, whatever their type and order, with kernels that are compiled only once."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils

from phishtree.learn.simd.vectors import DOUBLES, WIDTH, lanes
from phishtree.learn.simd.views import emit_prefetch, intrinsic
from phishtree.runtime.kernels import inlined

KINDS = tuple(map(np.dtype, ("f8", "f4", "i8", "i4", "i1", "u1")))


class StridedArray(NamedTuple):
    """Where an array's cells lie. Whoever holds this must keep the array alive."""

    origin: int
    row_stride: int
    column_stride: int
    kind: int


def readable(values: np.ndarray) -> np.ndarray:
    """The array itself, or an exact copy in a type that kernels can read."""
    return values if values.dtype in KINDS else values.astype(np.float32 if values.itemsize <= 2 else np.float64)


def locate(values: np.ndarray) -> StridedArray:
    return StridedArray(values.ctypes.data, values.strides[0], values.strides[1], KINDS.index(values.dtype))


@inlined
def cell(cells: StridedArray, row: int, column: int) -> float:
    return _read(cells.kind, cells.origin + row * cells.row_stride + column * cells.column_stride)


@inlined
def load_cells(cells: StridedArray, row: int, column: int) -> Any:
    """Eight cells of a column, from `row` down."""
    first = cells.origin + row * cells.row_stride + column * cells.column_stride
    return _read_lanes(cells.kind, first, cells.row_stride)


@inlined
def prefetch_cell(cells: StridedArray, row: int, column: int) -> None:
    """Any row is safe."""
    _prefetch(cells.origin + row * cells.row_stride + column * cells.column_stride)


@intrinsic
def _prefetch(typing: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emit_prefetch(builder, builder.inttoptr(args[0], cgutils.voidptr_t))

    return types.void(types.intp), emit


@intrinsic
def _read(typing: Any, kind: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _for_kind(context, builder, args[0], ir.DoubleType(), lambda item: _load(builder, args[1], item))

    return types.float64(types.intp, types.intp), emit


@intrinsic
def _read_lanes(typing: Any, kind: Any, first: Any, stride: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def gather(item: Any) -> Any:
            items = ir.VectorType(item, WIDTH)(None)
            for lane in map(cgutils.intp_t, range(WIDTH)):
                at = builder.add(args[1], builder.mul(args[2], lane))
                items = builder.insert_element(items, _load(builder, at, item), lane)
            return items

        return _for_kind(context, builder, args[0], DOUBLES, gather)

    return lanes(types.intp, types.intp, types.intp), emit


def _load(builder: Any, at: Any, item: Any) -> Any:
    return builder.load(builder.inttoptr(at, item.as_pointer()), align=1)


def _for_kind(context: Any, builder: Any, kind: Any, result: Any, read: Callable[[Any], Any]) -> Any:
    """Emit one case for each type: read the items, then convert them to float64."""
    converters = {"f": builder.fpext, "i": builder.sitofp, "u": builder.uitofp}
    cases = [builder.append_basic_block() for _ in KINDS]
    done = builder.append_basic_block()
    switch, outcomes = builder.switch(kind, cases[0]), []
    for number, (dtype, case) in enumerate(zip(KINDS, cases, strict=True)):
        switch.add_case(kind.type(number), case)
        builder.position_at_end(case)
        outcomes.append(converters[dtype.kind](read(context.get_value_type(from_dtype(dtype))), result))
        builder.branch(done)
    builder.position_at_end(done)
    merged = builder.phi(result)
    for outcome, case in zip(outcomes, cases, strict=True):
        merged.add_incoming(outcome, case)
    return merged
