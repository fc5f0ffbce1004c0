"""Grow one tree and prune it as the settings say."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from phishtree.learn.criteria import criterion_for
from phishtree.learn.exact.learner import ExactLearner
from phishtree.learn.exact.monotonic_values import clip_to_monotonic
from phishtree.learn.exact.pruning.cost_complexity import (
    alpha_for_size,
    choose_alpha,
    cost_prune,
    find_pruning_order,
    loss_curve,
    pruning_path,
)
from phishtree.learn.exact.pruning.reduced_error import post_prune, pre_prune
from phishtree.learn.exact.pruning.tuning import Choice, Tuner
from phishtree.learn.fitted import FittedTrees
from phishtree.learn.folds import PARALLEL_FOLD_CELLS, Fold
from phishtree.learn.settings import Settings
from phishtree.learn.smoothing import smooth
from phishtree.learn.training_set import TrainingSet, ValidationSet, make_training_set
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import parallel_map
from phishtree.table.typed import Table, Target
from phishtree.tree.arrays import Tree

Result = TypeVar("Result")
# A pruned tree, and the settings that were chosen for it.
Pruned = tuple[Tree, dict[str, Any]]

# Small tables get more folds, and several rounds of them, since their held-out losses are noisy.
MANY_ROWS = 5_000
FEW_FOLDS, MANY_FOLDS, MOST_ROUNDS = 3, 10, 3


def fit_single_tree(data: TrainingSet, validation: ValidationSet | None) -> FittedTrees:
    learner, settings = ExactLearner.prepare(data), data.settings
    chosen: dict[str, Any] = {}
    if settings.pruning in ("none", "error"):
        tree = _grow_last(learner)
    elif settings.pruning != "cost":
        tree = _grow_and_prune_by_validation(learner, validation)
    elif settings.ccp_alpha is None and settings.pruning_score != "accuracy" and data.target.classes is not None:
        tree, chosen = _grow_and_tune(learner, validation)
    else:
        tree, chosen = _grow_and_prune_by_cost(learner, validation)
    smoothing = chosen.get("chosen_smoothing", settings.smoothing or 0.0)
    tree = clip_to_monotonic(smooth(tree, smoothing, data.row_weight), learner.directions)
    return FittedTrees([tree], learner.score_name, learner.has_missing, chosen=chosen)


def cost_path(
    table: Table, target: Target, settings: Settings, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The alphas at which the unpruned tree shrinks, and the impurity of its leaves from each on."""
    data = make_training_set(
        table, target, weights, replace(settings, pruning="none", ccp_alpha=None, keep_on_tie=False)
    )
    (tree,) = fit_single_tree(data, None).trees
    return pruning_path(tree, criterion_for(settings.criterion, target).impurity(data.target.values, data.weights))


def _grow_last(learner: ExactLearner, learned: np.ndarray | None = None) -> Tree:
    return learner.grow(learned, learner.data.seed(), learner.data.threads, last_tree=True)


def _grow_and_prune_by_validation(learner: ExactLearner, validation: ValidationSet | None) -> Tree:
    data, settings, learned = learner.data, learner.data.settings, None
    if validation is None:
        held = data.hold_out()
        learned, validation = ~held, data.as_validation(held)
    tree = _grow_last(learner, learned)
    if settings.pruning in ("pre", "both"):
        tree = pre_prune(tree, validation, settings)
    if settings.pruning in ("post", "both"):
        tree = post_prune(tree, validation, settings)
    return tree


def _grow_and_prune_by_cost(learner: ExactLearner, validation: ValidationSet | None) -> Pruned:
    """Breiman's method: the given alpha, or the one with the fewest held-out errors."""
    data, settings = learner.data, learner.data.settings
    folds = _make_folds(data) if settings.ccp_alpha is None and validation is None else []
    # An outlier in a leaf of its own spoils the new rows that land there, and that split is the last to be pruned.
    # So it can cost the whole tree, while it would not move the median of a large leaf at all.
    large = learner.large_leaf_rows if learner.policy.predicts_medians and settings.ccp_alpha is None else None
    tree, alpha, loss = _prune_by_held_out_loss(learner, folds, validation, last_tree=not large)
    if large:
        learner = learner.with_min_leaf_rows(large)
        other, other_alpha, other_loss = _prune_by_held_out_loss(learner, folds, validation, last_tree=True)
        if other_loss < loss:
            return other, {"chosen_alpha": other_alpha, "chosen_min_samples_leaf": large}
    return tree, {"chosen_alpha": alpha}


