"""A training set made ready for the exact grower, to grow one tree or many."""

import math
from dataclasses import dataclass, replace

import numpy as np

from phishtree.learn.builder import TreeBuilder, build_tree
from phishtree.learn.criteria import criterion_for
from phishtree.learn.exact.encoding.encoder import MOST_BINS, EncodedTable, encode
from phishtree.learn.exact.grower import grow_nodes
from phishtree.learn.exact.medians import replace_means_by_medians
from phishtree.learn.exact.policy import Policy, make_policy
from phishtree.learn.exact.pruning.error_based import error_prune
from phishtree.learn.exact.pruning.error_estimate import collapse
from phishtree.learn.exact.pruning.trimming import keep_best_leaves
from phishtree.learn.exact.sample import Sample, make_sample
from phishtree.learn.monotonic import monotonic_directions
from phishtree.learn.ordered_levels import list_ordered_levels
from phishtree.learn.training_set import TrainingSet
from phishtree.runtime.errors import InputError
from phishtree.table.typed import Table
from phishtree.tree.arrays import Tree

# With fewer rows, laying out histograms takes longer than they save.
FEWEST_HISTOGRAM_ROWS = 256
MOST_BINS_IN_DEEP_TREES = 64
# Every node keeps a value for each class. A tree that is grown only to be pruned by validation stops once its leaves
# hold this many in all, or this many for each row, whichever is more.
MOST_CLASS_VALUES = 1 << 23
MOST_CLASS_VALUES_A_ROW = 32


@dataclass(frozen=True)
class ExactLearner:
    data: TrainingSet
    encoded: EncodedTable
    policy: Policy
    directions: np.ndarray  # By column: its monotonic constraint.

    @classmethod
    def prepare(cls, data: TrainingSet) -> "ExactLearner":
        directions = monotonic_directions(data.settings.monotonic_cst, data.table.columns, data.target)
        # A histogram holds sums, from which no median can be had.
        most_bins = (
            0 if criterion_for(data.settings.criterion, data.target).predicts_medians else most_histogram_bins(data)
        )
        encoded = encode(_with_order(data, directions), most_bins, data.threads, not data.settings.is_multiway)
        # Kernels measure deviations of the first class, and a constraint is on the second.
        sign = 1 if data.target.classes is None else -1
        encoded.features.monotonic[:] = sign * directions[encoded.features.column_of]
        return cls(data, encoded, make_policy(data, encoded), directions)

    def with_min_leaf_rows(self, n_rows: int) -> "ExactLearner":
        return replace(self, policy=self.policy._replace(min_leaf_rows=n_rows))

    @property
    def large_leaf_rows(self) -> int | None:
        """A second least leaf size for pruning to try, or None if it would be too near the first."""
        n_rows = round(math.sqrt(len(self.data)))
        return n_rows if n_rows > 2 * self.policy.min_leaf_rows else None

    @property
    def has_missing(self) -> tuple[bool, ...]:
        """By column."""
        features = self.encoded.features
        return tuple(features.stats["has_missing"][features.feature_of].tolist())

    @property
    def score_name(self) -> str:
        if self.policy.uses_gain_ratio:
            return "gain ratio"
        return criterion_for(self.data.settings.criterion, self.data.target).gain_name

    def grow(self, repeats: np.ndarray | None, seed: int, threads: int, last_tree: bool = False) -> Tree:
        """One tree, on each row as many times as `repeats` says. The last tree may use up the encoding."""
        data, encoded, policy = self.data, self.encoded, self.policy
        sample = make_sample(encoded, data.target, data.weights_of(repeats), policy, last_tree)
        prunes_by_error = data.settings.pruning == "error"
        pruning_sample = self.sample_for_pruning(sample)
        most_leaves = self._best_first_leaves(len(sample.rows), sample.n_outputs)
        builder = grow_nodes(encoded, sample, policy, seed, threads, most_leaves)
        if policy.predicts_medians:
            replace_means_by_medians(builder, sample)
        if prunes_by_error or policy.collapses:
            collapse(builder)
        if prunes_by_error:
            builder = error_prune(builder, encoded, pruning_sample, policy, data.settings.confidence)
        return self.finish(builder, sample.is_regression)

    def sample_for_pruning(self, sample: Sample) -> Sample:
        """Error pruning needs the rows again, and growing overwrites them if it makes fractional instances."""
        if self.data.settings.pruning == "error" and self.policy.fractional_missing and self.encoded.has_missing:
            return sample._replace(rows=sample.rows.copy(), weights=sample.weights.copy())
        return sample

    def _best_first_leaves(self, n_rows: int, n_outputs: int) -> int:
        """The number of leaves at which best-first growth should stop, or 0 to grow the whole tree."""
        settings, policy = self.data.settings, self.policy
        # C4.5's prunings judge whole subtrees, and fractional instances fit in the sample only depth first.
        if policy.collapses or settings.pruning == "error" or (policy.fractional_missing and self.encoded.has_missing):
            return 0
        most_leaves = settings.max_leaf_nodes or n_rows
        if settings.max_leaf_nodes is None and settings.uses_validation:
            most_leaves = max(MOST_CLASS_VALUES, MOST_CLASS_VALUES_A_ROW * n_rows) // n_outputs
        return int(most_leaves) if most_leaves < n_rows else 0

    def finish(self, builder: TreeBuilder, is_regression: bool) -> Tree:
        multiway_levels = self.encoded.n_levels * self.policy.multiway
        tree = list_ordered_levels(build_tree(builder, multiway_levels, is_regression), self.encoded.table.columns)
        most_leaves = self.data.settings.max_leaf_nodes
        if most_leaves is None:
            return tree
        return keep_best_leaves(tree, most_leaves, np.maximum(multiway_levels[tree.column], 2) - 1)


def _with_order(data: TrainingSet, directions: np.ndarray) -> Table:
    """A constrained column of False and True is split in that order."""
    if not directions.any():
        return data.table
    if data.settings.is_multiway:
        raise InputError("monotonic_cst needs two-way splits, so it cannot be used with multiway trees")
    columns = (
        replace(column, ordered=True) if direction and column.kind == "categorical" else column
        for column, direction in zip(data.table.columns, directions, strict=True)
    )
    return replace(data.table, columns=tuple(columns))


def most_histogram_bins(data: TrainingSet) -> int:
    """A histogram costs by the node and a sorted index by the row, so a tree of few nodes can afford more bins."""
    if len(data) < FEWEST_HISTOGRAM_ROWS:
        return 0
    n_outputs = 1 if data.target.classes is None else len(data.target.classes)
    max_depth = data.settings.max_depth
    is_shallow = max_depth is not None and len(data) >> min(max_depth, 60) >= 16
    return min(max(len(data) // (8 * n_outputs), 4), MOST_BINS if is_shallow else MOST_BINS_IN_DEEP_TREES)
