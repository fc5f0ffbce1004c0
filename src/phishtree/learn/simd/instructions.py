"""LLVM types and short runs of instructions that the intrinsics share."""

from typing import Any

from llvmlite import ir

from phishtree.runtime.machine_code.backend import processor_has

WIDTH = 8
BIT, BYTE, INT32, INT64, DOUBLE = ir.IntType(1), ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.DoubleType()
DOUBLES = ir.VectorType(DOUBLE, WIDTH)
UNALIGNED = INT32(1)


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Call one of LLVM's built-in functions."""
    function = builder.module.globals.get(name)
    if function is None:
        function = ir.Function(builder.module, ir.FunctionType(result, [arg.type for arg in args]), name)
    return builder.call(function, args)


def vector_name(kind: Any) -> str:
    """A vector type as it is spelled in the names of those functions."""
    return f"v{kind.count}{kind.element.intrinsic_name}"


def address(builder: Any, view: Any, index: Any = None) -> Any:
    data = builder.extract_value(view, 0)
    return data if index is None else builder.gep(data, [index])


def vector_address(builder: Any, view: Any, index: Any, count: int = WIDTH) -> Any:
    pointer = address(builder, view, index)
    return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, count).as_pointer())


def shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT32, len(picks))(picks))


def repeat(builder: Any, scalar: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, INT32(0))
    return shuffle(builder, single, [0] * count)


def mask_of(builder: Any, bits: Any, count: int) -> Any:
    """An integer with one bit for each lane, as a vector of truth values."""
    as_it_is = builder.bitcast(builder.trunc(bits, ir.IntType(count)), ir.VectorType(BIT, count))
    own_bits = ir.VectorType(INT32, count)([1 << lane for lane in range(count)])
    everywhere = repeat(builder, builder.trunc(bits, INT32), count)
    compared = builder.icmp_unsigned("==", builder.and_(everywhere, own_bits), own_bits)
    return builder.select(processor_has(builder, "avx512f"), as_it_is, compared)  # Only AVX-512 keeps masks as bits.


def bits_of(builder: Any, mask: Any) -> Any:
    """The reverse of `mask_of`."""
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), INT64)


def prefetch_address(builder: Any, pointer: Any) -> None:
    for_reading, keep_close, is_data = INT32(0), INT32(3), INT32(1)
    pointer = builder.bitcast(pointer, BYTE.as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, for_reading, keep_close, is_data)
