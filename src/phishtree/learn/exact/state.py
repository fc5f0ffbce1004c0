"""What the growth kernels read and write. Each thread has one `GrowerState`."""

import math
from typing import NamedTuple

import numpy as np

from phishtree.learn.builder import TreeBuilder
from phishtree.learn.exact.encoding.blocks import MOST_COUNTED_BINS
from phishtree.learn.exact.encoding.encoder import EncodedTable, Features
from phishtree.learn.exact.partition import Partition, make_partition
from phishtree.learn.exact.policy import Policy
from phishtree.learn.exact.sample import Sample
from phishtree.learn.simd.bytes import COUNTER_BINS, N_COUNTERS, aligned_empty
from phishtree.learn.simd.sorting import SortBuffers, make_sort_buffers
from phishtree.learn.simd.vectors import WIDTH

NO_FEATURE = -1
NO_SPLIT = -np.inf
# Loops that note something about each row take this many at a time, so that the notes stay in the fastest cache.
CHUNK_ROWS = 256
# For choosing which nodes are small: a histogram's cost for each bin of each class, in comparisons of two rows.
STEPS_A_BIN = 3
CLASSES_IN_A_SMALL_NODE = 12
# Sets of levels and of presorted features are kept as one bit for each, up to this many.
MASK_BITS = 63
# In best-first growth: the histogram buffer of every leaf that has none of its own, and the memory for the others.
SCRATCH_BUFFER = 0
WAITING_HISTOGRAM_BYTES = 64 << 20

# A node that awaits the grower.
NODE_TASK = np.dtype(
    [
        ("node", "i8"),  # Its index in the tree builder.
        ("start", "i8"),  # Its row range in the sample.
        ("n_rows", "i8"),
        ("depth", "i8"),
        ("seed", "i8"),
        ("buffer", "i8"),  # Which of the histogram buffers is its own.
        ("parent_buffer", "i8"),  # The largest child inherits this one.
        ("rows_to_left", "i8"),  # How many rows lie in the branches to its left, at any depth.
        ("constant_features", "i8"),  # A bit for each presorted feature that is known to have one value here.
        ("n_branches", "i8"),  # This and the next two are those of its split, once that is chosen.
        ("n_added_leaves", "i8"),  # Those of a multiway split's empty branches count too.
        ("gain", "f8"),
        ("weight", "f8"),
        ("impurity_scale", "f8"),  # Its weight, or in regression its squared error.
        ("histogram_mean", "f8"),  # In regression, the mean from which its histogram measures deviations.
        ("histogram_size", "f8"),  # Bounds the rounding error that subtraction has left in its histogram.
        ("splittable", "?"),
        ("needs_histogram", "?"),
        ("subtracts_from_sibling", "?"),  # Its histogram must be subtracted from `parent_buffer`.
    ],
    align=True,
)

PROGRESS = np.dtype(
    [
        ("n_tasks", "i8"),
        ("finished_weight", "f8"),
        ("shared_task", "i8"),  # The place in the stack of the task to give to another thread.
        ("n_waiting", "i8"),  # This and the rest are for best-first growth.
        ("n_added_leaves", "i8"),
        ("last_buffer", "i8"),
    ]
)

# What every search needs to know about the node that is being split.
NODE_SUMMARY = np.dtype(
    [
        ("n_amounts", "i8"),  # The number of classes present, or 1 in regression.
        ("n_channels", "i8"),  # The number of histogram channels in use.
        ("mean", "f8"),  # In regression.
        ("terms", "f8"),  # The sum of the criterion's terms.
        ("tie", "f8"),  # Gains this close are tied.
        ("min_weight", "f8"),  # The least weight of a branch.
        ("listed_feature", "i8"),  # The feature that the level table holds, or NO_FEATURE.
        ("n_listed", "i8"),
        ("lists_missing", "?"),
    ],
    align=True,
)

# A level that occurs at the node. `source` is its bin, or the position where its run starts in the sorted index.
LEVEL = np.dtype([("source", "i8"), ("n_rows", "f8"), ("weight", "f8"), ("branch", "i8")])


class SplitInfo(NamedTuple):
    """By feature: its best split at the node. All are float64, so that a vector stores a whole block's at once."""

    gain: np.ndarray  # The weighted impurity removed, or NO_SPLIT.
    last_left: np.ndarray  # The last bin, or the last position in the sorted index, that goes left.
    missing_left: np.ndarray
    gain_bound: np.ndarray  # No split of the feature gains more than this.
    # The rest are for gain ratio.
    left_weight: np.ndarray
    known_weight: np.ndarray
    n_thresholds: np.ndarray
    branch_terms: np.ndarray  # A multiway split's sum of w log w, over its branches and its missing values.
    penalised_gain: np.ndarray  # For each unit of weight.
    gain_ratio: np.ndarray


