"""Write the chosen lanes of a vector side by side: the step that parts rows without branching."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from phishtree.learn.simd.masked import UNALIGNED, emit_masked_load, lanes_in, processor_has, vector_name
from phishtree.learn.simd.vectors import WIDTH, shuffle
from phishtree.learn.simd.views import address, call, intrinsic
from phishtree.learn.simd.words import words

_AVX2_WORDS = ir.VectorType(cgutils.int32_t, 8)


@intrinsic
def compress_words(typing: Any, span: Any, index: Any, values: Any, chosen: Any) -> Any:
    """Write the chosen lanes from `index` on, and give the index that follows them."""
    signature = types.intp(span, types.intp, words, types.intp)
    return signature, lambda context, builder, _, args: _append(builder, *args)


@intrinsic
def compress_copy(typing: Any, target: Any, at: Any, source: Any, index: Any, among: Any, chosen: Any) -> Any:
    """The same for the `chosen` of the eight-byte items `among` `source[index:]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        items = builder.bitcast(emit_masked_load(builder, WIDTH, *args[2:5]), ir.VectorType(ir.IntType(64), WIDTH))
        return _append(builder, args[0], args[1], items, args[5])

    return types.intp(target, types.intp, source, types.intp, types.intp, types.intp), emit


def _append(builder: Any, span: Any, index: Any, values: Any, chosen: Any) -> Any:
    """Packing in a register and then storing is far quicker on AMD than the one instruction that does both."""
    kind = values.type
    if processor_has("avx512f") or not processor_has("avx2"):
        name, mask = f"llvm.experimental.vector.compress.{vector_name(kind)}", lanes_in(builder, chosen, kind.count)
        return _store_first(builder, span, index, call(builder, name, kind, values, mask, kind(ir.Undefined)), chosen)
    # AVX2 cannot pack, and LLVM would go lane by lane; but it can reorder half a vector as a table says.
    half = kind.count // 2
    orders = cgutils.global_constant(builder, builder.module.get_unique_name("orders"), _packing_orders(half))
    for first in (0, half):
        bits = builder.and_(builder.lshr(chosen, chosen.type(first)), chosen.type(2**half - 1))
        order = builder.zext(builder.load(builder.gep(orders, [chosen.type(0), bits])), _AVX2_WORDS)
        some = shuffle(builder, values, list(range(first, first + half)))
        packed = call(builder, "llvm.x86.avx2.permd", _AVX2_WORDS, builder.bitcast(some, _AVX2_WORDS), order)
        index = _store_first(builder, span, index, builder.bitcast(packed, some.type), bits)
    return index


def _packing_orders(n_lanes: int) -> Any:
    """For every choice of lanes, the eight words in an order that puts the chosen lanes' first."""
    unchosen = ~np.arange(2**n_lanes)[:, None] >> np.arange(n_lanes).repeat(8 // n_lanes) & 1
    order = ir.VectorType(ir.IntType(8), 8)
    return ir.ArrayType(order, 2**n_lanes)(list(map(order, unchosen.argsort(kind="stable").tolist())))


def _store_first(builder: Any, span: Any, index: Any, packed: Any, chosen: Any) -> Any:
    count, one, kind = builder.ctpop(chosen), cgutils.intp_t(1), packed.type
    written = lanes_in(builder, builder.sub(builder.shl(one, count), one), kind.count)
    target = builder.bitcast(address(builder, span, index), kind.as_pointer())
    call(builder, f"llvm.masked.store.{vector_name(kind)}.p0", ir.VoidType(), packed, target, UNALIGNED, written)
    return builder.add(index, count)
