"""Judge each node on rows that the tree did not learn from, and prune by that: "pre" and "post"."""

from dataclasses import dataclass

import numpy as np

from phishtree.learn.exact.pruning.trimming import sum_of_children, trim
from phishtree.runtime.kernels import frozen, kernel
from phishtree.table.typed import Table, Target
from phishtree.tree.arrays import Tree
from phishtree.tree.routing import (
    NO_LEAF,
    PackedTrees,
    RowBlock,
    chunks,
    find_terminal_nodes,
    first_leaf,
    next_leaf,
    pack_trees,
    row_block,
)

# Shares of spread rows do not add up exactly, and rounding must not count as an improvement.
ROUNDING = 1e-9


@dataclass(frozen=True)
class HeldOut:
    """Validation rows. Their classes begin with the tree's, and may go on to others."""

    table: Table
    target: Target
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "HeldOut":
        return HeldOut(self.table.take(rows), self.target.take(rows), self.weights[rows])


def losses_as_leaf(tree: Tree, held_out: HeldOut) -> tuple[np.ndarray, np.ndarray]:
    """For each node: the weight it would get wrong as a leaf (or its squared error), and all that reaches it."""
    table, target, weights = held_out.table, held_out.target, held_out.weights
    if target.classes is None:
        distance, means = target.values - tree.value[0, 0], tree.value[:, 0] - tree.value[0, 0]
        amounts = np.column_stack([weights, weights * distance, weights * distance**2])
        weight, total, squares = _arrivals(tree, table, np.zeros(len(target), np.int64), amounts, 3).T
        return squares - 2 * means * total + weight * means**2, weight
    counts = _arrivals(tree, table, target.values.astype(np.int64), weights[:, None], len(target.classes))
    weight = counts.sum(axis=1)
    return weight - counts[np.arange(len(tree)), tree.value.argmax(axis=1)], weight


def pre_prune(tree: Tree, held_out: HeldOut) -> Tree:
    """Keep a test only if its children, as leaves, beat the node. Stopping growth there gives the same tree."""
    losses, _ = losses_as_leaf(tree, held_out)
    return trim(tree, sum_of_children(tree, losses) < losses * (1 - ROUNDING))


def post_prune(tree: Tree, held_out: HeldOut) -> Tree:
    """Bottom-up, a subtree becomes a leaf unless it does better than one, or no validation row reaches it."""
    losses, reached = losses_as_leaf(tree, held_out)
    splits = reached == 0
    _keep_improvements(tree.first_child, tree.n_children, losses, splits)
    return trim(tree, splits)


@kernel
def _keep_improvements(first_child: np.ndarray, n_children: np.ndarray, losses: np.ndarray, splits: np.ndarray) -> None:
    for node in range(len(losses) - 1, -1, -1):
        below = 0.0
        for child in range(first_child[node], first_child[node] + n_children[node]):
            below += losses[child]
        if n_children[node] > 0 and below < losses[node] * (1 - ROUNDING):
            losses[node], splits[node] = below, True


def _arrivals(tree: Tree, table: Table, offsets: np.ndarray, amounts: np.ndarray, width: int) -> np.ndarray:
    """Add each row's `amounts`, from its offset on, to every node that it passes through."""
    packed, totals, amounts = pack_trees([tree]), np.zeros((len(tree), width)), np.ascontiguousarray(amounts)
    for chunk in chunks(table, 1):
        _add_to_leaves(packed, row_block(table, chunk), offsets[chunk], frozen(amounts[chunk]), totals)
    _add_to_ancestors(packed.parent, totals)
    return totals


@kernel
def _add_to_leaves(
    packed: PackedTrees, rows: RowBlock, offsets: np.ndarray, amounts: np.ndarray, totals: np.ndarray
) -> None:
    find_terminal_nodes(packed, packed.roots[0], rows)
    for row in range(rows.n_rows):
        top = np.int64(rows.nodes[row])
        leaf, share = first_leaf(packed, top, 1.0, rows, row)
        while leaf != NO_LEAF:
            for at in range(amounts.shape[1]):
                totals[leaf, offsets[row] + at] += share * amounts[row, at]
            leaf, share = next_leaf(packed, top, leaf, share, rows, row)


@kernel
def _add_to_ancestors(parents: np.ndarray, totals: np.ndarray) -> None:
    for node in range(len(parents) - 1, 0, -1):
        for at in range(totals.shape[1]):
            totals[parents[node], at] += totals[node, at]
