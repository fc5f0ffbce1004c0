"""Pairs of integers that are added as one: the cells of a gradient histogram."""

from typing import Any

import numpy as np
from llvmlite import ir

from phishtree.learn.simd.instructions import DOUBLES, INT32, INT64, WIDTH, call, repeat, shuffle, vector_address
from phishtree.learn.simd.intrinsics import Lanes, View, intrinsic, vector

_INTEGERS = ir.VectorType(INT64, WIDTH)


@intrinsic
def add_pair(view: View, index: int, first: int, second: int) -> None:
    """`view[index] += first` and `view[index + 1] += second`, for int64."""
    view.items(index, 2)[:] += (int(first), int(second))


@add_pair.emitter
def _emit_add_pair(builder: Any, view: Any, index: Any, first: Any, second: Any) -> None:
    pointer = vector_address(builder, view, index, 2)
    pair = builder.insert_element(repeat(builder, first, 2), second, INT32(1))
    builder.store(builder.add(builder.load(pointer, align=8), pair), pointer, align=8)


@intrinsic
def load_pairs(view: View, index: int, n_low_bits: int) -> tuple[Lanes, Lanes, Lanes]:
    """Eight pairs of int64 as floats: the first of each, the high bits of the second, and its low bits."""
    firsts, seconds = view.items(index, 2 * WIDTH).reshape(WIDTH, 2).T
    return vector(firsts), vector(seconds >> int(n_low_bits)), vector(seconds & (2 ** int(n_low_bits) - 1))


@load_pairs.emitter
def _emit_load_pairs(builder: Any, view: Any, index: Any, n_low_bits: Any) -> tuple[Any, ...]:
    items = builder.load(vector_address(builder, view, index, 2 * WIDTH), align=8)
    firsts, seconds = (shuffle(builder, items, list(range(start, 2 * WIDTH, 2))) for start in (0, 1))
    low_mask = builder.sub(builder.shl(INT64(1), n_low_bits), INT64(1))
    high = builder.ashr(seconds, repeat(builder, n_low_bits, WIDTH))
    low = builder.and_(seconds, repeat(builder, low_mask, WIDTH))
    return tuple(builder.sitofp(part, DOUBLES) for part in (firsts, high, low))


@intrinsic
def store_halves(view: View, index: int, high: Lanes, low: Lanes) -> None:
    """Round both to 32-bit integers, and write them as the halves of eight int64. `low` must not be negative."""
    view.items(index, WIDTH)[:] = np.rint(high).astype(np.int64) << 32 | np.rint(low).astype(np.int64)


@store_halves.emitter
def _emit_store_halves(builder: Any, view: Any, index: Any, high: Any, low: Any) -> None:
    def rounded(lanes: Any) -> Any:
        whole = builder.fptosi(call(builder, "llvm.rint.v8f64", DOUBLES, lanes), ir.VectorType(INT32, WIDTH))
        return builder.zext(whole, _INTEGERS)

    packed = builder.or_(builder.shl(rounded(high), _INTEGERS(32)), rounded(low))
    builder.store(packed, vector_address(builder, view, index), align=8)
