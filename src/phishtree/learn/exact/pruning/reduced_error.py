"""Judge each node on rows that the tree did not learn from, and prune by that: "pre" and "post"."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.exact.pruning.node_losses import ROUNDING, losses_as_leaf
from phishtree.learn.exact.pruning.trimming import sum_of_children, trim
from phishtree.learn.settings import Settings
from phishtree.learn.training_set import ValidationSet
from phishtree.runtime.kernels import kernel
from phishtree.tree.arrays import Tree


class Comparison(NamedTuple):
    """By node: its validation loss as a leaf and as a split, the weight that reaches it, and whether it stays split."""

    as_leaf: np.ndarray
    as_split: np.ndarray
    weight: np.ndarray
    keeps: np.ndarray


def pre_prune(tree: Tree, validation: ValidationSet, settings: Settings) -> Tree:
    return trim(tree, compare_with_children(tree, validation, settings).keeps)


def post_prune(tree: Tree, validation: ValidationSet, settings: Settings) -> Tree:
    return trim(tree, compare_with_subtrees(tree, validation, settings).keeps)


def compare_with_children(tree: Tree, validation: ValidationSet, settings: Settings) -> Comparison:
    """Keep a split only if its children, as leaves, beat the node. Stopping growth there gives the same tree."""
    losses, weight = losses_as_leaf(tree, validation, settings)
    as_split = sum_of_children(tree, losses)
    return Comparison(losses, as_split, weight, as_split < losses * (1 - ROUNDING))


def compare_with_subtrees(tree: Tree, validation: ValidationSet, settings: Settings) -> Comparison:
    """Bottom-up, a subtree becomes a leaf unless it does better than one, or no validation row reaches it."""
    losses, weight = losses_as_leaf(tree, validation, settings)
    least_losses, keeps = losses.copy(), weight == 0
    _keep_improvements(tree.first_child, tree.n_children, least_losses, keeps, settings.keep_on_tie)
    return Comparison(losses, sum_of_children(tree, least_losses), weight, keeps)


@kernel
def _keep_improvements(
    first_child: np.ndarray, n_children: np.ndarray, losses: np.ndarray, keeps: np.ndarray, keep_on_tie: bool
) -> None:
    for node in range(len(losses) - 1, -1, -1):
        as_subtree = 0.0
        for child in range(first_child[node], first_child[node] + n_children[node]):
            as_subtree += losses[child]
        is_no_worse = as_subtree <= losses[node] * (1 + ROUNDING)
        if n_children[node] > 0 and (is_no_worse if keep_on_tie else as_subtree < losses[node] * (1 - ROUNDING)):
            losses[node], keeps[node] = as_subtree, True
