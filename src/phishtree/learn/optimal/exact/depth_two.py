"""The best tree of depth two or less whose root splits a given ordering. Exact search spends its time here.

Eight root thresholds are costed at once, and the intervals between them are searched in turn, within the bounds
that `bounds.py` gives. Those bounds are kept for each ordering of the children too, so that as an interval narrows,
fewer and fewer orderings need a pass.
"""

from typing import NamedTuple

import numpy as np

from phishtree.learn.optimal.exact.bounds import side_bound
from phishtree.learn.optimal.exact.sorted_rows import SortedRows, allocate_sorted_rows
from phishtree.learn.optimal.exact.stumps import (
    HIGH,
    LOW,
    NO_SPLIT,
    STUMP,
    StumpScratch,
    allocate_stump_scratch,
    cost_stumps,
    improve_stump,
)
from phishtree.learn.optimal.problem import SPLIT_PRICE, SearchProblem
from phishtree.learn.simd.instructions import WIDTH
from phishtree.learn.simd.vectors import load
from phishtree.learn.simd.views import by_reference, copy
from phishtree.runtime.kernels import helper, inlined, kernel

# A root threshold that has been costed: its group, the weight on its low side, and the least cost of each side.
POINT = np.dtype([("group", "i8"), ("weight", "f8"), ("low", "f8"), ("high", "f8")])
# Each level of the search adds eight points and divides an interval by nine.
MOST_POINTS = 2 + 10 * WIDTH
ROOT = 2


class DepthTwoSolver(NamedTuple):
    node: SortedRows
    scratch: StumpScratch
    # A stack of points, the lowest threshold on top. The interval between the top two is searched next.
    points: np.ndarray
    low_costs: np.ndarray  # Points by orderings: the least that the low side can cost with a split on that ordering.
    high_costs: np.ndarray
    thresholds: np.ndarray  # A vector.
    side_rows: np.ndarray
    may_split: np.ndarray  # By side.
    trial: np.ndarray  # A STUMP for each side.
    best: np.ndarray  # A STUMP for each side, and then for the ROOT, whose cost is the whole tree's.


def allocate_solver(problem: SearchProblem, all_rows: np.ndarray) -> DepthTwoSolver:
    return DepthTwoSolver(
        node=allocate_sorted_rows(problem, all_rows),
        scratch=allocate_stump_scratch(len(problem), problem.n_classes),
        points=np.empty(MOST_POINTS, POINT),
        low_costs=np.empty((MOST_POINTS, len(all_rows))),
        high_costs=np.empty((MOST_POINTS, len(all_rows))),
        thresholds=np.empty(WIDTH),
        side_rows=np.empty(len(problem), np.uint8),
        may_split=np.empty(2, np.uint8),
        trial=np.empty(2, STUMP),
        best=np.empty(3, STUMP),
    )


@kernel
def solve_depth_two(state: DepthTwoSolver, roots: np.ndarray, bound: float, min_size: int) -> float:
    """Try each of `roots`. If some tree costs less than `bound`, leave the best in `state.best` and return its cost."""
    solver = by_reference(state)
    solver.best[ROOT].cost = bound
    for root in roots:
        _search_root(solver, root, min_size)
    return solver.best[ROOT].cost


@helper
def _search_root(solver: DepthTwoSolver, root: int, min_size: int) -> None:
    groups, last_group = solver.node.groups[root], solver.node.lengths[root].n_groups - 1
    _set_end_point(solver, 0, last_group, groups[last_group].weight_so_far)
    _set_end_point(solver, 1, -1, 0.0)
    top = 1
    while top > 0:
        first, last = solver.points[top].group + 1, solver.points[top - 1].group - 1
        while first <= last and _is_hopeless(solver, top, groups[first].weight_so_far):
            first += 1
        while first <= last and _is_hopeless(solver, top, groups[last].weight_so_far):
            last -= 1
        if first > last:
            top -= 1
            continue
        _insert_points(solver, root, top, first, last)
        _cost_points(solver, root, top, groups[first].weight_so_far, groups[last].weight_so_far)
        _try_points(solver, root, top, min_size)
        top += WIDTH


@helper
def _set_end_point(solver: DepthTwoSolver, index: int, group: int, weight: float) -> None:
    point = solver.points[index]
    point.group, point.weight, point.low, point.high = group, weight, 0.0, 0.0
    for ordering in range(len(solver.low_costs[index])):
        solver.low_costs[index][ordering] = solver.high_costs[index][ordering] = 0.0


@inlined
def _is_hopeless(solver: DepthTwoSolver, top: int, weight: float) -> bool:
    below, above = solver.points[top], solver.points[top - 1]
    low = side_bound(below.low, above.low, above.weight - weight)
    high = side_bound(above.high, below.high, weight - below.weight)
    return low + high + SPLIT_PRICE >= solver.best[ROOT].cost


