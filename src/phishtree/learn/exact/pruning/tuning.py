"""The default tree: its smallest leaf, its smoothing and its size, chosen together by its held-out probabilities.

Counting errors would remove every split that only tells a low risk from a high one. So subtrees are ranked by the
deviance that they remove for each leaf, which unlike Gini impurity means as much at a rate of 1% as at 50%, and
judged by a score of their probabilities.
"""

import math
from dataclasses import dataclass

import numpy as np

from phishtree.learn.criteria import ENTROPY
from phishtree.learn.exact.learner import ExactLearner
from phishtree.learn.exact.pruning.arrivals import class_weights_by_node
from phishtree.learn.exact.pruning.cost_complexity import find_pruning_order
from phishtree.learn.exact.pruning.node_losses import CLASS_LOSSES, ERRORS
from phishtree.learn.exact.pruning.subtrees import entropy_gains, score_subtrees
from phishtree.learn.exact.pruning.trimming import trim
from phishtree.learn.metrics import roc_auc
from phishtree.learn.smoothing import smooth
from phishtree.learn.training_set import ValidationSet
from phishtree.tree.algorithms import Scoring
from phishtree.tree.arrays import Tree

SMOOTHINGS = (1.0, 8.0, 32.0, 128.0, 512.0)
# The prices of a leaf that are tried, in deviance, rise from this one by three steps to each doubling.
LOWEST_PRICE = 0.4
STEPS_A_DOUBLING = 3
# Held-out losses are noisy, so each price's is averaged with its neighbours' by these weights.
NEIGHBOUR_WEIGHTS = np.array([1, 2, 3, 2, 1]) / 9
# A tree must be read, so its loss is multiplied by 1 + SIZE_PENALTY * log(1 + leaves / READABLE_LEAVES). Each leaf
# of a small tree must then lower the loss by 0.06%, and doubling a large tree must lower it by 4%.
SIZE_PENALTY = 0.06
READABLE_LEAVES = 100
# Among hundreds of classes even a good tree has a high loss, which that factor would outweigh. So a smaller tree may
# give up only this share of what the best tree gains on one leaf, or a share of the loss that may well be noise.
MOST_GAIN_GIVEN_UP = 0.25
NOISE_IN_LOSS = 0.02
# Not 0, so that size still decides among perfect trees.
LEAST_LOSS = 1e-100


@dataclass(frozen=True)
class Choice:
    min_leaf_rows: int
    smoothing: float
    price: float


class Tuner:
    """The candidates for one training set, and how to score and choose among them."""

    def __init__(self, learner: ExactLearner) -> None:
        data = learner.data
        assert data.target.classes is not None
        self.learner = learner
        self.scoring: Scoring = data.settings.pruning_score
        self.smoothings = np.array(SMOOTHINGS if data.settings.smoothing is None else [data.settings.smoothing], float)
        # Large leaves keep a noisy table's splits away from its outliers, and small ones let a clean rule be exact.
        smallest, large = learner.policy.min_leaf_rows, learner.large_leaf_rows
        self.leaf_sizes = (smallest, large) if large and not learner.policy.multiway else (smallest,)
        most_deviance = 2 * len(data) * math.log(max(len(data.target.classes), 2))
        n_steps = math.ceil(STEPS_A_DOUBLING * math.log2(most_deviance / LOWEST_PRICE)) + len(NEIGHBOUR_WEIGHTS)
        self.prices = np.append(0, LOWEST_PRICE * 2 ** (np.arange(n_steps) / STEPS_A_DOUBLING))

    def losses(self, tree: Tree, validation: ValidationSet) -> tuple[np.ndarray, np.ndarray]:
        """The tree's total validation loss by smoothing and price, and its number of leaves by price."""
        first_step = self.prices.searchsorted(self.removal_prices(tree))
        class_weights, row_weight = class_weights_by_node(tree, validation), self.learner.data.row_weight
        loss = CLASS_LOSSES.get(self.scoring, ERRORS)
        losses, n_leaves = score_subtrees(
            tree, first_step, len(self.prices), class_weights, loss, self.smoothings, row_weight
        )
        if self.scoring == "roc_auc":  # It does not add up over leaves, so each subtree is scored whole.
            end_step = first_step[tree.parents()]
            end_step[0] = len(self.prices)
            for row, smoothing in zip(losses, self.smoothings, strict=True):
                probabilities = smooth(tree, smoothing, row_weight).value
                subtrees = ((first_step <= step) & (step < end_step) for step in range(len(self.prices)))
                row[:] = [_ranking_loss(probabilities[leaves], class_weights[leaves]) for leaves in subtrees]
        return losses, n_leaves

    def choose(self, losses: np.ndarray, n_leaves: np.ndarray) -> Choice:
        """From the losses by leaf size, smoothing and price, and the leaves by leaf size and price."""
        reach = len(NEIGHBOUR_WEIGHTS) // 2
        neighbours = np.arange(len(self.prices))[:, None] + np.arange(-reach, reach + 1)
        averaged = losses.take(neighbours, axis=2, mode="clip") @ NEIGHBOUR_WEIGHTS
        size_factors = 1 + SIZE_PENALTY * np.log1p(n_leaves / READABLE_LEAVES)
        costs = np.maximum(averaged, LEAST_LOSS) * size_factors[:, None]
        best, one_leaf = averaged.min(), averaged[:, :, -1].min()
        costs[averaged > best + max(MOST_GAIN_GIVEN_UP * (one_leaf - best), NOISE_IN_LOSS * one_leaf)] = np.inf
        # Of candidates that differ by rounding alone, take the first.
        size, smoothing, price = np.argwhere(costs <= costs.min() * (1 + 1e-9))[0]
        return Choice(self.leaf_sizes[size], self.smoothings.item(smoothing), self.prices[price])

    def prune(self, tree: Tree, price: float) -> Tree:
        return trim(tree, self.removal_prices(tree) > price)

    def removal_prices(self, tree: Tree) -> np.ndarray:
        """By node: the price of a leaf from which it is not split."""
        return find_pruning_order(tree, self.deviance_gains(tree)).alphas

    def deviance_gains(self, tree: Tree) -> np.ndarray:
        if self.learner.policy.criterion == ENTROPY:
            nats = np.maximum(tree.gain, 0) * math.log(2)
        else:
            nats = entropy_gains(tree)
        return nats * (2 / self.learner.data.row_weight)


def _ranking_loss(probabilities: np.ndarray, class_weights: np.ndarray) -> float:
    """1 - ROC AUC, times the weight of the rows, as the other losses are totals too."""
    leaves, labels = np.nonzero(class_weights)
    area = roc_auc(labels, probabilities[leaves], class_weights[leaves, labels])
    return 0.0 if math.isnan(area) else (1 - area) * class_weights.sum()
