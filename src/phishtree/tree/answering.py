"""Kernels that answer for some rows, from where those come to rest in each tree."""

import numpy as np

from phishtree.runtime.kernels import inlined, kernel
from phishtree.tree.arrays import TIE
from phishtree.tree.routing import NO_LEAF, Routes, Rows, first_leaf, next_leaf, next_node, walk


@kernel
def add_values(routes: Routes, rows: Rows, out: np.ndarray) -> None:
    """Add every tree's answer to `out`. Trees narrower than `out` take its columns in turn."""
    width = routes.value.shape[1]
    for tree in range(len(routes.roots)):
        first = np.uint64(tree * width % out.shape[1])
        walk(routes, routes.roots[tree], rows)
        for row in range(np.uint64(rows.n_rows)):
            node = rows.nodes[row]
            if routes.n_children[node] > 0:
                _add_mixture(routes, np.int64(node), rows, row, out[row])
                continue
            for output in range(np.uint64(width)):
                out[row, first + output] += routes.value[node, output]


@inlined
def _add_mixture(routes: Routes, top: int, rows: Rows, row: int, shares: np.ndarray) -> None:
    leaf, share = first_leaf(routes, top, 1.0, rows, row)
    while leaf != NO_LEAF:
        for output in range(len(shares)):
            shares[output] += share * routes.value[leaf, output]
        leaf, share = next_leaf(routes, top, leaf, share, rows, row)
    # Classes that tie are made exactly equal, so that the order of a sum never picks the winner.
    highest = shares[0]
    for share in shares:
        highest = max(highest, share)
    for output in range(len(shares)):
        if shares[output] >= highest - TIE:
            shares[output] = highest


@kernel
def find_rests(routes: Routes, rows: Rows, out: np.ndarray) -> None:
    """Each row's leaf in the first tree, or the node that spreads its first gap."""
    walk(routes, routes.roots[0], rows)
    for row in range(rows.n_rows):
        out[row] = rows.nodes[row]


@kernel
def find_leaves(routes: Routes, rows: Rows, out: np.ndarray) -> None:
    """Each row's leaf in each tree. Where a gap is spread, the row follows the heaviest branch."""
    for tree in range(len(routes.roots)):
        walk(routes, routes.roots[tree], rows)
        for row in range(rows.n_rows):
            node = rows.nodes[row]
            while routes.n_children[node] > 0:
                following = next_node(routes, node, rows, row, False)
                if following == node:
                    following = routes.steps[node]["child"]
                    for child in range(following, following + routes.n_children[node]):
                        if routes.weight[child] > routes.weight[following]:
                            following = np.uint32(child)
                node = following
            out[row, tree] = node - routes.roots[tree]


@kernel
def add_contributions(routes: Routes, rows: Rows, out: np.ndarray) -> None:
    """Credit each change of value along a row's paths to the column tested: rows by columns by outputs."""
    width = routes.value.shape[1]
    for tree in range(len(routes.roots)):
        root, first = routes.roots[tree], tree * width % out.shape[2]
        walk(routes, root, rows)
        for row in range(rows.n_rows):
            node = rows.nodes[row]
            while node != root:
                parent = routes.parent[node]
                column = routes.steps[parent]["column"]
                for output in range(width):
                    out[row, column, first + output] += routes.value[node, output] - routes.value[parent, output]
                node = parent
