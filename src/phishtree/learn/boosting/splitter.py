"""Find a node's best split from its histograms.

With sums of gradients G and hessians H, a leaf's best value is -G / (H + l2), and that lowers twice the loss by about
G ** 2 / (H + l2). A split's gain is this for its two children, less the same for their parent.
"""

import numpy as np

from phishtree.learn.boosting.histograms import (
    Sums,
    accumulate,
    cells_of,
    clear,
    count_in,
    padded_size,
    sums_in,
    unbundle,
)
from phishtree.learn.boosting.state import AS_MISSING, LEFT, NONE, RIGHT, BoostingState
from phishtree.learn.criteria import FREE_LEVELS
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.hashing import random_below, splitmix64
from phishtree.learn.simd.instructions import WIDTH
from phishtree.learn.simd.intrinsics import Lanes
from phishtree.learn.simd.masked import popcount, to_bitmask, trailing_zeros
from phishtree.learn.simd.pairs import load_pairs
from phishtree.learn.simd.reductions import extract_lane, horizontal_max, prefix_sum
from phishtree.learn.simd.vectors import broadcast, load, multiply_add, store, where
from phishtree.learn.simd.views import copy
from phishtree.learn.thresholds import shortest_threshold
from phishtree.runtime.kernels import helper, inlined

# Gains within this factor differ by the rounding of the gradients alone. The first of them wins.
TIE = 1 + 1e-7
# A level's mean gradient is shrunk toward the node's, as if by this many more rows.
LEVEL_SMOOTHING_ROWS = 10.0


@helper
def search_bundle(state: BoostingState, node: int, bundle_number: int, thread: int) -> None:
    """Find the node's candidate split on each feature of a bundle."""
    bundle, record = state.bins.bundles[bundle_number], state.nodes[node]
    for member in range(bundle.first_member, bundle.first_member + bundle.n_members):
        number = state.bins.members[member]
        feature, cells = state.bins.features[number], cells_of(state, record.histogram, bundle_number)
        if bundle.n_members > 1:
            cells = unbundle(cells, bundle.n_bins, feature, state.search.unbundled[thread])
        candidate = 2 * number + node % 2
        split = state.search.candidates[candidate]
        split.gain, split.feature = 0.0, number
        is_constant = count_in(state, cells, 0) == record.count  # As is usual for an indicator of something rare.
        if is_constant or state.n_splits[number] >= feature.most_splits:
            continue
        if feature.is_ordered:
            _search_thresholds(state, record, cells, split, thread)
        else:
            _search_levels(state, record, cells, split, state.search.branches[candidate], thread)


@inlined
def _search_thresholds(state: BoostingState, node: Record, cells: np.ndarray, split: Record, thread: int) -> None:
    feature = state.bins.features[split.feature]
    n_bins = feature.n_bins
    has_missing = feature.radix > n_bins and count_in(state, cells, n_bins) > 0
    running = state.search.running_sums[thread][: len(cells)]
    accumulate(cells, running)
    _scan(state, node, running, (0.0, 0.0, 0.0), split)
    split.missing_branch = RIGHT if has_missing else _larger_branch(node, split)
    if has_missing and _scan(state, node, running, sums_in(state, cells, n_bins), split):
        split.missing_branch = LEFT
    if split.gain > 0:
        following = split.last_left + 1
        while following < n_bins and count_in(state, cells, following) == 0:
            following += 1
        split.first_right = following


@inlined
def _larger_branch(node: Record, split: Record) -> int:
    return LEFT if 2 * split.left_count >= node.count else RIGHT


