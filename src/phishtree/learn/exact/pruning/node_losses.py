"""The loss that each node of a tree would have on validation rows, if it were a leaf."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.criteria import TargetSums, criterion_for
from phishtree.learn.exact.pruning.arrivals import total_by_node
from phishtree.learn.metrics import LEAST_PROBABILITY
from phishtree.learn.settings import Settings
from phishtree.learn.simd.views import by_reference
from phishtree.learn.training_set import ValidationSet
from phishtree.runtime.kernels import helper, kernel
from phishtree.tree.arrays import Tree

# The weights of fractional instances do not add up exactly, and rounding must not count as an improvement.
ROUNDING = 1e-9
# The scorings that add up over leaves, as kernels know them.
ERRORS, BRIER, LOG_LOSS = range(3)
CLASS_LOSSES = {"accuracy": ERRORS, "brier": BRIER, "log_loss": LOG_LOSS}


def losses_as_leaf(tree: Tree, validation: ValidationSet, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """For each node: its total loss, and the weight that reaches it."""
    target, weights = validation.target, validation.weights
    leaf_loss = criterion_for(settings.criterion, target).leaf_loss
    if leaf_loss is None:
        class_weights = class_weights_by_node(tree, validation)
        losses = np.empty(len(tree))
        _fill_losses(_LeafLosses(CLASS_LOSSES[settings.pruning_score], tree.value, class_weights, losses))
        return losses, class_weights.sum(axis=1)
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


class _LeafLosses(NamedTuple):
    loss: int
    probabilities: np.ndarray
    class_weights: np.ndarray
    losses: np.ndarray


@kernel
def _fill_losses(leaf_losses: _LeafLosses) -> None:
    job = by_reference(leaf_losses)
    for node in range(len(job.losses)):
        job.losses[node] = class_loss(job.loss, job.probabilities[node], job.class_weights[node])


@helper
def class_loss(loss: int, probabilities: np.ndarray, class_weights: np.ndarray) -> float:
    """One leaf's total loss. `class_weights` may go on to classes that the tree does not know."""
    weight = 0.0
    for label in range(len(class_weights)):
        weight += class_weights[label]
    if loss == ERRORS:
        predicted = 0
        for label in range(len(probabilities)):
            if probabilities[label] > probabilities[predicted]:
                predicted = label
        return weight - class_weights[predicted]
    total = weight if loss == BRIER else 0.0
    for label in range(len(probabilities)):
        probability = probabilities[label]
        if loss == BRIER:
            total += probability * (weight * probability - 2 * class_weights[label])
        elif class_weights[label] > 0:
            total -= class_weights[label] * np.log(max(probability, LEAST_PROBABILITY))
    return total
