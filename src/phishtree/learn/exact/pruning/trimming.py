"""Whole-tree passes that the prunings share."""

import heapq

import numpy as np

from phishtree.runtime.kernels import kernel
from phishtree.tree.arrays import Tree


def trim(tree: Tree, splits: np.ndarray) -> Tree:
    """The tree in which only the nodes marked in `splits` are still split."""
    splits = splits & (tree.n_children > 0)
    parents = tree.parents()
    reached = lowest_on_path(parents, splits)[parents] > 0
    reached[0] = True
    return tree.select(reached, splits & reached)


def keep_best_leaves(tree: Tree, most_leaves: int, added_leaves: np.ndarray) -> Tree:
    """The tree that best-first growth would give. `added_leaves` says how many leaves each node's split adds."""
    splits = np.zeros(len(tree), bool)
    n_leaves = 1
    frontier = [(0.0, 0)]
    while frontier and n_leaves < most_leaves:
        _, node = heapq.heappop(frontier)
        if tree.n_children[node] and n_leaves + added_leaves[node] <= most_leaves:
            splits[node] = True
            n_leaves += added_leaves[node]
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