class Frontier(NamedTuple):
    """For best-first growth."""

    most_leaves: int  # 0 if growth is depth first.
    heap: np.ndarray  # Of NODE_TASK.
    branch_of_row: np.ndarray  # Within each waiting leaf's row range.


class Histograms(NamedTuple):
    n_buffers: int
    buffers: np.ndarray  # A row for each channel of each buffer.
    channels: np.ndarray  # Those in use: one for each class present (channel 0 in regression), then rows and weight.
    byte_counters: np.ndarray  # By class.
    row_amounts: np.ndarray  # For a chunk of rows: what each adds to two channels.


class SmallNode(NamedTuple):
    """A node of up to `most_rows` rows has no histogram. Its rows are listed here, one class after another."""

    most_rows: int
    rows: np.ndarray
    weights: np.ndarray
    bins: np.ndarray  # By row, for the eight features of one block.
    class_ends: np.ndarray


class ClassTotals(NamedTuple):
    """By class. Regression has one entry."""

    node: np.ndarray  # The node's amounts.
    amount_index: np.ndarray  # The class's place among those present.
    left: np.ndarray  # During a sweep: the amounts on the left.
    swept: np.ndarray  # During a sweep: the amounts on both sides together.
    before_move: np.ndarray  # For a chunk of a sweep: the amount of each row's class on each side before it moved.


class LevelTable(NamedTuple):
    """One categorical feature at the node. Its missing values, if any, are listed last as one more level."""

    levels: np.ndarray
    amounts: np.ndarray  # By level, then by class present.
    left: np.ndarray  # The amounts of the levels on the left.
    left_size: np.ndarray  # One LEVEL, whose rows and weight are those on the left.
    pool: np.ndarray  # The amounts of the rare levels together.
    sort_keys: np.ndarray
    sort_buffers: SortBuffers
    class_shares: np.ndarray  # This and the next two are by class present, for ranking levels.
    axis: np.ndarray
    next_axis: np.ndarray


class MedianSearch(NamedTuple):
    """For absolute error, and empty for any other criterion."""

    keys: np.ndarray
    sort_buffers: SortBuffers
    rank_of_row: np.ndarray  # By position: its target's rank in the node.
    sorted_targets: np.ndarray
    order: np.ndarray  # The rows in the order of a sweep, as entries of a sorted index.
    right_errors: np.ndarray  # By place in `order`: the absolute error of the rows from there on.
    weight_tree: np.ndarray  # Two Fenwick trees over the ranks: of weights, and of weighted targets.
    total_tree: np.ndarray


class GrowerState(NamedTuple):
    policy: Policy
    features: Features
    sample: Sample
    builder: TreeBuilder
    partition: Partition
    splits: SplitInfo
    histograms: Histograms
    totals: ClassTotals
    level_table: LevelTable
    small_node: SmallNode
    frontier: Frontier
    medians: MedianSearch
    searched_blocks: np.ndarray  # By block: which of its searches have been done at this node.
    deviations: np.ndarray  # By position: the row's weighted distance from the mean. Shares `partition.spare`.
    branch_of_bin: np.ndarray
    column_order: np.ndarray  # Shuffled when `max_features` draws columns.
    tasks: np.ndarray  # A stack of NODE_TASK.
    parent_task: np.ndarray  # One NODE_TASK, kept while its children replace it on the stack.
    progress: np.ndarray  # One PROGRESS.
    node: np.ndarray  # One NODE_SUMMARY.


