"""Cost-complexity pruning: the subtree with the least impurity plus alpha for each leaf."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.exact.pruning.node_losses import ROUNDING, losses_as_leaf
from phishtree.learn.exact.pruning.trimming import sum_of_children, trim
from phishtree.learn.settings import Settings
from phishtree.learn.training_set import ValidationSet
from phishtree.runtime.kernels import inlined, kernel
from phishtree.tree.arrays import Tree

EMPTY = -1
# By node: its split together with those below it that are pruned at the same alpha, and its place in a skew heap.
PRUNING_STEP = np.dtype(
    [
        ("gain", "f8"),
        ("n_leaves", "f8"),  # The number of leaves that the step removes.
        ("heap", "i4"),  # The top of the heap of all the steps in the node's subtree.
        ("left", "i4"),
        ("right", "i4"),
        ("is_step", "?"),  # False at a leaf, and once an ancestor's step has absorbed it.
    ],
    align=True,
)


class PruningOrder(NamedTuple):
    """By node."""

    alphas: np.ndarray  # From this alpha up, the node is not split.
    is_step: np.ndarray  # Its subtree is the next to go at that alpha, rather than going with an ancestor's.
    gains: np.ndarray  # The impurity that such a step adds.


class LossCurve(NamedTuple):
    """Validation loss is `losses[i]` for alphas below `alphas[i]` and from `alphas[i - 1]` up."""

    alphas: np.ndarray
    losses: np.ndarray


def find_pruning_order(tree: Tree, gains: np.ndarray | None = None) -> PruningOrder:
    """In one pass up the tree, rather than a search of the whole tree for each weakest subtree.

    `gains` replaces the splits' own gains for each unit of the root's weight.
    """
    steps, alphas = np.zeros(len(tree), PRUNING_STEP), np.empty(len(tree))
    steps["gain"] = np.maximum(tree.gain, 0) / tree.weight[0] if gains is None else gains
    _merge_steps(tree.first_child, tree.n_children, steps, alphas)
    return PruningOrder(alphas, steps["is_step"], steps["gain"])


def cost_prune(tree: Tree, order: PruningOrder, alpha: float) -> Tree:
    return trim(tree, splits_kept(order, alpha)) if alpha else tree


def splits_kept(order: PruningOrder, alpha: float) -> np.ndarray:
    """An alpha of 0 keeps even the splits that gain nothing."""
    return order.alphas > (alpha * (1 + ROUNDING) if alpha else -1)


def alpha_for_size(tree: Tree, n_splits: int) -> float:
    """An alpha that leaves the tree this many splits, or as few less as it must."""
    falling = np.sort(find_pruning_order(tree).alphas)[::-1]
    if n_splits == 0:
        return float(2 * falling[0])
    return float(np.sqrt(falling[n_splits - 1]) * np.sqrt(falling[n_splits]))


def pruning_path(tree: Tree, root_impurity: float) -> tuple[np.ndarray, np.ndarray]:
    """The alphas at which the tree shrinks, from 0, and the impurity of its leaves from each on."""
    order = find_pruning_order(tree)
    alphas, gains = order.alphas[order.is_step], order.gains[order.is_step]
    rising = alphas.argsort(kind="stable")
    added = np.append(0, gains[rising].cumsum())
    return np.append(0, alphas[rising]), np.maximum(root_impurity - added[-1] + added, 0)


def loss_curve(tree: Tree, validation: ValidationSet, settings: Settings) -> LossCurve:
    losses, _ = losses_as_leaf(tree, validation, settings)
    savings = np.where(tree.n_children > 0, losses - sum_of_children(tree, losses), 0)
    splits = np.flatnonzero(savings)
    alphas = find_pruning_order(tree).alphas[splits]
    rising = alphas.argsort()
    saved_from_each_on = savings[splits[rising]][::-1].cumsum()[::-1]
    return LossCurve(alphas[rising], losses[0] - np.append(saved_from_each_on, 0))


def choose_alpha(order: PruningOrder, curves: list[LossCurve]) -> tuple[float, float]:
    """The alpha, among the tree's own, with the least validation loss, and that loss. Of equals, it prunes most."""
    steps = np.unique(np.append(order.alphas[order.is_step], 0))
    # Each subtree is tried at the geometric mean of its range of alphas, as Breiman et al. propose.
    candidates = np.append(np.sqrt(steps[:-1]) * np.sqrt(steps[1:]), np.inf)
    losses = sum(curve.losses[curve.alphas.searchsorted(candidates, "right")] for curve in curves)
    best = np.flatnonzero(losses <= np.min(losses) + ROUNDING * np.max(np.abs(losses)))[-1]
    return float(min(candidates[best], 2 * steps[-1])), float(np.min(losses))


@kernel
def _merge_steps(first_child: np.ndarray, n_children: np.ndarray, steps: np.ndarray, alphas: np.ndarray) -> None:
    """A node is pruned no later than its parent, so its parent's step absorbs any that would come later."""
    for node in range(len(steps) - 1, -1, -1):
        own = steps[node]
        own.heap = own.left = own.right = EMPTY
        if n_children[node] == 0:
            continue
        own.n_leaves = n_children[node] - 1
        heap = EMPTY
        for child in range(first_child[node], first_child[node] + n_children[node]):
            heap = _merge_heaps(steps, heap, np.int64(steps[child].heap))
        while heap != EMPTY and _alpha(steps, heap) >= _alpha(steps, node) * (1 - ROUNDING):
            latest = steps[heap]
            own.gain += latest.gain
            own.n_leaves += latest.n_leaves
            latest.is_step = False
            heap = _merge_heaps(steps, np.int64(latest.left), np.int64(latest.right))
        own.heap, own.left, own.is_step = node, heap, True
    alphas[0] = np.inf
    for node in range(len(steps)):
        alphas[node] = min(alphas[node], _alpha(steps, node)) if n_children[node] > 0 else 0.0
        for child in range(first_child[node], first_child[node] + n_children[node]):
            alphas[child] = alphas[node]


@inlined
def _alpha(steps: np.ndarray, node: int) -> float:
    return steps[node].gain / steps[node].n_leaves


@inlined
def _merge_heaps(steps: np.ndarray, first: int, second: int) -> int:
    """Merge two skew heaps that keep the largest alpha on top."""
    top = tail = EMPTY
    while True:
        if first == EMPTY or (second != EMPTY and _alpha(steps, second) > _alpha(steps, first)):
            first, second = second, first
        if tail == EMPTY:
            top = first
        else:
            steps[tail].left = first
        if second == EMPTY:
            return top
        tail, first = first, steps[first].right
        steps[tail].right = steps[tail].left
