"""Search the histogram features of a node that has too few rows to be worth a histogram.

Each row is compared with every other, a block of features at a time. All sums are whole numbers, so the gains are
those that a histogram gives, to the last bit.
"""

import numpy as np

from phishtree.learn.exact.impurity import proxy, proxy_of_two, term
from phishtree.learn.exact.sample import label_of, row_of
from phishtree.learn.exact.splitting.limits import large_enough
from phishtree.learn.exact.state import NO_SPLIT, GrowerState
from phishtree.learn.kernel_types import Floats, Record
from phishtree.learn.simd.masked import to_bitmask
from phishtree.learn.simd.vectors import WIDTH, broadcast, load, store, where
from phishtree.runtime.kernels import helper, inlined

AFTER_EVERY_BIN = 256.0


@helper
def group_by_class(state: GrowerState, task: Record) -> None:
    """List the node's rows and their weights, one class after another."""
    sample, small, amount_index = state.sample, state.small_node, state.totals.amount_index
    items, ends = sample.rows[task.start :], small.class_ends
    for amount in range(state.node[0].n_amounts + 1):
        ends[amount] = 0
    for position in range(task.n_rows):
        ends[amount_index[label_of(items[position])] + 1] += 1
    for amount in range(state.node[0].n_amounts):
        ends[amount + 1] += ends[amount]
    for position in range(task.n_rows):  # Each class's start moves up to its end.
        amount = amount_index[label_of(items[position])]
        small.rows[ends[amount]] = row_of(items[position])
        small.weights[ends[amount]] = sample.weights[task.start + position] if sample.weighted else 1.0
        ends[amount] += 1


@inlined
def best_thresholds(state: GrowerState, task: Record, feature: int) -> tuple[Floats, Floats, Floats]:
    """For the block that starts at `feature`: each best gain, its last bin on the left, and `missing_left`."""
    has_missing = _load_bins(state, task, feature, AFTER_EVERY_BIN)
    gain, last_left = _try_each_row(state, task)
    missing_left = broadcast(0.0)
    if has_missing & to_bitmask(load(state.features.n_levels, feature) == 0.0):
        _load_bins(state, task, feature, 0.0)
        other_gain, other_last_left = _try_each_row(state, task)
        better = other_gain > gain + state.node[0].tie
        gain, last_left = where(better, other_gain, gain), where(better, other_last_left, last_left)
        missing_left = where(better, 1.0, 0.0)
    return gain, last_left, missing_left


@inlined
def gains_by_bin(state: GrowerState, task: Record, feature: int) -> Floats:
    """For the block that starts at `feature`: the gain of one branch for every bin."""
    _load_bins(state, task, feature, 0.0)
    bins, weights, ends = state.small_node.bins, state.small_node.weights, state.small_node.class_ends
    total = broadcast(0.0)
    for row in range(task.n_rows):
        own_bin = load(bins, WIDTH * row)
        weight = terms = broadcast(0.0)
        start = 0
        for amount in range(state.node[0].n_amounts):
            in_bin = broadcast(0.0)
            for other in range(start, ends[amount]):
                in_bin = where(load(bins, WIDTH * other) == own_bin, in_bin + weights[other], in_bin)
            weight, terms, start = weight + in_bin, terms + term(state, in_bin), ends[amount]
        total = total + proxy(state, terms, weight) * (weights[row] / weight)  # The row's share of its bin's proxy.
    return total - proxy(state, state.node[0].terms, task.weight)


@inlined
def _load_bins(state: GrowerState, task: Record, feature: int, missing_bin: float) -> int:
    """Note each row's bins in the block, with `missing_bin` for a missing value. Give the lanes that have any."""
    blocks, small = state.features.blocks, state.small_node
    has_missing = 0
    for row in range(task.n_rows):
        bins = load(blocks.bins_by_row[small.rows[row]], feature)
        is_missing = bins < blocks.first_value_bin
        store(small.bins, WIDTH * row, where(is_missing, missing_bin, bins))
        has_missing |= to_bitmask(is_missing)
    return has_missing


@inlined
def _try_each_row(state: GrowerState, task: Record) -> tuple[Floats, Floats]:
    """Take each row's bin as the last on the left. Give the best gain and its bin, the lowest of those that tie."""
    small, tie = state.small_node, state.node[0].tie
    node_proxy = proxy(state, state.node[0].terms, task.weight)
    best_gain, best_bin = broadcast(NO_SPLIT), broadcast(0.0)
    for row in range(task.n_rows):
        last_left = load(small.bins, WIDTH * row)
        left_weight, left_terms, right_terms = _sides(state, small.bins, last_left)
        right_weight = task.weight - left_weight
        valid = large_enough(state, left_weight, left_weight) & large_enough(state, right_weight, right_weight)
        valid &= last_left >= state.features.blocks.first_value_bin
        gain = proxy_of_two(state, left_terms, left_weight, right_terms, right_weight) - node_proxy
        better = valid & (gain > best_gain + where(last_left < best_bin, -tie, tie))
        best_gain, best_bin = where(better, gain, best_gain), where(better, last_left, best_bin)
    return best_gain, best_bin


@inlined
def _sides(state: GrowerState, bins: np.ndarray, last_left: Floats) -> tuple[Floats, Floats, Floats]:
    """The weight on the left, and the terms on each side."""
    weights, ends = state.small_node.weights, state.small_node.class_ends
    left_weight = left_terms = right_terms = broadcast(0.0)
    start = 0
    for amount in range(state.node[0].n_amounts):
        left = broadcast(0.0)
        for row in range(start, ends[amount]):
            left = where(load(bins, WIDTH * row) <= last_left, left + weights[row], left)
        start = ends[amount]
        left_weight = left_weight + left
        left_terms = left_terms + term(state, left)
        right_terms = right_terms + term(state, state.totals.node[state.histograms.channels[amount]] - left)
    return left_weight, left_terms, right_terms
