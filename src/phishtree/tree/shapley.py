"""Exact SHAP values of trees (path-dependent TreeSHAP), by quadrature.

For one leaf and one column, let `taken` be the share of the row that passes the column's splits on the way to the leaf,
and `cover` the share of the training weight that does. Give the column the factor `cover + t * (taken - cover)`.
Its Shapley value from that leaf is the leaf's value, times `taken - cover`, times the integral from 0 to 1 of the
product of the other columns' factors. The product is a polynomial in t, so a few Gauss-Legendre points give it exactly.

One walk over a tree serves all its leaves: products go down, and their sums come back up. Every row takes the same
walk, so each step is a loop over a tile of rows, which the compiler vectorises.
"""

from typing import NamedTuple

import numpy as np

from phishtree.runtime.kernels import helper, inlined, kernel
from phishtree.runtime.threads import parallel_map, thread_count
from phishtree.table.typed import Table
from phishtree.tree.routing import CHUNK_CELLS, PackedTrees, RowBlock, next_node, row_block

TILE_ROWS = 64
# A chunk has about this many pairs of a row and a node, so that Ctrl-C is noticed between chunks.
CHUNK_VISITS = 1 << 21
# Roughly what the interpreter needs for one such pair.
SECONDS_PER_VISIT = 3e-5
# An empty branch gets a cover too small to show, since a factor of zero could not be divided out again.
LEAST_COVER = 1e-100

# The branch that leads to a node. A root has one that every row takes, at depth 0.
BRANCH = np.dtype(
    [
        ("share", "f8"),  # Of the weight of the node and its siblings.
        ("reach", "f8"),  # The product of the shares from the root.
        ("cover", "f8"),  # The product of those of them that belong to this branch's column.
        ("depth", "i8"),
        ("earlier", "i8"),  # The depth of the nearest branch above on the same column, or 0.
        ("earlier_cover", "f8"),
        ("n_columns", "i8"),  # How many distinct columns are split on the way here.
    ]
)


class Paths(NamedTuple):
    """What SHAP values need to know of packed trees, whatever the rows."""

    branches: np.ndarray
    n_points: np.ndarray  # By tree: how many quadrature points make its integrals exact.
    points: np.ndarray  # Row n holds the n points, and `weights` their weights.
    weights: np.ndarray


class Stack(NamedTuple):
    """The state of a walk, by depth. The last axis of each array but `has_sum` is a tile's rows."""

    following: np.ndarray  # The node that the split at this depth sends the row to.
    taken: np.ndarray
    inverse: np.ndarray  # By point: one over the factor of the branch's column.
    product: np.ndarray  # By point: of the factors of all columns on the path.
    sums: np.ndarray  # By output and point: value times product, over the leaves below.
    has_sum: np.ndarray  # By output. In a tree of many classes, most subtrees lack most of them.


def measure_paths(packed: PackedTrees) -> Paths:
    branches = np.empty(len(packed.parent), BRANCH)
    _measure_branches.for_job(len(branches) * SECONDS_PER_VISIT)(packed, branches)
    n_points = (np.maximum.reduceat(branches["n_columns"], packed.roots.astype(np.int64)) + 1) // 2
    points, weights = np.zeros((2, n_points.max() + 1, n_points.max()))
    for count in np.unique(n_points[n_points > 0]).tolist():
        unit_points, unit_weights = np.polynomial.legendre.leggauss(count)  # These are for -1 to 1.
        points[count, :count] = (unit_points + 1) / 2
        weights[count, :count] = unit_weights / 2
    return Paths(branches, n_points, points, weights)


def expected_values(packed: PackedTrees, paths: Paths) -> np.ndarray:
    """Trees by outputs: the mean of the leaves, by training weight."""
    reach = np.where(packed.n_children == 0, paths.branches["reach"], 0)
    return np.add.reduceat(reach[:, None] * packed.value, packed.roots.astype(np.int64))


