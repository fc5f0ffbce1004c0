"""The loss that each node of a tree would have on validation rows, if it were a leaf."""

import numpy as np

from phishtree.learn.criteria import TargetSums, criterion_for
from phishtree.learn.exact.pruning.arrivals import total_by_node
from phishtree.learn.metrics import LEAST_PROBABILITY
from phishtree.learn.settings import Settings
from phishtree.learn.training_set import ValidationSet
from phishtree.tree.algorithms import Scoring
from phishtree.tree.arrays import Tree

# The weights of fractional instances do not add up exactly, and rounding must not count as an improvement.
ROUNDING = 1e-9


def losses_as_leaf(tree: Tree, validation: ValidationSet, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """For each node: its total loss, and the weight that reaches it."""
    target, weights = validation.target, validation.weights
    leaf_loss = criterion_for(settings.criterion, target).leaf_loss
    if leaf_loss is None:
        class_weights = class_weights_by_node(tree, validation)
        return class_losses(tree.value, class_weights, settings.pruning_score), class_weights.sum(axis=1)
    origin = tree.value[0, 0]
    distances = target.values - origin
    moments = np.column_stack([weights, weights * distances, weights * distances**2])
    sums = TargetSums(origin, *total_by_node(tree, validation.table, np.zeros(len(target), np.int64), moments, 3).T)
    return leaf_loss(tree.value[:, 0], sums), sums.weight


def class_weights_by_node(tree: Tree, validation: ValidationSet) -> np.ndarray:
    target = validation.target
    assert target.classes is not None
    labels, weights = target.values.astype(np.int64), validation.weights[:, None]
    return total_by_node(tree, validation.table, labels, weights, len(target.classes))


def class_losses(probabilities: np.ndarray, class_weights: np.ndarray, scoring: Scoring) -> np.ndarray:
    """By node. `class_weights` may go on to classes that the tree does not know."""
    known = class_weights[:, : probabilities.shape[1]]
    if scoring == "log_loss":
        return -np.einsum("ij,ij->i", known, np.log(np.maximum(probabilities, LEAST_PROBABILITY)))
    if scoring == "brier":
        squares = np.einsum("ij,ij->i", probabilities, probabilities)
        return np.einsum("ij->i", class_weights) * (1 + squares) - 2 * np.einsum("ij,ij->i", known, probabilities)
    return class_weights.sum(axis=1) - known[np.arange(len(known)), probabilities.argmax(axis=1)]
