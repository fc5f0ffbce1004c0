"""A problem's rows with their ranks grouped into bins, and trees between ranks and bins."""

import math
from dataclasses import dataclass

import numpy as np

from phishtree.learn.optimal.fast.nodes import PreorderTree
from phishtree.learn.optimal.fast.state import BinnedRows
from phishtree.learn.optimal.problem import SearchProblem, SplitNode, list_splits
from phishtree.learn.simd.instructions import WIDTH
from phishtree.runtime.threads import parallel_map


@dataclass(frozen=True)
class BinnedProblem:
    rows: BinnedRows
    top_ranks: tuple[np.ndarray, ...]  # By ordering: the highest rank in each of its bins.

    def write(self, split: SplitNode | None, tree: PreorderTree, index: int = 0) -> int:
        """Put a tree's splits into the nodes from `index` on. Returns where they end."""
        node = tree.nodes[index]
        node["is_leaf"] = split is None
        if split is None:
            return index + 1
        within = self.top_ranks[split.ordering].searchsorted(split.threshold)
        node["ordering"], node["flipped"] = split.ordering, False
        node["threshold"] = self.rows.first_bins[split.ordering] + within
        return self.write(split.high, tree, self.write(split.low, tree, index + 1))

    def read(self, tree: PreorderTree, index: int = 0) -> SplitNode | None:
        node = tree.nodes[index]
        if node["is_leaf"]:
            return None
        ordering = int(node["ordering"])
        threshold = self.top_ranks[ordering][node["threshold"] - self.rows.first_bins[ordering]]
        low, high = (node["second"], node["first"]) if node["flipped"] else (node["first"], node["second"])
        return SplitNode(ordering, int(threshold), self.read(tree, low), self.read(tree, high))


def bin_rows(problem: SearchProblem, most_bins: int, kept: list[SplitNode | None], threads: int) -> BinnedProblem:
    """Each ordering gets about `most_bins` bins at most. The trees in `kept` can be written exactly."""
    kept_splits = [split for tree in kept for split in list_splits(tree)]

    def bin_ordering(ordering: int) -> tuple[np.ndarray, np.ndarray]:
        ranks = problem.ranks[ordering]
        thresholds = np.array([split.threshold for split in kept_splits if split.ordering == ordering], np.int64)
        tops = np.union1d(_choose_top_ranks(ranks, problem.labels, most_bins), thresholds)
        return tops, np.repeat(np.arange(len(tops), dtype=np.int32), np.diff(tops, prepend=-1))[ranks]

    top_ranks, bins = zip(*parallel_map(bin_ordering, range(len(problem.ranks)), threads), strict=True)
    first_bins = np.cumsum([0] + [math.ceil(len(tops) / WIDTH) * WIDTH for tops in top_ranks])
    rows = BinnedRows(
        bins=np.add(np.transpose(bins), first_bins[:-1], dtype=np.int32, order="C"),
        first_bins=first_bins,
        labels=problem.labels,
        weights=problem.weights,
        sizes=problem.sizes,
        max_depth=problem.max_depth,
        max_leaves=problem.max_leaves,
        min_leaf_size=problem.min_leaf_size,
    )
    return BinnedProblem(rows, top_ranks)


def _choose_top_ranks(ranks: np.ndarray, labels: np.ndarray, most_bins: int) -> np.ndarray:
    """A threshold inside a stretch of one class is of little use, so bins end where the class changes."""
    n_ranks = ranks.max() + 1
    if n_ranks <= most_bins:
        return np.arange(n_ranks)
    lowest, highest = np.full(n_ranks, labels.max()), np.zeros(n_ranks, labels.dtype)
    np.minimum.at(lowest, ranks, labels)
    np.maximum.at(highest, ranks, labels)
    present = np.flatnonzero(lowest <= highest)
    lowest, highest = lowest[present], highest[present]
    changes = present[:-1][(lowest[:-1] != highest[1:]) | (highest[:-1] != lowest[1:])]
    if len(changes) >= most_bins:
        changes = changes[np.linspace(0, len(changes) - 1, most_bins - 1).astype(int)]
    return np.append(changes, n_ranks - 1)
