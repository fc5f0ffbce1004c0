"""Everything that the kernels read and write while they grow a tree. It is allocated once for a whole fit."""

import math
from typing import NamedTuple

import numpy as np

from phishtree.learn.boosting.bundling import BYTE_VALUES, BinnedTable, Bins
from phishtree.learn.boosting.loss import MULTINOMIAL, PINBALL, Loss
from phishtree.learn.boosting.team import make_flags
from phishtree.learn.limits import UNLIMITED, count_features, count_rows
from phishtree.learn.settings import Settings
from phishtree.learn.simd.bytes import aligned_empty
from phishtree.learn.simd.instructions import WIDTH

NONE = -1
# Where a split sends a bin. A level that none of the node's rows has goes where missing values do.
LEFT, RIGHT, AS_MISSING = 0, 1, 2
# Rows are dealt to the shards in chunks, and floats are summed chunk by chunk, so no sum depends on the threads.
CHUNK_ROWS = 512
# Unless `max_leaf_nodes` is given, it is a share of the square root of the number of rows, within limits.
LEAVES_PER_ROOT = 1 / 6
FEWEST_LEAVES, MOST_LEAVES = 6, 63
# Beyond this, leaves give up their histograms, and their children's are both built from the rows.
HISTOGRAM_BYTES = 2**28

NODE = np.dtype(
    [
        ("gradient", "f8"),  # These three are sums over the rows that the tree learns from.
        ("hessian", "f8"),
        ("count", "f8"),
        ("value", "f8"),
        ("lower", "f8"),  # The bounds that monotonic constraints put on the value.
        ("upper", "f8"),
        ("first_child", "i4"),  # 0 in a leaf.
        ("depth", "i4"),
        ("histogram", "i4"),  # An index into `histograms`, or NONE.
        ("first_residual", "i4"),  # Where its rows go in `residuals`.
    ]
)
SPLIT = np.dtype(
    [
        ("gain", "f8"),  # 0 if there is no split.
        ("left_gradient", "f8"),
        ("left_hessian", "f8"),
        ("left_count", "f8"),
        ("feature", "i4"),
        ("last_left", "i4"),  # On an ordered feature: the nearest bins on each side that have rows.
        ("first_right", "i4"),
        ("missing_branch", "i4"),
        ("padding", "i8"),  # These two fill a cache line, so that threads which write neighbours do not share one.
        ("more_padding", "i8"),
    ]
)
ROW_RANGE = np.dtype([("start", "i4"), ("stop", "i4")])
CHUNK_SUMMARY = np.dtype([(name, "f8") for name in ("largest_gradient", "largest_hessian", "squares", "hessian")])
TASK = np.dtype(
    [
        (name, "i8")
        for name in (
            "output",
            "seed",
            "step",
            "parent",  # The node to partition, or NONE.
            "built",  # The node whose histogram is built from its rows, or NONE.
            "derived",  # Its sibling, whose histogram is the parent's less that one, or NONE.
            "n_nodes",
            "n_queued",
            "n_free",
        )
    ]
    # What 1 stands for in the integer gradients and hessians, and the gain that one free parameter has by chance.
    + [(name, "f8") for name in ("gradient_unit", "hessian_unit", "chance_gain")]
)


class GrowthRules(NamedTuple):
    loss: int
    quantile: float
    learning_rate: float
    l2: float
    subsample: float
    max_leaves: int
    max_depth: int
    max_features: int
    min_split_rows: int
    min_leaf_rows: int
    min_leaf_hessian: float
    min_gain: float
    is_constrained: bool


class Rows(NamedTuple):
    """By row, padded to whole vectors."""

    targets: np.ndarray
    weights: np.ndarray  # Empty if all are 1.
    is_training: np.ndarray  # The other rows are only scored.
    scores: np.ndarray  # By output and row.
    softmax: np.ndarray  # Each row's highest score and its sum of exponentials, at the start of the round.
    derivatives: np.ndarray  # A 32-bit gradient above a 32-bit hessian.


class RowLists(NamedTuple):
    """Shard `s` has two lists of rows: `2 * s` that the tree learns from, and `2 * s + 1` that it only scores."""

    rows: np.ndarray
    spare: np.ndarray
    shard_starts: np.ndarray
    ranges: np.ndarray  # By list and node.
    branch_of_byte: np.ndarray  # For the split that is being made.
    totals: np.ndarray  # By shard: the sums of its integer gradients and hessians.


class SearchBuffers(NamedTuple):
    """The first two are by `2 * feature + child`. The others are scratch space, by thread."""

    candidates: np.ndarray
    branches: np.ndarray
    unbundled: np.ndarray
    running_sums: np.ndarray
    keys: np.ndarray
    order: np.ndarray


class BoostingState(NamedTuple):
    rules: GrowthRules
    bins: Bins
    directions: np.ndarray  # By feature: its monotonic constraint.
    n_rows: int
    n_shards: int
    rows: Rows
    partition: RowLists
    search: SearchBuffers
    chunks: np.ndarray
    # A histogram has `bundle_stride` int64 for each bundle, two for each bin: the sum of the gradients, and that of
    # the hessians above `count_bits` bits that count the rows. Shard `s > 0` builds its part in histogram `s - 1`.
    histograms: np.ndarray
    bundle_stride: int
    count_bits: int
    free_histograms: np.ndarray
    nodes: np.ndarray
    splits: np.ndarray  # By node.
    branches: np.ndarray  # By node and bin of its split's feature.
    n_splits: np.ndarray  # By feature: how many have been chosen in this tree.
    queue: np.ndarray  # A heap of the leaves that can be split.
    residuals: np.ndarray
    task: np.ndarray  # One TASK.
    flags: np.ndarray


