"""Shrink each node's class probabilities toward its parent's, the more so the fewer rows they rest on.

This is hierarchical shrinkage (Agarwal and others, 2022): each step from a parent's class frequencies to a child's is
divided by 1 + smoothing / the parent's rows. We add CHILD_PRIOR / the child's rows, so that a tiny leaf is not
trusted for having a large parent. Every node then mixes in the root's frequencies, so no class gets probability 0.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phishtree.learn.simd.views import by_reference, copy
from phishtree.runtime.kernels import helper, kernel
from phishtree.tree.arrays import Tree

CHILD_PRIOR = 1.0


def smooth(tree: Tree, smoothing: float, row_weight: float) -> Tree:
    """`row_weight` is the weight of an average row."""
    if not smoothing:
        return tree
    probabilities = np.empty(tree.value.shape)
    _smooth(_Smoothing(tree.for_kernel(), float(smoothing), row_weight, probabilities))
    return replace(tree, value=probabilities, unsmoothed_value=tree.value)


class _Smoothing(NamedTuple):
    tree: Tree
    smoothing: float
    row_weight: float
    probabilities: np.ndarray


@kernel
def _smooth(smoothing: _Smoothing) -> None:
    job = by_reference(smoothing)
    shrink(job.tree, job.smoothing, job.row_weight, job.probabilities)


@helper
def shrink(tree: Tree, smoothing: float, row_weight: float, probabilities: np.ndarray) -> None:
    """Fill in every node's smoothed probabilities. A smoothing of 0 leaves them as they are."""
    child_prior = CHILD_PRIOR * row_weight if smoothing else 0.0
    copy(probabilities[0], tree.value[0], len(tree.value[0]))
    for parent in range(len(tree.weight)):
        for child in range(tree.first_child[parent], tree.first_child[parent] + tree.n_children[parent]):
            trust = 0.0  # An empty branch answers as its parent does.
            if tree.weight[child] > 0:
                trust = 1 / (1 + smoothing * row_weight / tree.weight[parent] + child_prior / tree.weight[child])
            for label in range(len(tree.value[0])):
                step = tree.value[child][label] - tree.value[parent][label]
                probabilities[child][label] = max(probabilities[parent][label] + trust * step, 0.0)
