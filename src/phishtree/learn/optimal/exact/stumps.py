"""The best single split on each side of a root split.

Both functions find the best pair of leaves along an ordering in one pass, whatever the number of classes. For each
class they keep its weight so far (`one_leaf`), and the most weight that two leaves get right so far if the second
predicts that class (`two_leaves`). A row can only raise the figures of its own class.
"""

from typing import NamedTuple

import numpy as np

from phishtree.learn.kernel_types import Floats, Record
from phishtree.learn.optimal.exact.sorted_rows import SortedRows
from phishtree.learn.optimal.problem import SPLIT_PRICE
from phishtree.learn.simd.instructions import WIDTH
from phishtree.learn.simd.vectors import broadcast, load, store, where
from phishtree.runtime.kernels import helper, inlined

LOW, HIGH = 0, 1
NO_SPLIT = -1
STUMP = np.dtype([("cost", "f8"), ("ordering", "i8"), ("threshold", "i8")])


class StumpScratch(NamedTuple):
    low_weights: np.ndarray  # By run, a vector: the weight so far on the low side of each root threshold.
    one_leaf: np.ndarray  # Sides by classes, a vector each.
    two_leaves: np.ndarray
    cuts: np.ndarray  # By class: the threshold that its `two_leaves` rests on.
    leaf_costs: np.ndarray  # By side, a vector.
    stump_costs: np.ndarray


def allocate_stump_scratch(n_rows: int, n_classes: int) -> StumpScratch:
    return StumpScratch(
        low_weights=np.empty(n_rows * WIDTH),
        one_leaf=np.empty((2, n_classes * WIDTH)),
        two_leaves=np.empty((2, n_classes * WIDTH)),
        cuts=np.empty(n_classes, np.int64),
        leaf_costs=np.empty((2, WIDTH)),
        stump_costs=np.empty((2, WIDTH)),
    )


@helper
def cost_stumps(node: SortedRows, scratch: StumpScratch, root: int, thresholds: Floats, ordering: int) -> None:
    """For eight thresholds of the root at once, cost each side as a leaf and with at most a split on `ordering`.

    Leaves of any size are allowed here, so these costs never fall as a side gains rows.
    """
    rows, run_of, root_ranks, weights = node.rows[ordering], node.run_of[ordering], node.ranks[root], node.weights
    low_weights, low_total = scratch.low_weights, broadcast(0.0)
    for position in range(node.lengths[ordering].n_rows):
        row = rows[position]
        low_total += where(thresholds >= root_ranks[row], weights[row], 0.0)
        store(low_weights, run_of[position] * WIDTH, low_total)  # The run's last row has the last word.

    _clear(scratch)
    runs = node.runs[ordering]
    low_one, low_two = scratch.one_leaf[LOW], scratch.two_leaves[LOW]
    high_one, high_two = scratch.one_leaf[HIGH], scratch.two_leaves[HIGH]
    # The most weight that one leaf gets right: so far, and up to the last place where a threshold can go.
    low_best = low_first = high_best = high_first = low_before = high_before = broadcast(0.0)
    for index in range(node.lengths[ordering].n_runs):
        run = runs[index]
        low_so_far = load(low_weights, index * WIDTH)
        high_so_far = run.weight_so_far - low_so_far
        low_best = _larger(low_best, _add_run(low_one, low_two, run.label, low_so_far - low_before, low_first))
        high_best = _larger(high_best, _add_run(high_one, high_two, run.label, high_so_far - high_before, high_first))
        can_cut = broadcast(run.ends_rank) > 0
        low_first, high_first = where(can_cut, low_best, low_first), where(can_cut, high_best, high_first)
        low_before, high_before = low_so_far, high_so_far
    _record_costs(scratch, LOW, low_before, low_best)
    _record_costs(scratch, HIGH, high_before, high_best)


@inlined
def _add_run(one_leaf: np.ndarray, two_leaves: np.ndarray, label: int, weight: Floats, first_leaf: Floats) -> Floats:
    """Returns the class's weight so far."""
    store(two_leaves, label * WIDTH, _larger(load(two_leaves, label * WIDTH), first_leaf) + weight)
    so_far = load(one_leaf, label * WIDTH) + weight
    store(one_leaf, label * WIDTH, so_far)
    return so_far


@inlined
def _record_costs(scratch: StumpScratch, side: int, total: Floats, right_in_leaf: Floats) -> None:
    right = right_in_leaf
    for slot in range(0, len(scratch.two_leaves[side]), WIDTH):
        right = _larger(right, load(scratch.two_leaves[side], slot) - SPLIT_PRICE)
    store(scratch.leaf_costs[side], 0, total - right_in_leaf)
    store(scratch.stump_costs[side], 0, total - right)


@inlined
def _larger(first: Floats, second: Floats) -> Floats:
    return where(first > second, first, second)


@helper
def _clear(scratch: StumpScratch) -> None:
    for side in range(2):
        for slot in range(len(scratch.one_leaf[side])):
            scratch.one_leaf[side][slot] = scratch.two_leaves[side][slot] = 0.0


@helper
def improve_stump(
    node: SortedRows,
    scratch: StumpScratch,
    side_rows: np.ndarray,
    size: float,
    ordering: int,
    min_size: int,
    best: Record,
) -> None:
    """Replace `best` if a split on `ordering` costs less. `side_rows` marks the rows, whose sizes add up to `size`."""
    _clear(scratch)
    one_leaf, two_leaves = scratch.one_leaf[LOW], scratch.two_leaves[LOW]
    rows, ranks = node.rows[ordering], node.ranks[ordering]
    for label in range(len(scratch.cuts)):
        scratch.cuts[label] = NO_SPLIT
    total = size_so_far = best_leaf = first_leaf = 0.0
    cut = previous_rank = NO_SPLIT
    for position in range(node.lengths[ordering].n_rows):
        row = rows[position]
        if not side_rows[row]:
            continue
        if ranks[row] != previous_rank and best_leaf > first_leaf and min_size <= size_so_far <= size - min_size:
            first_leaf, cut = best_leaf, previous_rank
        label, weight = node.labels[row], node.weights[row]
        if first_leaf > two_leaves[label]:
            two_leaves[label], scratch.cuts[label] = first_leaf, cut
        two_leaves[label] += weight
        one_leaf[label] += weight
        best_leaf = max(best_leaf, one_leaf[label])
        total += weight
        size_so_far += node.sizes[row]
        previous_rank = ranks[row]
    for label in range(len(scratch.cuts)):
        cost = total - two_leaves[label] + SPLIT_PRICE
        if cost < best.cost:
            best.cost, best.ordering, best.threshold = cost, ordering, scratch.cuts[label]
