"""Write the chosen lanes of a vector side by side: the step that partitions rows without branching."""

from typing import Any

import numpy as np
from llvmlite import ir

from phishtree.learn.simd.instructions import (
    BYTE,
    INT32,
    INT64,
    UNALIGNED,
    WIDTH,
    call,
    mask_of,
    shuffle,
    vector_address,
    vector_name,
)
from phishtree.learn.simd.intrinsics import View, Words, intrinsic
from phishtree.learn.simd.masked import emit_read_chosen, read_chosen
from phishtree.runtime.machine_code.backend import processor_has

_AVX2_WORDS = ir.VectorType(INT32, 8)


@intrinsic
def compress_words(view: View, index: int, values: Words, chosen: int) -> int:
    """Write the chosen lanes from `index` on, and give the index that follows them."""
    kept = [lane for lane in range(len(values)) if int(chosen) >> lane & 1]
    view.items(index, len(kept)).view(values.dtype)[:] = values[kept]
    return index + len(kept)


@compress_words.emitter
def _emit_compress(builder: Any, view: Any, index: Any, values: Any, chosen: Any) -> Any:
    only_avx2 = builder.and_(processor_has(builder, "avx2"), builder.not_(processor_has(builder, "avx512f")))
    with builder.if_else(only_avx2) as (then, otherwise):
        with then:
            _emit_compress_by_table(builder, view, index, values, chosen)
        with otherwise:
            # Packing in a register and then storing is far quicker on AMD than the one instruction that does both.
            kind = values.type
            mask = mask_of(builder, chosen, kind.count)
            name = f"llvm.experimental.vector.compress.{vector_name(kind)}"
            _store_packed(builder, view, index, call(builder, name, kind, values, mask, kind(ir.Undefined)), chosen)
    return builder.add(index, builder.ctpop(chosen))


@intrinsic
def compress_copy(target: View, target_index: int, source: View, source_index: int, present: int, chosen: int) -> int:
    """The same for eight-byte items: read the lanes `present` in `source[source_index:]` and write the `chosen`."""
    return compress_words(target, target_index, read_chosen(source, source_index, present, WIDTH), chosen)


@compress_copy.emitter
def _emit_compress_copy(
    builder: Any, target: Any, target_index: Any, source: Any, source_index: Any, present: Any, chosen: Any
) -> Any:
    items = emit_read_chosen(builder, source, source_index, present, WIDTH)
    return _emit_compress(builder, target, target_index, builder.bitcast(items, ir.VectorType(INT64, WIDTH)), chosen)


def _emit_compress_by_table(builder: Any, view: Any, index: Any, values: Any, chosen: Any) -> None:
    """AVX2 cannot pack, and LLVM would go lane by lane; but it can reorder half a vector as a table says."""
    half = values.type.count // 2
    orders = _packing_orders(builder.module, half)
    for first in (0, half):
        bits = builder.and_(builder.lshr(chosen, INT64(first)), INT64(2**half - 1))
        order = builder.zext(builder.load(builder.gep(orders, [INT64(0), bits])), _AVX2_WORDS)
        lanes = shuffle(builder, values, list(range(first, first + half)))
        packed = call(builder, "llvm.x86.avx2.permd", _AVX2_WORDS, builder.bitcast(lanes, _AVX2_WORDS), order)
        index = _store_packed(builder, view, index, builder.bitcast(packed, lanes.type), bits)


def _packing_orders(module: Any, n_lanes: int) -> Any:
    """A constant table: for every choice of lanes, the eight words in an order that puts the chosen lanes' first."""
    lane_of_word = np.arange(n_lanes).repeat(8 // n_lanes)
    not_chosen = ~np.arange(2**n_lanes)[:, None] >> lane_of_word & 1
    order = ir.VectorType(BYTE, 8)
    orders = ir.ArrayType(order, 2**n_lanes)(list(map(order, not_chosen.argsort(kind="stable").tolist())))
    table = ir.GlobalVariable(module, orders.type, module.get_unique_name("packing_orders"))
    table.linkage, table.global_constant, table.initializer = "internal", True, orders
    return table


def _store_packed(builder: Any, view: Any, index: Any, packed: Any, chosen: Any) -> Any:
    """Write as many leading lanes as there are bits set in `chosen`."""
    kind = packed.type
    count = builder.ctpop(chosen)
    written = mask_of(builder, builder.sub(builder.shl(INT64(1), count), INT64(1)), kind.count)
    target = builder.bitcast(vector_address(builder, view, index, kind.count), kind.as_pointer())
    call(builder, f"llvm.masked.store.{vector_name(kind)}.p0", ir.VoidType(), packed, target, UNALIGNED, written)
    return builder.add(index, count)
