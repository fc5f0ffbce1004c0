"""Grow one tree best first: always split the leaf whose split has the highest gain."""

import numpy as np

from phishtree.learn.boosting.gradients import choose_units
from phishtree.learn.boosting.histograms import clear
from phishtree.learn.boosting.leaves import bound_children, newton_step, settle_quantiles, shrink_values
from phishtree.learn.boosting.loss import PINBALL
from phishtree.learn.boosting.partition import rows_of, tabulate_branches
from phishtree.learn.boosting.splitter import TIE, choose_split, place_threshold
from phishtree.learn.boosting.state import NONE, BoostingState
from phishtree.learn.boosting.steps import (
    ADD_TO_SCORES,
    FIT_QUANTILES,
    MEASURE,
    PARTITION,
    SEARCH,
    START_TREE,
    assist,
    can_split,
    run_step,
)
from phishtree.learn.boosting.team import LEADER
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.views import by_reference
from phishtree.runtime.kernels import helper, inlined, kernel


@kernel
def grow_tree(arguments: BoostingState, thread: int, output: int, seed: int) -> int:
    """The leader grows a tree, adds it to the scores of `output`, and gives its number of nodes: 0 if it diverged.

    Any other thread assists until it is dismissed. One kernel serves both, so that the steps are compiled once.
    """
    state = by_reference(arguments)
    if thread != LEADER:
        assist(state, thread)
        return 0
    task = state.task[0]
    task.output, task.seed = output, seed
    run_step(state, np.int64(MEASURE))
    if not choose_units(state):
        return 0
    _start_tree(state)
    while task.n_queued > 0 and task.n_nodes < len(state.nodes):
        _split(state, _pop_best(state))
    if state.rules.loss == PINBALL:
        run_step(state, np.int64(FIT_QUANTILES))
        settle_quantiles(state)
    shrink_values(state)
    run_step(state, np.int64(ADD_TO_SCORES))
    return task.n_nodes


@inlined
def _start_tree(state: BoostingState) -> None:
    task, root = state.task[0], state.nodes[0]
    task.n_nodes, task.n_queued, task.n_free = 1, 0, len(state.free_histograms)
    for at in range(task.n_free):
        state.free_histograms[at] = len(state.histograms) - 1 - at
    clear(state.n_splits)
    run_step(state, np.int64(START_TREE))
    gradient = hessian = count = 0
    for shard in range(state.n_shards):
        gradient += state.partition.totals[shard][0]
        hessian += state.partition.totals[shard][1]
        count += len(rows_of(state, 0, 2 * shard))
    _make_leaf(state, root, gradient * task.gradient_unit, hessian * task.hessian_unit, float(count))
    if abs(gradient) <= count:  # It is no more than the rows' rounding.
        root.value = 0.0
    root.depth = root.first_residual = 0
    root.lower, root.upper = -np.inf, np.inf
    task.parent = NONE
    task.built, task.derived = 0, NONE
    if can_split(state, 0):
        _find_splits(state)


@inlined
def _make_leaf(state: BoostingState, node: Record, gradient: float, hessian: float, count: float) -> None:
    node.gradient, node.hessian, node.count = gradient, hessian, count
    node.value = newton_step(node, state.rules.l2)
    node.first_child, node.histogram = 0, NONE


@inlined
def _split(state: BoostingState, parent: int) -> None:
    task, node = state.task[0], state.nodes[parent]
    _add_children(state, parent)
    if state.bins.features[state.splits[parent].feature].is_ordered:
        place_threshold(state, parent)
    tabulate_branches(state, parent)
    task.parent = parent

    smaller, larger = node.first_child + 0, node.first_child + 1
    if state.nodes[smaller].count > state.nodes[larger].count:
        smaller, larger = larger, smaller
    if node.histogram != NONE and can_split(state, larger):
        state.nodes[larger].histogram = node.histogram
        task.built, task.derived = smaller, larger
        _find_splits(state)
        return
    _free_histogram(state, node)
    for child in range(node.first_child, node.first_child + 2):
        if can_split(state, child):
            task.built, task.derived = child, NONE
            _find_splits(state)
    if task.parent != NONE:
        task.built = NONE
        run_step(state, np.int64(PARTITION))


@inlined
def _add_children(state: BoostingState, parent: int) -> None:
    task, node, split = state.task[0], state.nodes[parent], state.splits[parent]
    node.first_child = task.n_nodes
    task.n_nodes += 2
    left, right = state.nodes[node.first_child], state.nodes[node.first_child + 1]
    _make_leaf(state, left, split.left_gradient, split.left_hessian, split.left_count)
    _make_leaf(state, right, node.gradient - left.gradient, node.hessian - left.hessian, node.count - left.count)
    left.depth = right.depth = node.depth + 1
    left.first_residual, right.first_residual = node.first_residual, node.first_residual + int(left.count)
    bound_children(state, parent)


@helper
def _find_splits(state: BoostingState) -> None:
    """Partition the task's parent if that is still to do, search its nodes, and queue those that have a split."""
    task = state.task[0]
    task.n_free -= 1
    state.nodes[task.built].histogram = state.free_histograms[task.n_free]
    run_step(state, np.int64(PARTITION))
    task.parent = NONE
    run_step(state, np.int64(SEARCH))
    for number in (task.built, task.derived):
        if number == NONE:
            continue
        has_split = can_split(state, number) and choose_split(state, number)
        if has_split:
            _push(state, number)
        if not has_split or task.n_free == 0:  # One histogram always stays free, for the next search.
            _free_histogram(state, state.nodes[number])


@inlined
def _free_histogram(state: BoostingState, node: Record) -> None:
    if node.histogram != NONE:
        state.free_histograms[state.task[0].n_free] = node.histogram
        state.task[0].n_free += 1
        node.histogram = NONE


@inlined
def _goes_first(state: BoostingState, node: int, other: int) -> bool:
    gain, other_gain = state.splits[node].gain, state.splits[other].gain
    return gain * TIE >= other_gain if node < other else gain > other_gain * TIE


@inlined
def _push(state: BoostingState, node: int) -> None:
    queue, at = state.queue, state.task[0].n_queued
    state.task[0].n_queued += 1
    while at > 0 and _goes_first(state, node, queue[(at - 1) // 2]):
        queue[at] = queue[(at - 1) // 2]
        at = (at - 1) // 2
    queue[at] = node


@inlined
def _pop_best(state: BoostingState) -> int:
    state.task[0].n_queued -= 1
    queue, size = state.queue, state.task[0].n_queued
    best, last = queue[0], queue[size]
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and _goes_first(state, queue[child + 1], queue[child]):
            child += 1
        if _goes_first(state, last, queue[child]):
            break
        queue[at] = queue[child]
        at = child
    queue[at] = last
    return best
