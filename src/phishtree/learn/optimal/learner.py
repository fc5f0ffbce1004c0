"""Fit an optimal tree: run the searches that the settings and the table call for, and finish their tree."""

import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phishtree.learn.criteria import CRITERIA
from phishtree.learn.exact.learner import ExactLearner
from phishtree.learn.fitted import FittedTrees
from phishtree.learn.optimal.conversion import from_tree, to_tree
from phishtree.learn.optimal.exact.search import search_exact
from phishtree.learn.optimal.fast.search import accuracy_objective, search_fast
from phishtree.learn.optimal.problem import SearchProblem, SplitNode, list_splits, make_problem
from phishtree.learn.optimal.risk import needs_risk_bands, search_risk_bands
from phishtree.learn.settings import Settings
from phishtree.learn.smoothing import smooth
from phishtree.learn.training_set import TrainingSet, ValidationSet
from phishtree.tree.arrays import TIE, Tree

# Up to this many levels, a search tries every way to part a categorical column in two.
FAST_SUBSET_LEVELS, EXACT_SUBSET_LEVELS = 5, 8
# The share of a fast search's work that gives exact search its first bound.
WARM_START_EFFORT = 0.1
SMOOTHING, SMOOTHING_OF_BANDS = 16.0, 64.0


class _Result(NamedTuple):
    problem: SearchProblem  # Perhaps with orderings that a greedy tree added.
    root: SplitNode | None
    has_bands: bool = False
    # What exact search has to add.
    is_proved: bool = False
    timed_out: bool = False
    lacks_bands: bool = False  # The outcome calls for risk bands, but the optimum has no leaves to spare.


def fit_optimal(data: TrainingSet, validation: ValidationSet | None) -> FittedTrees:
    result = _find_exactly(data) if data.settings.search == "exact" else _find_fast(data)
    smoothing = data.settings.smoothing
    if smoothing is None:
        smoothing = SMOOTHING_OF_BANDS if result.has_bands else SMOOTHING
    tree = _smooth_keeping_classes(to_tree(result.root, result.problem, data), smoothing, result.problem.n_cases)
    chosen = {
        "proved_optimal": result.is_proved,
        "timed_out": result.timed_out,
        "risk_bands": result.has_bands,
        "lacks_risk_bands": result.lacks_bands,
        "chosen_smoothing": smoothing,
    }
    return FittedTrees([tree], CRITERIA["gini"].gain_name, result.problem.has_missing, chosen=chosen)


def _find_fast(data: TrainingSet) -> _Result:
    problem, root = _grow_greedily(make_problem(data, FAST_SUBSET_LEVELS), data)
    if not _wants_bands(problem, root, data):
        root = _lower_errors(problem, root, data)
        if root is not None or not _wants_bands(problem, root, data):
            return _Result(problem, root)
    return _Result(problem, search_risk_bands(problem, root, data.seed(), data.threads), has_bands=True)


def _find_exactly(data: TrainingSet) -> _Result:
    deadline = time.monotonic() + (data.settings.time_limit or math.inf)
    problem, root = make_problem(data, EXACT_SUBSET_LEVELS), None
    if problem.max_depth > 2:  # A shallower proof is quicker than a warm start.
        problem, root = _grow_greedily(problem, data)
        root = _lower_errors(problem, root, data, WARM_START_EFFORT)
    root, is_finished = search_exact(problem, root, deadline, data.threads)

    if not (is_finished and problem.has_every_split):  # With no proof to keep, a fast search may do better.
        fast = _find_fast(data)
        is_better = fast.has_bands or fast.problem.cost(fast.root) < problem.cost(root)
        return (fast if is_better else _Result(problem, root))._replace(timed_out=not is_finished)
    if not _wants_bands(problem, root, data):
        return _Result(problem, root, is_proved=True)
    if len(list_splits(root)) + 1 == problem.max_leaves:
        return _Result(problem, root, is_proved=True, lacks_bands=True)
    return _Result(problem, search_risk_bands(problem, root, data.seed(), data.threads), has_bands=True, is_proved=True)


def _wants_bands(problem: SearchProblem, root: SplitNode | None, data: TrainingSet) -> bool:
    scoring = data.settings.scoring
    return needs_risk_bands(problem, root) if scoring is None else scoring != "accuracy"


def _grow_greedily(problem: SearchProblem, data: TrainingSet) -> tuple[SearchProblem, SplitNode | None]:
    """CART's unpruned tree of the same size."""
    settings = Settings(
        "cart",
        # Growing with CART's own pruning in view is what turns on its guard against columns of many levels.
        pruning="cost" if problem.has_noisy_column else "none",
        max_depth=problem.max_depth,
        max_leaf_nodes=problem.max_leaves,
        min_samples_leaf=data.settings.min_samples_leaf,
        min_weight_fraction_leaf=data.settings.min_weight_fraction_leaf,
        n_jobs=data.settings.n_jobs,
    )
    learner = ExactLearner.prepare(replace(data, settings=settings))
    return from_tree(learner.grow(None, 0, data.threads, last_tree=True), problem, data)


def _lower_errors(
    problem: SearchProblem, start: SplitNode | None, data: TrainingSet, effort: float = 1.0
) -> SplitNode | None:
    return search_fast(problem, start, accuracy_objective(problem), data.seed(), data.threads, effort)


def _smooth_keeping_classes(tree: Tree, smoothing: float, n_cases: float) -> Tree:
    """The search counted each leaf's majority as right, so a leaf is smoothed only as far as that class still wins."""
    smoothed = smooth(tree, smoothing, tree.weight[0] / n_cases)
    for leaf in np.flatnonzero(tree.n_children == 0):
        frequencies, probabilities = tree.value[leaf], smoothed.value[leaf]
        is_majority = frequencies >= frequencies.max() - 2 * TIE
        while not is_majority[np.argmax(probabilities >= probabilities.max() - TIE)]:
            probabilities += (frequencies - probabilities) / 4
    return smoothed
