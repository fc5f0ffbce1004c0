"""Add up a new node's rows."""

import numpy as np

from phishtree.learn.draft import make_leaf
from phishtree.learn.exact.criteria import Values
from phishtree.learn.exact.state import ROW_BITS, Growth, Record
from phishtree.learn.simd.masked import masked_load
from phishtree.learn.simd.reductions import extract_lane, prefix_sum
from phishtree.learn.simd.vectors import WIDTH, broadcast, where
from phishtree.runtime.kernels import helper, inlined


@helper
def start_node(g: Growth, visit: Record) -> None:
    """Start the visit's node as a leaf, with its weight and sums, and decide whether it may split."""
    policy, sums = g.policy, g.draft.sums[visit.node]
    mixed = _total_targets(g, visit, sums) if g.sample.n_classes == 0 else total_classes(g, visit, sums)
    node = g.draft.nodes[visit.node]
    make_leaf(node)
    node.weight, node.start, node.rows = visit.weight, visit.start, visit.rows
    visit.splittable = (
        mixed
        and visit.depth < policy.max_depth
        and visit.rows >= max(policy.min_split_rows, 2 * policy.min_leaf_rows)
        and visit.weight >= 2 * policy.min_leaf_weight
    )
    g.status[0].finished_weight += visit.weight * (not visit.splittable)


@inlined
def total_classes(g: Growth, visit: Record, sums: np.ndarray) -> bool:
    items, weights, weighted = (
        g.sample.items[visit.start :],
        g.sample.weights[visit.start :],
        g.sample.weighted,
    )
    if g.sample.n_classes == 2 and not weighted:
        n_second = 0
        for place in range(visit.rows):
            n_second += items[place] >> ROW_BITS
        sums[0], sums[1] = visit.rows - n_second, n_second
    elif g.sample.n_classes == 2:
        first, second = broadcast(0.0), broadcast(0.0)
        for at in range(0, visit.rows, WIDTH):
            among = (1 << min(visit.rows - at, WIDTH)) - 1
            steps, is_second = masked_load(weights, at, among), masked_load(items, at, among) >= 2.0**ROW_BITS
            first, second = first + where(is_second, 0.0, steps), second + where(is_second, steps, 0.0)
        sums[0], sums[1] = _across(first), _across(second)
    else:
        for label in range(g.sample.n_classes):
            sums[label] = 0.0
        for place in range(visit.rows):
            sums[items[place] >> ROW_BITS] += weights[place] if weighted else 1.0
    weight, most = 0.0, 0.0
    for label in range(g.sample.n_classes):
        weight, most = weight + sums[label], max(most, sums[label])
    visit.weight = visit.scale = weight
    return weight - most > g.policy.min_minority


@inlined
def _total_targets(g: Growth, visit: Record, sums: np.ndarray) -> bool:
    """Measuring from the first target keeps precision, and makes the mean of equal targets exact."""
    targets, weights, weighted = (
        g.sample.targets[visit.start :],
        g.sample.weights[visit.start :],
        g.sample.weighted,
    )
    origin, all_weights, all_totals, all_squares = targets[0], broadcast(0.0), broadcast(0.0), broadcast(0.0)
    for at in range(0, visit.rows, WIDTH):
        among = (1 << min(visit.rows - at, WIDTH)) - 1
        in_use = where(prefix_sum(broadcast(1.0)) > visit.rows - at, 0.0, 1.0)
        steps = masked_load(weights, at, among) if weighted else in_use
        distances = masked_load(targets, at, among) - origin
        all_weights, all_totals = all_weights + steps, all_totals + steps * distances
        all_squares += steps * distances * distances
    weight, total, squares = _across(all_weights), _across(all_totals), _across(all_squares)
    sums[0] = origin + total / weight
    visit.weight, visit.scale = weight, max(squares - total * total / weight, 1e-16 * squares)
    return squares > 0


@inlined
def _across(values: Values) -> float:
    return extract_lane(prefix_sum(values), WIDTH - 1)
