"""The short cut for columns of small whole numbers: their bins need no sorting."""

import numpy as np

from phishtree.learn.exact.encoding.binning import CHUNK_CELLS, MISSING_BIN, TILE_ROWS, Binning
from phishtree.learn.simd.strided import load_cells, prefetch_cell
from phishtree.learn.simd.vectors import WIDTH, floor, store, where
from phishtree.learn.simd.views import by_reference
from phishtree.runtime.kernels import kernel
from phishtree.runtime.threads import parallel_map

ZERO_BIN = 127
NOT_SMALL = 255


def bin_small_integers(binning: Binning, threads: int) -> int:
    """Bin the columns that qualify, mark them so, and give their number."""
    n_rows = binning.n_rows
    if n_rows < WIDTH or binning.bin_values.size == 0:
        return 0
    binning.stats["is_binned"] = True
    n_chunks = max(1, min(n_rows * len(binning.stats) // CHUNK_CELLS, n_rows // WIDTH))

    def convert(chunk: int) -> None:
        _convert_to_bytes(binning, n_rows * chunk // n_chunks, n_rows * (chunk + 1) // n_chunks)

    parallel_map(convert, range(n_chunks), threads)
    return _measure_columns(binning)


@kernel
def _convert_to_bytes(binning: Binning, start: int, stop: int) -> None:
    """Write rows `start` to `stop` (eight at least) as `value + ZERO_BIN`, MISSING_BIN or NOT_SMALL.

    A column is given up once it is seen to hold a NOT_SMALL. One that is not given up may still hold some.
    """
    job = by_reference(binning)
    for tile in range(start, stop, TILE_ROWS):
        for column in range(len(job.stats)):
            if not job.stats[column].is_binned:
                continue
            bins = job.bins[column]
            for step in range(tile, min(tile + TILE_ROWS, stop), WIDTH):
                row = min(step, stop - WIDTH)
                # Each column fetches different rows of the next tile, so that together they fetch it all.
                prefetch_cell(binning.cells, row + TILE_ROWS + column % WIDTH, column)
                values = load_cells(binning.cells, row, column)
                is_small = (values > MISSING_BIN - ZERO_BIN) & (values < NOT_SMALL - ZERO_BIN)
                otherwise = where(values == values, NOT_SMALL, MISSING_BIN)  # NaN is not equal to itself.
                store(bins, row, where(is_small & (floor(values) == values), values + ZERO_BIN, otherwise))
            if bins[tile] == NOT_SMALL:
                job.stats[column].is_binned = False


@kernel
def _measure_columns(binning: Binning) -> int:
    job = by_reference(binning)
    n_binned = 0
    for column in range(len(job.stats)):
        bins, stats, bin_values = job.bins[column], job.stats[column], job.bin_values[column]
        if not stats.is_binned:
            continue
        # All in bytes, so that the loop is vectorised 64 rows at a time.
        lowest = below_lowest_known = np.uint8(NOT_SMALL)
        highest = np.uint8(MISSING_BIN)
        for row in range(job.n_rows):
            byte = np.uint8(bins[row])
            lowest, highest = min(lowest, byte), max(highest, byte)
            below_lowest_known = min(below_lowest_known, np.uint8((bins[row] - 1) & 255))  # Missing wraps to the top.
        stats.has_missing = lowest == MISSING_BIN
        stats.first_bin = np.int64(below_lowest_known) + 1
        stats.n_values = np.int64(highest) + 1 - stats.first_bin
        stats.half_range = (stats.n_values - 1) / 2
        stats.is_binned = highest != NOT_SMALL and 0 < stats.n_values <= len(bin_values)
        if stats.is_binned:
            n_binned += 1
            for value in range(stats.n_values):
                bin_values[value] = stats.first_bin - ZERO_BIN + value
    return n_binned
