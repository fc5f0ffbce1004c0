"""Lay histogram features out for vector work.

Features with like numbers of bins sit side by side, eight to a *block*. In a histogram, bin `b` of a feature is at
the offset `first_offset[feature] + 8 * b`, so one vector load fetches that bin for the whole block.
If any histogram feature has missing values, bin 0 of every feature holds them, and values start at bin 1.
"""

from typing import NamedTuple

import numpy as np

from phishtree.learn.exact.encoding.binning import CHUNK_CELLS, Binning
from phishtree.learn.simd.bytes import COUNTER_BINS, COUNTER_COLUMNS, aligned_empty, transpose_block
from phishtree.learn.simd.vectors import WIDTH
from phishtree.learn.simd.views import by_reference
from phishtree.runtime.kernels import helper, inlined, kernel
from phishtree.runtime.threads import parallel_map

TILE_ROWS = 512
# Byte counters take a step for every four bins, and beyond this many are no quicker than counting cell by cell.
MOST_COUNTED_BINS = 16


class FeatureBlocks(NamedTuple):
    n_features: int
    n_narrow: int  # The first features, whose blocks have up to four bins.
    n_counted: int  # The first features, whose blocks have few enough bins for byte counters.
    first_value_bin: int
    n_bins: np.ndarray  # By block.
    n_values: np.ndarray  # By feature.
    first_offset: np.ndarray  # By feature.
    bin_value: np.ndarray  # By offset. A bin that no row has repeats the value before it.
    bins_by_column: np.ndarray  # By the table's own column numbers, for partitioning rows.
    bins_by_row: np.ndarray  # By row and then by feature, for building histograms.


_NO_INTEGERS, _NO_BINS = np.empty(0, np.int64), np.empty((0, 0), np.uint8)
NO_BLOCKS = FeatureBlocks(0, 0, 0, 0, _NO_INTEGERS, _NO_INTEGERS, _NO_INTEGERS, np.empty(0), _NO_BINS, _NO_BINS)


class _BlockFilling(NamedTuple):
    blocks: FeatureBlocks
    binning: Binning
    columns: np.ndarray  # By feature.
    all_bins: np.ndarray  # `binning.bins`, flat.
    column_starts: np.ndarray  # By feature: where its column starts in `all_bins`.


def make_blocks(binning: Binning, columns: np.ndarray, n_features: int, threads: int) -> FeatureBlocks:
    """`columns` have rising numbers of values and fill whole blocks; those after `n_features` repeat the last."""
    stats, padded_rows = binning.stats[columns], binning.bins.shape[1]
    n_values = stats["n_values"].copy()
    first_value_bin = int(any(stats["has_missing"].tolist()))
    n_bins = n_values[WIDTH - 1 :: WIDTH] + first_value_bin
    bin_counts = n_bins.tolist()
    blocks = FeatureBlocks(
        n_features=n_features,
        n_narrow=WIDTH * sum(count <= COUNTER_BINS for count in bin_counts),
        n_counted=WIDTH * sum(count <= MOST_COUNTED_BINS for count in bin_counts),
        first_value_bin=first_value_bin,
        n_bins=n_bins,
        n_values=n_values,
        first_offset=np.empty(len(columns), np.int64),
        bin_value=np.empty(WIDTH * sum(bin_counts)),
        bins_by_column=binning.bins,
        # Byte counters read 32 bins at a time, which may run past the last row.
        bins_by_row=aligned_empty(padded_rows + COUNTER_COLUMNS // WIDTH, len(columns), np.uint8),
    )
    job = _BlockFilling(blocks, binning, columns, binning.bins.ravel(), columns * padded_rows)
    _list_bin_values(job)
    chunk_rows = max(1, CHUNK_CELLS // len(columns) // TILE_ROWS) * TILE_ROWS

    def copy_chunk(start: int) -> None:
        _copy_bins_by_row(job, start, min(start + chunk_rows, padded_rows))

    parallel_map(copy_chunk, range(0, padded_rows, chunk_rows), threads)
    return blocks


@kernel
def _list_bin_values(filling: _BlockFilling) -> None:
    job = by_reference(filling)
    blocks, binning = job.blocks, job.binning
    block_offset = 0
    for feature in range(len(job.columns)):
        if feature > 0 and feature % WIDTH == 0:
            block_offset += WIDTH * blocks.n_bins[feature // WIDTH - 1]
        blocks.first_offset[feature] = block_offset + feature % WIDTH
        column, last = job.columns[feature], blocks.n_values[feature] - 1
        value = 0.0
        for rank in range(last + 1):
            stored_bin = binning.stats[column].first_bin + rank
            if rank in (0, last) or _occurs(binning.bins[column], binning.n_rows, stored_bin):
                value = binning.bin_values[column][rank]
            blocks.bin_value[blocks.first_offset[feature] + WIDTH * (blocks.first_value_bin + rank)] = value


@helper
def _occurs(bins: np.ndarray, n_rows: int, wanted: int) -> bool:
    for tile in range(0, n_rows, TILE_ROWS):
        found, tile_bins = np.uint8(0), bins[tile:]
        for row in range(min(TILE_ROWS, n_rows - tile)):  # With no early exit, this loop is vectorised.
            found = max(found, np.uint8(np.uint8(tile_bins[row]) == np.uint8(wanted)))
        if found:
            return True
    return False


@kernel
def _copy_bins_by_row(filling: _BlockFilling, start: int, stop: int) -> None:
    """Shift each column's bins to start at `first_value_bin`, and transpose them into rows."""
    job = by_reference(filling)
    bins_by_row, column_starts = job.blocks.bins_by_row, job.column_starts
    for tile in range(start, stop, TILE_ROWS):
        end = min(tile + TILE_ROWS, stop)
        for feature in range(job.blocks.n_features):
            column = job.columns[feature]
            shift = job.binning.stats[column].first_bin - job.blocks.first_value_bin
            _shift_down(job.binning.bins[column][tile:], end - tile, shift)
        for feature in range(0, len(column_starts), WIDTH):
            for row in range(tile, end, WIDTH):
                target = bins_by_row[row][feature:]
                transpose_block(job.all_bins[row:], column_starts[feature:], target, len(column_starts))


@inlined
def _shift_down(bins: np.ndarray, n_rows: int, shift: int) -> None:
    """Missing values stay in bin 0."""
    for row in range(n_rows):
        bins[row] = max(np.uint8(bins[row]), np.uint8(shift)) - np.uint8(shift)
