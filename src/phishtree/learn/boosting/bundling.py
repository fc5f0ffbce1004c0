"""Lay out the bins for building histograms.

Features with few bins share a byte, as the digits of one number: a bundle. One addition to the bundle's histogram then
serves them all. Bundles lie side by side in blocks, so that a row's bytes come from memory together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phishtree.learn.boosting.binning import EDGE, MISSING, MOST_BINS, Feature, has_missing
from phishtree.learn.limits import UNLIMITED
from phishtree.learn.simd.bytes import aligned_empty
from phishtree.table.typed import Column

BYTE_VALUES = 256
WIDEST_BLOCK = 32
# A bundle's histogram is taken apart again at every node, which pays only with this many rows for each of its bins.
ROWS_PER_BUNDLED_BIN = 128
# Threads share out the rows, each with a histogram of its own, if each gets this many rows a bin. Otherwise they share
# out the blocks.
SHARD_ROWS_PER_BIN = 64
# A thread is worth waking for this many cells.
CELLS_PER_THREAD = 2**14
# A split lists its levels. So that the model stays small, a tree parts no more than this many of a long list in all.
LEVELS_PER_TREE = 40_000

FEATURE = np.dtype(
    [
        ("bundle", "i4"),
        ("place", "i4"),  # The feature's bin is `byte // place % radix`.
        ("radix", "i4"),
        ("n_bins", "i4"),  # Missing values, if there are any, have one more bin after these.
        ("most_splits", "i4"),  # Once a tree has this many, no later search looks at the feature.
        ("is_ordered", "?"),
        ("is_date", "?"),
    ],
    align=True,
)
BUNDLE = np.dtype([("n_bins", "i4"), ("first_member", "i4"), ("n_members", "i4")])


class Bins(NamedTuple):
    features: np.ndarray
    edges: np.ndarray  # By feature and bin.
    bundles: np.ndarray
    members: np.ndarray  # The features of one bundle after another.
    blocks: np.ndarray  # Bundle `b` of a row is `blocks[b // block_width][row * block_width + b % block_width]`.
    block_width: int
    by_bundle: np.ndarray  # The same bytes by bundle and row, which are quicker to partition by. It may be empty.


@dataclass(frozen=True)
class BinnedTable:
    columns: tuple[Column, ...]
    features: list[Feature]
    bins: Bins
    n_rows: int
    n_threads: int
    n_shards: int  # Either 1, or `n_threads`.


def bundle_features(
    columns: tuple[Column, ...], binned: list[tuple[Feature, np.ndarray]], threads: int, saves_memory: bool = False
) -> BinnedTable:
    """`binned` has each feature with its bins by row."""
    features, n_rows = [feature for feature, _ in binned], len(binned[0][1])
    records = np.zeros(len(features), FEATURE)
    records["n_bins"] = [feature.n_bins for feature in features]
    records["radix"] = records["n_bins"] + [has_missing(by_row) for _, by_row in binned]
    records["most_splits"] = [_most_splits(feature) for feature in features]
    records["is_ordered"] = [feature.edges is not None for feature in features]
    records["is_date"] = [columns[feature.column].kind == "date" for feature in features]
    members = np.argsort(records["radix"], kind="stable")
    bundles = _form_bundles(records, members, min(BYTE_VALUES, n_rows // ROWS_PER_BUNDLED_BIN))

    threads = max(1, min(threads, n_rows * len(bundles) // CELLS_PER_THREAD))
    # Threads take runs of bundles, so deal the bundles out to give each run a like share of small and large ones.
    dealt = np.argsort(np.arange(len(bundles)) % threads, kind="stable")
    bundles, records["bundle"] = bundles[dealt], dealt.argsort()[records["bundle"]]
    n_shards = threads if n_rows >= threads * SHARD_ROWS_PER_BIN * bundles["n_bins"].mean() else 1
    sharing_blocks = threads if n_shards == 1 else 1
    n_blocks = -(-len(bundles) // (WIDEST_BLOCK * sharing_blocks)) * sharing_blocks
    width = -(-len(bundles) // n_blocks)
    blocks = aligned_empty(-(-len(bundles) // width), n_rows * width, np.uint8)
    by_bundle = np.empty((0 if saves_memory else len(bundles), n_rows), np.uint8)
    for bundle, (_, first, n_members) in enumerate(bundles.tolist()):
        byte = np.zeros(n_rows, np.uint8)
        for member in members[first : first + n_members]:
            byte += np.minimum(binned[member][1], features[member].n_bins) * np.uint8(records["place"][member])
        blocks[bundle // width, bundle % width :: width] = byte
        if not saves_memory:
            by_bundle[bundle] = byte
    bins = Bins(records, _stack_edges(features), bundles, members, blocks, width, by_bundle)
    return BinnedTable(columns, features, bins, n_rows, threads, n_shards)


def _most_splits(feature: Feature) -> int:
    n_levels = 0 if feature.bin_of_level is None else int(np.count_nonzero(feature.bin_of_level != MISSING))
    return max(1, LEVELS_PER_TREE // n_levels) if n_levels > MOST_BINS else UNLIMITED


def _form_bundles(features: np.ndarray, members: np.ndarray, most_bins: int) -> np.ndarray:
    """Fill bundles with the features in the order of `members`, and note in `features` where each went."""
    bundles: list[tuple[int, int, int]] = []
    for position, member in enumerate(members.tolist()):
        radix = int(features["radix"][member])
        if not bundles or bundles[-1][0] * radix > most_bins:
            bundles.append((1, position, 0))
        n_bins, first, n_members = bundles[-1]
        features["bundle"][member], features["place"][member] = len(bundles) - 1, n_bins
        bundles[-1] = (n_bins * radix, first, n_members + 1)
    return np.array(bundles, BUNDLE)


def _stack_edges(features: Sequence[Feature]) -> np.ndarray:
    """The threshold of a feature's last bin is infinite: it parts the known values from the missing ones."""
    edges = np.empty((len(features), min(MOST_BINS, max(feature.n_bins for feature in features))), EDGE)
    edges.view(np.float64).fill(np.inf)
    for row, feature in zip(edges, features, strict=True):
        if feature.edges is not None:
            row[: len(feature.edges)] = feature.edges
    return edges
