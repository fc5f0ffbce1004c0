"""Vector operations on one-byte bin numbers."""

import ctypes
from typing import Any

import numpy as np
from llvmlite import ir

from phishtree.learn.simd.instructions import BYTE, INT64, WIDTH, address, repeat, shuffle, vector_address
from phishtree.learn.simd.intrinsics import View, intrinsic

COUNTER_COLUMNS = 32
COUNTER_BINS = 4
N_COUNTERS = COUNTER_COLUMNS * COUNTER_BINS
CACHE_LINE = 64


def aligned_empty(rows: int, columns: int, dtype: type) -> np.ndarray:
    """An array that starts on a cache line, so that vectors do not straddle two."""
    if rows * columns == 0:
        return np.empty((rows, columns), dtype)
    memory: Any = np.empty(rows * columns + CACHE_LINE, dtype)
    offset = -ctypes.addressof(ctypes.c_char.from_buffer(memory)) % CACHE_LINE
    return np.ndarray((rows, columns), dtype, memory, offset)


@intrinsic
def add_to_counters(counters: View, bins: View, first_bin: int, amount: int) -> None:
    """`counters[bin * 32 + column] += amount` wherever `bins[column] <= first_bin + bin`: 128 counts in one step.

    It reads 32 bins even where that runs past the end of their row.
    """
    within = bins.with_later_rows().items(0, COUNTER_COLUMNS) <= int(first_bin) + np.arange(COUNTER_BINS)[:, None]
    counters.items(0, N_COUNTERS)[within.ravel()] += np.uint8(amount % 256)


@add_to_counters.emitter
def _emit_add_to_counters(builder: Any, counters: Any, bins: Any, first_bin: Any, amount: Any) -> None:
    pointer = vector_address(builder, counters, None, N_COUNTERS)
    kind = pointer.type.pointee
    row = builder.load(vector_address(builder, bins, None, COUNTER_COLUMNS), align=1)
    repeated = shuffle(builder, row, list(range(COUNTER_COLUMNS)) * COUNTER_BINS)
    first_bins = repeat(builder, builder.trunc(first_bin, BYTE), N_COUNTERS)
    limits = builder.add(first_bins, kind([lane // COUNTER_COLUMNS for lane in range(N_COUNTERS)]))
    within = builder.icmp_unsigned("<=", repeated, limits)
    added = builder.select(within, repeat(builder, builder.trunc(amount, BYTE), N_COUNTERS), kind(None))
    builder.store(builder.add(builder.load(pointer, align=1), added), pointer, align=1)


@intrinsic
def clear_counters(counters: View) -> None:
    counters.items(0, N_COUNTERS)[:] = 0


@clear_counters.emitter
def _emit_clear_counters(builder: Any, counters: Any) -> None:
    pointer = vector_address(builder, counters, None, N_COUNTERS)
    builder.store(pointer.type.pointee(None), pointer, align=1)


@intrinsic
def transpose_block(source: View, starts: View, target: View, stride: int) -> None:
    """`target[row * stride + column] = source[starts[column] + row]` for eight rows and eight columns of bytes.

    Both `source` and `target` run on past their own rows.
    """
    source, target = source.with_later_rows(), target.with_later_rows()
    block = np.array([source.items(start, WIDTH) for start in starts.items(0, WIDTH)])
    for row in range(WIDTH):
        target.items(row * stride, WIDTH)[:] = block[:, row]


@transpose_block.emitter
def _emit_transpose_block(builder: Any, source: Any, starts: Any, target: Any, stride: Any) -> None:
    def eight_bytes_at(view: Any, index: Any) -> Any:
        return builder.bitcast(address(builder, view, index), INT64.as_pointer())

    columns = ir.VectorType(INT64, WIDTH)(None)
    for column in map(INT64, range(WIDTH)):
        start = builder.load(address(builder, starts, column))
        columns = builder.insert_element(columns, builder.load(eight_bytes_at(source, start), align=1), column)
    block = builder.bitcast(columns, ir.VectorType(BYTE, WIDTH * WIDTH))
    picks = [column * WIDTH + row for row in range(WIDTH) for column in range(WIDTH)]
    rows = builder.bitcast(shuffle(builder, block, picks), columns.type)
    for row in map(INT64, range(WIDTH)):
        builder.store(builder.extract_element(rows, row), eight_bytes_at(target, builder.mul(stride, row)), align=1)
