"""A fitted model of any kind, and what it predicts for a table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from phishtree.runtime.kernels import Kernel
from phishtree.runtime.threads import parallel_map, thread_count
from phishtree.table.typed import Column, Table
from phishtree.tree import prediction, routing, shapley, sweeping
from phishtree.tree.algorithms import Algorithm
from phishtree.tree.arrays import AS_MISSING, FRACTIONAL, Tree
from phishtree.tree.link_functions import LinkFunction, inverse_link

Aggregation = Literal["single", "mean", "sum"]

# Roughly what the interpreter needs to take one row down one tree.
SECONDS_PER_ROW_AND_TREE = 6e-5


@dataclass(frozen=True, eq=False)
class Model:
    """One tree or an ensemble. `classes` is None for regression.

    `aggregation` says how the trees make the raw scores: a `single` tree's values, their `mean` (a forest), or
    `baseline` plus their `sum` (boosting), where tree `t` adds to output `t % len(baseline)`.
    `link_function` says how raw scores become predictions. `algorithm` and `parameters` only record the fit.

    Three facts about training serve to describe the model. If it is `weighted`, a node's weight is not a count of
    rows. `has_missing` says for each column whether it had missing values, and `class_rows` counts the rows of each
    class. These two are empty where they are not known.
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
    aggregation: Aggregation = "single"
    link_function: LinkFunction = "identity"
    weighted: bool = False
    has_missing: tuple[bool, ...] = ()
    class_rows: tuple[int, ...] = ()

    @property
    def is_ensemble(self) -> bool:
        return self.aggregation != "single"

    @property
    def nodes_hold_probabilities(self) -> bool:
        """Otherwise each node holds one number: a mean, or a boosted leaf value."""
        return self.classes is not None and self.link_function == "identity"

    def scores(self, table: Table, n_jobs: int | None = None) -> np.ndarray:
        """Rows by outputs: class probabilities, a predicted number, or boosted log-odds."""
        out = np.zeros((len(table), self._n_outputs))
        if self.aggregation == "sum" and len(table) >= sweeping.FEWEST_ROWS and self._sweep is not None:
            self._for_chunks(partial(sweeping.add_swept_values, self._sweep), table, out, n_jobs)
        else:
            self._route(prediction.add_values, table, out, n_jobs)
        if self.aggregation == "sum":
            out += self.baseline
        elif self.aggregation == "mean":
            out /= len(self.trees)
        return out

    def staged_scores(self, table: Table, n_jobs: int | None = None) -> Iterator[np.ndarray]:
        """A boosted model's scores after each round."""
        n_outputs = len(self.baseline)
        total = np.zeros((len(table), n_outputs))
        for first in range(0, len(self.trees), n_outputs):
            one_round = replace(self, trees=self.trees[first : first + n_outputs])
            one_round._route(prediction.add_values, table, total, n_jobs)
            yield total + self.baseline

    def predict_proba(self, table: Table, n_jobs: int | None = None) -> np.ndarray:
        """Rows by classes; for regression, one column of predicted numbers."""
        return self.from_scores(self.scores(table, n_jobs))

    def from_scores(self, scores: np.ndarray) -> np.ndarray:
        """What `predict_proba` gives for these raw scores."""
        predictions = inverse_link(self.link_function, scores)
        # The logistic function gives two columns even if training saw one class.
        return predictions if self.classes is None else predictions[:, : len(self.classes)]

    def predict(self, table: Table, n_jobs: int | None = None) -> np.ndarray:
        if self.is_ensemble:
            return self.decide(self.predict_proba(table, n_jobs))
        # Looking up each leaf's class is quicker than making every row's probabilities.
        terminals = self._route(prediction.find_terminals, table, np.empty(len(table), np.int64), n_jobs)
        out = self._prediction_by_node.take(terminals)
        if self.has_fractional_splits:
            fractional = np.flatnonzero(self.packed.n_children.take(terminals))
            if len(fractional):
                out[fractional] = self.decide(self.scores(table.take(fractional), n_jobs))
        return out

    def apply(self, table: Table, n_jobs: int | None = None) -> np.ndarray:
        """Rows by trees: the leaf reached. A row that would become fractional instances takes the heaviest branch."""
        return self._route(prediction.find_leaves, table, np.empty((len(table), len(self.trees)), np.int64), n_jobs)

    def contributions(self, table: Table, n_jobs: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """An ensemble's starting scores, and rows by columns by outputs: together they add up to `scores`."""
        out = np.zeros((len(table), len(self.columns), self._n_outputs))
        self._route(prediction.add_contributions, table, out, n_jobs)
        starts = self.packed.value[self.packed.roots].reshape(-1, self._n_outputs)
        if self.aggregation == "sum":
            return starts.sum(axis=0) + self.baseline, out
        return starts.mean(axis=0), out / len(self.trees)

    def shap_values(self, table: Table, n_jobs: int | None = None) -> np.ndarray:
        """Rows by columns by outputs. With `expected_scores`, each row's add up to its `scores`."""
        values = shapley.shap_values(self.packed, self._paths, table, self._n_outputs, n_jobs)
        if self.aggregation == "mean":
            values /= len(self.trees)
        return values

    def expected_scores(self) -> np.ndarray:
        """The scores of a row of which nothing is known: each split's branches count by their training weight."""
        by_round = shapley.expected_values(self.packed, self._paths).reshape(-1, self._n_outputs)
        return by_round.sum(axis=0) + self.baseline if self.aggregation == "sum" else by_round.mean(axis=0)

    def importances(self) -> np.ndarray:
        """Each column's share of all the impurity that the model's splits remove."""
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
    def n_rounds(self) -> int:
        """Of boosting, which has a tree for each output in a round."""
        return len(self.trees) // len(self.baseline)

    @property
    def n_nodes(self) -> int:
        return sum(len(tree) + self._unstored_leaves(tree) for tree in self.trees)

    @property
    def n_leaves(self) -> int:
        return sum(int((tree.n_children == 0).sum()) + self._unstored_leaves(tree) for tree in self.trees)

    @cached_property
    def has_fractional_splits(self) -> bool:
        """Whether a missing value goes down every branch, as in ID3 and C4.5."""
        return any((tree.missing_branch == FRACTIONAL).any() for tree in self.trees)

    @cached_property
    def packed(self) -> routing.PackedTrees:
        return routing.pack_trees(self.trees)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}  # Not what is cached.

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        """Each row's most probable class, or its number."""
        return predictions[:, 0] if self.classes is None else self.classes[predictions.argmax(axis=1)]

    @cached_property
    def _paths(self) -> shapley.Paths:
        return shapley.measure_paths(self.packed)

    @cached_property
    def _prediction_by_node(self) -> np.ndarray:
        """What each node of a single tree would predict as a leaf."""
        return self.decide(self.packed.value)

    @cached_property
    def _sweep(self) -> sweeping.Sweep | None:
        return sweeping.plan_sweep(self.packed, self.columns)

    @property
    def _n_outputs(self) -> int:
        return len(self.baseline) or self.trees[0].value.shape[1]

    def _unstored_leaves(self, tree: Tree) -> int:
        """Empty branches count as a leaf each, as in J48, though a split stores one leaf for them all."""
        nodes = np.flatnonzero(tree.other_branch != AS_MISSING)
        declared = np.array([len(column.categories) for column in self.columns])[tree.column[nodes]]
        return int((declared - np.diff(tree.level_start)[nodes] - 1).sum())

    def _route(self, kernel: Kernel, table: Table, out: np.ndarray, n_jobs: int | None) -> np.ndarray:
        run = kernel.for_job(len(table) * len(self.trees) * SECONDS_PER_ROW_AND_TREE)
        return self._for_chunks(partial(run, self.packed), table, out, n_jobs)

    def _for_chunks(self, run: Callable[..., Any], table: Table, out: np.ndarray, n_jobs: int | None) -> np.ndarray:
        chunks = routing.chunks(table, len(self.trees))
        threads = thread_count(n_jobs) if len(chunks) > 1 else 1
        parallel_map(lambda chunk: run(routing.row_block(table, chunk), out[chunk]), chunks, threads)
        return out
