"""An ordered categorical column is split as a number is, and the finished tree then names the levels on each side."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phishtree.table.typed import Column
from phishtree.tree.arrays import Tree


def list_ordered_levels(tree: Tree, columns: Sequence[Column]) -> Tree:
    """Turn each threshold on a level's number into a list of all the column's levels, with their branches."""
    ordered_levels = [len(column.categories) if column.ordered else 0 for column in columns]
    if not any(ordered_levels):
        return tree
    n_listed = np.diff(tree.level_start)
    n_added = np.where((tree.n_children > 0) & (n_listed == 0), np.array(ordered_levels)[tree.column], 0)
    level_start = np.append(0, (n_listed + n_added).cumsum())
    node = np.repeat(np.arange(len(tree)), n_listed + n_added)
    levels = (np.arange(len(node)) - level_start[node]).astype(np.int32)
    level_branch = (levels > tree.threshold[node]).astype(np.int32)
    already_listed = n_added[node] == 0
    levels[already_listed], level_branch[already_listed] = tree.levels, tree.level_branch
    threshold = np.where(n_added > 0, 0.0, tree.threshold)
    return replace(tree, threshold=threshold, level_start=level_start, levels=levels, level_branch=level_branch)