def shap_values(packed: PackedTrees, paths: Paths, table: Table, n_outputs: int, n_jobs: int | None) -> np.ndarray:
    """Rows by columns by outputs, summed over the trees. Trees with one output take the outputs in turn."""
    n_nodes, width = packed.value.shape
    # Class probabilities add up to 1, so the last class's values follow from the others'.
    n_walked = max(width - 1, 1)
    n_depths = paths.branches["depth"].max() + 1
    n_points = paths.points.shape[1]
    out = np.empty((len(table), len(table.columns), n_outputs))
    run = _explain_rows.for_job(len(table) * n_nodes * n_walked * SECONDS_PER_VISIT)

    def explain(chunk: slice) -> None:
        stack = Stack(
            following=np.empty((n_depths, TILE_ROWS), np.int64),
            taken=np.ones((n_depths, TILE_ROWS)),
            inverse=np.ones((n_depths, n_points, TILE_ROWS)),
            product=np.ones((n_depths, n_points, TILE_ROWS)),
            sums=np.empty((n_depths, n_walked, n_points, TILE_ROWS)),
            has_sum=np.zeros((n_depths, n_walked), np.uint8),
        )
        totals = np.zeros((len(table.columns), n_outputs, TILE_ROWS))
        run(packed, paths, row_block(table, chunk), stack, totals, out[chunk])
        if width > 1:
            out[chunk, :, -1] -= out[chunk, :, :-1].sum(axis=2)

    size = TILE_ROWS * max(1, min(CHUNK_VISITS // n_nodes, CHUNK_CELLS // len(table.columns)) // TILE_ROWS)
    parallel_map(explain, [slice(start, start + size) for start in range(0, len(table), size)], thread_count(n_jobs))
    return out


@kernel
def _measure_branches(packed: PackedTrees, branches: np.ndarray) -> None:
    for node in range(len(branches)):
        own = branches[node]
        if packed.parent[node] == node:
            own["share"] = own["reach"] = own["cover"] = own["earlier_cover"] = 1.0
            own["depth"] = own["earlier"] = own["n_columns"] = 0
        if packed.n_children[node] == 0:
            continue
        # Climb to the nearest branch on the same column, or else to the root.
        earlier = node
        column = packed.steps[node]["column"]
        while packed.parent[earlier] != earlier and packed.steps[packed.parent[earlier]]["column"] != column:
            earlier = int(packed.parent[earlier])
        first = int(packed.steps[node]["child"])
        end = first + int(packed.n_children[node])
        weight = 0.0
        for child in range(first, end):
            weight += packed.weight[child]
        for child in range(first, end):
            branch = branches[child]
            branch["share"] = packed.weight[child] / weight if weight > 0 else 1 / (end - first)
            branch["reach"] = own["reach"] * branch["share"]
            branch["cover"] = max(branches[earlier]["cover"] * branch["share"], LEAST_COVER)
            branch["depth"] = own["depth"] + 1
            branch["earlier"] = branches[earlier]["depth"]
            branch["earlier_cover"] = branches[earlier]["cover"]
            branch["n_columns"] = own["n_columns"] + (branch["earlier"] == 0)


@kernel
def _explain_rows(
    packed: PackedTrees, paths: Paths, rows: RowBlock, stack: Stack, totals: np.ndarray, out: np.ndarray
) -> None:
    """`totals` gathers one tile's values, as columns by outputs by rows. It is all zeros before and after."""
    n_outputs = out.shape[2]
    for start in range(0, rows.n_rows, TILE_ROWS):
        n_rows = min(TILE_ROWS, rows.n_rows - start)
        for tree in range(len(packed.roots)):
            first_output = tree * packed.value.shape[1] % n_outputs
            _walk(packed, paths, tree, rows, start, n_rows, stack, totals, first_output)
        for column in range(out.shape[1]):
            for output in range(n_outputs):
                for row in range(n_rows):
                    out[start + row, column, output] = totals[column, output, row]
                    totals[column, output, row] = 0.0


@helper
def _walk(
    packed: PackedTrees,
    paths: Paths,
    tree: int,
    rows: RowBlock,
    start: int,
    n_rows: int,
    stack: Stack,
    totals: np.ndarray,
    first_output: int,
) -> None:
    """Visit a tree's nodes depth first, for one tile of rows."""
    points = paths.points[paths.n_points[tree], : paths.n_points[tree]]
    weights = paths.weights[paths.n_points[tree], : paths.n_points[tree]]
    root = int(packed.roots[tree])
    node = root
    stack.has_sum[0] = 0
    while True:
        while packed.n_children[node] > 0:
            following = stack.following[paths.branches[node]["depth"]]
            for row in range(n_rows):
                following[row] = next_node(packed, np.uint64(node), rows, start + row, False)
            child = int(packed.steps[node]["child"])
            _go_down(packed, paths.branches, child, points, n_rows, stack)
            node = child
        while node != root:
            parent = int(packed.parent[node])
            column_totals = totals[packed.steps[parent]["column"], first_output:]
            _go_up(packed, paths.branches, node, weights, n_rows, stack, column_totals)
            if node + 1 < packed.steps[parent]["child"] + packed.n_children[parent]:
                break
            node = parent
        if node == root:
            return
        node += 1
        _go_down(packed, paths.branches, node, points, n_rows, stack)


@inlined
def _go_down(
    packed: PackedTrees, branches: np.ndarray, node: int, points: np.ndarray, n_rows: int, stack: Stack
) -> None:
    """Enter a node. In the product, its branch's factor replaces the earlier one of the same column."""
    branch = branches[node]
    depth = branch["depth"]
    share = branch["share"]
    cover = branch["cover"]
    parent = int(packed.parent[node])
    following = stack.following[depth - 1]
    taken = stack.taken[depth]
    earlier_taken = stack.taken[branch["earlier"]]
    for row in range(n_rows):
        # A row that stays at the parent becomes fractional instances there.
        taken[row] = earlier_taken[row] * ((following[row] == node) + share * (following[row] == parent))
    for point in range(len(points)):
        t = points[point]
        inverse = stack.inverse[depth, point]
        earlier_inverse = stack.inverse[branch["earlier"], point]
        product = stack.product[depth, point]
        parent_product = stack.product[depth - 1, point]
        for row in range(n_rows):
            factor = cover + t * (taken[row] - cover)
            product[row] = parent_product[row] * (factor * earlier_inverse[row])
            inverse[row] = 1.0 / factor
    for output in range(stack.has_sum.shape[1]):
        stack.has_sum[depth, output] = 0


@inlined
def _go_up(
    packed: PackedTrees,
    branches: np.ndarray,
    node: int,
    weights: np.ndarray,
    n_rows: int,
    stack: Stack,
    totals: np.ndarray,
) -> None:
    """Leave a node: credit its branch's column for the leaves below, and add their sums to the parent's.

    The earlier branch on that column will be credited for these leaves too, so its part is taken off here.
    """
    branch = branches[node]
    depth = branch["depth"]
    cover = branch["cover"]
    earlier_cover = branch["earlier_cover"]
    taken = stack.taken[depth]
    earlier_taken = stack.taken[branch["earlier"]]
    is_leaf = packed.n_children[node] == 0
    for output in range(stack.has_sum.shape[1]):
        scale = packed.value[node, output] if is_leaf else float(stack.has_sum[depth, output])
        if scale == 0:
            continue
        total = totals[output]
        is_first = not stack.has_sum[depth - 1, output]
        stack.has_sum[depth - 1, output] = 1
        for point in range(len(weights)):
            weight = weights[point]
            sums = stack.product[depth, point] if is_leaf else stack.sums[depth, output, point]
            parent_sums = stack.sums[depth - 1, output, point]
            inverse = stack.inverse[depth, point]
            earlier_inverse = stack.inverse[branch["earlier"], point]
            for row in range(n_rows):
                below = scale * sums[row]
                own_part = (taken[row] - cover) * inverse[row]
                earlier_part = (earlier_taken[row] - earlier_cover) * earlier_inverse[row]
                total[row] += weight * below * (own_part - earlier_part)
                parent_sums[row] = below if is_first else parent_sums[row] + below
