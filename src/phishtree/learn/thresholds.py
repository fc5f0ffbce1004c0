"""Where a threshold goes between the last value on the left and the first on the right.

Any number from the one up to the other parts the same training rows, so a tree keeps the one that is easiest to read.
"""

import numpy as np

from phishtree.runtime.kernels import helper, inlined

# These are the powers of ten that a float holds exactly.
POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
SECONDS_IN_UNITS = (86_400.0, 3_600.0, 60.0)
# Storing a number as a float32 changes it by at most this share.
FLOAT32_ROUNDING = 2.0**-24
MIDPOINT_DIGITS = 14


@helper
def shortest_threshold(low: float, high: float, is_date: bool) -> float:
    """The shortest decimal from `low` up to `high`; of several, the nearest to the middle. For dates, the roundest."""
    if is_date:
        for unit in SECONDS_IN_UNITS:
            threshold = np.ceil((0.5 * low + 0.5 * high) / unit - 0.5) * unit
            if low <= threshold < high:
                return threshold + 0.0
    # The same table may come back as float32, or go from float32 to text. Both sides should then stay where they are.
    safe_low = low if low == np.floor(low) or _is_float32(low) else low + abs(low) * FLOAT32_ROUNDING
    safe_high = high if high == np.floor(high) else high - abs(high) * FLOAT32_ROUNDING
    if safe_low < safe_high:
        return _shortest_decimal(safe_low, safe_high)
    return _shortest_decimal(low, high)


@helper
def midpoint(low: float, high: float) -> float:
    """Halfway between 0.56 and 0.562 is 0.561, as a reader would have it, not 0.5609999999999999."""
    middle = 0.5 * low + 0.5 * high
    size = max(abs(low), abs(high))
    if 2 * middle != np.floor(2 * middle) and 1e-8 < size < 1e13:
        scale = POWERS_OF_TEN[MIDPOINT_DIGITS - 1 - int(np.floor(np.log10(size)))]
        rounded = np.rint(middle * scale) / scale
        if low < rounded < high:
            middle = rounded
    return middle if low <= middle < high else low  # Adjacent floats have nothing between them.


@helper
def observed_threshold(value: float, high: float) -> float:
    """A training value as a threshold. A float32 such as 0.0129999998 becomes 0.013, so that both go left."""
    if value != np.floor(value) and _is_float32(value):
        slack = abs(value) * FLOAT32_ROUNDING
        as_written = _shortest_decimal(value - slack, value + slack)
        if value < as_written < high and np.float32(as_written) == value:
            return as_written
    return value + 0.0  # Turns -0 into 0.


@inlined
def _is_float32(value: float) -> bool:
    return abs(value) < 1e38 and float(np.float32(value)) == value


@helper
def _shortest_decimal(low: float, high: float) -> float:
    if low <= 0 < high:
        return 0.0
    middle = 0.5 * low + 0.5 * high
    # A power of ten wider than the range has at most one multiple in it, and a narrower one at least one.
    widest = int(np.ceil(np.log10(high - low)))
    for exponent in range(widest, widest - 2, -1):
        if abs(exponent) >= len(POWERS_OF_TEN):
            break
        power = POWERS_OF_TEN[abs(exponent)]
        below = np.floor(middle / power if exponent >= 0 else middle * power)
        lower = below * power if exponent >= 0 else below / power
        upper = (below + 1) * power if exponent >= 0 else (below + 1) / power
        if low <= lower < high and (middle - lower <= upper - middle or upper >= high):
            return lower
        if low <= upper < high:
            return upper
    return middle if low <= middle < high else low
