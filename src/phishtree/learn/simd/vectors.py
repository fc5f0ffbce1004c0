"""Eight float64 values at a time, with the usual operators, so that one formula serves scalars and vectors.

LLVM turns these into whatever vector instructions the processor has. Numba's own vectoriser cannot help
here, since the loops over a node's columns are only a few steps long.
"""

import math
import operator
import struct
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from phishtree.learn.simd.views import address, call, intrinsic

WIDTH = 8
DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)


class Vector(types.Type):
    """Lanes of numbers, or of the truth values that comparing them gives."""


lanes, truths = Vector("lanes"), Vector("truths")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, DOUBLES if kind == lanes else ir.VectorType(ir.IntType(1), WIDTH))


def shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, len(picks))(picks))


def repeat(builder: Any, scalar: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, cgutils.int32_t(0))
    return shuffle(builder, single, [0] * count)


def vector_at(builder: Any, span: Any, index: Any, count: int = WIDTH) -> Any:
    pointer = address(builder, span, index)
    return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, count).as_pointer())


def _widened(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """Numbers among the arguments fill every lane."""
    return [
        value if isinstance(kind, Vector) else repeat(builder, context.cast(builder, value, kind, types.float64), WIDTH)
        for kind, value in zip(kinds, values, strict=True)
    ]


def _define(operations: list[Any], result: Vector, emit: Callable[..., Any]) -> None:
    def typer(left: Any, right: Any) -> Any:
        return result if isinstance(left, Vector) or isinstance(right, Vector) else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *_widened(context, builder, signature.args, args))

    for operation in operations:
        type_callable(operation)(lambda _: typer)
        for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(operation, *kinds)(lower)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(symbol, left, right)


_define([operator.add, operator.iadd], lanes, ir.IRBuilder.fadd)
_define([operator.sub, operator.isub], lanes, ir.IRBuilder.fsub)
_define([operator.mul], lanes, ir.IRBuilder.fmul)
_define([operator.truediv], lanes, ir.IRBuilder.fdiv)
_define([operator.and_, operator.iand], truths, ir.IRBuilder.and_)
_define([operator.or_], truths, ir.IRBuilder.or_)
_define([operator.gt], truths, _comparison(">"))
_define([operator.ge], truths, _comparison(">="))
_define([operator.lt], truths, _comparison("<"))
_define([operator.le], truths, _comparison("<="))
_define([operator.eq], truths, _comparison("=="))


@intrinsic
def broadcast(typing: Any, number: Any) -> Any:
    return lanes(number), lambda context, builder, signature, args: _widened(context, builder, [number], args)[0]


@intrinsic
def where(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(*_widened(context, builder, signature.args, args))

    return lanes(condition, yes, no), emit


@intrinsic
def load(typing: Any, span: Any, index: Any) -> Any:
    """Eight items of a span of float64 or of integers that are not negative."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        items = builder.load(vector_at(builder, *args), align=1)
        return items if items.type == DOUBLES else builder.uitofp(items, DOUBLES)

    return lanes(span, types.intp), emit


@intrinsic
def store(typing: Any, span: Any, index: Any, values: Any) -> Any:
    """Write eight items to a span of float64 or of bytes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, items = vector_at(builder, args[0], args[1]), args[2]
        if pointer.type.pointee != DOUBLES:
            items = builder.trunc(builder.fptosi(items, ir.VectorType(cgutils.int32_t, WIDTH)), pointer.type.pointee)
        builder.store(items, pointer, align=1)

    return types.void(span, types.intp, lanes), emit


@intrinsic
def floor(typing: Any, values: Any) -> Any:
    return lanes(lanes), lambda context, builder, _, args: call(builder, "llvm.floor.v8f64", DOUBLES, *args)


@intrinsic
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """`left * right + addend` in one instruction, for scalars or lanes as `right` is."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if right == lanes:
            return call(builder, "llvm.fmuladd.v8f64", DOUBLES, *_widened(context, builder, signature.args, args))
        return call(builder, "llvm.fmuladd.f64", ir.DoubleType(), *args)

    return right(left, right, addend), emit


@intrinsic
def split_exponent(typing: Any, values: Any) -> Any:
    """(e, m) with `values == m * 2**e` and m between the square roots of 1/2 and 2, for scalars or lanes."""
    (root_half,) = struct.unpack("q", struct.pack("d", math.sqrt(0.5)))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = ir.VectorType(ir.IntType(64), WIDTH) if values == lanes else ir.IntType(64)
        bits = builder.bitcast(args[0], whole)
        exponent = builder.ashr(builder.sub(bits, whole(root_half)), whole(52))
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, whole(52))), args[0].type)
        return context.make_tuple(builder, signature.return_type, [builder.sitofp(exponent, args[0].type), mantissa])

    return types.UniTuple(values, 2)(values), emit
