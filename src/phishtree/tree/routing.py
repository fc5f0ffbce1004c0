"""Kernels that send rows down trees."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phishtree.runtime.kernels import inlined, kernel
from phishtree.table.typed import Table
from phishtree.tree.arrays import AS_MISSING, SPREAD, TIE, Tree

# Rows walk in step, so that the processor overlaps their waits for memory.
BLOCK = 64
NO_LEAF = -1
CHUNK_CELLS = 1 << 17
CHUNK_WALKS = 1 << 20

STEP = np.dtype([("threshold", "f8"), ("column", "u4"), ("child", "u4"), ("missing", "u4"), ("n_levels", "u4")])


class Routes(NamedTuple):
    """Any number of trees end to end, with node numbers in place of branch numbers.

    A leaf leads to itself, and so does a gap at a node that spreads gaps.
    """

    steps: np.ndarray
    roots: np.ndarray
    parent: np.ndarray
    n_children: np.ndarray
    other: np.ndarray
    level_start: np.ndarray
    levels: np.ndarray
    level_child: np.ndarray
    weight: np.ndarray
    value: np.ndarray


def lay_routes(trees: Sequence[Tree]) -> Routes:
    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees])

    sizes = np.array([len(tree) for tree in trees])
    roots = np.cumsum(sizes) - sizes
    root, node = np.repeat(roots, sizes), np.arange(sizes.sum())
    n_children, missing_branch, other_branch = map(joined, ("n_children", "missing_branch", "other_branch"))
    n_levels = np.concatenate([tree.level_start[1:] - tree.level_start[:-1] for tree in trees])
    leaf = n_children == 0
    child = np.where(leaf, node, joined("first_child") + root)

    steps = np.empty(len(node), STEP)
    steps["threshold"] = np.where(leaf, np.inf, joined("threshold"))
    steps["column"] = np.maximum(joined("column"), 0)
    steps["child"] = child
    steps["missing"] = np.where(leaf | (missing_branch == SPREAD), node, child + missing_branch)
    steps["n_levels"] = n_levels
    parent = node.astype(np.uint32)
    inner = np.flatnonzero(n_children)
    inner = inner[np.argsort(child[inner], kind="stable")]
    parent[node != root] = np.repeat(inner, n_children[inner])
    value = joined("value")
    highest = value.max(axis=1, keepdims=True)
    return Routes(
        steps=steps,
        roots=roots.astype(np.uint32),
        parent=parent,
        n_children=n_children.astype(np.uint32),
        other=np.where(other_branch == AS_MISSING, steps["missing"], child + other_branch).astype(np.uint32),
        level_start=np.cumsum(n_levels) - n_levels,
        levels=joined("levels"),
        level_child=(np.repeat(child, n_levels) + joined("level_branch")).astype(np.uint32),
        weight=joined("weight"),
        value=np.where(value >= highest - TIE, highest, value),
    )


def float_chunks(table: Table, n_trees: int) -> list[slice]:
    """Runs of rows short enough to stay in the cache as float64, and to notice Ctrl-C between."""
    size = max(BLOCK, min(CHUNK_CELLS // len(table.columns), CHUNK_WALKS // n_trees))
    return [slice(start, start + size) for start in range(0, len(table), size)]


@inlined
def next_node(routes: Routes, node: int, values: np.ndarray, row: int) -> np.uint32:
    step = routes.steps[node]
    value = values[row, step["column"]]
    if value != value:
        return step["missing"]
    if step["n_levels"] == 0:
        return np.uint32(step["child"] + np.uint32(value > step["threshold"]))
    at, span = np.uint64(routes.level_start[node]), np.uint64(step["n_levels"])
    while span > 1:
        half = span >> np.uint64(1)
        at += half * np.uint64(routes.levels[at + half] <= value)
        span -= half
    return routes.level_child[at] if routes.levels[at] == value else routes.other[node]


@inlined
def walk(routes: Routes, root: int, values: np.ndarray, nodes: np.ndarray) -> None:
    """Fill `nodes` with where each row of `values` comes to rest."""
    for row in range(len(values)):
        nodes[row] = root
    moved = True
    while moved:
        moved = False
        for row in range(np.uint64(len(values))):
            node = nodes[row]
            nodes[row] = following = next_node(routes, node, values, row)
            moved |= following != node


@inlined
def first_leaf(routes: Routes, node: int, share: float, values: np.ndarray, row: int) -> tuple[int, float]:
    """With `next_leaf`, lists the leaves that a row reaches when its gaps go down every branch, and its shares."""
    while routes.n_children[node] > 0:
        following = np.int64(next_node(routes, node, values, row))
        if following == node:
            following = np.int64(routes.steps[node]["child"])
            share *= _share(routes, following)
        node = following
    return node, share


@inlined
def next_leaf(routes: Routes, top: int, node: int, share: float, values: np.ndarray, row: int) -> tuple[int, float]:
    """Climbs by parent links, so it needs no stack. After the last leaf below `top` it gives NO_LEAF."""
    while node != top:
        parent = np.int64(routes.parent[node])
        if next_node(routes, parent, values, row) == parent:
            share /= _share(routes, node)
            if node + 1 < routes.steps[parent]["child"] + routes.n_children[parent]:
                return first_leaf(routes, node + 1, share * _share(routes, node + 1), values, row)
        node = parent
    return NO_LEAF, 0.0


@inlined
def level_ties(shares: np.ndarray) -> None:
    """Make tied classes exactly equal, so that the order of a sum never picks the winner."""
    highest = shares[0]
    for share in shares:
        highest = max(highest, share)
    for output in range(len(shares)):
        if shares[output] >= highest - TIE:
            shares[output] = highest


@inlined
def _share(routes: Routes, node: int) -> float:
    # An empty branch gets a share too small to show, since a share of zero could not be divided out again.
    return max(routes.weight[node] / routes.weight[routes.parent[node]], 2.0**-80)


@kernel
def add_values(routes: Routes, values: np.ndarray, nodes: np.ndarray, out: np.ndarray) -> None:
    """Add every tree's answer to `out`. Trees narrower than `out` take its columns in turn."""
    width = routes.value.shape[1]
    for tree in range(len(routes.roots)):
        first = tree * width % out.shape[1]
        for start in range(0, len(values), BLOCK):
            block = values[start : start + BLOCK]
            walk(routes, routes.roots[tree], block, nodes)
            for row in range(len(block)):
                top = np.int64(nodes[row])
                leaf, share = first_leaf(routes, top, 1.0, block, row)
                while leaf != NO_LEAF:
                    for output in range(width):
                        out[start + row, first + output] += share * routes.value[leaf, output]
                    leaf, share = next_leaf(routes, top, leaf, share, block, row)
                if routes.n_children[top] > 0:
                    level_ties(out[start + row])


