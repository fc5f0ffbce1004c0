"""The best subtree for a set of rows, by branch and bound over its root split and the leaves on each side."""

import heapq
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from phishtree.learn.optimal.exact.bounds import side_bound
from phishtree.learn.optimal.exact.depth_two import ROOT, DepthTwoSolver, allocate_solver, solve_depth_two
from phishtree.learn.optimal.exact.sorted_rows import select_rows
from phishtree.learn.optimal.exact.stumps import HIGH, LOW, NO_SPLIT
from phishtree.learn.optimal.problem import SPLIT_PRICE, SearchProblem, SplitNode
from phishtree.runtime.threads import checkpoint

# A kernel takes as many root orderings as keep it to about this many visits to rows, so that it soon returns.
VISITS_PER_CALL = 2 * 10**7
# The cache starts again when it holds this many bytes. An entry takes a bit for each row, and some overhead.
CACHE_BYTES, ENTRY_BYTES = 2**28, 500


class OutOfTime(Exception):
    pass


class Limits(NamedTuple):
    depth: int
    leaves: int
    min_size: int

    def tightened(self) -> "Limits":
        depth = min(self.depth, self.leaves - 1)
        return Limits(depth, min(self.leaves, 2**depth), self.min_size)

    def divisions(self) -> list["Division"]:
        """Each way to share the leaves between the root's children, the most even first."""
        most = min(2 ** (self.depth - 1), self.leaves - 1)
        shares = sorted(range(self.leaves - most, most + 1), key=lambda low: abs(2 * low - self.leaves))
        child = self._replace(depth=self.depth - 1)
        return [
            Division(child._replace(leaves=low).tightened(), child._replace(leaves=self.leaves - low).tightened())
            for low in shares
        ]


class Division(NamedTuple):
    low: Limits
    high: Limits


class Solution(NamedTuple):
    """The best tree and its cost or, unless `is_found`, only a cost that no tree is below."""

    cost: float
    tree: SplitNode | None = None
    is_found: bool = True


class _Point(NamedTuple):
    """A root threshold that has been tried: its index, the weight on its low side, and the least cost of each side."""

    position: int
    weight: float
    low: float = 0.0
    high: float = 0.0


