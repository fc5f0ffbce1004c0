"""A random forest: unpruned trees on bootstrap samples, each split chosen among a few random columns."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from phishtree.learn.exact.learner import ExactLearner
from phishtree.learn.exact.monotonic_values import clip_to_monotonic
from phishtree.learn.fitted import FittedTrees
from phishtree.learn.simd.hashing import random_below, splitmix64
from phishtree.learn.training_set import TrainingSet, ValidationSet
from phishtree.runtime.kernels import kernel
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import parallel_map
from phishtree.runtime.workers import Workers, current_workers
from phishtree.tree.arrays import Tree


def fit_forest(data: TrainingSet, validation: ValidationSet | None) -> FittedTrees:
    """A tree's number settles its seed, so the forest is the same wherever its trees grow."""
    learner, n_trees, workers = ExactLearner.prepare(data), data.settings.n_estimators or 1, current_workers()

    def grow_here(number: int) -> Tree:
        tree = _grow_tree(learner, number)
        progress.advance()
        return tree

    with Progress("Growing a forest", n_trees) as progress:
        if workers is None:
            trees = parallel_map(grow_here, range(n_trees), data.threads)
        else:
            trees = _grow_on_workers(data, n_trees, workers, progress)
    return FittedTrees(trees, learner.score_name, learner.has_missing, aggregation="mean")


def _grow_on_workers(data: TrainingSet, n_trees: int, workers: Workers, progress: Progress) -> list[Tree]:
    data = replace(data, settings=replace(data.settings, n_jobs=1))
    n_batches = min(n_trees, workers.threads())
    bounds = [n_trees * batch // n_batches for batch in range(n_batches + 1)]
    trees = []
    for batch in workers.map(partial(_grow_batch, data), [range(*ends) for ends in pairwise(bounds)]):
        trees += batch
        progress.advance(len(batch))
    return trees


def _grow_batch(data: TrainingSet, numbers: range) -> list[Tree]:
    learner = ExactLearner.prepare(data)  # An encoding holds memory addresses, so it cannot be sent to a worker.
    return [_grow_tree(learner, number) for number in numbers]


def _grow_tree(learner: ExactLearner, number: int) -> Tree:
    data = learner.data
    times_drawn = draw_bootstrap(data, number) if data.settings.bootstrap else None
    return clip_to_monotonic(learner.grow(times_drawn, data.seed(number), threads=1), learner.directions)


def draw_bootstrap(data: TrainingSet, number: int) -> np.ndarray:
    """How many times each row is drawn for one tree."""
    times_drawn = np.zeros(len(data))
    _draw_with_replacement(times_drawn, data.seed(number))
    return times_drawn


@kernel
def _draw_with_replacement(times_drawn: np.ndarray, seed: int) -> None:
    state = splitmix64(splitmix64(seed))
    for draw in range(len(times_drawn)):
        times_drawn[random_below(state + draw, len(times_drawn))] += 1
