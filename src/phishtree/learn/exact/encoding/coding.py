"""What every stage of encoding fills in or reads."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.simd.strided import StridedArray

MISSING = 0
# A tile of rows stays in the cache while each of its columns is read.
TILE = 64
CHUNK_CELLS = 1 << 20

FACTS = np.dtype(
    [
        ("n_values", "i8"),
        ("first_code", "i8"),  # A counted column's codes are GAP, or run from this through `n_values` levels.
        ("half_range", "f8"),  # A whole range could overflow.
        ("has_gaps", "?"),
        ("infinite", "?"),
        ("counted", "?"),
    ],
    align=True,
)


class Coding(NamedTuple):
    """By column of the table. Only counted columns touch their rows of `codes` and `level_values`."""

    cells: StridedArray
    n_rows: int
    facts: np.ndarray
    codes: np.ndarray
    level_values: np.ndarray  # As wide as a counted column may be deep.
