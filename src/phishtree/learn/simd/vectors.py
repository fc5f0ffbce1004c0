"""Eight float64 values at a time, with the usual operators, so that one formula serves scalars and vectors.

LLVM turns these into whatever vector instructions the processor has. Numba's own vectoriser cannot help
here, since the loops over a node's features are only a few steps long.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir

from phishtree.learn.simd.instructions import DOUBLES, INT32, INT64, WIDTH, call, vector_address
from phishtree.learn.simd.intrinsics import Lanes, Mask, Values, View, intrinsic, vector
from phishtree.runtime.debugging.numbers import Float
from phishtree.runtime.machine_code.processors import this_processor

MANTISSA_BITS = 52
ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@intrinsic
def broadcast(number: Lanes) -> Lanes:
    """A number, in every lane."""
    return vector([number] * WIDTH)


@broadcast.emitter
def _emit_broadcast(builder: Any, lanes: Any) -> Any:
    return lanes  # An argument annotated as lanes has been broadcast already.


@intrinsic
def where(condition: Mask, yes: Lanes, no: Lanes) -> Lanes:
    return vector(np.where(condition, yes, no))


@where.emitter
def _emit_where(builder: Any, condition: Any, yes: Any, no: Any) -> Any:
    return builder.select(condition, yes, no)


@intrinsic
def load(view: View, index: int) -> Lanes:
    """Eight items of a view of float64 or of integers that are not negative."""
    return vector(view.items(index, WIDTH))


@load.emitter
def _emit_load(builder: Any, view: Any, index: Any) -> Any:
    items = builder.load(vector_address(builder, view, index), align=1)
    return items if items.type == DOUBLES else builder.uitofp(items, DOUBLES)


@intrinsic
def store(view: View, index: int, values: Lanes) -> None:
    """Write eight items to a view of float64 or of bytes."""
    view.items(index, WIDTH)[:] = values


@store.emitter
def _emit_store(builder: Any, view: Any, index: Any, values: Any) -> None:
    pointer = vector_address(builder, view, index)
    if pointer.type.pointee != DOUBLES:
        values = builder.trunc(builder.fptosi(values, ir.VectorType(INT32, WIDTH)), pointer.type.pointee)
    builder.store(values, pointer, align=1)


@intrinsic
def floor(values: Lanes) -> Lanes:
    return np.floor(values)


@floor.emitter
def _emit_floor(builder: Any, values: Any) -> Any:
    return call(builder, "llvm.floor.v8f64", DOUBLES, values)


@intrinsic
def multiply_add(left: Values, right: Values, addend: Values) -> Values:
    """`left * right + addend`. A processor that does this in one instruction rounds only once."""
    if not this_processor().fuses_multiply_add:
        return left * right + addend
    results = [_fused(*map(float, lane)) for lane in np.broadcast(left, right, addend)]
    return vector(results) if len(results) > 1 else Float(results[0])


@multiply_add.emitter
def _emit_multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    name = "llvm.fmuladd.v8f64" if left.type == DOUBLES else "llvm.fmuladd.f64"
    return call(builder, name, left.type, left, right, addend)


def _fused(left: float, right: float, addend: float) -> float:
    """Worked out as an exact fraction, because `math.fma` needs Python 3.13."""
    if left * right == 0 or not math.isfinite(left * right + addend):
        return left * right + addend
    (a, b), (c, d), (e, f) = left.as_integer_ratio(), right.as_integer_ratio(), addend.as_integer_ratio()
    return (a * c * f + e * b * d) / (b * d * f)


@intrinsic
def split_exponent(values: Values) -> tuple[Values, Values]:
    """(e, m) with `values == m * 2**e` and m between the square roots of 1/2 and 2."""
    bits = np.array(values, np.float64).view(np.int64)
    exponent = (bits - ROOT_HALF_BITS) >> MANTISSA_BITS
    mantissa = (bits - (exponent << MANTISSA_BITS)).view(np.float64)
    convert = vector if bits.ndim else Float
    return convert(exponent), convert(mantissa)


@split_exponent.emitter
def _emit_split_exponent(builder: Any, values: Any) -> tuple[Any, Any]:
    integer = ir.VectorType(INT64, WIDTH) if values.type == DOUBLES else INT64
    bits = builder.bitcast(values, integer)
    exponent = builder.ashr(builder.sub(bits, integer(ROOT_HALF_BITS)), integer(MANTISSA_BITS))
    mantissa = builder.sub(bits, builder.shl(exponent, integer(MANTISSA_BITS)))
    return builder.sitofp(exponent, values.type), builder.bitcast(mantissa, values.type)
