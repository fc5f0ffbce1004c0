"""Passes over a grown tree that rank its pruned subtrees and score them all at once."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.exact.pruning.node_losses import class_loss
from phishtree.learn.simd.views import by_reference
from phishtree.learn.smoothing import shrink
from phishtree.runtime.kernels import inlined, kernel
from phishtree.tree.arrays import Tree


def entropy_gains(tree: Tree) -> np.ndarray:
    """The nats that each split of a Gini tree removes, discounted as its own gain was for having many levels."""
    gains = np.zeros(len(tree))
    _fill_entropy_gains(_EntropyGains(tree.for_kernel(), np.empty(len(tree)), np.empty(len(tree)), gains))
    return gains


def score_subtrees(
    tree: Tree,
    first_step: np.ndarray,
    n_steps: int,
    class_weights: np.ndarray,
    loss: int,
    smoothings: np.ndarray,
    row_weight: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The loss by smoothing and step of pruning, and the leaves by step. A node is not split from its `first_step`."""
    # One more entry takes the end of the root's range of steps.
    loss_changes, leaf_changes = np.zeros((len(smoothings), n_steps + 1)), np.zeros(n_steps + 1)
    job = _SubtreeScoring(
        tree=tree.for_kernel(),
        loss=loss,
        smoothings=smoothings,
        row_weight=row_weight,
        first_step=first_step,
        class_weights=class_weights,
        probabilities=np.empty(tree.value.shape),
        loss_changes=loss_changes,
        leaf_changes=leaf_changes,
    )
    _score_subtrees(job)
    return loss_changes.cumsum(axis=1)[:, :-1], leaf_changes.cumsum()[:-1]


class _EntropyGains(NamedTuple):
    tree: Tree
    gini: np.ndarray  # This and `entropy` are each node's weighted impurity.
    entropy: np.ndarray
    gains: np.ndarray


@kernel
def _fill_entropy_gains(impurities: _EntropyGains) -> None:
    job = by_reference(impurities)
    tree = job.tree
    for node in range(len(tree.weight) - 1, -1, -1):
        gini = entropy = 0.0
        for label in range(len(tree.value[node])):
            share = tree.value[node][label]
            if 0 < share < 1:
                gini += tree.weight[node] * share * (1 - share)
                entropy -= tree.weight[node] * share * np.log(share)
        job.gini[node], job.entropy[node] = gini, entropy
        for child in range(tree.first_child[node], tree.first_child[node] + tree.n_children[node]):
            gini -= job.gini[child]
            entropy -= job.entropy[child]
        if tree.gain[node] > 0 and gini > 0:
            job.gains[node] = max(entropy, 0.0) * min(tree.gain[node] / gini, 1.0)


class _SubtreeScoring(NamedTuple):
    tree: Tree
    loss: int
    smoothings: np.ndarray
    row_weight: float
    first_step: np.ndarray
    class_weights: np.ndarray
    probabilities: np.ndarray
    loss_changes: np.ndarray  # By smoothing and step: the change from the step before.
    leaf_changes: np.ndarray


@kernel
def _score_subtrees(scoring: _SubtreeScoring) -> None:
    """A node is a leaf from the step that removes its own split up to the step that removes its parent's."""
    job = by_reference(scoring)
    tree = job.tree
    for candidate in range(len(job.smoothings)):
        shrink(tree, job.smoothings[candidate], job.row_weight, job.probabilities)
        _add_leaf(job, candidate, 0, len(job.leaf_changes) - 1)
        for parent in range(len(tree.weight)):
            for child in range(tree.first_child[parent], tree.first_child[parent] + tree.n_children[parent]):
                _add_leaf(job, candidate, child, job.first_step[parent])


@inlined
def _add_leaf(job: _SubtreeScoring, candidate: int, node: int, end_step: int) -> None:
    first_step = job.first_step[node]
    if first_step < end_step:
        loss = class_loss(job.loss, job.probabilities[node], job.class_weights[node])
        job.loss_changes[candidate][first_step] += loss
        job.loss_changes[candidate][end_step] -= loss
        if candidate == 0:
            job.leaf_changes[first_step] += 1
            job.leaf_changes[end_step] -= 1
