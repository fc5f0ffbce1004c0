"""From a fitted tree and its training rows, back to the choices that made it. A fit itself records nothing."""

from dataclasses import fields, replace
from functools import cached_property
from numbers import Integral

import numpy as np

from phishtree.learn.exact.learner import ExactLearner
from phishtree.learn.exact.pruning.cost_complexity import find_pruning_order, splits_kept
from phishtree.learn.exact.pruning.tuning import Tuner
from phishtree.learn.exact.single_tree import fit_single_tree, tune
from phishtree.learn.folds import RowStructure
from phishtree.learn.settings import Settings
from phishtree.learn.tracing.decisions import cost_pass, grow_numbered, validation_passes
from phishtree.learn.tracing.rankings import SplitRanker
from phishtree.learn.training import LEARNERS
from phishtree.learn.training_set import ValidationSet, make_training_set, make_validation_set
from phishtree.runtime.errors import InputError
from phishtree.runtime.progress import Progress
from phishtree.table.typed import Table, Target
from phishtree.tree.algorithms import Algorithm
from phishtree.tree.arrays import Tree
from phishtree.tree.model import Model
from phishtree.tree.trace import PruningPass, SplitRanking, Trace

MOST_TRACED_SPLITS = 1_000
# The explorer's rankings may take about this much work. A column at a node costs the table's rows, plus a fixed part.
EXPLORER_WORK = 100_000_000
WORK_A_COLUMN = 20_000


def is_traceable(algorithm: Algorithm) -> bool:
    return LEARNERS[algorithm] is fit_single_tree


def require_traceable(algorithm: Algorithm) -> None:
    if not is_traceable(algorithm):
        raise InputError(f"only id3, c45 and cart grow one tree split by split, so {algorithm} cannot be traced")


class Replay:
    """The arguments after `model` are those that it was trained with."""

    def __init__(
        self,
        model: Model,
        table: Table,
        target: Target,
        weights: np.ndarray | None = None,
        structure: RowStructure | None = None,
    ) -> None:
        require_traceable(model.algorithm)
        names = {field.name for field in fields(Settings)}
        settings = Settings(model.algorithm, **{key: value for key, value in model.parameters.items() if key in names})
        self.model, self.tree = model, model.trees[0]
        self.data = data = make_training_set(table, target, weights, settings, structure)
        self.learner = ExactLearner.prepare(data)
        if "chosen_min_samples_leaf" in model.parameters:
            self.learner = self.learner.with_min_leaf_rows(model.parameters["chosen_min_samples_leaf"])
        # The root is lighter than the table only if rows were held out of it, for want of validation rows.
        total_weight = len(data) * data.row_weight
        holds_out = settings.pruning in ("pre", "post", "both") and self.tree.weight[0] < total_weight * (1 - 1e-9)
        self.learned = ~data.hold_out() if holds_out else None
        self.ranker = SplitRanker(model, self.learner, self.learned)

    def ranking(self, node: int) -> SplitRanking:
        """At a node of the fitted tree."""
        if not isinstance(node, Integral) or not 0 <= node < len(self.tree):
            raise InputError(f"there is no node {node!r}: the tree's nodes are 0 to {len(self.tree) - 1}")
        tree, origin = self.tree, int(node)
        if self.data.settings.pruning == "error" and tree.n_children[node]:  # The split may have been raised.
            tree, numbered, _ = self._regrown
            self._require(np.array_equal(numbered.column, self.tree.column))
            origin = int(numbered.score[node])
        ranking = self.ranker.ranking(tree, origin)
        self._require(np.isclose(ranking.weight, tree.weight[origin], rtol=1e-6))
        if tree.n_children[origin]:
            self._require(
                np.isclose(ranking.candidates[0].score or 0, self.tree.score[node], 1e-6, 1e-8 * ranking.impurity)
            )
        elif node:  # A leaf has no score by which to know other targets than the model's.
            self.ranking(0)
        was_raised = not np.isclose(ranking.weight, self.tree.weight[node], rtol=1e-6)
        return replace(ranking, node=int(node), was_raised=was_raised)

    def main_rankings(self) -> list[SplitRanking]:
        """At the fitted tree's heaviest splits: as many as take a few seconds."""
        work_a_node = len(self.model.columns) * (len(self.data) + WORK_A_COLUMN)
        splits = np.flatnonzero(self.tree.n_children)
        heaviest = splits[np.argsort(-self.tree.weight[splits], kind="stable")]
        return [self.ranking(node) for node in heaviest[: max(EXPLORER_WORK // work_a_node, 1)].tolist()]

    def trace(self, validation: tuple[Table, Target] | None = None) -> Trace:
        self.ranking(0)  # This refuses other rows than the model's.
        grown, numbered, passes = self._regrown
        splits = np.flatnonzero(grown.n_children)[:MOST_TRACED_SPLITS].tolist() or [0]
        rankings = []
        with Progress("Tracing", len(splits)) as progress:
            for node in splits:
                rankings.append(self.ranker.ranking(grown, node))
                progress.advance()
        held_out = None if validation is None else make_validation_set(*validation, self.data)
        return Trace(replace(self.model, trees=(grown,)), rankings, passes + self._later_passes(numbered, held_out))

    @cached_property
    def _regrown(self) -> tuple[Tree, Tree, list[PruningPass]]:
        return grow_numbered(self.learner, self.learned)

    def _later_passes(self, tree: Tree, validation: ValidationSet | None) -> list[PruningPass]:
        """Those that work on a finished tree."""
        data, chosen = self.data, self.model.parameters
        if data.settings.pruning in ("none", "error") or len(tree) == 1:
            return []
        if "chosen_smoothing" in chosen:
            tuner = Tuner(ExactLearner.prepare(data))
            price = float(tune(tuner, validation).price)
            keeps = tuner.removal_prices(tree) > price
            self._require(keeps.sum() == np.count_nonzero(self.tree.n_children))
            return [cost_pass("deviance", tree, tuner.deviance_gains(tree), keeps, price)]
        if data.settings.pruning == "cost":
            alpha = chosen["chosen_alpha"]
            keeps = splits_kept(find_pruning_order(tree), alpha)
            return [cost_pass("cost", tree, np.maximum(tree.gain, 0) / tree.weight[0], keeps, alpha)]
        if self.learned is not None:
            validation = data.as_validation(~self.learned)
        elif validation is None:
            if data.hold_out().any():
                raise InputError("this tree was pruned on X_val and y_val, so its trace needs them too")
            validation = data.as_validation(data.hold_out())
        pruned, passes = validation_passes(tree, validation, self.learner)
        self._require(np.array_equal(pruned.column, self.tree.column))
        return passes

    @staticmethod
    def _require(agrees: bool | np.bool_) -> None:
        if not agrees:
            raise InputError(
                "these rows do not give this tree; pass what `fit` was given, with any weights, groups and "
                "validation rows"
            )
