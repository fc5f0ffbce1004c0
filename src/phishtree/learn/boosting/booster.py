"""Gradient boosting for log loss: each round fits regression trees to the Newton steps of the scores so far."""

import math
from typing import NamedTuple

import numpy as np

from phishtree.learn.builder import TreeBuilder
from phishtree.learn.criteria import CRITERIA
from phishtree.learn.exact.grower import grow_nodes
from phishtree.learn.exact.learner import ExactLearner
from phishtree.learn.exact.sample import make_sample, row_of
from phishtree.learn.fitted import FittedTrees
from phishtree.learn.simd.views import by_reference
from phishtree.learn.training_set import TrainingSet, ValidationSet
from phishtree.runtime.kernels import kernel
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import checkpoint, parallel_map
from phishtree.table.typed import Target
from phishtree.tree.arrays import Tree
from phishtree.tree.link_functions import LinkFunction, inverse_link
from phishtree.tree.model import Model

# Fewer validation rows than this cannot tell when to stop, so a small table gets a fixed number of rounds.
FEWEST_VALIDATION_ROWS = 30
ROUNDS_WITHOUT_STOPPING = 100
# After early stopping, this share of the rounds again learn from the validation rows too.
LAST_ROUNDS_SHARE = 0.25
MIN_ROW_HESSIAN = 1e-6
# The least sum of hessians in a leaf (XGBoost's `min_child_weight`).
MIN_LEAF_HESSIAN = 1.0
MIN_IMPROVEMENT = 1e-7
TREE_CRITERION = CRITERIA["squared_error"]


def fit_boosted(data: TrainingSet, validation: ValidationSet | None) -> FittedTrees:
    settings = data.settings
    most_rounds = settings.n_estimators or 1
    held = None  # Marks the validation rows, if they come out of `data`.
    if not settings.early_stopping:
        validation = None
    elif validation is None:
        held = data.hold_out()
        if np.count_nonzero(held) >= FEWEST_VALIDATION_ROWS:
            validation = data.as_validation(held)
        else:
            held = None
            most_rounds = min(most_rounds, ROUNDS_WITHOUT_STOPPING)
    with Progress("Boosting, round", None if validation else most_rounds) as progress:
        booster = _Booster(data, progress, data.weights_of(None if held is None else ~held))
        if validation is not None:
            validation_scores = _boost_to_best_round(booster, validation, most_rounds)
            n_rounds = len(booster.rounds)
            if held is not None:
                booster.scores[:, held] = validation_scores.T
                booster.weights = data.weights
                n_rounds += math.ceil(LAST_ROUNDS_SHARE * n_rounds)
            most_rounds = min(most_rounds, n_rounds)
        while len(booster.rounds) < most_rounds:
            booster.add_round()
    trees = [tree for round_trees in booster.rounds for tree in round_trees]
    baseline = tuple(booster.baseline.tolist())
    return FittedTrees(
        trees, TREE_CRITERION.gain_name, booster.learner.has_missing, "sum", booster.link_function, baseline
    )


def _boost_to_best_round(booster: "_Booster", validation: ValidationSet, most_rounds: int) -> np.ndarray:
    """Leave the booster as it was at the round of least validation loss, and give the validation scores then."""
    validation = validation.take(np.flatnonzero(validation.target.values < max(len(booster.baseline), 2)))
    table, labels, data = validation.table, validation.target.values, booster.data
    shares = validation.weights / validation.weights.sum()
    scores = np.tile(booster.baseline, (len(labels), 1))
    least_loss = np.inf
    best_round, best_scores, best_training_scores = 0, scores, booster.scores
    while len(booster.rounds) < min(most_rounds, best_round + data.settings.n_iter_no_change):
        trees = tuple(booster.add_round())
        added = Model("boosted", table.columns, "", None, trees, "", baseline=(0.0,) * len(trees), aggregation="sum")
        scores = scores + added.scores(table, data.threads)
        of_true_class = inverse_link(booster.link_function, scores)[np.arange(len(labels)), labels]
        loss = -np.sum(shares * np.log(np.maximum(of_true_class, 1e-15)))
        if loss < least_loss - MIN_IMPROVEMENT:
            least_loss = loss
            best_round, best_scores, best_training_scores = len(booster.rounds), scores, booster.scores.copy()
    booster.scores = best_training_scores
    del booster.rounds[best_round:]
    return best_scores


