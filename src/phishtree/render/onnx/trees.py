"""Trees as ONNX's TreeEnsembleRegressor.

That operator compares in float64 but answers in float32. So it is asked only for the number of each tree's leaf, and
the leaf's values are then looked up in float64.

It has no test for a set, so a categorical split becomes several comparisons that lead to the same child. onnxruntime
lets only true branches share a child, and crashes on a path of some tens of thousands of comparisons.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from phishtree.render.onnx.graph import ML_DOMAIN, Graph
from phishtree.runtime.errors import InputError
from phishtree.table.typed import Column
from phishtree.tree.arrays import AS_MISSING, Tree
from phishtree.tree.model import Model

# A longer list of levels is halved until its parts are this short.
LONGEST_CHAIN = 16
LONGEST_PATH = 10_000
NO_LEVEL = -2


class OperatorNode(NamedTuple):
    """One node of the operator. By default it is a leaf."""

    mode: str = "LEAF"
    column: int = 0
    value: float = 0.0
    if_true: int = 0
    if_false: int = 0
    missing_is_true: int = 0


def leaf_values(graph: Graph, model: Model, matrix: str, trees: Sequence[int]) -> str:
    """Rows by these trees by the trees' outputs."""
    nodes = []
    leaves = []
    for position, number in enumerate(trees):
        tree = model.trees[number]
        nodes += [(position, at, *each) for at, each in enumerate(_comparisons(tree, model.columns))]
        root = model.packed.roots.item(number)
        leaves += [(position, leaf, root + leaf) for leaf in np.flatnonzero(tree.n_children == 0).tolist()]
    tree_ids, node_ids, modes, columns, values, if_true, if_false, missing_is_true = zip(*nodes, strict=True)
    leaf_tree_ids, leaf_ids, packed_nodes = zip(*leaves, strict=True)
    leaf_numbers = graph.add(
        "TreeEnsembleRegressor",
        matrix,
        domain=ML_DOMAIN,
        n_targets=len(trees),
        nodes_treeids=tree_ids,
        nodes_nodeids=node_ids,
        nodes_modes=modes,
        nodes_featureids=columns,
        nodes_values_as_tensor=np.array(values, np.float64),
        nodes_truenodeids=if_true,
        nodes_falsenodeids=if_false,
        nodes_missing_value_tracks_true=missing_is_true,
        target_treeids=leaf_tree_ids,
        target_nodeids=leaf_ids,
        target_ids=leaf_tree_ids,
        target_weights_as_tensor=np.arange(len(leaves), dtype=np.float64),
    )
    table = graph.constant(model.packed.value[list(packed_nodes)])
    return graph.add("Gather", table, graph.add("Cast", leaf_numbers, to=TensorProto.INT64))


def _comparisons(tree: Tree, columns: Sequence[Column]) -> list[OperatorNode]:
    """The tree's nodes keep their numbers, and the further comparisons of categorical splits follow them."""
    comparisons = [OperatorNode()] * len(tree)
    path_length = np.zeros(len(tree), np.int64)
    for node in np.flatnonzero(tree.n_children).tolist():
        column = tree.column.item(node)
        first = tree.first_child.item(node)
        missing_child = first + tree.missing_branch.item(node)
        if columns[column].kind == "categorical":
            routes = _routes(tree, node, len(columns[column].categories))
            search = _chain if len(routes) <= LONGEST_CHAIN else _halves
            comparisons[node] = search(comparisons, column, routes, missing_child)
            n_steps = min(len(routes), LONGEST_CHAIN) + len(routes).bit_length()
        else:
            threshold = tree.threshold.item(node)
            comparisons[node] = OperatorNode(
                "BRANCH_LEQ", column, threshold, first, first + 1, int(missing_child == first)
            )
            n_steps = 1
        path_length[first : first + tree.n_children[node]] = path_length[node] + n_steps
    if path_length.max() > LONGEST_PATH:
        raise InputError(f"the tree is too deep for ONNX: a path needs over {LONGEST_PATH:,} comparisons")
    return comparisons


def _routes(tree: Tree, node: int, n_levels: int) -> list[tuple[int, int]]:
    """In rising order, each level that does not go where missing values do, with its child."""
    listed = slice(tree.level_start[node], tree.level_start[node + 1])
    branch_of = dict(zip(tree.levels[listed].tolist(), tree.level_branch[listed].tolist(), strict=True))
    if tree.other_branch[node] != AS_MISSING:
        branch_of = dict.fromkeys(range(n_levels), tree.other_branch.item(node)) | branch_of
    # Every node must be reached by some comparison, so a branch with no level gets one that no row has.
    unreached = set(range(tree.n_children[node])).difference(branch_of.values())
    routes = [*((NO_LEVEL, branch) for branch in unreached), *branch_of.items()]
    first = tree.first_child.item(node)
    missing_branch = tree.missing_branch.item(node)
    return [(level, first + branch) for level, branch in routes if branch != missing_branch]


def _chain(comparisons: list[OperatorNode], column: int, routes: list[tuple[int, int]], otherwise: int) -> OperatorNode:
    """Try each level in turn. Gives the first comparison, and appends the others."""
    for level, child in routes[:0:-1]:
        otherwise = _append(comparisons, OperatorNode("BRANCH_EQ", column, level, child, otherwise))
    level, child = routes[0]
    return OperatorNode("BRANCH_EQ", column, level, child, otherwise)


def _halves(
    comparisons: list[OperatorNode], column: int, routes: list[tuple[int, int]], otherwise: int
) -> OperatorNode:
    """A binary search that ends in chains. Each reaches `otherwise` by a comparison that is always true."""
    if len(routes) <= LONGEST_CHAIN:
        jump = OperatorNode("BRANCH_LEQ", column, math.inf, otherwise, _append(comparisons, OperatorNode()))
        return _chain(comparisons, column, routes, _append(comparisons, jump))
    middle = len(routes) // 2
    lower = _append(comparisons, _halves(comparisons, column, routes[:middle], otherwise))
    upper = _append(comparisons, _halves(comparisons, column, routes[middle:], otherwise))
    return OperatorNode("BRANCH_LEQ", column, routes[middle - 1][0], lower, upper)


def _append(comparisons: list[OperatorNode], comparison: OperatorNode) -> int:
    comparisons.append(comparison)
    return len(comparisons) - 1
