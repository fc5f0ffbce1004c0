"""Score a block of categorical histogram features at once, by giving each of their bins a branch."""

import numpy as np

from phishtree.learn.exact.histograms import has_rows_channel, histogram_in, mean_shift, rows_and_weight, rows_channel
from phishtree.learn.exact.impurity import proxy, term, x_log2_x
from phishtree.learn.exact.splitting.limits import large_enough
from phishtree.learn.exact.state import NO_SPLIT, GrowerState
from phishtree.learn.kernel_types import Floats, Record
from phishtree.learn.simd.masked import to_bitmask
from phishtree.learn.simd.vectors import WIDTH, broadcast, load, store, where
from phishtree.runtime.kernels import helper, inlined


@inlined
def bound_gains(state: GrowerState, task: Record, feature: int, n_bins: int) -> Floats:
    """The gain of one branch for every bin. No other split gains more, so most features need no search."""
    histogram, first_offset = histogram_in(state, task.buffer), state.features.blocks.first_offset[feature]
    total = rows_below = weight_below = broadcast(0.0)
    for bin_index in range(n_bins):
        rows_up_to, weight_up_to = rows_and_weight(state, histogram, first_offset + WIDTH * bin_index)
        weight = weight_up_to - weight_below
        terms = broadcast(0.0)
        for amount in range(state.node[0].n_amounts):
            in_bin = _in_bins(histogram[state.histograms.channels[amount]], first_offset, bin_index)
            if state.sample.is_regression:
                in_bin = in_bin - weight * mean_shift(state, task)
            terms += term(state, in_bin)
        total = total + where((rows_up_to > rows_below) & (weight > 0.0), proxy(state, terms, weight), 0.0)
        rows_below, weight_below = rows_up_to, weight_up_to
    return total - proxy(state, state.node[0].terms, task.weight)


@helper
def score_for_gain_ratio(state: GrowerState, task: Record, feature: int, n_bins: int) -> None:
    """Record what `search_categories` would under C4.5's rules, which need every feature's gain and have no bound."""
    blocks, splits, histogram = state.features.blocks, state.splits, histogram_in(state, task.buffer)
    first_offset = blocks.first_offset[feature]
    proxies = branch_terms = n_large = broadcast(0.0)
    for bin_index in range(blocks.first_value_bin, n_bins):
        n_rows, weight = _size_of_bins(state, histogram, first_offset, bin_index)
        occurs = n_rows > 0.0
        if not to_bitmask(occurs):
            continue
        terms = broadcast(0.0)
        for amount in range(state.node[0].n_amounts):
            terms += term(state, _in_bins(histogram[state.histograms.channels[amount]], first_offset, bin_index))
        least_weight = 1e-15 * task.weight  # Subtracting histograms can round a tiny weight to nothing.
        proxies += where(occurs, proxy(state, terms, where(weight > least_weight, weight, least_weight)), 0.0)
        branch_terms += where(occurs, x_log2_x(weight), 0.0)
        n_large += where(large_enough(state, n_rows, weight), 1.0, 0.0)

    known_terms, known_weight = broadcast(state.node[0].terms), broadcast(task.weight)
    if blocks.first_value_bin > 0:
        n_rows, weight = _size_of_bins(state, histogram, first_offset, 0)
        branch_terms += where(n_rows > 0.0, x_log2_x(weight), 0.0)
        known_terms = where(n_rows > 0.0, terms_of_known(state, histogram, first_offset), known_terms)
        known_weight = where(n_rows > 0.0, known_weight - weight, known_weight)
    gain = where(n_large >= 2.0, proxies - proxy(state, known_terms, known_weight), NO_SPLIT)
    is_categorical = load(state.features.n_levels, feature) > 0.0
    store(splits.gain, feature, where(is_categorical, gain, load(splits.gain, feature)))
    store(splits.branch_terms, feature, branch_terms)


@inlined
def terms_of_known(state: GrowerState, histogram: np.ndarray, missing_offset: int) -> Floats:
    """The node's terms without its missing values."""
    terms = broadcast(0.0)
    for amount in range(state.node[0].n_amounts):
        channel = state.histograms.channels[amount]
        terms += term(state, state.totals.node[channel] - load(histogram[channel], missing_offset))
    return terms


@inlined
def _size_of_bins(
    state: GrowerState, histogram: np.ndarray, first_offset: int, bin_index: int
) -> tuple[Floats, Floats]:
    """The rows and the weight, in classification."""
    weight = broadcast(0.0)
    for amount in range(state.node[0].n_amounts):
        weight += _in_bins(histogram[state.histograms.channels[amount]], first_offset, bin_index)
    if has_rows_channel(state):
        return _in_bins(histogram[rows_channel(state)], first_offset, bin_index), weight
    return weight, weight


@inlined
def _in_bins(channel: np.ndarray, first_offset: int, bin_index: int) -> Floats:
    """What one bin of each of a block's features holds, without those below it."""
    offset = first_offset + WIDTH * bin_index
    return load(channel, offset) - load(channel, offset - WIDTH) if bin_index > 0 else load(channel, offset)
