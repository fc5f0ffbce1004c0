"""A random forest: unpruned trees on bootstrap samples, each test drawn from a few columns."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from phishtree.learn.lesson import Lesson
from phishtree.learn.simd.hashing import random_below, splitmix64
from phishtree.runtime.kernels import kernel
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import parallel_map
from phishtree.runtime.workers import current_workers
from phishtree.tree.arrays import Tree


def grow_forest(lesson: Lesson) -> list[Tree]:
    """A tree's number settles its seed, so the forest is the same wherever its trees grow."""
    n_trees, workers = lesson.settings.n_estimators or 1, current_workers()

    def counted(number: int) -> Tree:
        tree = _grow_tree(lesson, number)
        progress.advance()
        return tree

    with Progress("Growing a forest", n_trees) as progress:
        if workers is None:
            return parallel_map(counted, range(n_trees), lesson.threads)
        # An encoded table holds addresses in this process's memory, so each batch encodes its own.
        settings = replace(lesson.settings, n_jobs=1)
        prepare = partial(Lesson.prepare, lesson.encoded.table, lesson.target, lesson.weights, settings)
        n_batches, trees = min(n_trees, workers.threads()), []
        batches = [range(*ends) for ends in pairwise(n_trees * at // n_batches for at in range(n_batches + 1))]
        for batch in workers.map(partial(_grow_batch, prepare), batches):
            trees += batch
            progress.advance(len(batch))
        return trees


def _grow_batch(prepare: Callable[[], Lesson], numbers: range) -> list[Tree]:
    lesson = prepare()
    return [_grow_tree(lesson, number) for number in numbers]


def _grow_tree(lesson: Lesson, number: int) -> Tree:
    seed, draws = lesson.seed(number), None
    if lesson.settings.bootstrap:
        draws = np.zeros(len(lesson.target))
        _draw_with_replacement(draws, seed)
    return lesson.grow(draws, seed, threads=1)


@kernel
def _draw_with_replacement(draws: np.ndarray, seed: int) -> None:
    state = splitmix64(splitmix64(seed))
    for draw in range(len(draws)):
        draws[random_below(state + draw, len(draws))] += 1
