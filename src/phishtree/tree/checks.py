"""Everything that routing takes for granted about a model's nodes. The kernels check no bounds."""

import numpy as np

from phishtree.runtime.errors import InputError
from phishtree.tree.arrays import AS_MISSING, FRACTIONAL, LAYOUTS, LEAF
from phishtree.tree.joined import JoinedTrees
from phishtree.tree.model import Model

ROUNDING = 1e-6
# Below this, a sum of leaf values over any number of trees stays finite.
LARGEST_LEAF_VALUE = 1e100


def require(holds: bool | np.bool_, problem: str) -> None:
    if not holds:
        raise InputError(problem)


def check_trees(nodes: JoinedTrees, model: Model) -> None:
    """`model` supplies the columns, classes and aggregation; its own trees are not looked at.

    Each check relies on those before it.
    """
    _check_lengths(nodes, model)
    _check_structure(nodes)
    _check_splits(nodes, model)
    _check_levels(nodes, model)
    _check_weights(nodes)
    _require_all(nodes, np.isfinite(nodes.score) & np.isfinite(nodes.gain), "has a score that is not a number")
    _check_values(nodes, model, nodes.value)
    if len(nodes.unsmoothed_value):
        _check_values(nodes, model, nodes.unsmoothed_value)


def _check_lengths(nodes: JoinedTrees, model: Model) -> None:
    sizes = nodes.tree_sizes
    require(len(sizes) > 0 and sizes.min() > 0, "it needs a tree, and each tree needs a node")
    require(model.is_ensemble or len(sizes) == 1, f"a {model.algorithm} model has exactly one tree")
    require(len(sizes) % (len(model.baseline) or 1) == 0, "its last round of boosting lacks trees")
    n_nodes = sizes.sum(dtype=np.int64)
    n_outputs = len(model.labels) if model.nodes_hold_probabilities else 1
    lengths = {"node": n_nodes, "output": n_nodes * n_outputs, "level": nodes.n_levels.sum(dtype=np.int64)}
    needed = {name: lengths[layout.per] for name, layout in LAYOUTS.items() if name != "level_start"}
    needed["n_levels"] = n_nodes
    if len(nodes.unsmoothed_value):
        needed["unsmoothed_value"] = needed["value"]
    for name, length in needed.items():
        found = len(getattr(nodes, name))
        require(found == length, f"{name!r} has {found:,} entries where {length:,} are needed")


def _check_structure(nodes: JoinedTrees) -> None:
    """Every node but a root has exactly one parent, which comes before it: so there is no cycle and no orphan."""
    root = _root_of_each(nodes)
    inner = nodes.n_children != 0
    number = np.arange(len(root)) - root
    children_end = nodes.first_child.astype(np.int64) + nodes.n_children
    _require_all(nodes, ~inner | (nodes.n_children >= 2), "has a split with fewer than two branches")
    children_follow = np.where(inner, nodes.first_child > number, children_end == 0)
    _require_all(nodes, children_follow, "has children that do not follow it")
    _require_all(nodes, children_end <= np.repeat(nodes.tree_sizes, nodes.tree_sizes), "has children outside its tree")
    ranges_opened = np.bincount((root + nodes.first_child)[inner], minlength=len(root) + 1)
    ranges_closed = np.bincount((root + children_end)[inner], minlength=len(root) + 1)
    n_parents = np.cumsum(ranges_opened - ranges_closed)[:-1]
    _require_all(nodes, n_parents == (number > 0), "does not have exactly one parent")


