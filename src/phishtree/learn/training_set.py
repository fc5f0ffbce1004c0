"""The rows that a model learns from, checked and with the settings of the fit. Every learner starts from these."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from phishtree.learn.criteria import CRITERIA, criterion_for
from phishtree.learn.folds import RowStructure, Splitter
from phishtree.learn.settings import Settings
from phishtree.learn.weights import LARGEST_WEIGHT, check_weights
from phishtree.runtime.errors import InputError
from phishtree.runtime.threads import thread_count
from phishtree.table.typed import Table, Target

MOST_ROWS = 2**29
# Sums of targets are squared and multiplied, and must stay within float64.
LARGEST_TARGET = 1e100


@dataclass(frozen=True)
class ValidationSet:
    """Rows that judge a model and do not teach it. Their classes begin with the model's, and may go on to others."""

    table: Table
    target: Target
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "ValidationSet":
        return ValidationSet(self.table.take(rows), self.target.take(rows), self.weights[rows])


@dataclass(frozen=True)
class TrainingSet:
    table: Table
    target: Target
    weights: np.ndarray | None  # All positive.
    settings: Settings
    structure: RowStructure = field(default_factory=RowStructure)

    def __len__(self) -> int:
        return len(self.target)

    @property
    def threads(self) -> int:
        return thread_count(self.settings.n_jobs)

    @cached_property
    def row_weight(self) -> float:
        """The weight of an average row."""
        return 1.0 if self.weights is None else float(self.weights.mean())

    @cached_property
    def splitter(self) -> Splitter:
        return Splitter(self.table, self.target, self.weights, self.settings.random_state, self.structure, self.threads)

    def seed(self, tree: int = 0) -> int:
        return self.settings.seed(tree)

    def weights_of(self, repeats: np.ndarray | None) -> np.ndarray | None:
        """The weights, if each row is taken as many times as `repeats` says."""
        if repeats is None:
            return self.weights
        return repeats.astype(np.float64, copy=False) if self.weights is None else repeats * self.weights

    def hold_out(self) -> np.ndarray:
        """Mark the settings' share of the rows as validation rows."""
        return self.splitter.hold_out(self.settings.held_out_fraction)

    def as_validation(self, marked: np.ndarray) -> ValidationSet:
        rows = np.flatnonzero(marked)  # NumPy takes rows by number far sooner than by mask.
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        return ValidationSet(self.table.take(rows), self.target.take(rows), weights)


def make_training_set(
    table: Table, target: Target, weights: np.ndarray | None, settings: Settings, structure: RowStructure | None = None
) -> TrainingSet:
    structure = structure or RowStructure()
    _check_lengths(table, target, "the table")
    require_few_enough_rows(len(table))
    _check_task(target, settings)
    if settings.max_features == "auto":
        settings = replace(settings, max_features=1.0 if target.classes is None else "sqrt")
    if weights is not None:
        weights = check_weights(weights, len(table))
        if not weights.all():  # A row of no weight must not even lend its value to a threshold.
            table.reject_infinity()
            kept = weights > 0
            table, target, weights = table.take(kept), target.take(kept), weights[kept]
            structure = structure.take(kept)
        weights = scale_weights(weights, settings)
    return TrainingSet(table, target, weights, settings, structure)


def scale_weights(weights: np.ndarray, settings: Settings) -> np.ndarray:
    """Where weights are read as numbers of cases, weights that are mere shares would stop all growth."""
    is_light = weights.mean() < (1 if settings.weights_are_cases else 1 / LARGEST_WEIGHT)
    return weights / weights.mean() if is_light else weights


def make_validation_set(table: Table, target: Target, data: TrainingSet) -> ValidationSet:
    if not data.settings.uses_validation:
        raise InputError(
            "nothing would use the validation rows: they steer pruning 'pre', 'post' or 'both', pruning 'cost' with no "
            "ccp_alpha, and early stopping"
        )
    _check_lengths(table, target, "the validation table")
    _check_task(target, data.settings)
    if data.target.classes is not None and target.values.min() >= len(data.target.classes):
        raise InputError("none of the validation labels occurs among the training labels")
    return ValidationSet(table, target, np.ones(len(table)))


def require_few_enough_rows(n_rows: int) -> None:
    if n_rows > MOST_ROWS:
        raise InputError(f"the table has {n_rows:,} rows; the most that one fit takes is {MOST_ROWS:,}")


def _check_lengths(table: Table, target: Target, name: str) -> None:
    if len(table) != len(target):
        raise InputError(f"{name} has {len(table):,} rows but there are {len(target):,} targets: inconsistent lengths")
    if len(table) == 0:
        raise InputError(f"{name} has no rows")


def _check_task(target: Target, settings: Settings) -> None:
    is_regression = target.classes is None
    if is_regression and not settings.traits.can_regress:
        raise InputError(
            f"{settings.algorithm} predicts classes; to predict the number {target.name!r}, use cart, forest or boosted"
        )
    if settings.criterion is not None and CRITERIA[settings.criterion].is_regression != is_regression:
        suitable = " or ".join(repr(name) for name, each in CRITERIA.items() if each.is_regression == is_regression)
        task = "a number" if is_regression else "classes"
        raise InputError(f"criterion must be {suitable} to predict {task}; got {settings.criterion!r}")
    if settings.scoring is not None and (settings.scoring == "squared_error") != is_regression:
        task = "a number" if is_regression else "classes"
        raise InputError(f"scoring={settings.scoring!r} cannot judge a model that predicts {task}")
    if not is_regression:
        return
    if settings.smoothing:
        raise InputError("smoothing shrinks class probabilities, so it is not for a tree that predicts a number")
    if settings.pruning == "error":
        raise InputError("pruning='error' counts wrong classes, so it cannot prune a tree that predicts a number")
    if criterion_for(settings.criterion, target).needs_positive_means and target.values.min() < 0:
        raise InputError(
            f"criterion={settings.criterion!r} is for counts and rates, but the target in row "
            f"{target.values.argmin()} (counting from 0) is negative"
        )
    sizes = np.abs(target.values)
    if sizes.max() > LARGEST_TARGET:
        raise InputError(f"the target in row {sizes.argmax()} (counting from 0) is beyond {LARGEST_TARGET:g}")