class _Booster:
    """The training rows' raw scores, by output, and the rounds of trees that improve them."""

    def __init__(self, data: TrainingSet, progress: Progress, weights: np.ndarray | None) -> None:
        assert data.target.classes is not None
        n_classes = max(len(data.target.classes), 2)
        counts = np.bincount(data.target.values, weights, n_classes)
        priors = np.log(np.maximum(counts / counts.sum(), 1e-15))
        self.baseline = priors[1:] - priors[0] if n_classes == 2 else priors
        self.link_function: LinkFunction = "logistic" if n_classes == 2 else "softmax"
        self.class_of_output = range(n_classes)[-len(self.baseline) :]
        self.scores = np.repeat(self.baseline[:, None], len(data), axis=1)
        self.data, self.progress, self.weights = data, progress, weights
        self.rounds: list[list[Tree]] = []
        self.learner = ExactLearner.prepare(data)
        self.policy = self.learner.policy._replace(
            criterion=TREE_CRITERION.code, min_leaf_weight=MIN_LEAF_HESSIAN, needs_positive_gain=True
        )

    def add_round(self) -> list[Tree]:
        checkpoint()
        probabilities = inverse_link(self.link_function, self.scores.T)
        n_trees, threads = len(self.baseline), self.data.threads
        trees_in_parallel = n_trees >= threads

        def add_tree(output: int) -> Tree:
            seed = self.data.seed(len(self.rounds) * n_trees + output)
            probability = probabilities[:, self.class_of_output[output]]
            return self._add_tree(output, probability, seed, 1 if trees_in_parallel else threads)

        self.rounds.append(parallel_map(add_tree, range(n_trees), threads if trees_in_parallel else 1))
        self.progress.advance()
        return self.rounds[-1]

    def _add_tree(self, output: int, probability: np.ndarray, seed: int, threads: int) -> Tree:
        settings, encoded = self.data.settings, self.learner.encoded
        hessian = np.maximum(probability * (1 - probability), MIN_ROW_HESSIAN)
        residual = (self.data.target.values == self.class_of_output[output]) - probability
        weights = hessian if self.weights is None else hessian * self.weights
        sample = make_sample(encoded, Target("Newton step", residual / hessian), weights, self.policy, last_tree=False)
        builder = grow_nodes(encoded, sample, self.policy, seed, threads)
        hessian_sum = builder.nodes["weight"]
        builder.sums[:, 0] *= settings.learning_rate * hessian_sum / (hessian_sum + settings.l2_regularization)
        builder.nodes["weight"] = builder.nodes["n_rows"]  # Readers expect rows there, not hessians.
        _add_leaf_values(_ScoreUpdate(builder, sample.rows, self.scores[output]))
        return self.learner.finish(builder, is_regression=True)


class _ScoreUpdate(NamedTuple):
    builder: TreeBuilder
    rows: np.ndarray
    scores: np.ndarray


@kernel
def _add_leaf_values(update: _ScoreUpdate) -> None:
    """Growing left each leaf's rows side by side, so none need be sent down the tree again."""
    job = by_reference(update)
    rows, scores = job.rows, job.scores
    for number in range(len(job.builder.nodes)):
        node, leaf_value = job.builder.nodes[number], job.builder.sums[number][0]
        if node.n_children == 0:
            for at in range(node.start, node.start + node.n_rows):
                scores[row_of(rows[at])] += leaf_value
