"""How a row moves down a tree. `next_node` is the one statement of it: everything else that routes rows calls it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from phishtree.runtime.kernels import helper, inlined
from phishtree.table.typed import Table
from phishtree.tree.arrays import AS_MISSING, FRACTIONAL, TIE, Tree, parents_of_children
from phishtree.tree.joined import join_trees

# This many rows go down a tree together, so that the processor overlaps their waits for memory.
INTERLEAVED_ROWS = 128
NO_LEAF = -1
# A chunk has at most this many cells, and this many pairs of a row and a tree.
CHUNK_CELLS = 1 << 17
CHUNK_ROW_TREE_PAIRS = 1 << 20

# What `next_node` reads first, side by side in memory. `child` is the node's first child.
STEP = np.dtype([("threshold", "f8"), ("column", "u4"), ("child", "u4"), ("n_levels", "u4")], align=True)


class PackedTrees(NamedTuple):
    """Any number of trees end to end, with node numbers in place of branch numbers.

    A row's terminal node is the first that leads to itself: a leaf, or a split at which the row's value is
    missing and becomes fractional instances.
    """

    steps: np.ndarray
    to_missing: np.ndarray  # Two entries a node: 0, then the offset from its first child for a missing value.
    roots: np.ndarray
    parent: np.ndarray
    n_children: np.ndarray
    other: np.ndarray  # Where a level that the node does not list goes.
    level_start: np.ndarray
    levels: np.ndarray
    level_child: np.ndarray
    weight: np.ndarray
    value: np.ndarray  # Classes that tie are made exactly equal.


def pack_trees(trees: Sequence[Tree]) -> PackedTrees:
    joined = join_trees(trees)
    roots = np.cumsum(joined.tree_sizes) - joined.tree_sizes
    root = np.repeat(roots, joined.tree_sizes)
    node = np.arange(len(root))
    is_leaf = joined.n_children == 0
    child = np.where(is_leaf, node, joined.first_child + root)

    steps = np.empty(len(node), STEP)
    steps["threshold"] = np.where(is_leaf, np.inf, joined.threshold)
    steps["column"] = np.maximum(joined.column, 0)
    steps["child"] = child
    steps["n_levels"] = joined.n_levels

    missing = np.where(is_leaf | (joined.missing_branch == FRACTIONAL), node, child + joined.missing_branch)
    to_missing = np.zeros(2 * len(node), np.int32)
    to_missing[1::2] = missing - child

    parent = node.astype(np.uint32)
    parent[node != root] = parents_of_children(child, joined.n_children)

    value = joined.value.reshape(len(node), -1)
    highest = np.take_along_axis(value, value.argmax(axis=1, keepdims=True), axis=1)  # Quicker than max() by row.
    return PackedTrees(
        steps=steps,
        to_missing=to_missing,
        roots=roots.astype(np.uint32),
        parent=parent,
        n_children=joined.n_children.astype(np.uint32),
        other=np.where(joined.other_branch == AS_MISSING, missing, child + joined.other_branch).astype(np.uint32),
        level_start=np.cumsum(joined.n_levels) - joined.n_levels,
        levels=joined.levels,
        level_child=(np.repeat(child, joined.n_levels) + joined.level_branch).astype(np.uint32),
        weight=joined.weight,
        value=np.where(value >= highest - TIE, highest, value),
    )


class RowBlock(NamedTuple):
    """Some rows as float64, in whichever memory order the table had them, so that none need transposing."""

    cells: np.ndarray
    n_rows: int
    has_missing: bool
    row_stride: np.uint64
    column_stride: np.uint64
    nodes: np.ndarray  # The node that each row has reached.
    moving: np.ndarray  # Scratch: the rows that have not reached their terminal node.


def chunks(table: Table, n_trees: int) -> list[slice]:
    """Row ranges short enough to stay in the cache, and to notice Ctrl-C between."""
    size = max(INTERLEAVED_ROWS, min(CHUNK_CELLS // len(table.columns), CHUNK_ROW_TREE_PAIRS // n_trees))
    return [slice(start, start + size) for start in range(0, len(table), size)]


def row_block(table: Table, chunk: slice) -> RowBlock:
    values = table.values[chunk]
    n_rows, n_columns = values.shape
    by_column = abs(values.strides[0]) < abs(values.strides[1])
    cells = np.ascontiguousarray(values.T if by_column else values, np.float64).ravel()
    # Scan the smaller copy. A float wider than float64 may also have become infinite in `cells`.
    has_missing = values.dtype.kind == "f" and not np.isfinite(cells if values.itemsize >= 8 else values).all()
    if has_missing and np.isinf(cells).any():
        table.reject_infinity()
    return RowBlock(
        cells=cells,
        n_rows=n_rows,
        has_missing=has_missing,
        row_stride=np.uint64(1 if by_column else n_columns),
        column_stride=np.uint64(n_rows if by_column else 1),
        nodes=np.empty(n_rows, np.uint32),
        moving=np.empty(INTERLEAVED_ROWS, np.uint32),
    )


@inlined
def next_node(packed: PackedTrees, node: int, rows: RowBlock, row: int, numbers_only: bool) -> np.uint32:
    """Where `row` goes from `node`. `numbers_only` promises no missing values and no categorical splits."""
    step = packed.steps[node]
    value = rows.cells[np.uint64(row) * rows.row_stride + step["column"] * rows.column_stride]
    if numbers_only:
        return np.uint32(step["child"] + np.uint32(value > step["threshold"]))
    is_missing = value != value
    if step["n_levels"] > 0 and not is_missing:
        # A binary search of the node's levels, without branches.
        position = np.uint64(packed.level_start[node])
        remaining = np.uint64(step["n_levels"])
        while remaining > 1:
            half = remaining >> np.uint64(1)
            position += half * np.uint64(packed.levels[position + half] <= value)
            remaining -= half
        return packed.level_child[position] if packed.levels[position] == value else packed.other[node]
    # NaN is not above any threshold. A look-up replaces an `if is_missing`, which would be mispredicted.
    offset = packed.to_missing[np.uint64(node) * np.uint64(2) + np.uint64(is_missing)]
    return np.uint32(np.int64(step["child"]) + (value > step["threshold"]) + offset)


@helper
def find_terminal_nodes(packed: PackedTrees, root: int, rows: RowBlock) -> None:
    """Fill `rows.nodes` with each row's terminal node in the tree that starts at `root`."""
    for start in range(0, rows.n_rows, INTERLEAVED_ROWS):
        n_moving = min(INTERLEAVED_ROWS, rows.n_rows - start)
        for position in range(n_moving):
            rows.moving[position] = start + position
            rows.nodes[start + position] = root
        while n_moving:
            # A constant argument lets the compiler make a loop for each case.
            if len(packed.levels) or rows.has_missing:
                n_moving = _advance(packed, rows, n_moving, False)
            else:
                n_moving = _advance(packed, rows, n_moving, True)


