"""Columns become features of at most 255 bins, so that a cell takes one byte."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phishtree.learn.monotonic import has_order
from phishtree.learn.simd.strided import StridedArray, cell, locate, readable
from phishtree.learn.simd.views import by_reference
from phishtree.learn.thresholds import shortest_threshold
from phishtree.runtime.kernels import kernel
from phishtree.runtime.threads import parallel_map
from phishtree.table.typed import Table

MOST_BINS = 255
MISSING = 255
MISSING_LEVEL = -1
# The edges of a longer table come from this many of its rows.
SAMPLE_ROWS = 2**18
# Shorter columns take less time to sort than to hand to another thread.
PARALLEL_ROWS = 2**14
# Quantiles are placed among about this many of the distinct values.
QUANTILE_POINTS = 2**12
# An edge moves up to this share of a bin from its quantile, to reach a rounder number.
EDGE_SLACK = 0.25
TILE_ROWS = 256
CHUNK_CELLS = 2**19
# A threshold, and the values on either side of it.
EDGE = np.dtype([("threshold", "f8"), ("below", "f8"), ("above", "f8")])


@dataclass(frozen=True)
class Feature:
    """A column as the grower sees it. Bin `b` holds the values up to edge `b`; unordered levels have no edges."""

    column: int
    n_bins: int
    edges: np.ndarray | None
    bin_of_level: np.ndarray | None = None  # For a categorical column.


def find_features(table: Table, max_bins: int, threads: int) -> list[Feature | None]:
    """One for each column, but None where there are more unordered levels than bins."""
    values = table.values
    if len(values) > SAMPLE_ROWS:
        values = values[np.sort(np.random.default_rng(0).choice(len(values), SAMPLE_ROWS, replace=False))]

    def feature_of(index: int) -> Feature | None:
        column = table.columns[index]
        levels = np.arange(len(column.categories))
        if not has_order(column) and len(levels) > 2:
            return Feature(index, len(levels), None, levels.astype(np.uint8)) if len(levels) <= MOST_BINS else None
        if column.kind == "categorical":
            edges = find_edges(levels if len(levels) <= MOST_BINS else values[:, index], MOST_BINS)
            return Feature(index, len(edges) + 1, edges, edges["threshold"].searchsorted(levels).astype(np.uint8))
        edges = find_edges(values[:, index], max_bins, column.kind == "date")
        return Feature(index, len(edges) + 1, edges)

    return parallel_map(feature_of, range(len(table.columns)), threads if len(values) > PARALLEL_ROWS else 1)


def find_edges(values: np.ndarray, max_bins: int, is_date: bool = False) -> np.ndarray:
    """A bin for each value if there are few enough, and otherwise bins of about equal numbers of rows."""
    ordered = np.sort(readable(values)).astype(np.float64, copy=False)
    ordered = ordered[ordered.searchsorted(-np.inf, "right") : ordered.searchsorted(np.inf)]
    changes = ordered[1:] != ordered[:-1]
    n_changes = np.count_nonzero(changes)
    if n_changes < max_bins:
        starts = np.flatnonzero(changes) + 1
    else:
        quantiles = _round_quantiles(ordered[:: max(1, n_changes // QUANTILE_POINTS)], max_bins, is_date)
        starts = np.unique(ordered.searchsorted(quantiles, "right"))
        starts = starts[(starts > 0) & (starts < len(ordered))]
    edges = np.empty(len(starts), EDGE)
    edges["below"], edges["above"] = ordered[starts - 1], ordered[starts]
    edges["threshold"] = _thresholds_between(ordered[starts - 1], ordered[starts], is_date)
    return edges


def _round_quantiles(ordered: np.ndarray, n_bins: int, is_date: bool) -> np.ndarray:
    ends = np.append(np.flatnonzero(ordered[1:] != ordered[:-1]), len(ordered) - 1)  # Of each run of equal values.
    distinct, counts = ordered[ends], np.diff(ends, prepend=-1)
    is_common = _find_common(counts, n_bins)
    common = distinct[is_common]
    counts[is_common] = 0
    n_shared_bins = n_bins - 2 * len(common)
    middles, bin_size = counts.cumsum() - 0.5 * counts, counts.sum() / n_shared_bins
    first, last = (
        middles.searchsorted((np.arange(1, n_shared_bins) + slack) * bin_size).clip(1, len(distinct) - 1)
        for slack in (-EDGE_SLACK, EDGE_SLACK)
    )
    quantiles = _thresholds_between(distinct[first - 1], distinct[last], is_date)
    return np.concatenate([quantiles, np.nextafter(common, -np.inf), common])


def _find_common(counts: np.ndarray, n_bins: int) -> np.ndarray:
    """Mark the values that would fill more than two bins. Each is given an edge on either side."""
    is_common = np.zeros(len(counts), bool)
    while True:
        n_shared_bins = n_bins - 2 * np.count_nonzero(is_common)
        fills_two = ~is_common & (counts * n_shared_bins > 2 * counts.sum(where=~is_common))
        if not fills_two.any():
            return is_common
        is_common |= fills_two


def _thresholds_between(lows: np.ndarray, highs: np.ndarray, is_date: bool) -> np.ndarray:
    thresholds = np.empty(len(lows))
    _find_thresholds(lows, highs, is_date, thresholds)
    return thresholds


@kernel
def _find_thresholds(lows: np.ndarray, highs: np.ndarray, is_date: bool, thresholds: np.ndarray) -> None:
    for at in range(len(thresholds)):
        thresholds[at] = shortest_threshold(lows[at], highs[at], is_date)


class _Binning(NamedTuple):
    cells: StridedArray
    columns: np.ndarray
    thresholds: np.ndarray  # For each of `columns`, filled up to 256 with infinity.
    n_edges: np.ndarray
    bins: np.ndarray  # For each of `columns`, by row.


def bin_columns(table: Table, features: Sequence[Feature | None], threads: int) -> list[np.ndarray]:
    """Each column's bins, by row. A column that has no feature yet keeps its levels, as int32."""
    numeric = [feature for feature in features if feature and feature.bin_of_level is None]
    values = readable(table.values)
    job = _Binning(
        cells=locate(values),
        columns=np.array([feature.column for feature in numeric], np.int64),
        thresholds=np.full((len(numeric), MOST_BINS + 1), np.inf),
        n_edges=np.array([feature.n_bins - 1 for feature in numeric], np.int64),
        bins=np.empty((len(numeric), len(values)), np.uint8),
    )
    for thresholds, feature in zip(job.thresholds, numeric, strict=True):
        assert feature.edges is not None
        thresholds[: len(feature.edges)] = feature.edges["threshold"]
    step = max(TILE_ROWS, CHUNK_CELLS // len(features))
    starts = range(0, len(values), step)
    if any(parallel_map(lambda start: _bin_numbers(job, start, min(start + step, len(values))), starts, threads)):
        table.reject_infinity()
    binned = dict(zip(job.columns.tolist(), job.bins, strict=True))
    return [binned[at] if at in binned else _bin_levels(values[:, at], each) for at, each in enumerate(features)]


def _bin_levels(values: np.ndarray, feature: Feature | None) -> np.ndarray:
    levels = np.fmax(values, np.float32(MISSING_LEVEL)).astype(np.int32)
    if feature is None:
        return levels
    assert feature.bin_of_level is not None
    return bins_of_levels(feature.bin_of_level, levels)


def has_missing(bins: np.ndarray) -> bool:
    """For a result of `bin_columns`."""
    return bool(bins.max() == MISSING if bins.dtype == np.uint8 else bins.min() == MISSING_LEVEL)


def bins_of_levels(bin_of_level: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return np.append(bin_of_level, np.uint8(MISSING))[levels]  # MISSING_LEVEL finds the last entry.


@kernel
def _bin_numbers(binning: _Binning, start: int, stop: int) -> bool:
    """Gives whether any value is infinite."""
    job = by_reference(binning)
    n_infinite = 0
    for tile in range(start, stop, TILE_ROWS):
        for at in range(len(job.columns)):
            column, thresholds, bins = job.columns[at], job.thresholds[at], job.bins[at]
            n_edges = job.n_edges[at]
            for row in range(tile, min(tile + TILE_ROWS, stop)):
                value = cell(binning.cells, row, column)
                n_infinite += abs(value) == np.inf
                # A binary search without branches, which skips its first steps where there are few edges.
                found = 0
                if n_edges >= 16:
                    for power in range(7, 3, -1):
                        found += (thresholds[found + (1 << power) - 1] < value) << power
                for power in range(3, -1, -1):
                    found += (thresholds[found + (1 << power) - 1] < value) << power
                bins[row] = found if value == value else MISSING
    return n_infinite > 0
