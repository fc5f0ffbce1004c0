"""How a row moves down a tree."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from phishtree.runtime.kernels import frozen, helper, inlined
from phishtree.table.typed import Table
from phishtree.tree.arrays import AS_MISSING, FRACTIONAL, TIE, Tree

# Rows walk in step, so that the processor overlaps their waits for memory.
BLOCK = 128
NO_LEAF = -1
CHUNK_CELLS = 1 << 17
CHUNK_WALKS = 1 << 20

STEP = np.dtype([("threshold", "f8"), ("column", "u4"), ("child", "u4"), ("n_levels", "u4")], align=True)


class PackedTrees(NamedTuple):
    """Any number of trees end to end, with node numbers in place of branch numbers.

    A leaf leads to itself, and so does a gap at a node that spreads gaps.
    """

    steps: np.ndarray
    to_missing: np.ndarray  # By node: 0, then how far from its first child a gap goes.
    roots: np.ndarray
    parent: np.ndarray
    n_children: np.ndarray
    other: np.ndarray
    level_start: np.ndarray
    levels: np.ndarray
    level_child: np.ndarray
    weight: np.ndarray
    value: np.ndarray


def pack_trees(trees: Sequence[Tree]) -> PackedTrees:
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
    missing = np.where(leaf | (missing_branch == FRACTIONAL), node, child + missing_branch)
    to_missing = np.zeros(2 * len(node), np.int32)
    to_missing[1::2] = missing - child
    steps["n_levels"] = n_levels
    parent = node.astype(np.uint32)
    inner = np.flatnonzero(n_children)
    inner = inner[np.argsort(child[inner], kind="stable")]
    parent[node != root] = np.repeat(inner, n_children[inner])
    value = joined("value")
    highest = np.take_along_axis(value, value.argmax(axis=1, keepdims=True), axis=1)  # Quicker than max() by row.
    return PackedTrees(
        steps=steps,
        to_missing=to_missing,
        roots=roots.astype(np.uint32),
        parent=parent,
        n_children=n_children.astype(np.uint32),
        other=np.where(other_branch == AS_MISSING, missing, child + other_branch).astype(np.uint32),
        level_start=np.cumsum(n_levels) - n_levels,
        levels=joined("levels"),
        level_child=(np.repeat(child, n_levels) + joined("level_branch")).astype(np.uint32),
        weight=joined("weight"),
        value=np.where(value >= highest - TIE, highest, value),
    )


class RowBlock(NamedTuple):
    """Some rows as float64, in whichever order the table had them, so that none need transposing."""

    cells: np.ndarray
    n_rows: int
    has_gaps: bool
    row_step: np.uint64
    column_step: np.uint64
    nodes: np.ndarray  # Where each row has got to.
    moving: np.ndarray


def chunks(table: Table, n_trees: int) -> list[slice]:
    """Runs of rows short enough to stay in the cache, and to notice Ctrl-C between."""
    size = max(BLOCK, min(CHUNK_CELLS // len(table.columns), CHUNK_WALKS // n_trees))
    return [slice(start, start + size) for start in range(0, len(table), size)]


def row_block(table: Table, chunk: slice) -> RowBlock:
    values = table.values[chunk]
    (n_rows, n_columns), by_column = values.shape, abs(values.strides[0]) < abs(values.strides[1])
    cells = np.ascontiguousarray(values.T if by_column else values, np.float64).ravel()
    has_gaps = values.dtype.kind == "f" and not np.isfinite(cells if values.itemsize >= 8 else values).all()
    if has_gaps and np.isinf(cells).any():
        table.reject_infinity()
    row_step, column_step = map(np.uint64, (1, n_rows) if by_column else (n_columns, 1))
    nodes, moving = np.empty(n_rows, np.uint32), np.empty(BLOCK, np.uint32)
    return RowBlock(frozen(cells), n_rows, has_gaps, row_step, column_step, nodes, moving)


@inlined
def next_node(packed: PackedTrees, node: int, rows: RowBlock, row: int, plain: bool) -> np.uint32:
    """`plain` promises that there are neither gaps nor categories."""
    step = packed.steps[node]
    value = rows.cells[np.uint64(row) * rows.row_step + step["column"] * rows.column_step]
    if plain:
        return np.uint32(step["child"] + np.uint32(value > step["threshold"]))
    if step["n_levels"] > 0 and value == value:
        at, span = np.uint64(packed.level_start[node]), np.uint64(step["n_levels"])
        while span > 1:
            half = span >> np.uint64(1)
            at += half * np.uint64(packed.levels[at + half] <= value)
            span -= half
        return packed.level_child[at] if packed.levels[at] == value else packed.other[node]
    # NaN is not above any threshold. A look-up stands in for a branch on gaps, which would be mispredicted.
    detour = packed.to_missing[np.uint64(node) * np.uint64(2) + np.uint64(value != value)]
    return np.uint32(np.int64(step["child"]) + (value > step["threshold"]) + detour)


@helper
def find_terminal_nodes(packed: PackedTrees, root: int, rows: RowBlock) -> None:
    """Fill `rows.nodes` with where each row comes to rest."""
    for start in range(0, rows.n_rows, BLOCK):
        n_moving = min(BLOCK, rows.n_rows - start)
        for at in range(n_moving):
            rows.moving[at], rows.nodes[start + at] = start + at, root
        while n_moving:
            if len(packed.levels) or rows.has_gaps:
                n_moving = _advance(packed, rows, n_moving, False)
            else:
                n_moving = _advance(packed, rows, n_moving, True)


@inlined
def _advance(packed: PackedTrees, rows: RowBlock, n_moving: int, plain: bool) -> int:
    """Take a step with each moving row, and keep on the list those that have not stopped."""
    moving, nodes, kept = rows.moving, rows.nodes, np.uint64(0)
    for at in range(np.uint64(n_moving)):
        row = moving[at]
        node = nodes[row]
        nodes[row] = following = next_node(packed, node, rows, row, plain)
        moving[kept] = row
        kept += np.uint64(following != node)
    return int(kept)


@inlined
def first_leaf(packed: PackedTrees, node: Any, share: float, rows: RowBlock, row: int) -> tuple[int, float]:
    """With `next_leaf`, lists the leaves that a row reaches when its gaps go down every branch, and its shares."""
    while packed.n_children[node] > 0:
        following = np.int64(next_node(packed, node, rows, row, False))
        if following == node:
            following = np.int64(packed.steps[node]["child"])
            share *= _share(packed, following)
        node = following
    return node, share


@inlined
def next_leaf(packed: PackedTrees, top: int, node: Any, share: float, rows: RowBlock, row: int) -> tuple[int, float]:
    """Climbs by parent links, so it needs no stack. After the last leaf below `top` it gives NO_LEAF."""
    while node != top:
        parent = np.int64(packed.parent[node])
        if next_node(packed, parent, rows, row, False) == parent:
            share /= _share(packed, node)
            if node + 1 < packed.steps[parent]["child"] + packed.n_children[parent]:
                return first_leaf(packed, node + 1, share * _share(packed, node + 1), rows, row)
        node = parent
    return NO_LEAF, 0.0


@inlined
def _share(packed: PackedTrees, node: int) -> float:
    # An empty branch gets a share too small to show, since a share of zero could not be divided out again.
    return max(packed.weight[node] / packed.weight[packed.parent[node]], 2.0**-80)
