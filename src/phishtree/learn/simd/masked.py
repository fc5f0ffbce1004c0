"""Memory access in some lanes only. The lanes are chosen by an integer with one bit for each."""

from typing import Any

import numpy as np
from llvmlite import ir

from phishtree.learn.simd.instructions import (
    BIT,
    DOUBLES,
    INT64,
    UNALIGNED,
    WIDTH,
    address,
    bits_of,
    call,
    mask_of,
    vector_address,
    vector_name,
)
from phishtree.learn.simd.intrinsics import Lanes, Mask, View, intrinsic, vector
from phishtree.runtime.machine_code.backend import processor_has


def read_chosen(view: View, index: int, chosen: int, count: int) -> np.ndarray:
    """`count` items from `index` on, in plain Python. Lanes that are not chosen are 0 and touch no memory."""
    items = np.zeros(count, view.array.dtype)
    for lane in range(count):
        if int(chosen) >> lane & 1:
            items[lane] = view.items(int(index) + lane, 1)[0]
    return items


def emit_read_chosen(builder: Any, view: Any, index: Any, chosen: Any, count: int) -> Any:
    pointer = vector_address(builder, view, index, count)
    kind = pointer.type.pointee
    mask = mask_of(builder, chosen, count)
    return call(builder, f"llvm.masked.load.{vector_name(kind)}.p0", kind, pointer, UNALIGNED, mask, kind(None))


def gather_chosen(table: View, indices: View, index: int, chosen: int, count: int) -> list[Any]:
    """`table[indices[index:] >> 1]` in the chosen lanes and 0 in the others, in plain Python.

    The table must not be empty, since the lanes not chosen may read its first item.
    """
    items = [table[each] for each in read_chosen(indices, index, chosen, count) >> 1]
    return [item if int(chosen) >> lane & 1 else 0 for lane, item in enumerate(items)]


def emit_gather_chosen(builder: Any, table: Any, indices: Any, index: Any, chosen: Any, count: int) -> Any:
    """A whole vector is read item by item, which is quicker than the processors' own gather instructions."""
    base = address(builder, table)
    kind, mask = ir.VectorType(base.type.pointee, count), mask_of(builder, chosen, count)
    is_whole = builder.icmp_unsigned("==", builder.trunc(chosen, ir.IntType(count)), ir.IntType(count)(-1))
    with builder.if_else(is_whole, likely=True) as (then, otherwise):
        with then:
            whole = kind(ir.Undefined)
            for lane in map(INT64, range(count)):
                flagged = builder.load(address(builder, indices, builder.add(index, lane)))
                item = builder.load(builder.gep(base, [builder.zext(builder.lshr(flagged, flagged.type(1)), INT64)]))
                whole = builder.insert_element(whole, item, lane)
            whole_block = builder.block
        with otherwise:
            flagged = emit_read_chosen(builder, indices, index, chosen, count)
            pointers = builder.gep(base, [builder.lshr(flagged, flagged.type(1))], source_etype=base.type.pointee)
            pointers.type = ir.VectorType(base.type, count)  # llvmlite does not know that vector indices give a vector.
            # Without AVX-512, reading every lane is quicker than a branch for each.
            to_read = builder.select(processor_has(builder, "avx512f"), mask, mask.type(1))
            name = f"llvm.masked.gather.{vector_name(kind)}.v{count}p0"
            part = builder.select(mask, call(builder, name, kind, pointers, UNALIGNED, to_read, kind(None)), kind(None))
            part_block = builder.block
    items = builder.phi(kind)
    items.add_incoming(whole, whole_block)
    items.add_incoming(part, part_block)
    return items


@intrinsic
def masked_load(view: View, index: int, chosen: int) -> Lanes:
    """Float64 or signed integers in the chosen lanes. The other lanes read as 0 and touch no memory."""
    return vector(read_chosen(view, index, chosen, WIDTH))


@masked_load.emitter
def _emit_masked_load(builder: Any, view: Any, index: Any, chosen: Any) -> Any:
    items = emit_read_chosen(builder, view, index, chosen, WIDTH)
    return items if items.type == DOUBLES else builder.sitofp(items, DOUBLES)


@intrinsic
def gather(table: View, indices: View, index: int, chosen: int) -> Lanes:
    """`table[indices[index:] >> 1]` in the chosen lanes, and 0 in the others. An index's last bit is a flag."""
    return vector(gather_chosen(table, indices, index, chosen, WIDTH))


@gather.emitter
def _emit_gather(builder: Any, table: Any, indices: Any, index: Any, chosen: Any) -> Any:
    return emit_gather_chosen(builder, table, indices, index, chosen, WIDTH)


@intrinsic
def is_odd(view: View, index: int, chosen: int) -> Mask:
    """Whether each of `view[index:]` is odd; false in the lanes not chosen."""
    return vector(read_chosen(view, index, chosen, WIDTH) & 1, bool)


@is_odd.emitter
def _emit_is_odd(builder: Any, view: Any, index: Any, chosen: Any) -> Any:
    return builder.trunc(emit_read_chosen(builder, view, index, chosen, WIDTH), ir.VectorType(BIT, WIDTH))


@intrinsic
def to_bitmask(condition: Mask) -> int:
    """An integer with one bit for each lane."""
    return sum(1 << lane for lane, truth in enumerate(condition.tolist()) if truth)


@to_bitmask.emitter
def _emit_to_bitmask(builder: Any, condition: Any) -> Any:
    return bits_of(builder, condition)


@intrinsic
def trailing_zeros(bits: int) -> int:
    """The number of the lowest bit that is set, or 64 if none is."""
    return (int(bits) & -int(bits)).bit_length() - 1 if bits else 64


@trailing_zeros.emitter
def _emit_trailing_zeros(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, BIT(0))


@intrinsic
def popcount(bits: int) -> int:
    """How many of the 64 bits are set."""
    return (int(bits) % 2**64).bit_count()


@popcount.emitter
def _emit_popcount(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)