@helper
def _scan(state: BoostingState, node: Record, running: np.ndarray, also_left: Sums, split: Record) -> bool:
    """Try every run of leading bins as the left child, with the sums `also_left` added to it.

    Gives whether `split` was improved. A run that counts the missing values twice leaves the right child no rows.
    """
    rules, task = state.rules, state.task[0]
    l2, least_hessian, least_count = rules.l2, rules.min_leaf_hessian, rules.min_leaf_rows
    gradient_unit, hessian_unit, count_bits = task.gradient_unit, task.hessian_unit, state.count_bits
    total_gradient, total_hessian, total_count = node.gradient, node.hessian, node.count
    is_constrained, direction = rules.is_constrained, state.directions[split.feature]
    parent = -node.value * (2 * total_gradient + (total_hessian + l2) * node.value)

    to_beat = (parent + max(split.gain, rules.min_gain)) * TIE
    best = broadcast(to_beat)
    best_gradients = best_hessians = best_counts = best_bins = broadcast(0.0)
    bin_numbers = prefix_sum(broadcast(1.0)) - 1.0
    for start in range(0, len(running), 2 * WIDTH):
        gradients, hessians, counts = load_pairs(running, start, count_bits)
        gradients = multiply_add(gradients, gradient_unit, also_left[0])
        hessians = multiply_add(hessians, hessian_unit, also_left[1])
        counts += also_left[2]
        right_gradients, right_hessians = total_gradient - gradients, total_hessian - hessians
        if is_constrained:
            left_values, left = _constrained(node, gradients, hessians + l2)
            right_values, right = _constrained(node, right_gradients, right_hessians + l2)
            children = where((right_values - left_values) * direction >= 0.0, left + right, 0.0)
        else:
            children = gradients * gradients / (hessians + l2)
            children += right_gradients * right_gradients / (right_hessians + l2)
        is_valid = (counts >= least_count) & (counts <= total_count - least_count)
        is_valid &= (hessians >= least_hessian) & (right_hessians >= least_hessian)
        is_better = is_valid & (children > best * TIE)
        best, best_bins = where(is_better, children, best), where(is_better, bin_numbers, best_bins)
        best_gradients = where(is_better, gradients, best_gradients)
        best_hessians = where(is_better, hessians, best_hessians)
        best_counts = where(is_better, counts, best_counts)
        bin_numbers += float(WIDTH)

    highest = horizontal_max(best)
    if not highest > to_beat:
        return False
    negated_bins = where((best * TIE >= highest) & (best > to_beat), 0.0 - best_bins, -np.inf)
    lane = trailing_zeros(to_bitmask(negated_bins == horizontal_max(negated_bins)))
    split.gain, split.last_left = extract_lane(best, lane) - parent, int(extract_lane(best_bins, lane))
    split.left_gradient, split.left_hessian = extract_lane(best_gradients, lane), extract_lane(best_hessians, lane)
    split.left_count = extract_lane(best_counts, lane)
    return True


@inlined
def _constrained(node: Record, gradients: Lanes, hessians: Lanes) -> tuple[Lanes, Lanes]:
    """The best leaf values within the node's bounds, and by how much they lower twice the loss."""
    values = 0.0 - gradients / hessians
    values = where(values < node.lower, node.lower, where(values > node.upper, node.upper, values))
    return values, 0.0 - values * (2.0 * gradients + hessians * values)


