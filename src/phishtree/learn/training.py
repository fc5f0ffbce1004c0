"""From typed columns to a fitted model of any kind."""

from collections.abc import Callable, Sequence

import numpy as np

from phishtree.learn.boosting.booster import fit_boosted
from phishtree.learn.exact.forest import fit_forest
from phishtree.learn.exact.single_tree import fit_single_tree
from phishtree.learn.fitted import FittedTrees
from phishtree.learn.folds import Fold, RowStructure
from phishtree.learn.optimal.learner import fit_optimal
from phishtree.learn.settings import Settings
from phishtree.learn.training_set import TrainingSet, ValidationSet, make_training_set, make_validation_set
from phishtree.table.typed import Table, Target
from phishtree.tree.algorithms import Algorithm
from phishtree.tree.model import Model

LEARNERS: dict[Algorithm, Callable[[TrainingSet, ValidationSet | None], FittedTrees]] = {
    "id3": fit_single_tree,
    "c45": fit_single_tree,
    "cart": fit_single_tree,
    "optimal": fit_optimal,
    "forest": fit_forest,
    "boosted": fit_boosted,
}


def train(
    table: Table,
    target: Target,
    settings: Settings,
    weights: np.ndarray | None = None,
    validation: tuple[Table, Target] | None = None,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
    folds: Sequence[Fold] | None = None,
) -> Model:
    """Regress if the target has no classes. `validation` rows steer pruning and early stopping.

    Without them, rows are held out as `groups`, `times` or `folds` say: see `RowStructure`.
    """
    data = make_training_set(table, target, weights, settings, RowStructure(groups, times, folds))
    validation_set = None if validation is None else make_validation_set(*validation, data)
    fitted = LEARNERS[settings.algorithm](data, validation_set)
    # Boosted nodes count their rows, whatever those weigh.
    weighted = data.weights is not None and bool((data.weights != 1).any()) and fitted.aggregation != "sum"
    return make_model(table, data.target, settings, fitted, weighted)


def make_model(table: Table, target: Target, settings: Settings, fitted: FittedTrees, weighted: bool = False) -> Model:
    """`table` supplies only the columns."""
    return Model(
        algorithm=settings.algorithm,
        columns=table.columns,
        target=target.name,
        classes=target.classes,
        trees=tuple(fitted.trees),
        score_name=fitted.score_name,
        named=table.named,
        baseline=fitted.baseline,
        parameters=settings.to_parameters() | fitted.chosen,
        aggregation=fitted.aggregation,
        link_function=fitted.link_function,
        weighted=weighted,
        has_missing=fitted.has_missing,
        class_rows=()
        if target.classes is None
        else tuple(np.bincount(target.values, None, len(target.classes)).tolist()),
    )
