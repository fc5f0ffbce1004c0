"""Kernels that predict for a block of rows, from their terminal nodes in each tree."""

import numpy as np

from phishtree.runtime.kernels import inlined, kernel
from phishtree.tree.arrays import TIE
from phishtree.tree.routing import NO_LEAF, PackedTrees, RowBlock, find_terminal_nodes, first_leaf, next_leaf, next_node


@kernel
def add_values(packed: PackedTrees, rows: RowBlock, out: np.ndarray) -> None:
    """Add every tree's value to `out`. Trees with one output take the columns of `out` in turn."""
    n_outputs = packed.value.shape[1]
    for tree in range(len(packed.roots)):
        first_output = np.uint64(tree * n_outputs % out.shape[1])
        find_terminal_nodes(packed, packed.roots[tree], rows)
        for row in range(np.uint64(rows.n_rows)):
            node = rows.nodes[row]
            if packed.n_children[node] > 0:
                _add_fractional_instances(packed, np.int64(node), rows, row, out[row])
                continue
            for output in range(np.uint64(n_outputs)):
                out[row, first_output + output] += packed.value[node, output]


@inlined
def _add_fractional_instances(packed: PackedTrees, top: int, rows: RowBlock, row: int, totals: np.ndarray) -> None:
    """Add the value of each leaf below `top`, times the share of the row that reaches it."""
    leaf, share = first_leaf(packed, top, 1.0, rows, row)
    while leaf != NO_LEAF:
        for output in range(len(totals)):
            totals[output] += share * packed.value[leaf, output]
        leaf, share = next_leaf(packed, top, leaf, share, rows, row)
    # Classes that tie are made exactly equal, so that the order of a sum never picks the winner.
    highest = totals[0]
    for total in totals:
        highest = max(highest, total)
    for output in range(len(totals)):
        if totals[output] >= highest - TIE:
            totals[output] = highest


@kernel
def find_terminals(packed: PackedTrees, rows: RowBlock, out: np.ndarray) -> None:
    """Each row's terminal node in the first tree."""
    find_terminal_nodes(packed, packed.roots[0], rows)
    for row in range(rows.n_rows):
        out[row] = rows.nodes[row]


@kernel
def find_leaves(packed: PackedTrees, rows: RowBlock, out: np.ndarray) -> None:
    """Each row's leaf in each tree. Where it would become fractional instances, it follows the heaviest branch."""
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
    """Credit each change of value along a row's paths to the column that was split: rows by columns by outputs."""
    n_outputs = packed.value.shape[1]
    for tree in range(len(packed.roots)):
        root = packed.roots[tree]
        first_output = tree * n_outputs % out.shape[2]
        find_terminal_nodes(packed, root, rows)
        for row in range(rows.n_rows):
            node = rows.nodes[row]
            while node != root:
                parent = packed.parent[node]
                column = packed.steps[parent]["column"]
                for output in range(n_outputs):
                    change = packed.value[node, output] - packed.value[parent, output]
                    out[row, column, first_output + output] += change
                node = parent