@inlined
def _advance(packed: PackedTrees, rows: RowBlock, n_moving: int, numbers_only: bool) -> int:
    """Move each row on the `moving` list down one node, and keep on the list those that did move."""
    moving = rows.moving
    nodes = rows.nodes
    n_kept = np.uint64(0)
    for position in range(np.uint64(n_moving)):
        row = moving[position]
        node = nodes[row]
        following = next_node(packed, node, rows, row, numbers_only)
        nodes[row] = following
        moving[n_kept] = row
        n_kept += np.uint64(following != node)
    return int(n_kept)


@inlined
def first_leaf(packed: PackedTrees, node: Any, share: float, rows: RowBlock, row: int) -> tuple[int, float]:
    """With `next_leaf`, lists the leaves that a row's fractional instances reach, and the share of the row in each."""
    while packed.n_children[node] > 0:
        following = np.int64(next_node(packed, node, rows, row, False))
        if following == node:
            following = np.int64(packed.steps[node]["child"])
            share *= _share(packed, following)
        node = following
    return node, share


@inlined
def next_leaf(packed: PackedTrees, top: int, node: Any, share: float, rows: RowBlock, row: int) -> tuple[int, float]:
    """Climbs from child to parent, so it needs no stack. After the last leaf below `top` it gives NO_LEAF."""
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
