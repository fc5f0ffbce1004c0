"""Sixteen uint32 at a time. The lanes that take part are chosen by an integer with one bit for each."""

from typing import Any

import numpy as np
from llvmlite import ir

from phishtree.learn.simd.instructions import BIT, bits_of, mask_of
from phishtree.learn.simd.intrinsics import View, Words, intrinsic, vector
from phishtree.learn.simd.masked import emit_gather_chosen, emit_read_chosen, gather_chosen, read_chosen, to_bitmask

N_WORDS = 16


@intrinsic
def load_words(view: View, index: int, chosen: int) -> Words:
    """Lanes that are not chosen read as 0 and touch no memory."""
    return vector(read_chosen(view, index, chosen, N_WORDS), np.uint32)


@load_words.emitter
def _emit_load_words(builder: Any, view: Any, index: Any, chosen: Any) -> Any:
    return emit_read_chosen(builder, view, index, chosen, N_WORDS)


@intrinsic
def gather_words(table: View, indices: View, index: int, chosen: int) -> Words:
    """`table[indices[index:] >> 1]` in the chosen lanes, and 0 in the others. An index's last bit is a flag."""
    return vector(np.array(gather_chosen(table, indices, index, chosen, N_WORDS)), np.uint32)


@gather_words.emitter
def _emit_gather_words(builder: Any, table: Any, indices: Any, index: Any, chosen: Any) -> Any:
    return emit_gather_chosen(builder, table, indices, index, chosen, N_WORDS)


@intrinsic
def low_bits(values: Words) -> int:
    """The last bit of every lane."""
    return to_bitmask(values & 1)


@low_bits.emitter
def _emit_low_bits(builder: Any, values: Any) -> Any:
    return bits_of(builder, builder.trunc(values, ir.VectorType(BIT, N_WORDS)))


@intrinsic
def with_low_bits(values: Words, bits: int) -> Words:
    """Replace the last bit of every lane."""
    return values >> 1 << 1 | vector(int(bits) >> np.arange(N_WORDS) & 1, np.uint32)


@with_low_bits.emitter
def _emit_with_low_bits(builder: Any, values: Any, bits: Any) -> Any:
    cleared = builder.and_(values, values.type(-2))
    return builder.or_(cleared, builder.zext(mask_of(builder, bits, N_WORDS), values.type))
