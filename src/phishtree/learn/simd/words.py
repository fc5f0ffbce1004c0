"""Sixteen uint32 at a time. Which lanes take part is an integer with one bit a lane."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from phishtree.learn.simd.masked import emit_masked_gather, emit_masked_load, lanes_in
from phishtree.learn.simd.views import intrinsic

N_WORDS = 16
_WORDS = ir.VectorType(cgutils.int32_t, N_WORDS)


class Words(types.Type):
    pass


words = Words("words")


@register_model(Words)
class WordsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Words) -> None:
        super().__init__(manager, kind, _WORDS)


@intrinsic
def load_words(typing: Any, span: Any, index: Any, chosen: Any) -> Any:
    """Lanes that are not chosen read as 0 and touch no memory."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_masked_load(builder, N_WORDS, *args)

    return words(span, types.intp, types.intp), emit


@intrinsic
def gather_words(typing: Any, table: Any, entries: Any, chosen: Any) -> Any:
    """`table[entries >> 1]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_masked_gather(builder, args[0], builder.lshr(args[1], _WORDS(1)), args[2])

    return words(table, words, types.intp), emit


@intrinsic
def low_bits(typing: Any, values: Any) -> Any:
    """The last bit of every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.trunc(args[0], ir.VectorType(ir.IntType(1), N_WORDS))
        return builder.zext(builder.bitcast(bits, ir.IntType(N_WORDS)), cgutils.intp_t)

    return types.intp(words), emit


@intrinsic
def with_low_bits(typing: Any, values: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.or_(builder.and_(args[0], _WORDS(-2)), builder.zext(lanes_in(builder, args[1], N_WORDS), _WORDS))

    return words(words, types.intp), emit
