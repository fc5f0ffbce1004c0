"""The values of a tree's nodes, and what they add to the rows' scores."""

import numpy as np

from phishtree.learn.boosting.gradients import hessian_of
from phishtree.learn.boosting.loss import POISSON
from phishtree.learn.boosting.partition import rows_of
from phishtree.learn.boosting.state import BoostingState
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.hashing import random_below
from phishtree.runtime.kernels import helper, inlined


@inlined
def newton_step(node: Record, l2: float) -> float:
    return -node.gradient / (node.hessian + l2) if node.hessian + l2 > 0 else 0.0


@helper
def bound_children(state: BoostingState, parent: int) -> None:
    """Keep the children's values within bounds. A constrained split sets a new bound halfway between them."""
    node = state.nodes[parent]
    left, right = state.nodes[node.first_child], state.nodes[node.first_child + 1]
    left.lower = right.lower = node.lower
    left.upper = right.upper = node.upper
    middle = 0.5 * _bounded(left) + 0.5 * _bounded(right)
    direction = state.directions[state.splits[parent].feature]
    if direction > 0:
        left.upper = right.lower = middle
    elif direction < 0:
        left.lower = right.upper = middle
    left.value, right.value = _bounded(left), _bounded(right)


@inlined
def _bounded(node: Record) -> float:
    return min(max(node.value, node.lower), node.upper)


@helper
def fit_quantiles(state: BoostingState, thread: int) -> None:
    """For the pinball loss, a leaf's best value is the quantile of its rows' residuals."""
    task, rows = state.task[0], state.rows
    targets, scores, derivatives = rows.targets, rows.scores[task.output], rows.derivatives
    for number in range(thread, task.n_nodes, len(state.flags)):
        node = state.nodes[number]
        if node.first_child or not node.count:
            continue
        start, stop = node.first_residual, node.first_residual + int(node.count)
        residuals, weights = state.residuals[start:stop], state.partition.spare[start:stop]
        n_listed = 0
        for shard in range(state.n_shards):
            shard_rows = rows_of(state, number, 2 * shard)
            for at in range(len(shard_rows)):
                row = shard_rows[at]
                residuals[n_listed], weights[n_listed] = targets[row] - scores[row], hessian_of(derivatives[row])
                n_listed += 1
        node.value = _select(residuals, weights, state.rules.quantile * node.hessian / task.hessian_unit)


@inlined
def _select(values: np.ndarray, weights: np.ndarray, wanted: float) -> float:
    """The least value that has the `wanted` weight at or below it, by quickselect. It overwrites both arrays."""
    count, passed = len(values), 0
    while True:
        pivot = values[random_below(count, count)]
        below = up_to = passed
        n_below = 0
        for at in range(count):
            below += weights[at] * (values[at] < pivot)
            up_to += weights[at] * (values[at] <= pivot)
            n_below += values[at] < pivot
        keeps_lower = below >= wanted and n_below > 0
        if not keeps_lower and up_to >= wanted:
            return pivot
        n_kept = 0
        for at in range(count):
            value = values[at]
            values[n_kept], weights[n_kept] = value, weights[at]
            n_kept += value < pivot if keeps_lower else value > pivot
        count, passed = n_kept, passed if keeps_lower else up_to


@helper
def settle_quantiles(state: BoostingState) -> None:
    """Give each inner node the mean of its leaves' new values, and apply the monotonic constraints to those."""
    n_nodes = state.task[0].n_nodes
    for number in range(n_nodes - 1, -1, -1):
        node = state.nodes[number]
        if node.first_child:
            left, right = state.nodes[node.first_child], state.nodes[node.first_child + 1]
            node.value = (left.value * left.hessian + right.value * right.hessian) / node.hessian
    for number in range(n_nodes):
        if state.nodes[number].first_child:
            bound_children(state, number)


@helper
def shrink_values(state: BoostingState) -> None:
    for number in range(state.task[0].n_nodes):
        node = state.nodes[number]
        # Upward, a Newton step for the Poisson loss can overshoot without limit. Its logarithm is the exact step.
        if state.rules.loss == POISSON and node.value > 0:
            node.value = np.log1p(node.value)
        node.value *= state.rules.learning_rate


@helper
def add_to_scores(state: BoostingState, shard: int) -> None:
    """Growing left each leaf's rows side by side, so none need be sent down the tree again."""
    scores = state.rows.scores[state.task[0].output]
    for number in range(state.task[0].n_nodes):
        if state.nodes[number].first_child:
            continue
        value = state.nodes[number].value
        for row_list in range(2 * shard, 2 * shard + 2):
            rows = rows_of(state, number, row_list)
            for at in range(len(rows)):
                scores[rows[at]] += value
