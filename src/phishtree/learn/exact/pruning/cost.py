"""Cost-complexity pruning: the subtree with the least impurity plus alpha for each leaf."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.exact.pruning.held_out import ROUNDING, HeldOut, losses_as_leaf
from phishtree.learn.exact.pruning.trimming import lowest_on_path, sum_of_children, trim
from phishtree.runtime.kernels import inlined, kernel
from phishtree.tree.arrays import Tree

EMPTY = -1
# A test together with those below it that are pruned at the same alpha, and its place in a skew heap.
CLUSTER = np.dtype(
    [("gain", "f8"), ("leaves", "f8"), ("heap", "i4"), ("left", "i4"), ("right", "i4"), ("leads", "?")],
    align=True,
)


class Links(NamedTuple):
    """By node: the alpha from which it is not split, whether it is a weakest link then, and what that loses."""

    alphas: np.ndarray
    weakest: np.ndarray
    gains: np.ndarray


class LossCurve(NamedTuple):
    """Held-out loss is `losses[i]` for alphas below `alphas[i]` and from `alphas[i - 1]` up."""

    alphas: np.ndarray
    losses: np.ndarray


def find_links(tree: Tree) -> Links:
    """In one pass up the tree, rather than a search of the whole tree for each weakest link."""
    clusters = np.zeros(len(tree), CLUSTER)
    clusters["gain"], clusters["leaves"] = np.maximum(tree.gain, 0) / tree.weight[0], tree.n_children - 1
    _absorb_stronger_links(tree.first_child, tree.n_children, clusters)
    own = np.where(tree.n_children > 0, clusters["gain"] / clusters["leaves"], 0)
    return Links(lowest_on_path(tree.parents(), own), clusters["leads"], clusters["gain"])


def cost_prune(tree: Tree, links: Links, alpha: float) -> Tree:
    return trim(tree, links.alphas > alpha * (1 + ROUNDING)) if alpha else tree


def pruning_path(tree: Tree, root_impurity: float) -> tuple[np.ndarray, np.ndarray]:
    """The alphas at which the tree shrinks, from 0, and the impurity of its leaves from each on."""
    links = find_links(tree)
    order = links.alphas[links.weakest].argsort(kind="stable")
    lost = np.append(0, links.gains[links.weakest][order].cumsum())
    return np.append(0, links.alphas[links.weakest][order]), np.maximum(root_impurity - lost[-1] + lost, 0)


def loss_curve(tree: Tree, held_out: HeldOut) -> LossCurve:
    losses, _ = losses_as_leaf(tree, held_out)
    saved = np.where(tree.n_children > 0, losses - sum_of_children(tree, losses), 0)
    matter = np.flatnonzero(saved)
    alphas = find_links(tree).alphas[matter]
    order = alphas.argsort()
    return LossCurve(alphas[order], losses[0] - np.append(saved[matter[order]][::-1].cumsum()[::-1], 0))


def choose_alpha(links: Links, curves: list[LossCurve]) -> float:
    """The alpha, among the tree's own, with the least held-out loss; of equals, the one that prunes most."""
    steps = np.unique(np.append(links.alphas[links.weakest], 0))
    # Each subtree is tried in the middle of its range of alphas, as Breiman et al. propose.
    middles = np.append(np.sqrt(steps[:-1]) * np.sqrt(steps[1:]), np.inf)
    losses = sum(curve.losses[curve.alphas.searchsorted(middles, "right")] for curve in curves)
    best = np.flatnonzero(losses <= np.min(losses) + ROUNDING * np.max(np.abs(losses)))[-1]
    return float(min(middles[best], 2 * steps[-1]))


@kernel
def _absorb_stronger_links(first_child: np.ndarray, n_children: np.ndarray, clusters: np.ndarray) -> None:
    """A test outlasts no test above it, so those below that would last longer are pruned with it."""
    for node in range(len(clusters) - 1, -1, -1):
        own, heap = clusters[node], EMPTY
        own.heap = own.left = own.right = EMPTY
        if n_children[node] == 0:
            continue
        for child in range(first_child[node], first_child[node] + n_children[node]):
            heap = _merge(clusters, heap, np.int64(clusters[child].heap))
        while heap != EMPTY and _alpha(clusters, heap) >= _alpha(clusters, node) * (1 - ROUNDING):
            top = clusters[heap]
            own.gain, own.leaves, top.leads = own.gain + top.gain, own.leaves + top.leaves, False
            heap = _merge(clusters, np.int64(top.left), np.int64(top.right))
        own.heap, own.left, own.leads = node, heap, True


@inlined
def _alpha(clusters: np.ndarray, node: int) -> float:
    return clusters[node].gain / clusters[node].leaves


@inlined
def _merge(clusters: np.ndarray, first: int, second: int) -> int:
    """Merge two skew heaps that keep the largest alpha on top."""
    top = tail = EMPTY
    while True:
        if first == EMPTY or (second != EMPTY and _alpha(clusters, second) > _alpha(clusters, first)):
            first, second = second, first
        if tail == EMPTY:
            top = first
        else:
            clusters[tail].left = first
        if second == EMPTY:
            return top
        tail, first = first, clusters[first].right
        clusters[tail].right = clusters[tail].left
