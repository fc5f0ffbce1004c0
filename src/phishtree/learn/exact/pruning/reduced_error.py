"""Judge each node on rows that the tree did not learn from, and prune by that: "pre" and "post"."""

import numpy as np

from phishtree.learn.exact.pruning.node_losses import ROUNDING, losses_as_leaf
from phishtree.learn.exact.pruning.trimming import sum_of_children, trim
from phishtree.learn.settings import Settings
from phishtree.learn.training_set import ValidationSet
from phishtree.runtime.kernels import kernel
from phishtree.tree.arrays import Tree


def pre_prune(tree: Tree, validation: ValidationSet, settings: Settings) -> Tree:
    """Keep a split only if its children, as leaves, beat the node. Stopping growth there gives the same tree."""
    losses, _ = losses_as_leaf(tree, validation, settings)
    return trim(tree, sum_of_children(tree, losses) < losses * (1 - ROUNDING))


def post_prune(tree: Tree, validation: ValidationSet, settings: Settings) -> Tree:
    """Bottom-up, a subtree becomes a leaf unless it does better than one, or no validation row reaches it."""
    losses, weight = losses_as_leaf(tree, validation, settings)
    splits = weight == 0
    _keep_improvements(tree.first_child, tree.n_children, losses, splits)
    return trim(tree, splits)


@kernel
def _keep_improvements(first_child: np.ndarray, n_children: np.ndarray, losses: np.ndarray, splits: np.ndarray) -> None:
    for node in range(len(losses) - 1, -1, -1):
        as_subtree = 0.0
        for child in range(first_child[node], first_child[node] + n_children[node]):
            as_subtree += losses[child]
        if n_children[node] > 0 and as_subtree < losses[node] * (1 - ROUNDING):
            losses[node], splits[node] = as_subtree, True
