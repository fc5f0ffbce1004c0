"""A random forest: unpruned trees on bootstrap samples, each test drawn from a few columns."""

import numpy as np

from phishtree.learn.lesson import Lesson
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import parallel_map
from phishtree.tree.arrays import Tree


def grow_forest(lesson: Lesson) -> list[Tree]:
    settings, n_rows, n_trees = lesson.settings, len(lesson.target), lesson.settings.n_estimators or 1

    def grow_tree(number: int) -> Tree:
        random = np.random.default_rng([settings.random_state, number])
        draws = np.bincount(random.integers(n_rows, size=n_rows), minlength=n_rows) if settings.bootstrap else None
        tree = lesson.grow(draws, seed=int(random.integers(2**62)), threads=1)
        progress.advance()
        return tree

    with Progress("Growing a forest", n_trees) as progress:
        return parallel_map(grow_tree, range(n_trees), lesson.threads)