def _check_splits(nodes: JoinedTrees, model: Model) -> None:
    inner = nodes.n_children > 0
    exists = (nodes.column >= 0) & (nodes.column < len(model.columns))
    _require_all(nodes, np.where(inner, exists, nodes.column == LEAF), "splits a column that the model does not have")
    categorical = inner & np.array([column.kind == "categorical" for column in model.columns])[nodes.column]
    _require_all(nodes, ~inner | categorical | (nodes.n_children == 2), "has a threshold but not two branches")
    _require_all(nodes, nodes.threshold > -np.inf, "has a threshold that is not a number")
    _require_all(
        nodes,
        np.where(categorical, nodes.n_levels > 0, nodes.n_levels == 0),
        "lists categories that do not suit its column's kind",
    )
    lowest = np.where(inner & (not model.is_ensemble), FRACTIONAL, 0)
    _require_all(
        nodes,
        (nodes.missing_branch >= lowest) & (nodes.missing_branch < np.maximum(nodes.n_children, 1)),
        "sends missing values down a branch that it does not have",
    )
    _require_all(
        nodes,
        (nodes.other_branch == AS_MISSING) | (categorical & (nodes.other_branch == nodes.n_children - 1)),
        "sends its other categories somewhere but its last branch",
    )


def _check_levels(nodes: JoinedTrees, model: Model) -> None:
    node = np.repeat(np.arange(len(nodes.column)), nodes.n_levels)
    declared = np.array([len(column.categories) for column in model.columns])[nodes.column[node]]
    _require_all(nodes, (nodes.levels >= 0) & (nodes.levels < declared), "lists an unknown category", node)
    rising = (nodes.levels[1:] > nodes.levels[:-1]) | (node[1:] != node[:-1])
    _require_all(nodes, rising, "lists its categories out of order", node)
    exists = (nodes.level_branch >= 0) & (nodes.level_branch < nodes.n_children[node])
    _require_all(nodes, exists, "sends a category down a branch that it does not have", node)


def _check_weights(nodes: JoinedTrees) -> None:
    inner = np.flatnonzero(nodes.n_children)
    _require_all(nodes, np.isfinite(nodes.weight) & (nodes.weight >= 0), "has a negative or infinite weight")
    _require_all(nodes, nodes.weight[inner] > 0, "has a split but no weight", inner)
    first_child = _root_of_each(nodes)[inner] + nodes.first_child[inner]
    sibling_starts = np.sort(np.concatenate([first_child, _roots(nodes)]))
    with np.errstate(over="ignore"):
        children_weight = np.add.reduceat(nodes.weight, sibling_starts)[np.searchsorted(sibling_starts, first_child)]
        adds_up = abs(children_weight / nodes.weight[inner] - 1) < ROUNDING
    fractional = nodes.missing_branch[inner] == FRACTIONAL
    _require_all(nodes, ~fractional | adds_up, "does not weigh what its children weigh", inner)


def _check_values(nodes: JoinedTrees, model: Model, value: np.ndarray) -> None:
    value = value.reshape(len(nodes.column), -1)
    _require_all(nodes, np.isfinite(value).all(axis=1), "has a value that is not a number")
    if model.nodes_hold_probabilities:
        _require_all(nodes, ((value >= 0) & (value < 1 + ROUNDING)).all(axis=1), "has a probability outside 0 to 1")
        _require_all(nodes, abs(value.sum(axis=1) - 1) < ROUNDING, "has class probabilities that do not add up to 1")
    elif model.is_ensemble:
        _require_all(nodes, abs(value[:, 0]) < LARGEST_LEAF_VALUE, "has a value too large to add up")


def _roots(nodes: JoinedTrees) -> np.ndarray:
    return np.cumsum(nodes.tree_sizes) - nodes.tree_sizes


def _root_of_each(nodes: JoinedTrees) -> np.ndarray:
    return np.repeat(_roots(nodes), nodes.tree_sizes)


def _require_all(
    nodes: JoinedTrees, holds: np.ndarray | np.bool_, problem: str, node_of_entry: np.ndarray | None = None
) -> None:
    """Name the first node that fails. Without `node_of_entry`, `holds` has one entry a node."""
    if not holds.all():
        node = np.argmin(holds) if node_of_entry is None else node_of_entry[np.argmin(holds)]
        tree = np.searchsorted(np.cumsum(nodes.tree_sizes), node, side="right")
        raise InputError(f"node {node - _roots(nodes)[tree]} of tree {tree} {problem}")
