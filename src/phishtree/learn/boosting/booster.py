"""Gradient boosting: each round adds trees that lower the loss of the scores so far."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from phishtree.learn.boosting.binning import Feature, bin_columns, find_features, has_missing
from phishtree.learn.boosting.bundling import BinnedTable, bundle_features
from phishtree.learn.boosting.grower import grow_tree
from phishtree.learn.boosting.loss import loss_for
from phishtree.learn.boosting.state import make_rows, make_rules, make_state
from phishtree.learn.boosting.target_encoding import N_FOLDS, NO_FOLD, Outcomes, encode_levels
from phishtree.learn.boosting.team import LEADER, assistants
from phishtree.learn.boosting.trees import GrownTree, copy_tree, make_trees
from phishtree.learn.fitted import FittedTrees
from phishtree.learn.monotonic import monotonic_directions
from phishtree.learn.settings import Settings
from phishtree.learn.training_set import TrainingSet, ValidationSet
from phishtree.runtime.errors import InputError
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import checkpoint
from phishtree.table.typed import Column, Target

# Unless `n_estimators` is given: the most rounds, and their number where nothing tells when to stop.
MOST_ROUNDS = 1000
ROUNDS_IN_SMALL_TABLES = 100
FEWEST_VALIDATION_ROWS = 30
# After early stopping, this share of the rounds again learn from the held-out rows too.
LAST_ROUNDS_SHARE = 0.25


def fit_boosted(data: TrainingSet, validation: ValidationSet | None) -> FittedTrees:
    settings, target, weights = data.settings, data.target, data.weights
    features = find_features(data.table, settings.max_bins, data.threads)
    columns = bin_columns(data.table, features, data.threads)
    missing = tuple(map(has_missing, columns))
    learned = np.ones(len(data), bool)
    if validation is None:
        held_out = data.hold_out() if settings.early_stopping else ~learned
        if np.count_nonzero(held_out) < FEWEST_VALIDATION_ROWS:
            held_out = ~learned
    else:  # Its rows go after the others. They are split along with them, and so need no separate prediction.
        if target.classes is not None:
            validation = validation.take(validation.target.values < max(len(target.classes), 2))
        further = bin_columns(validation.table, features, data.threads)
        columns = [np.concatenate(parts) for parts in zip(columns, further, strict=True)]
        target = replace(target, values=np.concatenate([target.values, validation.target.values]))
        weights = None if weights is None else np.concatenate([weights, validation.weights])
        learned = np.arange(len(target)) < len(data)
        held_out = ~learned

    def outcomes() -> Outcomes:
        folds = np.resize(data.splitter.assign(N_FOLDS) % N_FOLDS, len(target))
        return Outcomes(target, weights, np.where(held_out, NO_FOLD, folds), settings.loss)

    binned = with_features(data.table.columns, features, columns, outcomes)
    table = bundle_features(data.table.columns, binned, data.threads)
    del columns, binned
    booster = Booster(table, target, weights, settings)
    booster.fit(learned, held_out)
    return booster.result(missing)


def with_features(
    columns: Sequence[Column],
    features: Sequence[Feature | None],
    bins: Sequence[np.ndarray],
    find_outcomes: Callable[[], Outcomes],
) -> list[tuple[Feature, np.ndarray]]:
    """Every feature with its bins, including those of the columns that must wait for the target."""
    binned: list[tuple[Feature, np.ndarray]] = []
    outcomes = None
    for index, (feature, by_row) in enumerate(zip(features, bins, strict=True)):
        if feature is None:
            outcomes = outcomes or find_outcomes()
            binned += encode_levels(index, by_row, len(columns[index].categories), outcomes)
        else:
            binned.append((feature, by_row))
    return binned


class Booster:
    """Every row's raw scores, and the rounds of trees that improve them."""

    def __init__(self, table: BinnedTable, target: Target, weights: np.ndarray | None, settings: Settings) -> None:
        self.table, self.settings = table, settings
        self.loss = loss_for(settings, target)
        by_column = monotonic_directions(settings.monotonic_cst, table.columns, target)
        self._directions = by_column[[feature.column for feature in table.features]]
        self._has_levels = any(column.kind == "categorical" for column in table.columns)
        self._rows = make_rows(target.values, weights, self.loss)
        self._weights = weights
        self._targets = self._rows.targets[: table.n_rows]
        self.scores = self._rows.scores[:, : table.n_rows]

    def fit(self, learned: np.ndarray, held_out: np.ndarray) -> None:
        """Start afresh on the rows marked in `learned`. Those `held_out` say when to stop. Others are only scored."""
        settings, stops_early = self.settings, held_out.any()
        is_small = settings.early_stopping and not stops_early
        most_rounds = settings.n_estimators or (ROUNDS_IN_SMALL_TABLES if is_small else MOST_ROUNDS)
        self._start(learned, learned & ~held_out)
        state, correction = self._state, 0.0
        with (
            Progress("Boosting, round", None if stops_early else most_rounds) as self._progress,
            assistants(state.flags, lambda thread: grow_tree(state, thread, 0, 0)),
        ):
            if stops_early:
                correction = self._boost_to_best_round(np.flatnonzero(held_out), most_rounds)
                n_last_rounds = math.ceil(LAST_ROUNDS_SHARE * len(self._rounds)) if (learned & held_out).any() else 0
                most_rounds = min(most_rounds, len(self._rounds) + n_last_rounds)
                self._rows.is_training[: len(learned)] = learned
            while len(self._rounds) < most_rounds:
                self._add_round()
        self._baseline += correction
        self.scores += correction

    def result(self, has_missing: tuple[bool, ...]) -> FittedTrees:
        trees = make_trees([tree for round_trees in self._rounds for tree in round_trees], self.table)
        return FittedTrees(trees, "gain", has_missing, "sum", self.loss.link_function, tuple(self._baseline.tolist()))

    def _start(self, learned: np.ndarray, training: np.ndarray) -> None:
        n_rows = int(np.count_nonzero(learned))
        weights = None if self._weights is None else self._weights[learned]
        total_weight = n_rows if weights is None else weights.sum()
        # From the held-out rows too, since a rare class may have no others.
        self._baseline = self.loss.baseline(self._targets[learned], weights)
        self.scores[:] = self._baseline[:, None]
        self._rows.is_training[: len(training)] = training
        self._rounds: list[list[GrownTree]] = []
        rules = make_rules(self.settings, self.loss, n_rows, float(total_weight), self._directions)
        self._state = make_state(self.table, self._rows, rules, self._directions)

    def _boost_to_best_round(self, rows: np.ndarray, most_rounds: int) -> float:
        """Leave the booster as it was after the round that gave these rows the least loss. Gives their correction."""
        targets, weights = self._targets[rows], None if self._weights is None else self._weights[rows]
        to_beat, best_round, best_scores = math.inf, 0, self.scores.copy()
        while len(self._rounds) < min(most_rounds, best_round + self.settings.n_iter_no_change):
            self._add_round()
            with np.errstate(all="ignore"):  # Scores that have diverged give a loss that is no improvement.
                loss = float(
                    np.average(self.loss.of_rows(targets, self._rows.scores.take(rows, axis=1)), None, weights)
                )
            if loss < to_beat or best_round == 0:
                to_beat, best_round = loss - self.loss.min_improvement * abs(loss), len(self._rounds)
                best_scores[:] = self.scores
        self.scores[:] = best_scores
        del self._rounds[best_round:]
        return self.loss.correction(targets, self.scores[:, rows], weights)

    def _add_round(self) -> None:
        trees = []
        for output in range(self.loss.n_outputs):
            checkpoint()
            seed = self.settings.seed(len(self._rounds) * self.loss.n_outputs + output)
            n_nodes = grow_tree(self._state, LEADER, output, seed)
            if n_nodes == 0:
                raise InputError(f"boosting diverged; lower learning_rate, which is {self.settings.learning_rate}")
            trees.append(copy_tree(self._state, n_nodes, self._has_levels))
        self._rounds.append(trees)
        self._progress.advance()
