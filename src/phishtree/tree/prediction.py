"""Kernels that answer for some rows, from where those come to rest in each tree."""

import numpy as np

from phishtree.runtime.kernels import inlined, kernel
from phishtree.tree.arrays import TIE
from phishtree.tree.routing import NO_LEAF, PackedTrees, RowBlock, find_terminal_nodes, first_leaf, next_leaf, next_node


@kernel
def add_values(packed: PackedTrees, rows: RowBlock, out: np.ndarray) -> None:
    """Add every tree's answer to `out`. Trees narrower than `out` take its columns in turn."""
    width = packed.value.shape[1]
    for tree in range(len(packed.roots)):
        first = np.uint64(tree * width % out.shape[1])
        find_terminal_nodes(packed, packed.roots[tree], rows)
        for row in range(np.uint64(rows.n_rows)):
            node = rows.nodes[row]
            if packed.n_children[node] > 0:
                _add_mixture(packed, np.int64(node), rows, row, out[row])
                continue
            for output in range(np.uint64(width)):
                out[row, first + output] += packed.value[node, output]


@inlined
def _add_mixture(packed: PackedTrees, top: int, rows: RowBlock, row: int, shares: np.ndarray) -> None:
    leaf, share = first_leaf(packed, top, 1.0, rows, row)
    while leaf != NO_LEAF:
        for output in range(len(shares)):
            shares[output] += share * packed.value[leaf, output]
        leaf, share = next_leaf(packed, top, leaf, share, rows, row)
    # Classes that tie are made exactly equal, so that the order of a sum never picks the winner.
    highest = shares[0]
    for share in shares:
        highest = max(highest, share)
    for output in range(len(shares)):
        if shares[output] >= highest - TIE:
            shares[output] = highest


@kernel
def find_rests(packed: PackedTrees, rows: RowBlock, out: np.ndarray) -> None:
    """Each row's leaf in the first tree, or the node that spreads its first gap."""
    find_terminal_nodes(packed, packed.roots[0], rows)
    for row in range(rows.n_rows):
        out[row] = rows.nodes[row]


@kernel
def find_leaves(packed: PackedTrees, rows: RowBlock, out: np.ndarray) -> None:
    """Each row's leaf in each tree. Where a gap is spread, the row follows the heaviest branch."""
    for tree in range(len(packed.roots)):
        find_terminal_nodes(packed, packed.roots[tree], rows)
        for row in range(rows.n_rows):
            node = rows.nodes[row]
            while packed.n_children[node] > 0:
                following = next_node(packed, node, rows, row, False)
                if following == node:
                    following = packed.steps[node]["child"]
                    for child in range(following, following + packed.n_children[node]):
                        if packed.weight[child] > packed.weight[following]:
                            following = np.uint32(child)
                node = following
            out[row, tree] = node - packed.roots[tree]


@kernel
def add_contributions(packed: PackedTrees, rows: RowBlock, out: np.ndarray) -> None:
    """Credit each change of value along a row's paths to the column tested: rows by columns by outputs."""
    width = packed.value.shape[1]
    for tree in range(len(packed.roots)):
        root, first = packed.roots[tree], tree * width % out.shape[2]
        find_terminal_nodes(packed, root, rows)
        for row in range(rows.n_rows):
            node = rows.nodes[row]
            while node != root:
                parent = packed.parent[node]
                column = packed.steps[parent]["column"]
                for output in range(width):
                    out[row, column, first + output] += packed.value[node, output] - packed.value[parent, output]
                node = parent
