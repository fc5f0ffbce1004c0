"""Horizontal reductions: operations across the lanes of one vector."""

from typing import Any

import numpy as np
from llvmlite import ir

from phishtree.learn.kernel_types import Floats
from phishtree.learn.simd.instructions import DOUBLES, INT32, WIDTH, shuffle
from phishtree.learn.simd.intrinsics import Lanes, intrinsic, vector
from phishtree.runtime.debugging.arrays import CheckedArray
from phishtree.runtime.debugging.numbers import Float
from phishtree.runtime.kernels import inlined


@intrinsic
def prefix_sum(values: Lanes) -> Lanes:
    """Each lane plus all before it. The sums are taken in three doubling steps, which decides how they round."""
    for distance in (1, 2, 4):
        values = values + np.append(np.zeros(distance), values[:-distance])
    return values


@prefix_sum.emitter
def _emit_prefix_sum(builder: Any, values: Any) -> Any:
    for distance in (1, 2, 4):
        picks = [lane - distance if lane >= distance else WIDTH for lane in range(WIDTH)]
        earlier = builder.shuffle_vector(values, DOUBLES(None), ir.VectorType(INT32, WIDTH)(picks))
        values = builder.fadd(values, earlier)
    return values


@intrinsic
def broadcast_last(values: Lanes) -> Lanes:
    """The last lane, in every lane."""
    return vector([values[-1]] * WIDTH)


@broadcast_last.emitter
def _emit_broadcast_last(builder: Any, values: Any) -> Any:
    return shuffle(builder, values, [WIDTH - 1] * WIDTH)


@intrinsic
def horizontal_max(values: Lanes) -> float:
    """The largest lane, found by comparing pairs of lanes 4, 2 and 1 apart."""
    for distance in (4, 2, 1):
        other = values[np.arange(WIDTH) ^ distance]
        values = np.where(other > values, other, values)
    return Float(values[0])


@horizontal_max.emitter
def _emit_horizontal_max(builder: Any, values: Any) -> Any:
    for distance in (4, 2, 1):
        other = shuffle(builder, values, [lane ^ distance for lane in range(WIDTH)])
        values = builder.select(builder.fcmp_ordered(">", other, values), other, values)
    return builder.extract_element(values, INT32(0))


@intrinsic
def extract_lane(values: Lanes, lane: int) -> float:
    return CheckedArray(values)[lane]


@extract_lane.emitter
def _emit_extract_lane(builder: Any, values: Any, lane: Any) -> Any:
    return builder.extract_element(values, lane)


@inlined
def running_sum(before: Floats, values: Floats) -> tuple[Floats, Floats]:
    """`before` plus the prefix sums, and the next vector's `before`, which this way waits for just one addition."""
    sums = prefix_sum(values)
    return before + sums, before + broadcast_last(sums)
