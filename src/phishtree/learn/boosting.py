"""Gradient boosting for log loss: each round fits regression trees to the Newton steps of the scores so far."""

import math
from typing import NamedTuple

import numpy as np

from phishtree.learn.draft import Draft
from phishtree.learn.exact.grower import grow_draft
from phishtree.learn.exact.pruning.held_out import HeldOut
from phishtree.learn.exact.sample import draw_sample
from phishtree.learn.exact.state import ROW_MASK
from phishtree.learn.lesson import Lesson
from phishtree.learn.simd.views import by_reference
from phishtree.runtime.kernels import kernel
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import checkpoint, parallel_map
from phishtree.table.typed import Target
from phishtree.tree.arrays import Tree
from phishtree.tree.model import Model, probabilities

VALIDATION_FRACTION = 0.1
# Fewer validation rows than this cannot tell when to stop, so a small table gets a fixed number of rounds.
FEWEST_HELD_OUT, ROUNDS_WITHOUT_STOPPING = 30, 100
LAST_ROUNDS_SHARE = 0.25
LEAST_CURVATURE = 1e-6
# A leaf needs the evidence of four wholly uncertain rows, or of many more that are nearly certain.
LEAST_LEAF_CURVATURE = 1.0
LEAST_IMPROVEMENT = 1e-7


def grow_boosted(lesson: Lesson, held_out: HeldOut | None) -> tuple[list[Tree], tuple[float, ...]]:
    """The trees, and the scores that they start from."""
    settings, most_rounds, held = lesson.settings, lesson.settings.n_estimators or 1, None
    if not settings.early_stopping:
        held_out = None
    elif held_out is None:
        held = lesson.hold_out(settings.validation_fraction or VALIDATION_FRACTION)
        if np.count_nonzero(held) >= FEWEST_HELD_OUT:
            held_out = lesson.held_out(held)
        else:
            held, most_rounds = None, min(most_rounds, ROUNDS_WITHOUT_STOPPING)
    with Progress("Boosting, round", None if held_out else most_rounds) as progress:
        booster = _Booster(lesson, progress, lesson.weights_of(None if held is None else ~held))
        if held_out is not None:
            held_scores = _boost_until_stale(booster, held_out, most_rounds)
            more = 0 if held is None else math.ceil(LAST_ROUNDS_SHARE * len(booster.rounds))
            most_rounds = min(most_rounds, len(booster.rounds) + more)
            if held is not None:  # The rows that judged when to stop are worth learning from too.
                booster.scores[:, held], booster.weights = held_scores.T, lesson.weights
        while len(booster.rounds) < most_rounds:
            booster.add_round()
    return [tree for trees in booster.rounds for tree in trees], tuple(booster.baseline.tolist())


def _boost_until_stale(booster: "_Booster", held_out: HeldOut, most_rounds: int) -> np.ndarray:
    """Leave the booster as it was at the round of least held-out log loss, and give the held-out scores then."""
    held_out = held_out.take(np.flatnonzero(held_out.target.values < max(len(booster.baseline), 2)))
    table, labels, lesson = held_out.table, held_out.target.values, booster.lesson
    scores, shares = np.tile(booster.baseline, (len(labels), 1)), held_out.weights / held_out.weights.sum()
    least_loss, best = np.inf, (0, scores, booster.scores)
    while len(booster.rounds) < min(most_rounds, best[0] + lesson.settings.n_iter_no_change):
        trees = tuple(booster.add_round())
        step = Model("boosted", table.columns, "", None, trees, "", baseline=(0.0,) * len(trees))
        scores = scores + step.scores(table, lesson.threads)
        loss = -np.sum(shares * np.log(np.maximum(probabilities(scores)[np.arange(len(labels)), labels], 1e-15)))
        if loss < least_loss - LEAST_IMPROVEMENT:
            least_loss, best = loss, (len(booster.rounds), scores, booster.scores.copy())
    n_rounds, scores, booster.scores = best
    del booster.rounds[n_rounds:]
    return scores


class _Booster:
    """The training rows' scores, by output, and the rounds of trees that improve them."""

    def __init__(self, lesson: Lesson, progress: Progress, weights: np.ndarray | None) -> None:
        assert lesson.target.classes is not None
        labels, n_classes = lesson.target.values, max(len(lesson.target.classes), 2)
        counts = np.bincount(labels, weights, n_classes)
        priors = np.log(np.maximum(counts / counts.sum(), 1e-15))
        self.baseline = priors[1:] - priors[0] if n_classes == 2 else priors
        self.labels = range(n_classes)[-len(self.baseline) :]
        self.scores = np.repeat(self.baseline[:, None], len(labels), axis=1)
        self.lesson, self.progress, self.weights = lesson, progress, weights
        self.rounds: list[list[Tree]] = []
        self.policy = lesson.policy._replace(min_leaf_weight=LEAST_LEAF_CURVATURE)

    def add_round(self) -> list[Tree]:
        checkpoint()
        chances, threads, n_trees = probabilities(self.scores.T), self.lesson.threads, len(self.labels)
        side_by_side = n_trees >= threads

        def add_tree(output: int) -> Tree:
            chance = chances[:, self.labels[output]]
            return self._add_tree(
                output, chance, self.lesson.seed(len(self.rounds) * n_trees + output), 1 if side_by_side else threads
            )

        self.rounds.append(parallel_map(add_tree, range(n_trees), threads if side_by_side else 1))
        self.progress.advance()
        return self.rounds[-1]

    def _add_tree(self, output: int, chance: np.ndarray, seed: int, threads: int) -> Tree:
        lesson, settings = self.lesson, self.lesson.settings
        curvature = np.maximum(chance * (1 - chance), LEAST_CURVATURE)
        steps = Target("step", ((lesson.target.values == self.labels[output]) - chance) / curvature)
        weights = curvature if self.weights is None else curvature * self.weights
        sample = draw_sample(lesson.encoded, steps, weights, self.policy, last=False)
        draft = grow_draft(lesson.encoded, sample, self.policy, seed, threads)
        total = draft.nodes["weight"]
        draft.sums[:, 0] *= settings.learning_rate * total / (total + settings.l2_regularization)
        draft.nodes["weight"] = draft.nodes["rows"]  # Readers expect rows there, not curvature.
        _add_leaf_steps(_Stepping(draft, sample.items, self.scores[output]))
        return lesson.finish(draft, holds_means=True)


class _Stepping(NamedTuple):
    draft: Draft
    items: np.ndarray
    scores: np.ndarray


@kernel
def _add_leaf_steps(stepping: _Stepping) -> None:
    """Growing left each leaf's rows side by side, so none need be sent down the tree again."""
    job = by_reference(stepping)
    items, scores = job.items, job.scores
    for number in range(len(job.draft.nodes)):
        node, step = job.draft.nodes[number], job.draft.sums[number][0]
        if node.n_children == 0:
            for place in range(node.start, node.start + node.rows):
                scores[items[place] & ROW_MASK] += step