def _prune_by_held_out_loss(
    learner: ExactLearner, folds: Sequence[Fold], validation: ValidationSet | None, last_tree: bool
) -> tuple[Tree, float, float]:
    """The pruned tree, its alpha, and its held-out loss, which is infinite if no rows judged it."""
    data, settings = learner.data, learner.data.settings
    with Progress("Growing and pruning", len(folds) + 1) as progress:
        (curves,) = _cross_validate([learner], folds, lambda tree, held: loss_curve(tree, held, settings), progress)
        tree = learner.grow(None, data.seed(), data.threads, last_tree)
    if validation is not None and settings.ccp_alpha is None:
        curves = [loss_curve(tree, validation, settings)]
    order = find_pruning_order(tree)
    alpha, loss = choose_alpha(order, curves) if curves else (float(settings.ccp_alpha or 0), math.inf)
    return cost_prune(tree, order, alpha), alpha, loss


def tune(tuner: Tuner, validation: ValidationSet | None) -> Choice:
    data = tuner.learner.data
    learners = [tuner.learner.with_min_leaf_rows(size) for size in tuner.leaf_sizes]
    folds = _make_folds(data) if validation is None else []
    with Progress("Growing and pruning", len(learners) * max(len(folds), 1)) as progress:
        if folds:
            results = _cross_validate(learners, folds, tuner.losses, progress)
        else:  # A table too small for folds is judged on its own rows.
            held_out = validation or data.as_validation(np.ones(len(data), bool))
            results = [[tuner.losses(each.grow(None, data.seed(), data.threads), held_out)] for each in learners]
    losses = np.array([sum(losses for losses, _ in by_fold) for by_fold in results])
    n_leaves = np.array([np.mean([leaves for _, leaves in by_fold], axis=0) for by_fold in results])
    return tuner.choose(losses, n_leaves)


def _grow_and_tune(learner: ExactLearner, validation: ValidationSet | None) -> Pruned:
    tuner = Tuner(learner)
    choice = tune(tuner, validation)
    full_tree = _grow_last(learner.with_min_leaf_rows(choice.min_leaf_rows))
    tree = tuner.prune(full_tree, choice.price)
    return tree, {
        "chosen_alpha": alpha_for_size(full_tree, int(np.count_nonzero(tree.n_children))),
        "chosen_min_samples_leaf": choice.min_leaf_rows,
        "chosen_smoothing": choice.smoothing,
    }


def _cross_validate(
    learners: Sequence[ExactLearner],
    folds: Sequence[Fold],
    judge: Callable[[Tree, ValidationSet], Result],
    progress: Progress,
) -> list[list[Result]]:
    """By learner and then by fold: what `judge` says of the fold's unpruned tree and its held-out rows."""
    data = learners[0].data
    in_parallel = data.table.values.size <= PARALLEL_FOLD_CELLS

    def try_fold(job: tuple[ExactLearner, Fold]) -> Result:
        learner, fold = job
        tree = learner.grow(fold.learned, data.seed(), 1 if in_parallel else data.threads)
        progress.advance()
        return judge(tree, data.as_validation(fold.held_out))

    jobs = [(learner, fold) for learner in learners for fold in folds]
    results = iter(parallel_map(try_fold, jobs, data.threads if in_parallel else 1))
    return [[next(results) for _ in folds] for _ in learners]


def _make_folds(data: TrainingSet) -> list[Fold]:
    if data.settings.cv is not None:
        return data.splitter.folds(data.settings.cv)
    if len(data) >= MANY_ROWS:
        return data.splitter.folds(FEW_FOLDS)
    return data.splitter.folds(MANY_FOLDS, min(MOST_ROUNDS, MANY_ROWS // len(data)))
