"""The default tree: its smallest leaf, its smoothing and its size, chosen together by its held-out probabilities.

Counting errors would remove every split that only tells a low risk from a high one. So subtrees are ranked by the
deviance that they remove for each leaf, which unlike Gini impurity means as much at a rate of 1% as at 50%, and
judged by a score of their probabilities.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from phishtree.learn.criteria import ENTROPY
from phishtree.learn.exact.learner import ExactLearner
from phishtree.learn.exact.pruning.cost_complexity import find_pruning_order
from phishtree.learn.exact.pruning.node_losses import class_losses, class_weights_by_node
from phishtree.learn.exact.pruning.trimming import sum_of_children, trim
from phishtree.learn.metrics import roc_auc
from phishtree.learn.smoothing import shrunk_values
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
        self.smoothings = SMOOTHINGS if data.settings.smoothing is None else (data.settings.smoothing,)
        # Large leaves keep a noisy table's splits away from its outliers, and small ones let a clean rule be exact.
        smallest, large = learner.policy.min_leaf_rows, round(math.sqrt(len(data)))
        tunes_leaf = not learner.policy.multiway and large > 2 * smallest
        self.leaf_sizes = (smallest, large) if tunes_leaf else (smallest,)
        most_deviance = 2 * len(data) * math.log(max(len(data.target.classes), 2))
        n_steps = math.ceil(STEPS_A_DOUBLING * math.log2(most_deviance / LOWEST_PRICE)) + len(NEIGHBOUR_WEIGHTS)
        self.prices = np.append(0, LOWEST_PRICE * 2 ** (np.arange(n_steps) / STEPS_A_DOUBLING))

    def losses(self, tree: Tree, validation: ValidationSet) -> tuple[np.ndarray, np.ndarray]:
        """The tree's total validation loss by smoothing and price, and its number of leaves by price."""
        parents, row_weight = tree.parents(), self.learner.data.row_weight
        # A node is a leaf from the price that removes its split up to the price that removes its parent's.
        start = self.prices.searchsorted(self._removal_prices(tree))
        stop = start[parents]
        stop[0] = len(self.prices)
        leaves = np.flatnonzero(start < stop)
        start, stop = start[leaves], stop[leaves]
        class_weights = class_weights_by_node(tree, validation)[leaves]

        def total_by_price(by_leaf: np.ndarray | None) -> np.ndarray:
            n_bins = len(self.prices) + 1
            return (np.bincount(start, by_leaf, n_bins) - np.bincount(stop, by_leaf, n_bins)).cumsum()[:-1]

        losses = np.empty((len(self.smoothings), len(self.prices)))
        for row, smoothing in zip(losses, self.smoothings, strict=True):
            probabilities = shrunk_values(tree, parents, smoothing, row_weight).take(leaves, axis=0)
            if self.scoring == "roc_auc":
                subtrees = ((start <= step) & (step < stop) for step in range(len(self.prices)))
                row[:] = [_ranking_loss(probabilities[kept], class_weights[kept]) for kept in subtrees]
            else:
                row[:] = total_by_price(class_losses(probabilities, class_weights, self.scoring))
        return losses, total_by_price(None)

    def choose(self, losses: np.ndarray, n_leaves: np.ndarray) -> Choice:
        """From the losses by leaf size, smoothing and price, and the leaves by leaf size and price."""
        reach = len(NEIGHBOUR_WEIGHTS) // 2
        padded = np.pad(losses, ((0, 0), (0, 0), (reach, reach)), "edge")
        averaged = np.lib.stride_tricks.sliding_window_view(padded, len(NEIGHBOUR_WEIGHTS), axis=2) @ NEIGHBOUR_WEIGHTS
        size_factors = 1 + SIZE_PENALTY * np.log1p(n_leaves / READABLE_LEAVES)
        costs = np.maximum(averaged, LEAST_LOSS) * size_factors[:, None]
        # Of candidates that differ by rounding alone, take the first.
        size, smoothing, price = np.argwhere(costs <= costs.min() * (1 + 1e-9))[0]
        return Choice(self.leaf_sizes[size], self.smoothings[smoothing], self.prices[price])

    def prune(self, tree: Tree, price: float) -> Tree:
        return trim(tree, self._removal_prices(tree) > price)

    def _removal_prices(self, tree: Tree) -> np.ndarray:
        """By node: the price of a leaf from which it is not split."""
        bits = tree.gain if self.learner.policy.criterion == ENTROPY else _information_gains(tree)
        deviance = 2 * math.log(2) * bits / self.learner.data.row_weight
        return find_pruning_order(replace(tree, gain=deviance)).alphas * tree.weight[0]


def _information_gains(tree: Tree) -> np.ndarray:
    """The entropy that each split of a Gini tree removes, discounted as its own gain was for having many levels."""

    def decrease(impurity: np.ndarray) -> np.ndarray:
        weighted = impurity * tree.weight
        return weighted - sum_of_children(tree, weighted)

    shares = tree.value
    gini = decrease(1 - np.einsum("ij,ij->i", shares, shares))
    entropy = decrease(-np.einsum("ij,ij->i", shares, np.log2(np.maximum(shares, np.finfo(float).tiny))))
    kept_share = np.divide(tree.gain, gini, out=np.zeros(len(tree)), where=gini > 0)
    return entropy * kept_share.clip(0, 1)


def _ranking_loss(probabilities: np.ndarray, class_weights: np.ndarray) -> float:
    """1 - ROC AUC, times the weight of the rows, as the other losses are totals too."""
    leaves, labels = np.nonzero(class_weights)
    area = roc_auc(labels, probabilities[leaves], class_weights[leaves, labels])
    return 0.0 if math.isnan(area) else (1 - area) * class_weights.sum()
