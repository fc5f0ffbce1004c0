"""Keep each node's rows side by side, in rising order."""

import numpy as np

from phishtree.learn.boosting.gradients import gradient_of, hessian_of
from phishtree.learn.boosting.state import AS_MISSING, CHUNK_ROWS, BoostingState
from phishtree.learn.simd.hashing import splitmix64
from phishtree.learn.simd.views import copy, prefetch
from phishtree.runtime.kernels import helper, inlined

DRAW_BITS = 32
# From this many bytes, a feature does not stay in the cache between splits.
UNCACHED_BYTES = 2**19
PREFETCH_ROWS = 48


@helper
def list_root_rows(state: BoostingState, shard: int) -> None:
    """Draw the shard's rows that this tree learns from, and add up their derivatives. The others come after them."""
    partition, is_training, derivatives = state.partition, state.rows.is_training, state.rows.derivatives
    rows, spare = partition.rows, partition.spare
    subsample, seed = state.rules.subsample, splitmix64(state.task[0].seed)
    draw_below = int(subsample * 2**DRAW_BITS)
    first = n_drawn = n_others = partition.shard_starts[shard]
    gradient = hessian = 0
    for start in range(shard * CHUNK_ROWS, state.n_rows, state.n_shards * CHUNK_ROWS):
        for row in range(start, min(start + CHUNK_ROWS, state.n_rows)):
            is_drawn = is_training[row]
            if subsample < 1:
                is_drawn &= (splitmix64(seed + row) & (2**DRAW_BITS - 1)) < draw_below
            counted = derivatives[row] * is_drawn
            gradient += gradient_of(counted)
            hessian += hessian_of(counted)
            rows[n_drawn] = spare[n_others] = row
            n_drawn += is_drawn
            n_others += 1 - is_drawn
    copy(rows[n_drawn:], spare[first:], n_others - first)
    _set_range(partition.ranges[2 * shard], 0, first, n_drawn)
    _set_range(partition.ranges[2 * shard + 1], 0, n_drawn, partition.shard_starts[shard + 1])
    partition.totals[shard][0], partition.totals[shard][1] = gradient, hessian


@helper
def tabulate_branches(state: BoostingState, node: int) -> None:
    """Work out where the node's split sends each value of its feature's byte."""
    split, branches, branch_of_byte = state.splits[node], state.branches[node], state.partition.branch_of_byte
    feature = state.bins.features[split.feature]
    place, radix = feature.place, feature.radix
    for bin_number in range(radix):
        branch = split.missing_branch if branches[bin_number] == AS_MISSING else branches[bin_number]
        for first in range(bin_number * place, state.bins.bundles[feature.bundle].n_bins, place * radix):
            for byte in range(first, first + place):
                branch_of_byte[byte] = branch


@helper
def partition_rows(state: BoostingState, node: int, shard: int) -> None:
    bins, partition = state.bins, state.partition
    bundle = bins.features[state.splits[node].feature].bundle
    if len(bins.by_bundle):
        column, stride = bins.by_bundle[bundle], 1
    else:
        column, stride = bins.blocks[bundle // bins.block_width][bundle % bins.block_width :], bins.block_width
    left = state.nodes[node].first_child
    for row_list in range(2 * shard, 2 * shard + 2):
        ranges = partition.ranges[row_list]
        start, stop = ranges[node].start, ranges[node].stop
        rows, spare = partition.rows[start:stop], partition.spare[start:stop]
        # Constant arguments let the compiler make a loop for each case.
        if stride == 1 and len(column) < UNCACHED_BYTES:
            n_left = _move_rows(rows, spare, column, 1, partition.branch_of_byte, False)
        else:
            n_left = _move_rows(rows, spare, column, stride, partition.branch_of_byte, True)
        _set_range(ranges, left, start, start + n_left)
        _set_range(ranges, left + 1, start + n_left, stop)


@inlined
def _move_rows(
    rows: np.ndarray, spare: np.ndarray, column: np.ndarray, stride: int, branch_of_byte: np.ndarray, prefetches: bool
) -> int:
    """Every row is written to both sides and counted on one, since a branch would be mispredicted half the time."""
    n_right = 0
    for at in range(len(rows)):
        if prefetches and at + PREFETCH_ROWS < len(rows):
            prefetch(column, rows[at + PREFETCH_ROWS] * stride)
        row = rows[at]
        branch = branch_of_byte[column[row * stride]]
        rows[at - n_right] = spare[n_right] = row
        n_right += branch
    n_left = len(rows) - n_right
    copy(rows[n_left:], spare, n_right)
    return n_left


@inlined
def _set_range(ranges: np.ndarray, node: int, start: int, stop: int) -> None:
    ranges[node].start, ranges[node].stop = start, stop


@inlined
def rows_of(state: BoostingState, node: int, row_list: int) -> np.ndarray:
    row_range = state.partition.ranges[row_list][node]
    return state.partition.rows[row_range.start : row_range.stop]
