"""Gradient boosting for log loss: each round fits regression trees to the Newton steps of the scores so far."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.draft import Draft
from phishtree.learn.growth.grower import grow_draft
from phishtree.learn.growth.sample import draw_sample
from phishtree.learn.growth.state import ROW_MASK
from phishtree.learn.lesson import Lesson
from phishtree.learn.machine.spans import by_reference
from phishtree.learn.pruning.held_out import HeldOut
from phishtree.runtime.kernels import kernel
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import checkpoint, parallel_map
from phishtree.table.typed import Target
from phishtree.tree.arrays import Tree
from phishtree.tree.model import Model, probabilities

VALIDATION_FRACTION = 0.1
# Fewer validation rows than this cannot tell when to stop, so a small table gets a fixed number of rounds.
FEWEST_HELD_OUT, ROUNDS_WITHOUT_STOPPING = 30, 100
LEAST_CURVATURE = 1e-6
LEAST_LEAF_CURVATURE = 1e-3
LEAST_IMPROVEMENT = 1e-7


def grow_boosted(lesson: Lesson, held_out: HeldOut | None) -> tuple[list[Tree], tuple[float, ...]]:
    """The trees, and the scores that they start from."""
    settings, n_rounds, learned = lesson.settings, lesson.settings.n_estimators or 1, None
    if not settings.early_stopping:
        held_out = None
    elif held_out is None:
        held = lesson.hold_out(settings.validation_fraction or VALIDATION_FRACTION)
        if np.count_nonzero(held) < FEWEST_HELD_OUT:
            n_rounds = min(n_rounds, ROUNDS_WITHOUT_STOPPING)
        else:
            learned, held_out = ~held, lesson.held_out(held)
    booster = _Booster(lesson, lesson.weights_of(learned))
    judge = None if held_out is None else _Judge(lesson, held_out, booster.baseline)
    rounds: list[list[Tree]] = []
    with Progress("Boosting, round", None if judge else n_rounds) as progress:
        while len(rounds) < n_rounds and not (judge and len(rounds) - judge.best_round >= settings.n_iter_no_change):
            checkpoint()
            rounds.append(booster.add_round(len(rounds)))
            if judge:
                judge.see(rounds[-1])
            progress.advance()
    kept = rounds[: max(judge.best_round, 1)] if judge else rounds
    return [tree for trees in kept for tree in trees], tuple(booster.baseline.tolist())


class _Booster:
    """The training rows' scores, by output, and the rounds of trees that improve them."""

    def __init__(self, lesson: Lesson, weights: np.ndarray | None) -> None:
        assert lesson.target.classes is not None
        labels, n_classes = lesson.target.values, max(len(lesson.target.classes), 2)
        counts = np.bincount(labels, weights, n_classes)
        priors = np.log(np.maximum(counts / counts.sum(), 1e-15))
        self.baseline = priors[1:] - priors[0] if n_classes == 2 else priors
        self.labels = range(n_classes)[-len(self.baseline) :]
        self.scores = np.repeat(self.baseline[:, None], len(labels), axis=1)
        self.lesson, self.weights = lesson, weights
        self.policy = lesson.policy._replace(min_leaf_weight=LEAST_LEAF_CURVATURE)

    def add_round(self, number: int) -> list[Tree]:
        chances, threads, n_trees = probabilities(self.scores.T), self.lesson.threads, len(self.labels)

        def add_tree(output: int) -> Tree:
            seed = (self.lesson.settings.random_state % 2**30 << 32) + number * n_trees + output
            return self._add_tree(
                output, chances[:, self.labels[output]], seed, threads if n_trees < 2 * threads else 1
            )

        return parallel_map(add_tree, range(n_trees), 1 if n_trees < 2 * threads else threads)

    def _add_tree(self, output: int, chance: np.ndarray, seed: int, threads: int) -> Tree:
        lesson, settings = self.lesson, self.lesson.settings
        curvature = np.maximum(chance * (1 - chance), LEAST_CURVATURE)
        steps = Target("step", ((lesson.target.values == self.labels[output]) - chance) / curvature)
        weights = curvature if self.weights is None else curvature * self.weights
        sample = draw_sample(lesson.encoded, steps, weights, self.policy, last=False)
        draft = grow_draft(lesson.encoded, sample, self.policy, seed, threads)
        total = draft.nodes["weight"]
        draft.sums[:, 0] *= settings.learning_rate * total / (total + settings.l2_regularization)
        _add_leaf_steps(_Stepping(draft, sample.items, self.scores[output]))
        return lesson.finish(draft, holds_means=True)


class _Judge:
    """Follows the log loss of the validation rows, round by round."""

    def __init__(self, lesson: Lesson, held_out: HeldOut, baseline: np.ndarray) -> None:
        self.held_out = held_out.take(np.flatnonzero(held_out.target.values < max(len(baseline), 2)))
        self.lesson, self.scores = lesson, np.tile(baseline, (len(self.held_out.target), 1))
        self.n_rounds, self.best_round, self.best_loss = 0, 0, np.inf

    def see(self, trees: list[Tree]) -> None:
        table, labels = self.held_out.table, self.held_out.target.values
        step = Model("boosted", table.columns, "", None, tuple(trees), "", baseline=(0.0,) * len(trees))
        self.scores += step.scores(table, self.lesson.threads)
        chances = probabilities(self.scores)[np.arange(len(labels)), labels]
        loss = -np.sum(self.held_out.weights * np.log(np.maximum(chances, 1e-15))) / max(
            self.held_out.weights.sum(), 1e-300
        )
        self.n_rounds += 1
        if loss < self.best_loss - LEAST_IMPROVEMENT:
            self.best_round, self.best_loss = self.n_rounds, loss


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
