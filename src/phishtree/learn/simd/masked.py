"""Memory access in some lanes only. Which lanes is an integer with one bit for each."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from phishtree.learn.simd.vectors import DOUBLES, WIDTH, lanes, repeat, truths, vector_at
from phishtree.learn.simd.views import address, call, intrinsic

UNALIGNED = cgutils.int32_t(1)


def processor_has(feature: str) -> bool:
    return f"+{feature}" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


def lanes_in(builder: Any, bits: Any, count: int) -> Any:
    """An integer with one bit a lane, as a vector of truth values."""
    if processor_has("avx512f"):  # Only there is that how truth values are kept.
        return builder.bitcast(builder.trunc(bits, ir.IntType(count)), ir.VectorType(ir.IntType(1), count))
    own_bits = ir.VectorType(cgutils.int32_t, count)([1 << lane for lane in range(count)])
    everywhere = repeat(builder, builder.trunc(bits, cgutils.int32_t), count)
    return builder.icmp_unsigned("==", builder.and_(everywhere, own_bits), own_bits)


def emit_masked_load(builder: Any, count: int, span: Any, index: Any, chosen: Any) -> Any:
    pointer = vector_at(builder, span, index, count)
    kind, mask = pointer.type.pointee, lanes_in(builder, chosen, count)
    return call(builder, f"llvm.masked.load.{vector_name(kind)}.p0", kind, pointer, UNALIGNED, mask, kind(None))


def emit_masked_gather(builder: Any, span: Any, indices: Any, chosen: Any) -> Any:
    """Every index must be valid: without AVX-512 all are read, rather than branch on each lane."""
    base, count = address(builder, span), indices.type.count
    pointers = builder.gep(base, [indices], source_etype=base.type.pointee)
    pointers.type = ir.VectorType(base.type, count)  # llvmlite does not know that vector indices give a vector.
    kind, mask = ir.VectorType(base.type.pointee, count), lanes_in(builder, chosen, count)
    name, read = (
        f"llvm.masked.gather.{vector_name(kind)}.v{count}p0",
        mask if processor_has("avx512f") else mask.type(1),
    )
    return builder.select(mask, call(builder, name, kind, pointers, UNALIGNED, read, kind(None)), kind(None))


def vector_name(kind: Any) -> str:
    return f"v{kind.count}{kind.element.intrinsic_name}"


@intrinsic
def masked_load(typing: Any, span: Any, index: Any, chosen: Any) -> Any:
    """As `load`, in the lanes whose bits are set in `chosen`. The others read as 0 and touch no memory."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        items = emit_masked_load(builder, WIDTH, *args)
        return items if items.type == DOUBLES else builder.sitofp(items, DOUBLES)

    return lanes(span, types.intp, types.intp), emit


@intrinsic
def gather(typing: Any, table: Any, entries: Any, index: Any, chosen: Any) -> Any:
    """`table[entries[index:] >> 1]` in the lanes whose bits are set in `chosen`, and 0 in the others."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        entries = emit_masked_load(builder, WIDTH, *args[1:])
        return emit_masked_gather(builder, args[0], builder.lshr(entries, entries.type(1)), args[3])

    return lanes(table, entries, types.intp, types.intp), emit


@intrinsic
def is_odd(typing: Any, entries: Any, index: Any, chosen: Any) -> Any:
    """Whether each of `entries[index:]` is odd; false in the lanes not chosen."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.trunc(emit_masked_load(builder, WIDTH, *args), context.get_value_type(truths))

    return truths(entries, types.intp, types.intp), emit


@intrinsic
def to_bitmask(typing: Any, condition: Any) -> Any:
    """An integer with one bit a lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(WIDTH)), cgutils.intp_t)

    return types.intp(truths), emit


@intrinsic
def trailing_zeros(typing: Any, bits: Any) -> Any:
    return types.intp(types.intp), lambda context, builder, _, args: builder.cttz(args[0], cgutils.false_bit)


@intrinsic
def popcount(typing: Any, bits: Any) -> Any:
    return types.intp(types.intp), lambda context, builder, _, args: builder.ctpop(args[0])