@helper
def _insert_points(solver: DepthTwoSolver, root: int, top: int, first: int, last: int) -> None:
    """Under the top point, put eight that are spread evenly over the groups from `first` to `last`."""
    n_orderings, groups = len(solver.low_costs[top]), solver.node.groups[root]
    copy(solver.points[top + WIDTH :], solver.points[top:], 1)
    copy(solver.low_costs[top + WIDTH], solver.low_costs[top], n_orderings)
    copy(solver.high_costs[top + WIDTH], solver.high_costs[top], n_orderings)
    for lane in range(WIDTH):
        point = solver.points[top + lane]
        point.group = last - (lane + 1) * (last - first + 1) // (WIDTH + 1)
        point.weight = groups[point.group].weight_so_far
        solver.thresholds[lane] = groups[point.group].rank


@helper
def _cost_points(solver: DepthTwoSolver, root: int, start: int, least_weight: float, most_weight: float) -> None:
    """Cost the eight points from `start`. An ordering that cannot help between the two weights gets only a bound."""
    node, scratch, thresholds = solver.node, solver.scratch, load(solver.thresholds, 0)
    below, above = start + WIDTH, start - 1
    points, low_costs, high_costs = solver.points, solver.low_costs, solver.high_costs
    low_lost, high_lost = points[above].weight - least_weight, most_weight - points[below].weight
    # What each side may cost at most, for a better tree.
    spare = solver.best[ROOT].cost - SPLIT_PRICE
    low_limit = spare - side_bound(points[above].high, points[below].high, high_lost)
    high_limit = spare - side_bound(points[below].low, points[above].low, low_lost)

    has_leaf_costs = False
    for ordering in range(len(node.lengths)):
        low = side_bound(low_costs[below][ordering], low_costs[above][ordering], low_lost)
        high = side_bound(high_costs[above][ordering], high_costs[below][ordering], high_lost)
        can_help = (solver.may_split[LOW] > 0 and low < low_limit) or (solver.may_split[HIGH] > 0 and high < high_limit)
        if can_help:
            cost_stumps(node, scratch, root, thresholds, ordering)
            has_leaf_costs = True
        for lane in range(WIDTH):
            low_costs[start + lane][ordering] = scratch.stump_costs[LOW][lane] if can_help else low
            high_costs[start + lane][ordering] = scratch.stump_costs[HIGH][lane] if can_help else high
    if not has_leaf_costs:
        cost_stumps(node, scratch, root, thresholds, root)
    for lane in range(WIDTH):
        point = points[start + lane]
        point.low, point.high = scratch.leaf_costs[LOW][lane], scratch.leaf_costs[HIGH][lane]
        if solver.may_split[LOW]:
            point.low = low_costs[start + lane][_cheapest(low_costs[start + lane])]
        if solver.may_split[HIGH]:
            point.high = high_costs[start + lane][_cheapest(high_costs[start + lane])]


@helper
def _try_points(solver: DepthTwoSolver, root: int, start: int, min_size: int) -> None:
    """Build the trees of the eight points from `start` that may beat the best, the most promising first."""
    points, totals = solver.points, solver.thresholds
    for lane in range(WIDTH):
        totals[lane] = points[start + lane].low + points[start + lane].high + SPLIT_PRICE
    for _ in range(WIDTH):
        lane = _cheapest(totals)
        if totals[lane] >= solver.best[ROOT].cost:
            return
        totals[lane] = np.inf
        threshold = solver.node.groups[root][points[start + lane].group].rank
        cost = SPLIT_PRICE
        for side in range(2):
            costs = solver.low_costs[start + lane] if side == LOW else solver.high_costs[start + lane]
            cost += _best_stump(solver, root, threshold, side, lane, costs, min_size)
        if cost < solver.best[ROOT].cost:
            copy(solver.best, solver.trial, 2)
            solver.best[ROOT].cost, solver.best[ROOT].ordering, solver.best[ROOT].threshold = cost, root, threshold


@helper
def _best_stump(
    solver: DepthTwoSolver, root: int, threshold: int, side: int, lane: int, least_costs: np.ndarray, min_size: int
) -> float:
    """Put one side's best subtree in `solver.trial`, with no leaf smaller than `min_size`, and return its cost."""
    node, stump = solver.node, solver.trial[side]
    size = 0.0
    for position in range(node.lengths[root].n_rows):
        row = node.rows[root][position]
        solver.side_rows[row] = (node.ranks[root][row] > threshold) == (side == HIGH)
        size += solver.side_rows[row] * node.sizes[row]
    if size < min_size:
        return np.inf
    stump.cost, stump.ordering = solver.scratch.leaf_costs[side][lane], NO_SPLIT
    if solver.may_split[side]:
        likeliest = _cheapest(least_costs)
        for offset in range(len(least_costs)):
            ordering = (likeliest + offset) % len(least_costs)
            if least_costs[ordering] < stump.cost:
                improve_stump(node, solver.scratch, solver.side_rows, size, ordering, min_size, stump)
    return stump.cost


@helper
def _cheapest(costs: np.ndarray) -> int:
    cheapest = 0
    for index in range(1, len(costs)):
        if costs[index] < costs[cheapest]:
            cheapest = index
    return cheapest