@kernel
def find_leaves(routes: Routes, values: np.ndarray, nodes: np.ndarray, out: np.ndarray) -> None:
    """Each row's leaf in each tree. Where a gap is spread, the row follows the heaviest branch."""
    for tree in range(len(routes.roots)):
        for start in range(0, len(values), BLOCK):
            block = values[start : start + BLOCK]
            walk(routes, routes.roots[tree], block, nodes)
            for row in range(len(block)):
                node = nodes[row]
                while routes.n_children[node] > 0:
                    following = next_node(routes, node, block, row)
                    if following == node:
                        following = routes.steps[node]["child"]
                        for child in range(following, following + routes.n_children[node]):
                            if routes.weight[child] > routes.weight[following]:
                                following = np.uint32(child)
                    node = following
                out[start + row, tree] = node - routes.roots[tree]


@kernel
def add_contributions(routes: Routes, values: np.ndarray, nodes: np.ndarray, out: np.ndarray) -> None:
    """Credit each change of value along a row's paths to the column tested: rows by columns by outputs."""
    width = routes.value.shape[1]
    for tree in range(len(routes.roots)):
        root, first = routes.roots[tree], tree * width % out.shape[2]
        for start in range(0, len(values), BLOCK):
            block = values[start : start + BLOCK]
            walk(routes, root, block, nodes)
            for row in range(len(block)):
                node = nodes[row]
                while node != root:
                    parent = routes.parent[node]
                    column = routes.steps[parent]["column"]
                    for output in range(width):
                        change = routes.value[node, output] - routes.value[parent, output]
                        out[start + row, column, first + output] += change
                    node = parent
