"""Memory access in some lanes only. Which lanes is an integer with one bit for each."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from phishtree.learn.machine.lanes import DOUBLES, WIDTH, lanes, truths, vector_at
from phishtree.learn.machine.spans import address, call, intrinsic


def lanes_in(builder: Any, bits: Any, count: int) -> Any:
    """An integer with one bit a lane, as a vector of truth values."""
    return builder.bitcast(builder.trunc(bits, ir.IntType(count)), ir.VectorType(ir.IntType(1), count))


def masked_load(builder: Any, count: int, span: Any, index: Any, chosen: Any) -> Any:
    pointer = vector_at(builder, span, index, count)
    return _masked_read(builder, "load", "p0", pointer, pointer.type.pointee, chosen)


def masked_gather(builder: Any, span: Any, indices: Any, chosen: Any) -> Any:
    base, count = address(builder, span), indices.type.count
    pointers = builder.gep(base, [indices], source_etype=base.type.pointee)
    pointers.type = ir.VectorType(base.type, count)  # llvmlite does not know that vector indices give a vector.
    return _masked_read(builder, "gather", f"v{count}p0", pointers, ir.VectorType(base.type.pointee, count), chosen)


def append_packed(builder: Any, span: Any, index: Any, values: Any, chosen: Any) -> Any:
    """Packing in a register and then storing is far quicker on AMD than the one instruction that does both."""
    count, one, n_lanes = builder.ctpop(chosen), cgutils.intp_t(1), values.type.count
    # As integers, and with the other lanes left undefined: without AVX-512, LLVM aborts on floats filled with zeros.
    kind = ir.VectorType(ir.IntType(64), WIDTH) if values.type == DOUBLES else values.type
    name, mask = f"v{n_lanes}{kind.element.intrinsic_name}", lanes_in(builder, chosen, n_lanes)
    values, others = builder.bitcast(values, kind), kind(ir.Undefined)
    packed = call(builder, f"llvm.experimental.vector.compress.{name}", kind, values, mask, others)
    written = lanes_in(builder, builder.sub(builder.shl(one, count), one), n_lanes)
    target = builder.bitcast(address(builder, span, index), kind.as_pointer())
    call(builder, f"llvm.masked.store.{name}.p0", ir.VoidType(), packed, target, cgutils.int32_t(1), written)
    return builder.add(index, count)


def _masked_read(builder: Any, how: str, source_name: str, source: Any, kind: Any, chosen: Any) -> Any:
    name = f"llvm.masked.{how}.v{kind.count}{kind.element.intrinsic_name}.{source_name}"
    return call(builder, name, kind, source, cgutils.int32_t(1), lanes_in(builder, chosen, kind.count), kind(None))


@intrinsic
def load_some(typing: Any, span: Any, index: Any, chosen: Any) -> Any:
    """As `load`, in the lanes whose bits are set in `chosen`. The others read as 0 and touch no memory."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        items = masked_load(builder, WIDTH, *args)
        return items if items.type == DOUBLES else builder.sitofp(items, DOUBLES)

    return lanes(span, types.intp, types.intp), emit


@intrinsic
def append_some(typing: Any, target: Any, at: Any, source: Any, index: Any, among: Any, chosen: Any) -> Any:
    """Copy the `chosen` of the items `among` eight to `target[at:]`, side by side; give the place after them."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return append_packed(builder, args[0], args[1], masked_load(builder, WIDTH, *args[2:5]), args[5])

    return types.intp(target, types.intp, source, types.intp, types.intp, types.intp), emit


@intrinsic
def look_up(typing: Any, table: Any, entries: Any, index: Any, chosen: Any) -> Any:
    """`table[entries[index:] >> 1]` in the lanes whose bits are set in `chosen`, and 0 in the others."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        entries = masked_load(builder, WIDTH, *args[1:])
        return masked_gather(builder, args[0], builder.lshr(entries, entries.type(1)), args[3])

    return lanes(table, entries, types.intp, types.intp), emit


@intrinsic
def odd(typing: Any, entries: Any, index: Any, chosen: Any) -> Any:
    """Whether each of `entries[index:]` is odd; false in the lanes not chosen."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.trunc(masked_load(builder, WIDTH, *args), context.get_value_type(truths))

    return truths(entries, types.intp, types.intp), emit


@intrinsic
def bits_of(typing: Any, condition: Any) -> Any:
    """An integer with one bit a lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(WIDTH)), cgutils.intp_t)

    return types.intp(truths), emit


@intrinsic
def first_bit(typing: Any, bits: Any) -> Any:
    return types.intp(types.intp), lambda context, builder, _, args: builder.cttz(args[0], cgutils.false_bit)


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    return types.intp(types.intp), lambda context, builder, _, args: builder.ctpop(args[0])
