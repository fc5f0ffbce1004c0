"""A tree under construction: nodes in any order, which kernels can attach, move and cut off."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.views import by_reference
from phishtree.runtime.kernels import inlined, kernel
from phishtree.tree.arrays import LEAF, Tree

NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("weight", "f8"),
        ("score", "f8"),
        ("gain", "f8"),
        ("first_level", "i8"),  # A categorical split's range of `level_branches`.
        ("n_levels", "i4"),
        ("column", "i4"),
        ("first_child", "i4"),
        ("n_children", "i4"),
        ("missing_branch", "i4"),
        ("start", "i4"),  # The node's row range.
        ("n_rows", "i4"),
    ],
    align=True,
)
LEVEL_BRANCH = np.dtype([("level", "i4"), ("branch", "i4")])
# How much of the arrays is in use, and how many more nodes and levels `reserve` was last asked for.
USAGE = np.dtype([("n_nodes", "i8"), ("n_levels", "i8"), ("n_wanted", "i8")])


class TreeBuilder(NamedTuple):
    """Node 0 is the root, and siblings are adjacent."""

    nodes: np.ndarray
    sums: np.ndarray  # By node: its weight in each class, or its mean target.
    level_branches: np.ndarray
    usage: np.ndarray  # One USAGE.


def make_builder(capacity: int, n_outputs: int) -> TreeBuilder:
    return TreeBuilder(
        np.empty(capacity, NODE), np.empty((capacity, n_outputs)), np.empty(capacity, LEVEL_BRANCH), np.zeros(1, USAGE)
    )


@inlined
def reserve(builder: TreeBuilder, count: int) -> bool:
    """Whether `count` more nodes and levels fit. Kernels cannot allocate, so if not, Python calls `enlarged`."""
    usage = builder.usage[0]
    usage.n_wanted = count
    return usage.n_nodes + count <= len(builder.nodes) and usage.n_levels + count <= len(builder.level_branches)


def enlarged(builder: TreeBuilder) -> TreeBuilder:
    """The builder, with the space that was last asked for."""
    n_nodes, n_levels, n_wanted = builder.usage.item()
    return builder._replace(
        nodes=lengthened(builder.nodes, n_nodes, n_nodes + n_wanted),
        sums=lengthened(builder.sums, n_nodes, n_nodes + n_wanted),
        level_branches=lengthened(builder.level_branches, n_levels, n_levels + n_wanted),
    )


def lengthened(array: np.ndarray, n_used: int, length: int) -> np.ndarray:
    """The array itself if it is long enough, or else one at least twice as long with the same start."""
    if length <= len(array):
        return array
    longer = np.empty((max(length, 2 * len(array)), *array.shape[1:]), array.dtype)
    longer[:n_used].view(np.uint8)[...] = array[:n_used].view(np.uint8)  # Far quicker than field by field.
    return longer


def without_spare(builder: TreeBuilder) -> TreeBuilder:
    """Views of the parts in use."""
    n_nodes, n_levels, _ = builder.usage.item()
    return TreeBuilder(
        builder.nodes[:n_nodes], builder.sums[:n_nodes], builder.level_branches[:n_levels], builder.usage
    )


def concatenate(builders: Sequence[TreeBuilder]) -> TreeBuilder:
    """All the nodes, one builder's after another's, with no spare space. The builders are used up."""
    whole = builders[0]
    for part in map(without_spare, builders[1:]):
        n_nodes, n_levels, _ = whole.usage.item()
        part.nodes["first_child"] += n_nodes
        part.nodes["first_level"] += n_levels
        whole = TreeBuilder(
            nodes=_appended(whole.nodes, n_nodes, part.nodes),
            sums=_appended(whole.sums, n_nodes, part.sums),
            level_branches=_appended(whole.level_branches, n_levels, part.level_branches),
            usage=np.array([(n_nodes + len(part.nodes), n_levels + len(part.level_branches), 0)], USAGE),
        )
    return without_spare(whole)


def _appended(array: np.ndarray, n_used: int, more: np.ndarray) -> np.ndarray:
    array = lengthened(array, n_used, n_used + len(more))
    array[n_used : n_used + len(more)].view(np.uint8)[...] = more.view(np.uint8)
    return array


@inlined
def make_leaf(node: Record) -> None:
    node.column = LEAF
    node.threshold = node.score = node.gain = 0.0
    node.first_child = node.n_children = node.missing_branch = node.first_level = node.n_levels = 0


class _Numbering(NamedTuple):
    builder: TreeBuilder
    tree: Tree
    multiway_levels: np.ndarray
    sources: np.ndarray  # By node of the tree: its index in the builder.
    is_regression: bool


def build_tree(builder: TreeBuilder, multiway_levels: np.ndarray, is_regression: bool) -> Tree:
    """Number the nodes that the root reaches breadth first, whatever order they were grown in.

    `multiway_levels` gives the number of levels of each column that has one branch for each, and otherwise 0.
    """
    # A multiway split, which has at least two children, may gain one more for its empty branches.
    capacity = len(builder.nodes) * 3 // 2 if multiway_levels.any() else len(builder.nodes)
    values = np.empty((capacity, builder.sums.shape[1]))  # With many classes, zeroing them first would be felt.
    tree = replace(Tree.allocate(capacity, len(builder.level_branches), 0), value=values)
    sources = np.empty(capacity, np.int32)
    return tree.head(_number_nodes(_Numbering(builder, tree.for_kernel(), multiway_levels, sources, is_regression)))


@kernel
def _number_nodes(numbering: _Numbering) -> int:
    job = by_reference(numbering)
    builder, tree, sources = job.builder, job.tree, job.sources
    sources[0] = 0
    number, n_numbered = 0, 1
    while number < n_numbered:
        # The leaf that stands for a split's empty branches is listed as the complement of that split's index.
        is_empty = sources[number] < 0
        source = ~sources[number] if is_empty else sources[number]
        node, sums = builder.nodes[source], builder.sums[source]
        values, divisor = tree.value[number], 1.0 if job.is_regression else node.weight
        for output in range(len(sums)):
            values[output] = sums[output] / divisor
        tree.weight[number] = 0.0 if is_empty else node.weight
        tree.level_start[number + 1] = tree.level_start[number]
        if node.n_children > 0 and not is_empty:
            _copy_split(builder, node, tree, number)
            tree.first_child[number] = n_numbered
            for branch in range(node.n_children):
                sources[n_numbered + branch] = node.first_child + branch
            n_numbered += node.n_children
            if node.n_levels < job.multiway_levels[node.column]:
                tree.other_branch[number] = node.n_children
                sources[n_numbered] = ~source
                n_numbered += 1
            tree.n_children[number] = n_numbered - tree.first_child[number]
        number += 1
    return n_numbered


@inlined
def _copy_split(builder: TreeBuilder, node: Record, tree: Tree, number: int) -> None:
    tree.column[number], tree.threshold[number] = node.column, node.threshold
    tree.score[number], tree.gain[number] = node.score, node.gain
    tree.missing_branch[number] = node.missing_branch
    first = tree.level_start[number]
    for listed in range(node.n_levels):
        entry = builder.level_branches[node.first_level + listed]
        tree.levels[first + listed], tree.level_branch[first + listed] = entry.level, entry.branch
    tree.level_start[number + 1] = first + node.n_levels
