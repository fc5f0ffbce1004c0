"""A table made ready to learn from, by one tree or by many."""

from dataclasses import dataclass

import numpy as np

from phishtree.learn.dealing import deal
from phishtree.learn.draft import Draft, finish
from phishtree.learn.exact.encoding.encoder import Encoded, encode
from phishtree.learn.exact.grower import grow_draft
from phishtree.learn.exact.pruning.error import error_prune
from phishtree.learn.exact.pruning.error_estimate import collapse
from phishtree.learn.exact.pruning.held_out import HeldOut
from phishtree.learn.exact.pruning.trimming import keep_best_leaves
from phishtree.learn.exact.sample import draw_sample
from phishtree.learn.exact.state import Policy
from phishtree.learn.policies import make_policy, most_counted_levels
from phishtree.learn.settings import Settings
from phishtree.runtime.threads import thread_count
from phishtree.table.typed import Table, Target
from phishtree.tree.arrays import Tree


@dataclass(frozen=True)
class Lesson:
    settings: Settings
    encoded: Encoded
    target: Target
    weights: np.ndarray | None  # All positive.
    policy: Policy
    threads: int

    @classmethod
    def prepare(cls, table: Table, target: Target, weights: np.ndarray | None, settings: Settings) -> "Lesson":
        threads = thread_count(settings.n_jobs)
        encoded = encode(table, most_counted_levels(settings, target), threads)
        return cls(settings, encoded, target, weights, make_policy(settings, encoded, target, weights), threads)

    def grow(self, repeats: np.ndarray | None = None, seed: int = 0, threads: int = 0, last: bool = False) -> Tree:
        """One tree, on each row as many times as `repeats` says. No tree may follow the `last`."""
        settings, encoded, policy = self.settings, self.encoded, self.policy
        weights = self.weights_of(repeats)
        sample = draw_sample(encoded, self.target, weights, policy, last)
        prunes = settings.pruning == "error"
        rows = sample
        if prunes and policy.spreads and encoded.has_gaps:  # Growing will overwrite some.
            rows = sample._replace(items=sample.items.copy(), weights=sample.weights.copy())
        draft = grow_draft(encoded, sample, policy, seed, threads or self.threads)
        if prunes or policy.gain_ratio:
            collapse(draft)
        if prunes:
            draft = error_prune(draft, encoded, rows, policy, settings.confidence)
        return self.finish(draft)

    def finish(self, draft: Draft, holds_means: bool = False) -> Tree:
        n_branches = self.encoded.n_categories * self.policy.multiway
        tree = finish(draft, n_branches, holds_means or self.target.classes is None)
        if self.settings.max_leaf_nodes is None:
            return tree
        return keep_best_leaves(tree, self.settings.max_leaf_nodes, np.maximum(n_branches[tree.column], 2) - 1)

    def seed(self, tree: int = 0) -> int:
        """Seeds lie far apart, since a tree's root draws its columns from the numbers that follow its seed."""
        return (int(self.settings.random_state) * 0x9E3779B97F4A7C15 + (tree << 32)) % 2**62

    def weights_of(self, repeats: np.ndarray | None) -> np.ndarray | None:
        if repeats is None:
            return self.weights
        return repeats.astype(np.float64, copy=False) if self.weights is None else repeats * self.weights

    def held_out(self, rows: np.ndarray) -> HeldOut:
        """These rows of the lesson's own, as validation rows."""
        weights = np.ones(np.count_nonzero(rows)) if self.weights is None else self.weights[rows]
        return HeldOut(self.encoded.table.take(rows), self.target.take(rows), weights)

    def deal(self, round_number: int = 0) -> np.ndarray:
        """Each row's turn in a shuffle that keeps the classes evenly spread."""
        return deal(self.encoded, self.target, self.weights, self.settings.random_state, round_number)

    def hold_out(self, fraction: float) -> np.ndarray:
        """Mark about this share of each class as validation rows, always leaving some to learn from."""
        turn = self.deal()
        return np.floor((turn + 1) * fraction) > np.floor(turn * fraction)
