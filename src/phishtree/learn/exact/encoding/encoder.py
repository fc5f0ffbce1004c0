"""Decide which columns become histogram features and which presorted features, and prepare both."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phishtree.learn.exact.encoding.binning import COLUMN_STATS, Binning
from phishtree.learn.exact.encoding.blocks import NO_BLOCKS, FeatureBlocks, make_blocks
from phishtree.learn.exact.encoding.presorting import sort_columns
from phishtree.learn.exact.encoding.small_integers import NOT_SMALL, bin_small_integers
from phishtree.learn.simd.strided import StridedArray, locate, readable
from phishtree.learn.simd.vectors import WIDTH
from phishtree.table.typed import Table

MOST_BINS = NOT_SMALL - 1


class Features(NamedTuple):
    """The table as kernels see it. Feature indices number the histogram features first, then the presorted ones."""

    cells: StridedArray
    blocks: FeatureBlocks
    first_presorted: int
    sorted_index: np.ndarray  # By presorted feature, for the whole table.
    feature_of: np.ndarray  # By column of the table.
    column_of: np.ndarray  # This and the rest are by feature.
    n_levels: np.ndarray  # 0 for a feature that is split by a threshold.
    is_date: np.ndarray
    monotonic: np.ndarray  # 1 if the left side's deviations may not be positive, -1 if not negative, or else 0.
    stats: np.ndarray


class EncodedTable(NamedTuple):
    table: Table
    features: Features
    n_levels: np.ndarray  # By column.
    most_levels: int
    has_missing: bool


def encode(table: Table, most_bins: int, threads: int, uses_order: bool = True) -> EncodedTable:
    """Columns of up to `most_bins` values become histogram features. That choice affects speed alone.

    With `uses_order`, an ordered categorical column is split as a number is, by its level.
    """
    table = replace(table, values=readable(table.values))
    n_rows, n_columns = table.values.shape
    stats = np.zeros(n_columns, COLUMN_STATS)
    bins = np.empty((n_columns, n_rows + -n_rows % WIDTH), np.uint8)
    binning = Binning(locate(table.values), n_rows, stats, bins, np.empty((n_columns, most_bins)))
    if bin_small_integers(binning, threads) == n_columns:
        sorted_index = np.empty((0, n_rows), np.uint32)
    else:
        sorted_index = sort_columns(binning, threads)
    # Lists, since for a few dozen columns the cost of each NumPy call would outweigh the whole of a small fit.
    if any(stats["has_infinity"].tolist()):
        table.reject_infinity()
    is_binned, n_values = stats["is_binned"].tolist(), stats["n_values"].tolist()
    binned = sorted((column for column in range(n_columns) if is_binned[column]), key=n_values.__getitem__)
    presorted = [column for column in range(n_columns) if not is_binned[column]]

    first_presorted = len(_pad_to_blocks(binned))
    column_of = np.array(_pad_to_blocks(binned) + _pad_to_blocks(presorted))
    feature_of = np.empty(n_columns, np.int64)
    feature_of[column_of[::-1]] = np.arange(len(column_of))[::-1]  # Backwards, so that padding is overwritten.
    level_counts = [0 if uses_order and column.ordered else len(column.categories) for column in table.columns]
    n_levels = np.array(level_counts)
    features = Features(
        cells=binning.cells,
        blocks=make_blocks(binning, column_of[:first_presorted], len(binned), threads) if binned else NO_BLOCKS,
        first_presorted=first_presorted,
        sorted_index=sorted_index,
        feature_of=feature_of,
        column_of=column_of,
        n_levels=n_levels[column_of],
        is_date=np.array([column.kind == "date" for column in table.columns])[column_of],
        monotonic=np.zeros(len(column_of)),
        stats=stats[column_of],
    )
    return EncodedTable(table, features, n_levels, max(level_counts), any(stats["has_missing"].tolist()))


def _pad_to_blocks(columns: list[int]) -> list[int]:
    """Repeat the last column up to a whole number of vectors. Nothing reads the repeats' results."""
    return columns + columns[-1:] * (-len(columns) % WIDTH)
