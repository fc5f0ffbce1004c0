"""From typed columns to a fitted model of any kind."""

from dataclasses import replace
from typing import Any

import numpy as np

from phishtree.learn.boosting import grow_boosted
from phishtree.learn.exact.pruning.cost import pruning_path
from phishtree.learn.exact.pruning.held_out import HeldOut
from phishtree.learn.forest import grow_forest
from phishtree.learn.lesson import Lesson
from phishtree.learn.measures import entropy_of_counts, gini_of_counts
from phishtree.learn.policies import name_score
from phishtree.learn.settings import Settings
from phishtree.learn.single import grow_single
from phishtree.runtime.errors import InputError
from phishtree.table.typed import Table, Target
from phishtree.tree.model import Model

MOST_ROWS = 2**29
# Sums of these are squared and multiplied, and must stay within float64.
LARGEST_TARGET, LARGEST_WEIGHT = 1e100, 1e30
_DEFAULTS = vars(Settings)


def train(
    table: Table,
    target: Target,
    settings: Settings,
    weights: np.ndarray | None = None,
    validation: tuple[Table, Target] | None = None,
) -> Model:
    """Regress if the target has no classes. `validation` rows steer pruning and early stopping."""
    lesson = _prepare(table, target, settings, weights)
    held_out = None
    if validation is not None:
        _check_lengths(*validation, "the validation table")
        _check_task(validation[1], settings)
        if target.classes is not None and validation[1].values.min() >= len(target.classes):
            raise InputError("none of the validation labels occurs among the training labels")
        held_out = HeldOut(*validation, np.ones(len(validation[0])))
    parameters = _changed(settings)
    baseline: tuple[float, ...] = ()
    if settings.algorithm == "forest":
        trees = grow_forest(lesson)
    elif settings.algorithm == "boosted":
        trees, baseline = grow_boosted(lesson, held_out)
    else:
        tree, alpha = grow_single(lesson, held_out)
        trees = [tree]
        if alpha is not None:
            parameters["chosen_alpha"] = alpha
    score_name = "variance decrease" if baseline else name_score(lesson.policy, target)
    return Model(
        settings.algorithm, table.columns, target.name, target.classes, tuple(trees), score_name, table.named,
        baseline, parameters,
    )  # fmt: skip


def cost_path(
    table: Table, target: Target, settings: Settings, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The alphas at which the unpruned tree shrinks, and the impurity of its leaves from each on."""
    lesson = _prepare(table, target, replace(settings, pruning="none", ccp_alpha=None), weights)
    tree = lesson.grow(seed=lesson.seed(), last=True)
    root = tree.value[0]
    if target.classes is None:
        impurity = np.average((lesson.target.values - root[0]) ** 2, weights=lesson.weights)
    else:
        impurity = entropy_of_counts(root) if lesson.policy.entropy else gini_of_counts(root)
    return pruning_path(tree, float(impurity))


def _prepare(table: Table, target: Target, settings: Settings, weights: np.ndarray | None) -> Lesson:
    _check_lengths(table, target, "the table")
    if len(table) > MOST_ROWS:
        raise InputError(f"the table has {len(table):,} rows; the most that one fit takes is {MOST_ROWS:,}")
    _check_task(target, settings)
    if weights is not None:
        weights = check_weights(weights, len(table))
        if not weights.all():  # A row of no weight must not even lend its value to a threshold.
            table.reject_infinity()
            table, target, weights = table.take(weights > 0), target.take(weights > 0), weights[weights > 0]
        # These read weights as numbers of cases, so weights that are mere shares would stop all growth.
        counts_cases = settings.algorithm in ("c45", "boosted") or settings.pruning == "error"
        if weights.mean() < (1 if counts_cases else 1 / LARGEST_WEIGHT):
            weights = weights / weights.mean()
    return Lesson.prepare(table, target, weights, settings)


def _check_lengths(table: Table, target: Target, name: str) -> None:
    if len(table) != len(target):
        raise InputError(f"{name} has {len(table):,} rows but there are {len(target):,} targets: inconsistent lengths")
    if len(table) == 0:
        raise InputError(f"{name} has no rows")


def _check_task(target: Target, settings: Settings) -> None:
    if target.classes is not None:
        if settings.criterion == "squared_error":
            raise InputError("criterion must be 'gini' or 'entropy' to predict classes; got 'squared_error'")
    elif settings.algorithm != "cart":
        raise InputError(f"{settings.algorithm} predicts classes; to predict the number {target.name!r}, use cart")
    elif settings.criterion not in (None, "squared_error"):
        raise InputError(f"criterion must be 'squared_error' to predict a number; got {settings.criterion!r}")
    elif settings.pruning == "error":
        raise InputError("pruning='error' counts wrong classes, so it cannot prune a tree that predicts a number")
    elif np.abs(target.values).max() > LARGEST_TARGET:
        raise InputError(
            f"the target in row {np.abs(target.values).argmax()} (counting from 0) is beyond {LARGEST_TARGET:g}"
        )


def check_weights(given: Any, n_rows: int) -> np.ndarray:
    try:
        weights = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        raise InputError("sample_weight must hold numbers") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(
            f"sample_weight needs one number for each of the {n_rows:,} rows; its shape is {weights.shape}"
        )
    for row in np.flatnonzero(~((weights >= 0) & (weights <= LARGEST_WEIGHT)))[:1]:
        cause = (
            "negative" if weights[row] < 0 else "missing" if np.isnan(weights[row]) else f"beyond {LARGEST_WEIGHT:g}"
        )
        raise InputError(f"the weight in row {row} (counting from 0) is {cause}: {weights[row]}")
    if not weights.any():
        raise InputError("every weight is zero; at least one row needs a weight above zero")
    return weights


def _changed(settings: Settings) -> dict[str, Any]:
    """What sets this fit apart, as plain values. Threads never change the result."""
    return {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in vars(settings).items()
        if value != _DEFAULTS[name] and name not in ("algorithm", "n_jobs")
    }
