"""Add up, for every node of a finished tree, what the rows that pass through it bring."""

import numpy as np

from phishtree.runtime.kernels import frozen, kernel
from phishtree.table.typed import Table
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


def total_by_node(tree: Tree, table: Table, offsets: np.ndarray, amounts: np.ndarray, width: int) -> np.ndarray:
    """Nodes by `width`. Each row adds its `amounts` to the columns from its offset on."""
    packed, amounts = pack_trees([tree]), np.ascontiguousarray(amounts)
    totals = np.zeros((len(tree), width))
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
        terminal = np.int64(rows.nodes[row])
        leaf, share = first_leaf(packed, terminal, 1.0, rows, row)
        while leaf != NO_LEAF:
            for amount in range(amounts.shape[1]):
                totals[leaf, offsets[row] + amount] += share * amounts[row, amount]
            leaf, share = next_leaf(packed, terminal, leaf, share, rows, row)


@kernel
def _add_to_ancestors(parents: np.ndarray, totals: np.ndarray) -> None:
    for node in range(len(parents) - 1, 0, -1):
        for column in range(totals.shape[1]):
            totals[parents[node], column] += totals[node, column]
