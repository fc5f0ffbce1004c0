"""Operations across the lanes of one vector."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from phishtree.learn.simd.vectors import DOUBLES, WIDTH, lanes, shuffle
from phishtree.learn.simd.views import intrinsic


@intrinsic
def prefix_sum(typing: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        for distance in (1, 2, 4):
            picks = [at - distance if at >= distance else WIDTH for at in range(WIDTH)]
            earlier = builder.shuffle_vector(sums, DOUBLES(None), ir.VectorType(cgutils.int32_t, WIDTH)(picks))
            sums = builder.fadd(sums, earlier)
        return sums

    return lanes(lanes), emit


@intrinsic
def broadcast_last(typing: Any, values: Any) -> Any:
    """The last lane, in every lane."""
    return lanes(lanes), lambda context, builder, _, args: shuffle(builder, args[0], [WIDTH - 1] * WIDTH)


@intrinsic
def horizontal_max(typing: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        best = args[0]
        for distance in (4, 2, 1):
            other = shuffle(builder, best, [at ^ distance for at in range(WIDTH)])
            best = builder.select(builder.fcmp_ordered(">", other, best), other, best)
        return builder.extract_element(best, cgutils.int32_t(0))

    return types.float64(lanes), emit


@intrinsic
def extract_lane(typing: Any, values: Any, lane: Any) -> Any:
    return types.float64(lanes, types.intp), lambda context, builder, _, args: builder.extract_element(*args)
