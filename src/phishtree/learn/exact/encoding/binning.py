"""What every stage of encoding fills in or reads."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.simd.strided import StridedArray

MISSING_BIN = 0
# A tile of rows stays in the cache while each of its columns is read.
TILE_ROWS = 64
# How much one thread takes at a time.
CHUNK_CELLS = 1 << 20

COLUMN_STATS = np.dtype(
    [
        ("n_values", "i8"),
        ("first_bin", "i8"),  # A histogram feature's values take `n_values` bins from this one on.
        ("half_range", "f8"),  # A whole range could overflow.
        ("has_missing", "?"),
        ("has_infinity", "?"),
        ("is_binned", "?"),  # It is a histogram feature.
    ],
    align=True,
)


class Binning(NamedTuple):
    """By column of the table. Only histogram features touch their rows of `bins` and `bin_values`."""

    cells: StridedArray
    n_rows: int
    stats: np.ndarray
    bins: np.ndarray
    bin_values: np.ndarray  # As wide as the most values that a histogram feature may have.
