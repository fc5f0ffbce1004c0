"""Shrink each node's class probabilities toward its parent's, the more so the fewer rows they rest on.

This is hierarchical shrinkage (Agarwal and others, 2022): each step from a parent's class frequencies to a child's is
divided by 1 + smoothing / the parent's rows. We add CHILD_PRIOR / the child's rows, so that a tiny leaf is not
trusted for having a large parent. Every node then mixes in the root's frequencies, so no class gets probability 0.
"""

from dataclasses import replace

import numpy as np

from phishtree.runtime.kernels import frozen, kernel
from phishtree.tree.arrays import Tree

CHILD_PRIOR = 1.0


def smooth(tree: Tree, smoothing: float, row_weight: float) -> Tree:
    """`row_weight` is the weight of an average row."""
    if not smoothing:
        return tree
    probabilities = shrunk_values(tree, tree.parents(), smoothing, row_weight)
    return replace(tree, value=probabilities, unsmoothed_value=tree.value)


def shrunk_values(tree: Tree, parents: np.ndarray, smoothing: float, row_weight: float) -> np.ndarray:
    if not smoothing:
        return tree.value
    probabilities = np.empty(tree.value.shape)
    _shrink(parents, tree.weight / row_weight, frozen(tree.value), float(smoothing), probabilities)
    return probabilities


@kernel
def _shrink(
    parents: np.ndarray, n_rows: np.ndarray, frequencies: np.ndarray, smoothing: float, probabilities: np.ndarray
) -> None:
    for label in range(frequencies.shape[1]):
        probabilities[0, label] = frequencies[0, label]
    for node in range(1, len(parents)):
        parent = parents[node]
        trust = n_rows[node] / (n_rows[node] * (1 + smoothing / n_rows[parent]) + CHILD_PRIOR)
        for label in range(frequencies.shape[1]):
            step = frequencies[node, label] - frequencies[parent, label]
            probabilities[node, label] = max(probabilities[parent, label] + trust * step, 0.0)
