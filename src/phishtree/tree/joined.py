"""The arrays of many trees end to end, as the model file stores them and as prediction packs them."""

from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np

from phishtree.tree.arrays import LAYOUTS, Tree

# The offsets in `level_start` only make sense within one tree, so each node's count of levels replaces them.
ARRAY_NAMES = ("tree_sizes", *("n_levels" if name == "level_start" else name for name in LAYOUTS), "unsmoothed_value")


class JoinedTrees(SimpleNamespace):
    """Has a one-dimensional array for each of `ARRAY_NAMES`. Node numbers still count from each tree's root.

    `unsmoothed_value` is empty unless the trees are smoothed.
    """


def join_trees(trees: Sequence[Tree]) -> JoinedTrees:
    arrays = {"tree_sizes": np.array([len(tree) for tree in trees])}
    for name in LAYOUTS:
        if name == "level_start":
            arrays["n_levels"] = np.concatenate([tree.level_start[1:] - tree.level_start[:-1] for tree in trees])
        else:
            arrays[name] = np.concatenate([getattr(tree, name).ravel() for tree in trees])
    unsmoothed = [tree.unsmoothed_value.ravel() for tree in trees if tree.unsmoothed_value is not None]
    arrays["unsmoothed_value"] = np.concatenate(unsmoothed) if unsmoothed else np.empty(0)
    return JoinedTrees(**arrays)


def separate_trees(nodes: JoinedTrees) -> tuple[Tree, ...]:
    """The inverse of `join_trees`. The trees share its memory."""
    level_start = np.concatenate([[0], np.cumsum(nodes.n_levels, dtype=np.int64)])
    trees, start = [], 0
    for end in np.cumsum(nodes.tree_sizes).tolist():
        arrays = {}
        for name, layout in LAYOUTS.items():
            if layout.per == "offset":
                arrays[name] = level_start[start : end + 1] - level_start[start]
            elif layout.per == "level":
                arrays[name] = getattr(nodes, name)[level_start[start] : level_start[end]]
            elif layout.per == "output":
                arrays[name] = getattr(nodes, name).reshape(len(nodes.column), -1)[start:end]
            else:
                arrays[name] = getattr(nodes, name)[start:end]
        if len(nodes.unsmoothed_value):
            arrays["unsmoothed_value"] = nodes.unsmoothed_value.reshape(len(nodes.column), -1)[start:end]
        trees.append(Tree(**arrays))
        start = end
    return tuple(trees)
