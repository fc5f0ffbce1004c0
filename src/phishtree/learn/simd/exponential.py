"""The exponential function for eight values at a time."""

import math
from typing import Any

import numpy as np
from llvmlite import ir

from phishtree.learn.simd.instructions import DOUBLES, INT32, INT64, WIDTH
from phishtree.learn.simd.intrinsics import Lanes, intrinsic, vector
from phishtree.learn.simd.vectors import MANTISSA_BITS, broadcast, floor, multiply_add, where
from phishtree.runtime.kernels import inlined

EXPONENT_BIAS = 1023
# Arguments are clipped to this, so that sums and squares of the results stay finite.
LARGEST_ARGUMENT = 250.0
LOG_2 = math.log(2)
TAYLOR_TERMS = np.array([1 / math.factorial(power) for power in range(10, -1, -1)])


@inlined
def exp(values: Lanes) -> Lanes:
    """Right to 12 digits. It takes out a power of two, and sums the Taylor series of what is left."""
    values = where(values > LARGEST_ARGUMENT, LARGEST_ARGUMENT, values)
    values = where(values < -LARGEST_ARGUMENT, -LARGEST_ARGUMENT, values)
    twos = floor(values * (1 / LOG_2) + 0.5)
    rest = values - twos * LOG_2
    series = broadcast(TAYLOR_TERMS[0])
    for term in range(1, len(TAYLOR_TERMS)):
        series = multiply_add(series, rest, TAYLOR_TERMS[term])
    return series * power_of_two(twos)


@intrinsic
def power_of_two(exponents: Lanes) -> Lanes:
    """For whole exponents from -1022 to 1023."""
    return vector(np.ldexp(1.0, np.array(exponents, np.int32)))


@power_of_two.emitter
def _emit_power_of_two(builder: Any, exponents: Any) -> Any:
    integers = ir.VectorType(INT64, WIDTH)
    whole = builder.sext(builder.fptosi(exponents, ir.VectorType(INT32, WIDTH)), integers)
    bits = builder.shl(builder.add(whole, integers(EXPONENT_BIAS)), integers(MANTISSA_BITS))
    return builder.bitcast(bits, DOUBLES)
