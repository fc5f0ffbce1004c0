"""Whole-tree passes that the prunings share."""

import heapq

import numpy as np

from phishtree.runtime.kernels import kernel
from phishtree.tree.arrays import AS_MISSING, LEAF, Tree


def trim(tree: Tree, splits: np.ndarray) -> Tree:
    """The tree in which only nodes marked in `splits` keep their tests."""
    splits, parents = splits & (tree.n_children > 0), tree.parents()
    reached = lowest_on_path(parents, splits)[parents] > 0
    reached[0] = True
    splits &= reached
    kept, n_levels = np.flatnonzero(reached), np.diff(tree.level_start)
    inner, kept_levels = splits[kept], np.repeat(splits, n_levels)

    def tests(array: np.ndarray, at_leaves: int) -> np.ndarray:
        return np.where(inner, array[kept], at_leaves)

    return Tree(
        column=tests(tree.column, LEAF),
        threshold=tests(tree.threshold, 0),
        first_child=(reached.cumsum(dtype=np.int32) - 1)[tests(tree.first_child, 0)],
        n_children=tests(tree.n_children, 0),
        missing_branch=tests(tree.missing_branch, 0),
        other_branch=tests(tree.other_branch, AS_MISSING),
        level_start=np.concatenate([[0], tests(n_levels, 0).cumsum()]),
        levels=tree.levels[kept_levels],
        level_branch=tree.level_branch[kept_levels],
        weight=tree.weight[kept],
        value=tree.value[kept],
        score=tests(tree.score, 0),
        gain=tests(tree.gain, 0),
    )


def keep_best_leaves(tree: Tree, most_leaves: int, extra_leaves: np.ndarray) -> Tree:
    """The tree that growing the most gainful node first would give. A test adds its `extra_leaves`."""
    splits, n_leaves, frontier = np.zeros(len(tree), bool), 1, [(0.0, 0)]
    while frontier and n_leaves < most_leaves:
        _, node = heapq.heappop(frontier)
        if tree.n_children[node] and n_leaves + extra_leaves[node] <= most_leaves:
            splits[node], n_leaves = True, n_leaves + extra_leaves[node]
            for child in range(tree.first_child[node], tree.first_child[node] + tree.n_children[node]):
                heapq.heappush(frontier, (-tree.gain[child], child))
    return trim(tree, splits)


def sum_of_children(tree: Tree, values: np.ndarray) -> np.ndarray:
    return np.bincount(tree.parents()[1:], values[1:], len(tree))


def lowest_on_path(parents: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each node, the least of its own value and its ancestors'."""
    lowest = values.astype(np.float64)
    _pass_down_lowest(parents, lowest)
    return lowest


@kernel
def _pass_down_lowest(parents: np.ndarray, values: np.ndarray) -> None:
    for node in range(1, len(parents)):
        values[node] = min(values[node], values[parents[node]])
