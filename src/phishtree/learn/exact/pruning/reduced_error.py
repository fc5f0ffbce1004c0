"""Judge each node on rows that the tree did not learn from, and prune by that: "pre" and "post"."""

import numpy as np

from phishtree.learn.exact.pruning.arrivals import total_by_node
from phishtree.learn.exact.pruning.trimming import sum_of_children, trim
from phishtree.learn.training_set import ValidationSet
from phishtree.runtime.kernels import kernel
from phishtree.tree.arrays import Tree

# The weights of fractional instances do not add up exactly, and rounding must not count as an improvement.
ROUNDING = 1e-9


def losses_as_leaf(tree: Tree, validation: ValidationSet) -> tuple[np.ndarray, np.ndarray]:
    """For each node: the weight it would get wrong as a leaf (or its squared error), and all that reaches it."""
    table, target, weights = validation.table, validation.target, validation.weights
    if target.classes is None:
        # Measuring from the root's mean keeps precision.
        distances, means = target.values - tree.value[0, 0], tree.value[:, 0] - tree.value[0, 0]
        moments = np.column_stack([weights, weights * distances, weights * distances**2])
        weight, total, squares = total_by_node(tree, table, np.zeros(len(target), np.int64), moments, 3).T
        return squares - 2 * means * total + weight * means**2, weight
    class_weights = total_by_node(tree, table, target.values.astype(np.int64), weights[:, None], len(target.classes))
    weight = class_weights.sum(axis=1)
    return weight - class_weights[np.arange(len(tree)), tree.value.argmax(axis=1)], weight


def pre_prune(tree: Tree, validation: ValidationSet) -> Tree:
    """Keep a split only if its children, as leaves, beat the node. Stopping growth there gives the same tree."""
    losses, _ = losses_as_leaf(tree, validation)
    return trim(tree, sum_of_children(tree, losses) < losses * (1 - ROUNDING))


def post_prune(tree: Tree, validation: ValidationSet) -> Tree:
    """Bottom-up, a subtree becomes a leaf unless it does better than one, or no validation row reaches it."""
    losses, weight = losses_as_leaf(tree, validation)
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
