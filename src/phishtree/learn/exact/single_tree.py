"""Grow one tree and prune it as the settings say."""

from dataclasses import replace

import numpy as np

from phishtree.learn.criteria import criterion_for
from phishtree.learn.exact.learner import ExactLearner
from phishtree.learn.exact.pruning.cost_complexity import (
    LossCurve,
    choose_alpha,
    cost_prune,
    find_pruning_order,
    loss_curve,
    pruning_path,
)
from phishtree.learn.exact.pruning.reduced_error import post_prune, pre_prune
from phishtree.learn.fitted import FittedTrees
from phishtree.learn.settings import Settings
from phishtree.learn.training_set import TrainingSet, ValidationSet, make_training_set
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import parallel_map
from phishtree.table.typed import Table, Target
from phishtree.tree.arrays import Tree

# Small tables get more folds, and several rounds of them, since their held-out losses are noisy.
MANY_ROWS = 5_000
FEW_FOLDS, MANY_FOLDS, MOST_ROUNDS = 3, 10, 3
# Beyond this many cells, folds take turns rather than each holding its own copy of the data.
PARALLEL_FOLD_CELLS = 4_000_000


def fit_single_tree(data: TrainingSet, validation: ValidationSet | None) -> FittedTrees:
    learner, pruning = ExactLearner.prepare(data), data.settings.pruning
    if pruning == "cost":
        tree, alpha = _grow_and_prune_by_cost(learner, validation)
        return FittedTrees([tree], learner.score_name, chosen={"chosen_alpha": alpha})
    if pruning in ("none", "error"):
        tree = learner.grow(None, data.seed(), data.threads, last_tree=True)
    else:
        tree = _grow_and_prune_by_validation(learner, validation)
    return FittedTrees([tree], learner.score_name)


def cost_path(
    table: Table, target: Target, settings: Settings, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The alphas at which the unpruned tree shrinks, and the impurity of its leaves from each on."""
    data = make_training_set(table, target, weights, replace(settings, pruning="none", ccp_alpha=None))
    (tree,) = fit_single_tree(data, None).trees
    return pruning_path(tree, criterion_for(settings.criterion, target).impurity(data.target.values, data.weights))


def _grow_and_prune_by_validation(learner: ExactLearner, validation: ValidationSet | None) -> Tree:
    data, learned = learner.data, None
    if validation is None:
        held = data.hold_out()
        learned, validation = ~held, data.as_validation(held)
    tree = learner.grow(learned, data.seed(), data.threads, last_tree=True)
    if data.settings.pruning in ("pre", "both"):
        tree = pre_prune(tree, validation)
    if data.settings.pruning in ("post", "both"):
        tree = post_prune(tree, validation)
    return tree


def _grow_and_prune_by_cost(learner: ExactLearner, validation: ValidationSet | None) -> tuple[Tree, float]:
    data, alpha = learner.data, learner.data.settings.ccp_alpha
    folds = _make_folds(data) if alpha is None and validation is None else []
    in_parallel = data.table.values.size <= PARALLEL_FOLD_CELLS

    def try_fold(held: np.ndarray) -> LossCurve:
        fold_tree = learner.grow(~held, data.seed(), 1 if in_parallel else data.threads)
        progress.advance()
        return loss_curve(fold_tree, data.as_validation(held))

    with Progress("Growing and pruning", len(folds) + 1) as progress:
        curves = parallel_map(try_fold, folds, data.threads if in_parallel else 1)
        tree = learner.grow(None, data.seed(), data.threads, last_tree=True)
    order = find_pruning_order(tree)
    if alpha is None:
        if validation is not None:
            curves = [loss_curve(tree, validation)]
        alpha = choose_alpha(order, curves) if curves else 0.0
    return cost_prune(tree, order, alpha), float(alpha)


def _make_folds(data: TrainingSet) -> list[np.ndarray]:
    n_rows = len(data)
    if n_rows == 1:
        return []
    n_folds = min(n_rows, MANY_FOLDS if n_rows < MANY_ROWS else FEW_FOLDS)
    n_rounds = min(MOST_ROUNDS, max(1, MANY_ROWS // n_rows))
    rounds = [data.shuffle(number) % n_folds for number in range(n_rounds)]
    return [fold_of_row == fold for fold_of_row in rounds for fold in range(n_folds)]