def make_rules(settings: Settings, loss: Loss, n_rows: int, total_weight: float, directions: np.ndarray) -> GrowthRules:
    min_leaf_rows = count_rows(settings.min_samples_leaf or 1, n_rows)
    max_depth = int(min(settings.max_depth or UNLIMITED, UNLIMITED))
    default_leaves = min(max(FEWEST_LEAVES, round(math.sqrt(n_rows) * LEAVES_PER_ROOT)), MOST_LEAVES)
    max_leaves = min(settings.max_leaf_nodes or default_leaves, 2 ** min(max_depth, 30), n_rows // min_leaf_rows)
    return GrowthRules(
        loss=loss.code,
        quantile=loss.quantile,
        learning_rate=float(settings.learning_rate),
        l2=float(settings.l2_regularization) * loss.hessian_scale,
        subsample=float(settings.subsample),
        max_leaves=max(1, int(max_leaves)),
        max_depth=max_depth,
        max_features=count_features(settings.max_features, len(directions)),
        min_split_rows=max(count_rows(settings.min_samples_split, n_rows), 2 * min_leaf_rows),
        min_leaf_rows=min_leaf_rows,
        min_leaf_hessian=loss.min_leaf_hessian(total_weight),
        min_gain=float(settings.min_impurity_decrease) * total_weight,
        is_constrained=bool(directions.any()),
    )


def make_rows(targets: np.ndarray, weights: np.ndarray | None, loss: Loss) -> Rows:
    length = _whole_vectors(len(targets))

    def padded(values: np.ndarray) -> np.ndarray:
        longer = np.zeros(length)
        longer[: len(values)] = values
        return longer

    return Rows(
        targets=padded(targets),
        weights=np.empty(0) if weights is None else padded(weights),
        is_training=np.zeros(length, np.uint8),
        scores=np.zeros((loss.n_outputs, length)),
        softmax=np.empty((2, length if loss.code == MULTINOMIAL else 0)),
        derivatives=np.empty(length, np.int64),
    )


def make_state(table: BinnedTable, rows: Rows, rules: GrowthRules, directions: np.ndarray) -> BoostingState:
    n_nodes, n_chunks = 2 * rules.max_leaves - 1, math.ceil(table.n_rows / CHUNK_ROWS)
    # The extra cache line keeps the same bin of neighbouring bundles out of the same set of the cache.
    bundle_stride = 2 * _whole_vectors(int(table.bins.bundles["n_bins"].max())) + WIDTH
    histogram_size = bundle_stride * len(table.bins.bundles)
    n_histograms = min(rules.max_leaves + 1, max(3, HISTOGRAM_BYTES // (8 * histogram_size)))
    return BoostingState(
        rules=rules,
        bins=table.bins,
        directions=directions,
        n_rows=table.n_rows,
        n_shards=table.n_shards,
        rows=rows,
        partition=_make_row_lists(table, n_nodes),
        search=_make_search(table),
        chunks=np.empty(n_chunks, CHUNK_SUMMARY),
        histograms=aligned_empty(table.n_shards - 1 + n_histograms, histogram_size, np.int64),
        bundle_stride=bundle_stride,
        count_bits=table.n_rows.bit_length(),
        free_histograms=np.empty(n_histograms, np.int64),
        nodes=np.zeros(n_nodes, NODE),
        splits=np.zeros(n_nodes, SPLIT),
        branches=np.zeros((n_nodes, BYTE_VALUES), np.uint8),
        n_splits=np.empty(len(table.features), np.int64),
        queue=np.empty(rules.max_leaves, np.int64),
        residuals=np.empty(table.n_rows if rules.loss == PINBALL else 0),
        task=np.zeros(1, TASK),
        flags=make_flags(table.n_threads),
    )


def _make_row_lists(table: BinnedTable, n_nodes: int) -> RowLists:
    chunk_sizes = np.diff([*range(0, table.n_rows, CHUNK_ROWS), table.n_rows])
    shard_sizes = [chunk_sizes[shard :: table.n_shards].sum() for shard in range(table.n_shards)]
    return RowLists(
        rows=np.empty(table.n_rows, np.uint32),
        spare=np.empty(table.n_rows, np.uint32),
        shard_starts=np.cumsum([0, *shard_sizes], dtype=np.int64),
        ranges=np.zeros((2 * table.n_shards, n_nodes), ROW_RANGE),
        branch_of_byte=np.empty(BYTE_VALUES, np.uint8),
        totals=np.empty((table.n_shards, 2), np.int64),
    )


def _make_search(table: BinnedTable) -> SearchBuffers:
    n_candidates = 2 * len(table.features)
    return SearchBuffers(
        candidates=aligned_empty(n_candidates, SPLIT.itemsize, np.uint8).view(SPLIT).ravel(),
        branches=np.empty((n_candidates, BYTE_VALUES), np.uint8),
        unbundled=aligned_empty(table.n_threads, 2 * BYTE_VALUES, np.int64),
        running_sums=aligned_empty(table.n_threads, 2 * BYTE_VALUES, np.int64),
        keys=aligned_empty(table.n_threads, BYTE_VALUES, np.float64),
        order=np.empty((table.n_threads, BYTE_VALUES), np.int64),
    )


def _whole_vectors(length: int) -> int:
    return math.ceil(length / WIDTH) * WIDTH
