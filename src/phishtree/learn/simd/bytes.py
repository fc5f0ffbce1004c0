"""Vector operations on one-byte codes."""

import ctypes
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from phishtree.learn.simd.vectors import WIDTH, repeat, shuffle, vector_at
from phishtree.learn.simd.views import address, intrinsic

COUNTER_COLUMNS = 32
COUNTER_BINS = 4
N_COUNTERS = COUNTER_COLUMNS * COUNTER_BINS
_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
CACHE_LINE = 64


def aligned_empty(rows: int, columns: int, dtype: type) -> np.ndarray:
    """An array that starts on a cache line, so that vectors do not straddle two."""
    if rows * columns == 0:
        return np.empty((rows, columns), dtype)
    memory: Any = np.empty(rows * columns + CACHE_LINE, dtype)
    return np.ndarray((rows, columns), dtype, memory, -ctypes.addressof(ctypes.c_char.from_buffer(memory)) % CACHE_LINE)


@intrinsic
def add_to_counters(typing: Any, tally: Any, codes: Any, amount: Any) -> Any:
    """`tally[level * 32 + column] += amount` wherever `codes[column] <= level`: 128 counts in one step."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        counts = vector_at(builder, args[0], None, N_COUNTERS)
        kind = counts.type.pointee
        row = builder.load(vector_at(builder, args[1], None, COUNTER_COLUMNS), align=1)
        tiled = shuffle(builder, row, list(range(COUNTER_COLUMNS)) * COUNTER_BINS)
        within = builder.icmp_unsigned("<=", tiled, kind([at // COUNTER_COLUMNS for at in range(N_COUNTERS)]))
        added = builder.select(within, repeat(builder, builder.trunc(args[2], _BYTE), N_COUNTERS), kind(None))
        builder.store(builder.add(builder.load(counts, align=1), added), counts, align=1)

    return types.void(tally, codes, types.intp), emit


@intrinsic
def clear_counters(typing: Any, tally: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.memset(builder, address(builder, args[0]), cgutils.intp_t(N_COUNTERS), 0)

    return types.void(tally), emit


@intrinsic
def transpose_block(typing: Any, source: Any, starts: Any, target: Any, stride: Any) -> Any:
    """`target[row * stride + column] = source[starts[column] + row]` for eight rows and eight columns."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def word_at(span: Any, index: Any) -> Any:
            return builder.bitcast(address(builder, span, index), _WORD.as_pointer())

        words = ir.VectorType(_WORD, WIDTH)(None)
        for column in range(WIDTH):
            start = builder.load(address(builder, args[1], _WORD(column)))
            words = builder.insert_element(words, builder.load(word_at(args[0], start), align=1), _WORD(column))
        block = builder.bitcast(words, ir.VectorType(_BYTE, WIDTH * WIDTH))
        picks = [column * WIDTH + row for row in range(WIDTH) for column in range(WIDTH)]
        words = builder.bitcast(shuffle(builder, block, picks), words.type)
        for row in range(WIDTH):
            at = word_at(args[2], builder.mul(args[3], _WORD(row)))
            builder.store(builder.extract_element(words, _WORD(row)), at, align=1)

    return types.void(source, starts, target, types.intp), emit
