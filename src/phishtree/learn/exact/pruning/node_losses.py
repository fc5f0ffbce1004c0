"""The loss that each node of a tree would have on validation rows, if it were a leaf."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.criteria import SQUARED_ERROR, criterion_for
from phishtree.learn.exact.impurity import row_loss
from phishtree.learn.exact.pruning.arrivals import class_weights_by_node
from phishtree.learn.metrics import LEAST_PROBABILITY
from phishtree.learn.settings import Settings
from phishtree.learn.simd.views import by_reference
from phishtree.learn.training_set import ValidationSet
from phishtree.runtime.kernels import helper, kernel
from phishtree.tree.arrays import Tree
from phishtree.tree.routing import PackedTrees, RowBlock, chunks, find_terminal_nodes, pack_trees, row_block

# The weights of fractional instances do not add up exactly, and rounding must not count as an improvement.
ROUNDING = 1e-9
# The scorings that add up over leaves, as kernels know them.
ERRORS, BRIER, LOG_LOSS = range(3)
CLASS_LOSSES = {"accuracy": ERRORS, "brier": BRIER, "log_loss": LOG_LOSS}


def losses_as_leaf(tree: Tree, validation: ValidationSet, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """For each node: its total loss, and the weight that reaches it."""
    criterion = criterion_for(settings.criterion, validation.target)
    if not criterion.is_regression:
        class_weights = class_weights_by_node(tree, validation)
        losses = np.empty(len(tree))
        _fill_losses(_LeafLosses(CLASS_LOSSES[settings.pruning_score], tree.value, class_weights, losses))
        return losses, class_weights.sum(axis=1)
    # A given squared error judges a tree that was grown by any criterion.
    code = SQUARED_ERROR if settings.scoring else criterion.code
    packed, totals = pack_trees([tree]), np.zeros((2, len(tree)))
    for chunk in chunks(validation.table, 1):
        targets, weights = validation.target.values[chunk].copy(), validation.weights[chunk].copy()
        _add_row_losses(packed, row_block(validation.table, chunk), code, targets, weights, totals)
    return totals[0], totals[1]


@kernel
def _add_row_losses(
    packed: PackedTrees, rows: RowBlock, criterion: int, targets: np.ndarray, weights: np.ndarray, totals: np.ndarray
) -> None:
    """Add each row's loss, and its weight, to every node from its leaf up to the root."""
    find_terminal_nodes(packed, packed.roots[0], rows)
    for row in range(rows.n_rows):
        node = rows.nodes[row]
        while True:
            totals[0, node] += weights[row] * row_loss(criterion, targets[row], packed.value[node, 0])
            totals[1, node] += weights[row]
            if node == 0:
                break
            node = packed.parent[node]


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
