"""Add up, for every node of a finished tree, the weight of the validation rows of each class that reach it."""

import numpy as np

from phishtree.learn.training_set import ValidationSet
from phishtree.runtime.kernels import kernel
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


def class_weights_by_node(tree: Tree, validation: ValidationSet) -> np.ndarray:
    """Nodes by classes."""
    table, target = validation.table, validation.target
    assert target.classes is not None
    packed, totals = pack_trees([tree]), np.zeros((len(tree), len(target.classes)))
    labels, weights = target.values.astype(np.int64), np.ascontiguousarray(validation.weights)
    for chunk in chunks(table, 1):
        _add_to_leaves(packed, row_block(table, chunk), labels[chunk], weights[chunk], totals)
    _add_to_ancestors(packed.parent, totals)
    return totals


@kernel
def _add_to_leaves(
    packed: PackedTrees, rows: RowBlock, labels: np.ndarray, weights: np.ndarray, totals: np.ndarray
) -> None:
    find_terminal_nodes(packed, packed.roots[0], rows)
    for row in range(rows.n_rows):
        terminal = np.int64(rows.nodes[row])
        leaf, share = first_leaf(packed, terminal, 1.0, rows, row)
        while leaf != NO_LEAF:
            totals[leaf, labels[row]] += share * weights[row]
            leaf, share = next_leaf(packed, terminal, leaf, share, rows, row)


@kernel
def _add_to_ancestors(parents: np.ndarray, totals: np.ndarray) -> None:
    for node in range(len(parents) - 1, 0, -1):
        for column in range(totals.shape[1]):
            totals[parents[node], column] += totals[node, column]