@helper
def _search_levels(
    state: BoostingState, node: Record, cells: np.ndarray, split: Record, branches: np.ndarray, thread: int
) -> None:
    """Sort the levels by mean gradient, with missing values as one more level, and split them in that order."""
    feature, search = state.bins.features[split.feature], state.search
    keys, order = search.keys[thread], search.order[thread]
    share = _rate_levels(state, node, cells, keys)
    if share <= 0:
        return
    n_present = _sort_levels(keys[: len(cells) // 2], order)
    in_order = search.running_sums[thread][: padded_size(n_present)]
    clear(in_order)
    for rank in range(n_present):
        in_order[2 * rank], in_order[2 * rank + 1] = cells[2 * order[rank]], cells[2 * order[rank] + 1]
    accumulate(in_order, in_order)
    if not _scan(state, node, in_order, (0.0, 0.0, 0.0), split):
        return
    split.gain = split.gain * share if split.gain * share > state.rules.min_gain else 0.0
    for level in range(feature.n_bins + 1):
        branches[level] = AS_MISSING
    for rank in range(n_present):
        branches[order[rank]] = LEFT if rank <= split.last_left else RIGHT
    missing_branch = branches[feature.n_bins]
    split.missing_branch = _larger_branch(node, split) if missing_branch == AS_MISSING else missing_branch


@inlined
def _rate_levels(state: BoostingState, node: Record, cells: np.ndarray, keys: np.ndarray) -> float:
    """Set each level's key, which is infinite if it has no rows, and give the share of a gain that is not chance.

    With enough levels, any column seems to predict the gradients. As in `exact/splitting/noise.py`, a split keeps only
    the share of its gain by which the variation between the levels exceeds twice that of as many levels of pure noise.
    """
    task, mean = state.task[0], node.gradient / node.hessian
    smoothing = state.rules.l2 + LEVEL_SMOOTHING_ROWS * node.hessian / node.count
    variations = degrees_of_freedom = broadcast(0.0)
    for start in range(0, len(cells), 2 * WIDTH):
        gradients, hessians, counts = load_pairs(cells, start, state.count_bits)
        hessians = hessians * task.hessian_unit
        excess = gradients * task.gradient_unit - hessians * mean
        shrunk = excess / (hessians + smoothing)
        store(keys, start // 2, where(counts > 0.0, shrunk, np.inf))
        variations += excess * shrunk
        degrees_of_freedom += hessians / (hessians + smoothing)
    variation = extract_lane(prefix_sum(variations), WIDTH - 1)
    n_charged = max(extract_lane(prefix_sum(degrees_of_freedom), WIDTH - 1) - FREE_LEVELS, 0.0)
    return 1 - 2 * n_charged * task.chance_gain / variation if variation > 0 else 0.0


@inlined
def _sort_levels(keys: np.ndarray, order: np.ndarray) -> int:
    """List the levels with finite keys by key, and give their number. A level's rank is the count of smaller keys."""
    for rank in range(len(keys)):
        order[rank] = NONE
    n_present = 0
    for level in range(len(keys)):
        key = keys[level]
        if key < np.inf:
            rank = 0
            for start in range(0, len(keys), WIDTH):
                rank += popcount(to_bitmask(load(keys, start) < key))
            while order[rank] != NONE:  # An earlier level has the same key.
                rank += 1
            order[rank] = level
            n_present += 1
    return n_present


@helper
def choose_split(state: BoostingState, node: int) -> bool:
    """Take the best candidate of `max_features` drawn from those that have a split. Gives whether there is one."""
    candidates = state.search.candidates
    n_left = 0
    for candidate in range(node % 2, len(candidates), 2):
        n_left += candidates[candidate].gain > 0
    n_to_draw, seed = state.rules.max_features, splitmix64(splitmix64(state.task[0].seed) - 1 - node)
    best, best_gain = NONE, 0.0
    for candidate in range(node % 2, len(candidates), 2):
        gain = candidates[candidate].gain
        if gain > 0:
            if n_to_draw >= n_left or random_below(seed + candidate, n_left) < n_to_draw:  # Selection sampling.
                n_to_draw -= 1
                if gain > best_gain * TIE:
                    best, best_gain = candidate, gain
            n_left -= 1
    if best == NONE:
        return False
    state.splits[node] = candidates[best]
    state.n_splits[candidates[best].feature] += 1
    feature = state.bins.features[candidates[best].feature]
    if not feature.is_ordered:
        copy(state.branches[node], state.search.branches[best], feature.n_bins + 1)
    return True


@helper
def place_threshold(state: BoostingState, node: int) -> None:
    """For a split on an ordered feature: of the edges between its two sides, take the shortest decimal."""
    split, branches = state.splits[node], state.branches[node]
    feature, edges = state.bins.features[split.feature], state.bins.edges[split.feature]
    if split.first_right == feature.n_bins:  # Only missing values go right.
        split.last_left = feature.n_bins - 1
    elif split.last_left + 1 < split.first_right:
        low, high = edges[split.last_left].below, edges[split.first_right - 1].above
        threshold = shortest_threshold(low, high, feature.is_date)
        while split.last_left + 1 < split.first_right and edges[split.last_left + 1].below <= threshold:
            split.last_left += 1
    last_left = split.last_left
    for bin_number in range(feature.n_bins):
        branches[bin_number] = LEFT if bin_number <= last_left else RIGHT
    branches[feature.n_bins] = AS_MISSING
