"""Split search for absolute error, which depends on each side's median and so cannot be had from running sums.

The node's targets are ranked once. A sweep then adds rows to a Fenwick tree over those ranks, which gives the median
and the absolute error of the rows so far in logarithmic time.
"""

import numpy as np

from phishtree.learn.exact.splitting.limits import large_enough
from phishtree.learn.exact.splitting.presorted_thresholds import count_known, sorted_index_of
from phishtree.learn.exact.state import NO_SPLIT, GrowerState
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.sorting import ranked, sort, sortable
from phishtree.runtime.kernels import helper, inlined


@helper
def rank_targets(state: GrowerState, task: Record) -> None:
    """Also make `state.deviations` those of the ranks, so that no outlier sways the order of a feature's levels."""
    medians, targets, deviations = state.medians, state.sample.targets[task.start :], state.deviations
    for position in range(task.n_rows):
        medians.keys[position] = sortable(targets[position])
    sort(medians.keys, task.n_rows, medians.sort_buffers)
    first_equal = 0
    rank_total = 0.0
    for rank in range(task.n_rows):
        position = ranked(medians.sort_buffers, rank)
        medians.rank_of_row[position] = rank
        medians.sorted_targets[rank] = targets[position] - state.node[0].mean
        if medians.sorted_targets[rank] != medians.sorted_targets[first_equal]:
            first_equal = rank
        deviations[position] = first_equal
        rank_total += _weight_of(state, task, position) * first_equal
    squares = 0.0
    for position in range(task.n_rows):
        deviations[position] -= rank_total / task.weight
        squares += _weight_of(state, task, position) * deviations[position] ** 2
    scale = np.sqrt(task.impurity_scale / squares) if squares > 0 else 0.0  # They then vary as much as the targets.
    for position in range(task.n_rows):
        deviations[position] *= scale * _weight_of(state, task, position)


@helper
def search_threshold_by_median(state: GrowerState, task: Record, feature: int) -> None:
    index, order, splits = sorted_index_of(state, task, feature), state.medians.order, state.splits
    n_known = count_known(state, task, feature)
    splits.gain[feature] = NO_SPLIT
    for side in range(2 if n_known < task.n_rows else 1):
        n_missing_left = side * (task.n_rows - n_known)
        for rank in range(task.n_rows):
            order[(rank + n_missing_left) % task.n_rows] = index[rank]
        order[n_missing_left % task.n_rows] &= ~1  # Missing values alone were tried on the right.
        gain, n_left = _best_prefix(state, task, state.features.monotonic[feature])
        if gain > splits.gain[feature] + state.node[0].tie:
            splits.gain[feature] = gain
            splits.last_left[feature] = n_left - n_missing_left - 1
            splits.missing_left[feature] = side


@helper
def search_levels_by_median(state: GrowerState, task: Record, feature: int, n_listed: int, pooled_below: int) -> float:
    """Split the ranking of levels that the level table holds. Give the gain, and each level its branch."""
    index, order = sorted_index_of(state, task, feature), state.medians.order
    levels, ranking = state.level_table.levels, state.level_table.sort_buffers
    n_ordered, follows_pooled = 0, False
    for rank in range(n_listed):
        level = levels[ranked(ranking, rank)]
        for row in range(int(level.n_rows)):
            order[n_ordered + row] = index[level.source + row]
        if follows_pooled and level.n_rows < pooled_below:
            order[n_ordered] &= ~1
        follows_pooled = level.n_rows < pooled_below
        n_ordered += int(level.n_rows)
    gain, n_left = _best_prefix(state, task, 0.0)
    for rank in range(n_listed):
        level = levels[ranked(ranking, rank)]
        level.branch = n_left <= 0
        n_left -= int(level.n_rows)
    return gain


@helper
def _best_prefix(state: GrowerState, task: Record, direction: float) -> tuple[float, int]:
    """The best split of the rows in `medians.order`, before an entry that is flagged: its gain and its left rows."""
    order, right_errors = state.medians.order, state.medians.right_errors
    _clear(state, task)
    weight = total = 0.0
    for rank in range(task.n_rows - 1, -1, -1):
        weight, total = _add_row(state, task, order[rank] >> 1, weight, total)
        if order[rank] & 1 or rank == 0:
            right_errors[rank] = _absolute_error(state, task, weight, total)
    _clear(state, task)
    weight = total = deviation = 0.0
    best_gain, best_n_left = NO_SPLIT, 0
    for n_left in range(1, task.n_rows):
        weight, total = _add_row(state, task, order[n_left - 1] >> 1, weight, total)
        deviation += state.deviations[order[n_left - 1] >> 1]
        sizes_fit = large_enough(state, n_left, weight) & large_enough(
            state, task.n_rows - n_left, task.weight - weight
        )
        if order[n_left] & 1 and sizes_fit and direction * deviation <= 0:
            gain = right_errors[0] - right_errors[n_left] - _absolute_error(state, task, weight, total)
            if gain > best_gain + state.node[0].tie:
                best_gain, best_n_left = gain, n_left
    return best_gain, best_n_left


@inlined
def _weight_of(state: GrowerState, task: Record, position: int) -> float:
    return state.sample.weights[task.start + position] if state.sample.weighted else 1.0


@inlined
def _clear(state: GrowerState, task: Record) -> None:
    for cell in range(task.n_rows + 1):
        state.medians.weight_tree[cell] = state.medians.total_tree[cell] = 0.0


@inlined
def _add_row(state: GrowerState, task: Record, position: int, weight: float, total: float) -> tuple[float, float]:
    """Put a row in the Fenwick tree, and give the new weight and weighted sum of all that it holds."""
    medians, own_weight = state.medians, _weight_of(state, task, position)
    own_total = own_weight * medians.sorted_targets[medians.rank_of_row[position]]
    cell = medians.rank_of_row[position] + 1
    while cell <= task.n_rows:
        medians.weight_tree[cell] += own_weight
        medians.total_tree[cell] += own_total
        cell += cell & -cell
    return weight + own_weight, total + own_total


@inlined
def _absolute_error(state: GrowerState, task: Record, weight: float, total: float) -> float:
    """Descend the tree to the most ranks that hold under half the weight. The next rank is the median."""
    medians = state.medians
    step = 1
    while 2 * step < task.n_rows:
        step *= 2
    n_below = 0
    weight_below = total_below = 0.0
    while step:
        cell = n_below + step
        if cell < task.n_rows and weight_below + medians.weight_tree[cell] < weight / 2:
            n_below = cell
            weight_below += medians.weight_tree[cell]
            total_below += medians.total_tree[cell]
        step >>= 1
    median = medians.sorted_targets[n_below]
    return (median * weight_below - total_below) + (total - total_below - median * (weight - weight_below))
