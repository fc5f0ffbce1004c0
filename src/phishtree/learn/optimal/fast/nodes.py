"""The tree that local search edits. Its nodes are in preorder, so a subtree is a range and a first child comes next."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.simd.views import copy
from phishtree.runtime.kernels import helper, inlined

NODE = np.dtype(
    [
        ("is_leaf", "i8"),
        # A row goes to the second child if its bin in `ordering` is above `threshold`, or, when flipped, if it is not.
        ("ordering", "i8"),
        ("threshold", "i8"),
        ("flipped", "i8"),
        # These follow from the order of the nodes; `relink` sets them.
        ("first", "i8"),
        ("second", "i8"),
        ("parent", "i8"),
        ("end", "i8"),  # The first node after this one's subtree.
        ("depth", "i8"),
        ("height", "i8"),
        # The node's range of `PreorderTree.rows`.
        ("start", "i8"),
        ("stop", "i8"),
        # For a leaf: its rows' loss, and how much more they would lose in its sibling's subtree.
        ("loss", "f8"),
        ("worth", "f8"),
    ],
    align=True,
)
# A change may leave a tree this many leaves over its limit until the weakest are removed.
MOST_EXTRA_LEAVES = 2


class PreorderTree(NamedTuple):
    nodes: np.ndarray
    losses: np.ndarray  # Leaves by classes: the loss for each unit of a row's weight.
    rows: np.ndarray


def allocate_tree(max_leaves: int, n_classes: int, n_rows: int) -> PreorderTree:
    capacity = 2 * (max_leaves + MOST_EXTRA_LEAVES)
    return PreorderTree(np.zeros(capacity, NODE), np.zeros((capacity, n_classes)), np.arange(n_rows, dtype=np.int32))


@inlined
def leaves_under(tree: PreorderTree, node: int) -> int:
    return (tree.nodes[node].end - node + 1) // 2


@helper
def copy_tree(target: PreorderTree, source: PreorderTree) -> None:
    n_nodes = source.nodes[0].end
    copy(target.nodes, source.nodes, n_nodes)
    for node in range(n_nodes):
        copy(target.losses[node], source.losses[node], len(source.losses[node]))
    copy(target.rows, source.rows, len(source.rows))


@helper
def insert_split(tree: PreorderTree, node: int) -> None:
    """Put a split in the node's place, with a new leaf as its first child and the old subtree as its second."""
    n_nodes = tree.nodes[0].end
    for moved in range(n_nodes - 1, node - 1, -1):
        _move(tree, moved + 2, moved)
    tree.nodes[node].is_leaf = 0
    tree.nodes[node + 1].is_leaf = 1
    relink(tree, n_nodes + 2)


@helper
def collapse(tree: PreorderTree, node: int) -> None:
    """Make a leaf of a subtree."""
    tree.nodes[node].is_leaf = 1
    relink(tree, _delete(tree, node + 1, tree.nodes[node].end, tree.nodes[0].end))


@helper
def remove_leaf(tree: PreorderTree, leaf: int) -> int:
    """The leaf's sibling takes their parent's place and all its rows. Returns that place."""
    parent = tree.nodes[leaf].parent
    start, stop = tree.nodes[parent].start, tree.nodes[parent].stop
    n_nodes = _delete(tree, leaf, leaf + 1, tree.nodes[0].end)
    relink(tree, _delete(tree, parent, parent + 1, n_nodes))
    tree.nodes[parent].start, tree.nodes[parent].stop = start, stop
    return parent


@helper
def relink(tree: PreorderTree, n_nodes: int) -> None:
    nodes = tree.nodes
    for index in range(n_nodes - 1, -1, -1):
        node = nodes[index]
        if node.is_leaf:
            # A leaf leads to itself, so a row can take a fixed number of steps down a subtree.
            node.first = node.second = index
            node.end = index + 1
            node.height = node.ordering = 0
        else:
            node.first = index + 1
            node.second = nodes[node.first].end
            node.end = nodes[node.second].end
            node.height = 1 + max(nodes[node.first].height, nodes[node.second].height)
            nodes[node.first].parent = nodes[node.second].parent = index
    nodes[0].parent = nodes[0].depth = 0
    for index in range(1, n_nodes):
        nodes[index].depth = nodes[nodes[index].parent].depth + 1


@helper
def _delete(tree: PreorderTree, start: int, stop: int, n_nodes: int) -> int:
    """Close up a range of nodes, and return how many are left."""
    if start < stop:
        for moved in range(stop, n_nodes):
            _move(tree, moved - (stop - start), moved)
    return n_nodes - (stop - start)


@inlined
def _move(tree: PreorderTree, target: int, source: int) -> None:
    copy(tree.nodes[target:], tree.nodes[source:], 1)
    copy(tree.losses[target], tree.losses[source], len(tree.losses[source]))
