"""A fitted model of any kind, and what it answers for a table."""

import sys
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal

import numpy as np

from phishtree.runtime.kernels import Kernel
from phishtree.runtime.threads import parallel_map, thread_count
from phishtree.table.typed import Column, Table
from phishtree.tree import prediction, routing
from phishtree.tree.arrays import AS_MISSING, FRACTIONAL, Tree

Algorithm = Literal["id3", "c45", "cart", "forest", "boosted"]

# Up to this many walks down a tree, the interpreter finishes before Numba would have loaded.
FEW_WALKS = 5_000


@dataclass(frozen=True, eq=False)
class Model:
    """One tree, a forest (the mean of its trees) or boosted trees (`baseline` plus their sum).

    Boosted scores are log-odds: one output for two classes, else one a class, with tree `t` adding to
    output `t % outputs`. `classes` is None for regression. `parameters` records the settings of the fit.
    """

    algorithm: Algorithm
    columns: tuple[Column, ...]
    target: str
    classes: np.ndarray | None
    trees: tuple[Tree, ...]
    score_name: str
    named: bool = True
    baseline: tuple[float, ...] = ()
    parameters: dict[str, Any] = field(default_factory=dict)

    @property
    def is_ensemble(self) -> bool:
        return self.algorithm in ("forest", "boosted")

    def scores(self, table: Table, n_jobs: int | None = None) -> np.ndarray:
        """Rows by outputs: class probabilities, a predicted number, or boosted log-odds."""
        out = self._route(prediction.add_values, table, np.zeros((len(table), self._n_outputs)), n_jobs)
        if self.algorithm == "boosted":
            out += self.baseline
        elif self.algorithm == "forest":
            out /= len(self.trees)
        return out

    def predict_proba(self, table: Table, n_jobs: int | None = None) -> np.ndarray:
        scores = self.scores(table, n_jobs)
        return probabilities(scores)[:, : len(self.labels)] if self.algorithm == "boosted" else scores

    def predict(self, table: Table, n_jobs: int | None = None) -> np.ndarray:
        if self.is_ensemble:
            return self._answers(self.predict_proba(table, n_jobs))
        rests = self._route(prediction.find_rests, table, np.empty(len(table), np.int64), n_jobs)
        answers, spreads = self._answers_by_node
        out = answers.take(rests)
        if spreads and len(mixed := self.packed.n_children.take(rests).nonzero()[0]):
            out[mixed] = self._answers(self.scores(table.take(mixed), n_jobs))
        return out

    def apply(self, table: Table, n_jobs: int | None = None) -> np.ndarray:
        """Rows by trees: the leaf reached. A gap that is spread follows the heaviest branch."""
        return self._route(prediction.find_leaves, table, np.empty((len(table), len(self.trees)), np.int64), n_jobs)

    def contributions(self, table: Table, n_jobs: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """An ensemble's starting scores, and rows by columns by outputs: together they add up to `scores`."""
        out = np.zeros((len(table), len(self.columns), self._n_outputs))
        self._route(prediction.add_contributions, table, out, n_jobs)
        starts = self.packed.value[self.packed.roots].reshape(-1, self._n_outputs)
        if self.algorithm == "boosted":
            return starts.sum(axis=0) + self.baseline, out
        return starts.mean(axis=0), out / len(self.trees)

    def importances(self) -> np.ndarray:
        """Each column's share of all the impurity that the model's tests remove."""
        gains = np.zeros(len(self.columns))
        for tree in self.trees:
            inner = tree.n_children > 0
            gains += np.bincount(tree.column[inner], np.maximum(tree.gain[inner], 0), len(gains))
        return gains / gains.sum() if gains.any() else gains

    @property
    def labels(self) -> list[Any]:
        """The classes as plain Python values; empty for regression."""
        return [] if self.classes is None else self.classes.tolist()

    @property
    def n_nodes(self) -> int:
        return sum(len(tree) + self._folded_branches(tree) for tree in self.trees)

    @property
    def n_leaves(self) -> int:
        return sum(int((tree.n_children == 0).sum()) + self._folded_branches(tree) for tree in self.trees)

    @cached_property
    def packed(self) -> routing.PackedTrees:
        return routing.pack_trees(self.trees)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}  # Not what is cached.

    def _answers(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0] if self.classes is None else self.classes[scores.argmax(axis=1)]

    @cached_property
    def _answers_by_node(self) -> tuple[np.ndarray, bool]:
        """What each node of a single tree would answer as a leaf, and whether any spreads gaps."""
        return self._answers(self.packed.value), bool((self.trees[0].missing_branch == FRACTIONAL).any())

    @property
    def _n_outputs(self) -> int:
        return len(self.baseline) or self.trees[0].value.shape[1]

    def _folded_branches(self, tree: Tree) -> int:
        """Empty branches count as a leaf each, as in J48, though a test stores one leaf for them all."""
        nodes = np.flatnonzero(tree.other_branch != AS_MISSING)
        declared = np.array([len(column.categories) for column in self.columns])[tree.column[nodes]]
        return int((declared - np.diff(tree.level_start)[nodes] - 1).sum())

    def _route(self, kernel: Kernel, table: Table, out: np.ndarray, n_jobs: int | None) -> np.ndarray:
        packed, n_rows = self.packed, len(table)
        few = n_rows * len(self.trees) <= FEW_WALKS and "numba" not in sys.modules
        run = kernel.plain if few else kernel.compiled
        chunks = routing.chunks(table, len(self.trees))
        threads = thread_count(n_jobs) if len(chunks) > 1 else 1
        parallel_map(lambda chunk: run(packed, routing.row_block(table, chunk), out[chunk]), chunks, threads)
        return out


def probabilities(log_odds: np.ndarray) -> np.ndarray:
    """Boosted scores as class probabilities; a single output is the second class against the first."""
    if log_odds.shape[1] == 1:
        second = 0.5 + 0.5 * np.tanh(0.5 * log_odds)
        return np.hstack([1 - second, second])
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
