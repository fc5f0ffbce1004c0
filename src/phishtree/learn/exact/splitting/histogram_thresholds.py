"""The best thresholds of a block of histogram features."""

import numpy as np

from phishtree.learn.exact.histograms import has_rows_channel, histogram_in, mean_shift, rows_and_weight
from phishtree.learn.exact.impurity import proxy, proxy_of_two, term
from phishtree.learn.exact.splitting.histogram_levels import terms_of_known
from phishtree.learn.exact.splitting.limits import allows_means, large_enough, meets_side_share
from phishtree.learn.exact.state import NO_SPLIT, GrowerState
from phishtree.learn.kernel_types import Floats, Record
from phishtree.learn.simd.masked import to_bitmask
from phishtree.learn.simd.vectors import WIDTH, broadcast, load, store, where
from phishtree.runtime.kernels import inlined

# What a sweep does with missing values.
NO_MISSING, LEAVE_OUT, SEND_RIGHT, SEND_LEFT = range(4)


@inlined
def sweep_block(state: GrowerState, task: Record, feature: int, n_bins: int) -> tuple[Floats, Floats, Floats]:
    """For the block that starts at `feature`: each best gain, its last bin on the left, and `missing_left`."""
    blocks = state.features.blocks
    best = broadcast(NO_SPLIT), broadcast(0.0), broadcast(0.0)
    has_missing = 0
    if blocks.first_value_bin > 0:
        missing_rows, _ = rows_and_weight(state, histogram_in(state, task.buffer), blocks.first_offset[feature])
        has_missing = to_bitmask((missing_rows > 0.0) & (load(state.features.n_levels, feature) == 0.0))
    if blocks.first_value_bin == 0 or not (has_missing or has_rows_channel(state)):
        return _sweep(state, task, feature, n_bins, NO_MISSING, best)
    first, last = (LEAVE_OUT, LEAVE_OUT) if state.policy.fractional_missing else (SEND_RIGHT, SEND_LEFT)
    for missing in range(first, last + 1):
        best = _sweep(state, task, feature, n_bins, missing, best)
    return best


@inlined
def _sweep(
    state: GrowerState, task: Record, feature: int, n_bins: int, missing: int, earlier: tuple[Floats, Floats, Floats]
) -> tuple[Floats, Floats, Floats]:
    """Try every threshold, and keep those that beat an earlier sweep's."""
    blocks, policy, splits, tie = state.features.blocks, state.policy, state.splits, state.node[0].tie
    histogram, first_offset = histogram_in(state, task.buffer), blocks.first_offset[feature]
    missing_rows = missing_weight = broadcast(0.0)
    if missing != NO_MISSING:
        missing_rows, missing_weight = rows_and_weight(state, histogram, first_offset)
    n_rows = broadcast(task.n_rows if has_rows_channel(state) else task.weight)
    weight, terms = broadcast(task.weight), broadcast(state.node[0].terms)
    if missing == LEAVE_OUT:
        n_rows, weight = n_rows - missing_rows, weight - missing_weight
        terms = terms_of_known(state, histogram, first_offset)
    node_proxy = proxy(state, terms, weight)

    best_gain, best_bin, _ = earlier
    best_left_weight = n_thresholds = broadcast(0.0)
    rows_below = missing_rows
    # Only with the missing values on the right can every known value go left.
    end_bin = n_bins - (missing != SEND_RIGHT)
    for bin_index in range(blocks.first_value_bin, end_bin):
        offset = first_offset + WIDTH * bin_index
        left_rows, left_weight = rows_and_weight(state, histogram, offset)
        valid = left_rows > rows_below  # An empty bin repeats the split before it.
        rows_below = left_rows
        if missing in (LEAVE_OUT, SEND_RIGHT):
            left_rows, left_weight = left_rows - missing_rows, left_weight - missing_weight
        right_weight = weight - left_weight
        valid &= large_enough(state, left_rows, left_weight) & large_enough(state, n_rows - left_rows, right_weight)
        if policy.is_monotonic or policy.needs_positive_means:
            deviation = _left_deviation(state, task, histogram, first_offset, offset, missing, left_weight)
            valid &= allows_means(state, load(state.features.monotonic, feature), deviation, left_weight, task.weight)
        if policy.min_side_share > 0:
            valid &= meets_side_share(state, left_weight, right_weight, weight)
        if policy.penalises_thresholds:
            n_thresholds = n_thresholds + where(valid, 1.0, 0.0)
        left_terms, right_terms = _side_terms(state, task, histogram, first_offset, offset, missing, left_weight)
        gain = proxy_of_two(state, left_terms, left_weight, right_terms, right_weight) - node_proxy
        better = valid & (gain > best_gain + tie)
        best_gain = where(better, gain, best_gain)
        best_bin = where(better, bin_index, best_bin)
        best_left_weight = where(better, left_weight, best_left_weight)

    if policy.uses_gain_ratio:
        store(splits.left_weight, feature, best_left_weight)
        store(splits.known_weight, feature, weight)
        store(splits.n_thresholds, feature, n_thresholds)
    return best_gain, best_bin, where(best_gain > earlier[0], missing == SEND_LEFT, 0.0)


@inlined
def _side_terms(
    state: GrowerState,
    task: Record,
    histogram: np.ndarray,
    missing_offset: int,
    offset: int,
    missing: int,
    left_weight: Floats,
) -> tuple[Floats, Floats]:
    left_terms = right_terms = broadcast(0.0)
    for amount in range(state.node[0].n_amounts):
        channel = state.histograms.channels[amount]
        left = up_to_bin = load(histogram[channel], offset)
        if missing in (LEAVE_OUT, SEND_RIGHT):
            left = up_to_bin - load(histogram[channel], missing_offset)
        if state.sample.is_regression:
            left = left - left_weight * mean_shift(state, task)
        right = state.totals.node[channel] - (up_to_bin if missing == LEAVE_OUT else left)
        left_terms = left_terms + term(state, left)
        right_terms = right_terms + term(state, right)
    return left_terms, right_terms


@inlined
def _left_deviation(
    state: GrowerState,
    task: Record,
    histogram: np.ndarray,
    missing_offset: int,
    offset: int,
    missing: int,
    left_weight: Floats,
) -> Floats:
    """How far the left side's targets, or its weight in the first class, exceed its share of the node's."""
    channel = state.histograms.channels[0]
    left = load(histogram[channel], offset)
    if missing in (LEAVE_OUT, SEND_RIGHT):
        left = left - load(histogram[channel], missing_offset)
    mean = mean_shift(state, task) if state.sample.is_regression else state.totals.node[channel] / task.weight
    return left - left_weight * mean