def make_state(
    encoded: EncodedTable, sample: Sample, policy: Policy, builder: TreeBuilder, most_leaves: int
) -> GrowerState:
    """Most of this memory is never touched in a small tree, and untouched memory costs nothing."""
    n_rows, n_outputs, features = len(sample.rows), sample.n_outputs, encoded.features
    most_levels = min(encoded.most_levels, n_rows) + 2
    partition = make_partition(n_rows, most_levels)
    return GrowerState(
        policy=policy,
        features=features,
        sample=sample,
        builder=builder,
        partition=partition,
        splits=SplitInfo(*np.zeros((len(SplitInfo._fields), len(features.column_of)))),
        histograms=_make_histograms(features, n_rows, n_outputs, policy.max_depth, most_leaves),
        totals=ClassTotals(
            node=np.empty(n_outputs),
            amount_index=np.empty(n_outputs, np.int64),
            left=np.zeros(max(n_outputs, WIDTH)),
            swept=np.empty(n_outputs),
            before_move=np.zeros((2, CHUNK_ROWS)),
        ),
        level_table=_make_level_table(most_levels, n_outputs),
        small_node=_make_small_node(features, sample, policy),
        searched_blocks=np.empty(len(features.blocks.n_bins), np.int64),
        frontier=Frontier(
            most_leaves, np.empty(most_leaves, NODE_TASK), np.empty(n_rows if most_leaves else 0, np.int32)
        ),
        medians=_make_median_search(n_rows) if policy.predicts_medians else _NO_MEDIAN_SEARCH,
        # Searching and partitioning take turns, so they can share the largest scratch array.
        deviations=partition.spare.view(np.float64),
        branch_of_bin=np.empty(256, np.int32),
        column_order=np.empty(len(features.feature_of), np.int64),
        tasks=np.empty(64, NODE_TASK),
        parent_task=np.empty(1, NODE_TASK),
        progress=np.zeros(1, PROGRESS),
        node=np.zeros(1, NODE_SUMMARY),
    )


def _make_histograms(features: Features, n_rows: int, n_outputs: int, max_depth: int, most_leaves: int) -> Histograms:
    n_channels = n_outputs + 2
    if most_leaves:
        n_buffers = min(most_leaves, WAITING_HISTOGRAM_BYTES // (n_channels * features.blocks.bin_value.nbytes + 1)) + 1
    else:  # A further buffer is needed only for a child with at most half its parent's rows.
        n_buffers = min(n_rows.bit_length(), max_depth) + 1
    byte_counters = aligned_empty(n_outputs, N_COUNTERS * (MOST_COUNTED_BINS // COUNTER_BINS), np.uint8)
    byte_counters.fill(0)
    return Histograms(
        n_buffers=n_buffers,
        buffers=aligned_empty(n_buffers * n_channels, len(features.blocks.bin_value), np.float64),
        channels=np.empty(n_channels, np.int64),
        byte_counters=byte_counters,
        row_amounts=np.empty((2, CHUNK_ROWS)),
    )


def _make_small_node(features: Features, sample: Sample, policy: Policy) -> SmallNode:
    """Comparing rows in pairs takes about rows ** 2 steps for each block, and a histogram bins * classes."""
    blocks, most_rows = features.blocks, 0
    has_whole_sums = sample.byte_weights and not sample.is_regression
    if blocks.n_features and has_whole_sums and not (policy.uses_gain_ratio or policy.is_monotonic):
        most_levels = max((blocks.n_values * (features.n_levels[: len(blocks.n_values)] > 0)).tolist())
        if most_levels < MASK_BITS:
            mean_bins = len(blocks.bin_value) / len(blocks.first_offset)
            most_rows = int(math.sqrt(STEPS_A_BIN * mean_bins * min(sample.n_outputs, CLASSES_IN_A_SMALL_NODE)))
    return SmallNode(
        most_rows=most_rows,
        rows=np.empty(most_rows, np.int64),
        weights=np.empty(most_rows),
        bins=np.empty(most_rows * WIDTH),
        class_ends=np.empty(most_rows + 1, np.int64),
    )


def _make_level_table(most_levels: int, n_outputs: int) -> LevelTable:
    return LevelTable(
        levels=np.empty(most_levels, LEVEL),
        amounts=np.empty(most_levels * n_outputs),
        left=np.empty(n_outputs),
        left_size=np.empty(1, LEVEL),
        pool=np.empty(n_outputs),
        sort_keys=np.empty(most_levels, np.int64),
        sort_buffers=make_sort_buffers(most_levels),
        class_shares=np.empty(n_outputs),
        axis=np.empty(n_outputs),
        next_axis=np.empty(n_outputs),
    )


def _make_median_search(n_rows: int) -> MedianSearch:
    return MedianSearch(
        keys=np.empty(n_rows, np.int64),
        sort_buffers=make_sort_buffers(n_rows),
        rank_of_row=np.empty(n_rows, np.int64),
        sorted_targets=np.empty(n_rows),
        order=np.empty(n_rows, np.int64),
        right_errors=np.empty(n_rows),
        weight_tree=np.empty(n_rows + 1),
        total_tree=np.empty(n_rows + 1),
    )


_NO_MEDIAN_SEARCH = _make_median_search(0)
