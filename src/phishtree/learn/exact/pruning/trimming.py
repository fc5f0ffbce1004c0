"""Whole-tree passes that the prunings share."""

import heapq

import numpy as np

from phishtree.runtime.kernels import kernel
from phishtree.tree.arrays import Tree


def trim(tree: Tree, splits: np.ndarray) -> Tree:
    """The tree in which only the nodes marked in `splits` are still split."""
    splits = splits & (tree.n_children > 0)
    reached = np.zeros(len(tree), bool)
    _mark_reached(tree.first_child, tree.n_children, splits, reached)
    return tree.select(reached, splits & reached)


def keep_best_leaves(tree: Tree, most_leaves: int, added_leaves: np.ndarray) -> Tree:
    """The tree that best-first growth would give. `added_leaves` says how many leaves each node's split adds."""
    if 1 + added_leaves[tree.n_children > 0].sum() <= most_leaves:
        return tree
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


@kernel
def _mark_reached(first_child: np.ndarray, n_children: np.ndarray, splits: np.ndarray, reached: np.ndarray) -> None:
    reached[0] = True
    for node in range(len(reached)):
        if reached[node] and splits[node]:
            for child in range(first_child[node], first_child[node] + n_children[node]):
                reached[child] = True
