"""Every column's best split at a node. The grower itself finds each, as a tree of one split on that column alone."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from phishtree.learn.criteria import FREE_LEVELS, GINI, criterion_for
from phishtree.learn.exact.learner import ExactLearner
from phishtree.learn.exact.pruning.trimming import trim
from phishtree.learn.exact.splitting.gain_ratio import AVERAGE_GAIN_SLACK
from phishtree.learn.monotonic import monotonic_directions
from phishtree.table.typed import Table
from phishtree.tree.arrays import Tree
from phishtree.tree.model import Model
from phishtree.tree.trace import CandidateSplit, SplitRanking
from phishtree.tree.view import TreeView

LONGEST_BRANCH_LIST = 32
# Scores this close, as a share of the node's impurity, are reported as a tie.
TIED = 1e-9
# Prediction gives an empty branch a share far below this, in place of 0.
LEAST_SHARE = 1e-20


class SplitRanker:
    """Replays the choice of split at any node of a tree that `learner` grew on the rows marked in `learned`."""

    def __init__(self, model: Model, learner: ExactLearner, learned: np.ndarray | None) -> None:
        self.model, self.learner, self.learned = model, learner, learned

    def ranking(self, tree: Tree, node: int) -> SplitRanking:
        data, policy = self.learner.data, self.learner.policy
        if tree.weight[node] == 0:
            return SplitRanking(
                node, 0.0, 0.0, [CandidateSplit(each.name, note="no rows") for each in data.table.columns]
            )
        shares = self._shares(tree, node)
        present = shares > 0
        weights = shares[present] if data.weights is None else shares[present] * data.weights[present]
        impurity = criterion_for(data.settings.criterion, data.target).impurity(data.target.values[present], weights)
        candidates = [self._candidate(learner, shares, present, impurity) for learner in self._column_learners]
        average_gain = None
        if policy.uses_gain_ratio:
            candidates, average_gain = self._require_average_gain(candidates)
        if tree.n_children[node]:
            candidates = self._mark_chosen(candidates, tree.column.item(node), TIED * impurity)
        candidates.sort(key=_rank)
        return SplitRanking(node, float(weights.sum()), impurity, candidates, average_gain)

    def _shares(self, tree: Tree, node: int) -> np.ndarray:
        """How much of each row reaches the node: the prediction of a tree that answers 1 there and 0 elsewhere."""
        parents, above = tree.parents(), np.zeros(len(tree), bool)
        indicator = np.zeros((len(tree), 1))
        indicator[node] = 1
        while node:
            node = parents[node]
            above[node] = True
        path = trim(replace(tree, value=indicator, unsmoothed_value=None), above)
        shares = replace(self.model, trees=(path,), classes=None).scores(self.learner.data.table, 1)[:, 0]
        shares[shares < LEAST_SHARE] = 0
        return shares if self.learned is None else shares * self.learned

    @cached_property
    def _column_learners(self) -> list[ExactLearner]:
        """Each keeps the whole table's policy, since limits such as the smallest leaf depend on the whole table."""
        data = self.learner.data
        directions = monotonic_directions(data.settings.monotonic_cst, data.table.columns, data.target)
        policy = self.learner.policy._replace(
            max_depth=1,
            max_features=1,
            min_gain=0.0,
            needs_positive_gain=False,
            discounts_many_levels=False,
            uses_gain_ratio=False,
            penalises_thresholds=False,
            max_averaged_levels=math.inf,
            collapses=False,
        )
        unpruned = replace(
            data.settings, pruning="none", ccp_alpha=None, keep_on_tie=False, max_leaf_nodes=None, max_depth=1
        )
        learners = []
        for at, column in enumerate(data.table.columns):
            table = Table((column,), np.ascontiguousarray(data.table.values[:, [at]]))
            settings = replace(unpruned, monotonic_cst=[directions.item(at)] if directions.any() else None)
            learner = ExactLearner.prepare(replace(data, table=table, settings=settings))
            learners.append(replace(learner, policy=policy))
        return learners

    def _candidate(
        self, learner: ExactLearner, shares: np.ndarray, present: np.ndarray, impurity: float
    ) -> CandidateSplit:
        policy, (column,) = self.learner.policy, learner.data.table.columns
        values = learner.data.table.values[present, 0]
        if (values == values[0]).all():
            return CandidateSplit(column.name, note="one value here")

        def grow(**changes: Any) -> Tree | None:
            stump = replace(learner, policy=learner.policy._replace(**changes)).grow(shares, 0, 1)
            return stump if len(stump) > 1 else None

        plain = grow()
        if plain is None:
            return CandidateSplit(
                column.name, note="no split within the limits" if impurity > 0 else "the node is pure"
            )
        gain = plain.score.item(0)
        final: Tree | None = plain
        score: float | None = gain
        penalty: float | None = 0.0
        note = ""
        has_levels = learner.encoded.most_levels > 0
        if policy.uses_gain_ratio and has_levels:
            by_ratio = grow(uses_gain_ratio=True)
            score = by_ratio.score.item(0) if by_ratio else 0.0
        elif policy.uses_gain_ratio:
            by_ratio, final = grow(uses_gain_ratio=True), grow(uses_gain_ratio=True, penalises_thresholds=True)
            if by_ratio and final:  # The two ratios have the same divisor.
                score = final.score.item(0)
                penalty = max(gain * (1 - score / by_ratio.score.item(0)), 0.0)
            else:
                score, penalty, note = None, None, "the threshold penalty takes all its gain"
        elif policy.discounts_many_levels and learner.encoded.most_levels >= FREE_LEVELS:
            if final := grow(discounts_many_levels=True):
                score = final.score.item(0)
                penalty = max(gain - score, 0.0)
            else:
                score, penalty, note = None, gain, "no better than chance, with so many categories"
        return CandidateSplit(
            column.name,
            self._describe(learner, final or plain),
            score,
            gain,
            penalty,
            gain_ratio=score if policy.uses_gain_ratio else None,
            gini_index=max(impurity - gain, 0.0) if policy.criterion == GINI else None,
            note=note,
        )

    def _describe(self, learner: ExactLearner, stump: Tree) -> str:
        """The first of two branches, or the categories that get a branch each."""
        columns = learner.data.table.columns
        view = TreeView(replace(self.model, columns=columns, trees=(stump,), has_missing=learner.has_missing))
        assert view.root.split
        if learner.policy.multiway and columns[0].kind == "categorical":
            names = " | ".join(str(columns[0].categories[level]) for level in stump.levels.tolist())
            return names if len(names) <= LONGEST_BRANCH_LIST else f"{len(stump.levels):,} branches"
        first = view.root.split.branches[0]
        if first.codes is not None:  # Name only the categories that are at this node.
            first = replace(first, codes=frozenset(stump.levels[stump.level_branch == 0].tolist()), excludes=False)
        text = first.comparison(lambda _, codes: f"{len(codes):,} categories")
        return f"{text} or missing" if first.or_missing else text

    def _require_average_gain(self, candidates: list[CandidateSplit]) -> tuple[list[CandidateSplit], float | None]:
        gains = {
            at: each.gain - (each.penalty or 0.0)
            for at, each in enumerate(candidates)
            if each.gain is not None and each.score is not None
        }
        n_levels, too_many = self.learner.encoded.n_levels, self.learner.policy.max_averaged_levels
        averaged = [gain for at, gain in gains.items() if n_levels[at] < too_many]
        if not averaged:
            return candidates, None
        average = sum(averaged) / len(averaged)
        below = {at for at, gain in gains.items() if gain < average - AVERAGE_GAIN_SLACK}
        noted = [
            replace(each, note="below average gain") if at in below else each for at, each in enumerate(candidates)
        ]
        return noted, average

    def _mark_chosen(self, candidates: list[CandidateSplit], winner: int, tie: float) -> list[CandidateSplit]:
        """Mark the column that the tree took, and say why any that scores as well lost."""
        policy, best = self.learner.policy, candidates[winner].score or 0.0
        tie = policy.tie_tolerance if policy.uses_gain_ratio else tie
        draws = policy.max_features < len(candidates)
        marked = []
        for at, each in enumerate(candidates):
            if at == winner:
                each = replace(each, chosen=True, note="")
            elif each.score is not None and not each.note and each.score >= best - tie:
                if draws:
                    note = "not drawn at this node" if each.score > best + tie else "tied"
                else:
                    note = "tied; the earlier column wins" if at > winner else "tied; the wider margin wins"
                each = replace(each, note=note)
            marked.append(each)
        return marked


def _rank(candidate: CandidateSplit) -> tuple[bool, float, bool]:
    """Columns with no split come last. Scores are rounded, so that tied columns stay in the table's order."""
    score = -math.inf if candidate.score is None else float(f"{candidate.score:.9g}")
    return not candidate.chosen, -score, candidate.split is None