class SubtreeSearch:
    """Threads may share one. That can change which of several equally good trees is found, but never a cost."""

    def __init__(self, problem: SearchProblem, all_rows: np.ndarray, deadline: float) -> None:
        self._problem = problem
        self._all_rows = all_rows
        self._deadline = deadline
        self._cache: dict[tuple[bytes, Limits], Solution] = {}
        self._threads = threading.local()
        # Neighbouring subproblems tend to have the same best root, and trying it first tightens the bound soonest.
        self._likely_roots = np.arange(len(all_rows))

    def forget(self) -> None:
        """Make what is found next independent of what was searched before."""
        self._cache = {}
        self._likely_roots = np.arange(len(self._all_rows))

    def solve(self, rows: np.ndarray, limits: Limits, bound: float) -> Solution:
        """The best tree for the marked rows, if it costs less than `bound`."""
        key = np.packbits(rows).tobytes(), limits
        known = self._cache.get(key)
        if known is None or (not known.is_found and known.cost < bound):
            if len(self._cache) * (len(key[0]) + ENTRY_BYTES) > CACHE_BYTES:
                self._cache = {}
            known = self._cache[key] = self._search(rows, limits, bound)
        return known

    def improvements(
        self,
        rows: np.ndarray,
        roots: np.ndarray,
        division: Division,
        bound: float,
        report: Callable[[float], None] = lambda _: None,
    ) -> Iterator[Solution]:
        """Ever better trees below `bound` whose root splits one of `roots`. The last is the best.

        `report` is told of each share of a root's thresholds that has been dealt with.
        """
        if max(division.low.depth, division.high.depth) > 1:
            for root in roots.tolist():
                for solution in self._search_thresholds(rows, root, division, bound, report):
                    bound = solution.cost
                    yield solution
            return
        solver = self._solver_for(rows)
        solver.may_split[:] = division.low.depth, division.high.depth
        step = max(1, VISITS_PER_CALL // self._all_rows.size)
        for start in range(0, len(roots), step):
            self._check_time()
            cost = solve_depth_two(solver, roots[start : start + step], bound, division.low.min_size)
            if cost < bound:
                bound = cost
                yield Solution(cost, _read_tree(solver))
        report(len(roots))

    def _search(self, rows: np.ndarray, limits: Limits, bound: float) -> Solution:
        self._check_time()
        class_weights = np.sort(self._problem.class_weights(rows))
        leaf_cost = float(class_weights[:-1].sum())
        best = Solution(leaf_cost) if leaf_cost < bound else Solution(bound, is_found=False)
        # A tree that is to beat one with no errors must have fewer leaves.
        limits = limits._replace(leaves=min(limits.leaves, max(1, int(np.ceil(best.cost / SPLIT_PRICE))))).tightened()
        # Each leaf gets one class right at most.
        if limits.leaves == 1 or class_weights[: -limits.leaves].sum() + SPLIT_PRICE >= best.cost:
            return best
        roots = self._likely_roots
        for division in limits.divisions():
            best = min([best, *self.improvements(rows, roots, division, best.cost)], key=lambda each: each.cost)
        if best.tree is not None:
            self._likely_roots = np.append(best.tree.ordering, roots[roots != best.tree.ordering])
        return best

    def _search_thresholds(
        self, rows: np.ndarray, root: int, division: Division, bound: float, report: Callable[[float], None]
    ) -> Iterator[Solution]:
        """Try the middle threshold of the most promising interval, until the bounds rule out all the rest."""
        ranks = self._problem.ranks[root]
        weight_by_rank = np.bincount(ranks[rows], self._problem.weights[rows])
        thresholds = np.flatnonzero(weight_by_rank)
        weights = weight_by_rank[thresholds].cumsum()
        # The bounds hold for leaves of any size, so the sides are solved that way first.
        relaxed = Division(division.low._replace(min_size=1), division.high._replace(min_size=1))
        intervals = [(0.0, _Point(-1, 0.0), _Point(len(weights) - 1, weights[-1]))]
        report(1 / len(weights))
        while intervals:
            _, below, above = heapq.heappop(intervals)
            between = weights[below.position + 1 : above.position]
            least_low = side_bound.plain(below.low, above.low, above.weight - between)
            least_high = side_bound.plain(above.high, below.high, between - below.weight)
            hopeful = np.flatnonzero(least_low + least_high + SPLIT_PRICE < bound)
            report((1 if len(hopeful) else len(between)) / len(weights))
            if not len(hopeful):
                continue

            first, middle, last = hopeful[[0, len(hopeful) // 2, -1]].tolist()
            position = below.position + 1 + middle
            split = SplitNode(root, int(thresholds[position]))
            low_rows = rows & (ranks <= split.threshold)
            high_rows = rows & ~low_rows
            # Each side is solved far enough to rule out the rest of the interval beyond it, if it is that bad.
            low = self.solve(low_rows, relaxed.low, bound - SPLIT_PRICE - least_high[last])
            least_other = max(least_low[first], low.cost if middle == first else 0.0)
            high = self.solve(high_rows, relaxed.high, bound - SPLIT_PRICE - least_other)
            point = _Point(
                position, between[middle], max(low.cost, least_low[middle]), max(high.cost, least_high[middle])
            )
            heapq.heappush(intervals, (below.low + point.high, below, point))
            heapq.heappush(intervals, (point.low + above.high, point, above))

            if point.low + point.high + SPLIT_PRICE >= bound:
                continue
            if division != relaxed:
                if (
                    min(self._problem.sizes[low_rows].sum(), self._problem.sizes[high_rows].sum())
                    < division.low.min_size
                ):
                    continue
                low = self.solve(low_rows, division.low, bound - SPLIT_PRICE - high.cost)
                high = self.solve(high_rows, division.high, bound - SPLIT_PRICE - low.cost)
            if low.cost + high.cost + SPLIT_PRICE < bound:
                bound = low.cost + high.cost + SPLIT_PRICE
                yield Solution(bound, split._replace(low=low.tree, high=high.tree))

    def _solver_for(self, rows: np.ndarray) -> DepthTwoSolver:
        """This thread's solver, holding the marked rows."""
        own = self._threads
        if not hasattr(own, "solver"):
            own.solver, own.rows = allocate_solver(self._problem, self._all_rows), None
        if own.rows is not rows:
            select_rows(own.solver.node, rows)
            own.rows = rows
        return own.solver

    def _check_time(self) -> None:
        checkpoint()
        if time.monotonic() > self._deadline:
            raise OutOfTime


def _read_tree(solver: DepthTwoSolver) -> SplitNode:
    stumps = solver.best.tolist()
    low, high = (None if stumps[side][1] == NO_SPLIT else SplitNode(*stumps[side][1:]) for side in (LOW, HIGH))
    _, ordering, threshold = stumps[ROOT]
    return SplitNode(ordering, threshold, low, high)
