"""From an ordinary `Tree` to splits on a problem's orderings, and back."""

from dataclasses import replace

import numpy as np

from phishtree.learn.criteria import gini_of_counts
from phishtree.learn.optimal.orderings import is_unordered
from phishtree.learn.optimal.problem import SearchProblem, SplitNode, list_splits
from phishtree.learn.ordered_levels import list_ordered_levels
from phishtree.learn.thresholds import shortest_threshold
from phishtree.learn.training_set import TrainingSet
from phishtree.table.typed import Column
from phishtree.tree.arrays import Tree
from phishtree.tree.model import Model


def from_tree(tree: Tree, problem: SearchProblem, data: TrainingSet) -> tuple[SearchProblem, SplitNode | None]:
    """A binary tree as splits. The problem gains an ordering for each set of levels that it could not split off."""
    table = data.table.take(problem.table_rows)
    model = Model("cart", table.columns, data.target.name, data.target.classes, (tree,), "")
    leaves = model.apply(table, data.threads)[:, 0]
    is_under = np.eye(len(tree), dtype=bool)
    for node, parent in reversed(list(enumerate(tree.parents()))):
        is_under[parent] |= is_under[node]
    added_ranks: list[np.ndarray] = []
    added_columns: list[int] = []

    def convert(node: int) -> SplitNode | None:
        if not tree.n_children[node]:
            return None
        column, first = tree.column[node], tree.first_child[node]
        children = [(is_under[child][leaves], convert(child)) for child in (first, first + 1)]
        for ordering in np.flatnonzero(problem.columns == column).tolist():
            ranks = problem.ranks[ordering]
            for (low_rows, low), (high_rows, high) in (children, children[::-1]):
                if ranks[low_rows].max() < ranks[high_rows].min():
                    return SplitNode(ordering, int(ranks[low_rows].max()), low, high)
        (low_rows, low), (_, high) = children
        levels = np.nan_to_num(table.values[:, column].astype(np.float64), nan=-1)
        added_ranks.append(~np.isin(levels, levels[low_rows]))
        added_columns.append(column)
        return SplitNode(len(problem.ranks) + len(added_ranks) - 1, 0, low, high)

    root = convert(0)
    if added_ranks:
        ranks, columns = np.vstack([problem.ranks, *added_ranks]), np.append(problem.columns, added_columns)
        problem = replace(problem, ranks=ranks, columns=columns)
    return problem, root


def to_tree(root: SplitNode | None, problem: SearchProblem, data: TrainingSet) -> Tree:
    """The tree with thresholds, levels and class frequencies, numbered breadth first."""
    columns = data.table.columns
    tree = Tree.allocate(2 * len(list_splits(root)) + 1, 0, problem.n_classes)
    weights = np.bincount(problem.merged_rows, data.weights)
    levels, level_branches = [tree.levels], [tree.level_branch]
    queue = [(root, np.arange(len(problem)))]
    for node, (split, rows) in enumerate(queue):
        class_weights = np.bincount(problem.labels[rows], weights[rows], problem.n_classes)
        tree.weight[node] = class_weights.sum()
        tree.value[node] = class_weights / tree.weight[node]
        tree.level_start[node + 1] = tree.level_start[node]
        if split is None:
            continue
        index = problem.columns[split.ordering]
        subtrees, parts = [split.low, split.high], list(problem.part(split, rows))
        values = [data.table.values[problem.table_rows[part], index].astype(np.float64) for part in parts]
        if np.isnan(values[0]).all():  # Missing values alone go second.
            subtrees, parts, values = subtrees[::-1], parts[::-1], values[::-1]
        tree.column[node], tree.first_child[node], tree.n_children[node] = index, len(queue), 2
        has_missing = [np.isnan(side).any() for side in values]
        # With no missing value to learn from, one goes the way of most rows.
        tree.missing_branch[node] = np.argmax(
            has_missing if any(has_missing) else [weights[part].sum() for part in parts]
        )
        known = [side[~np.isnan(side)] for side in values]
        if is_unordered(columns[index]):
            listed = np.unique(np.concatenate(known))
            levels.append(listed.astype(np.int32))
            level_branches.append(np.isin(listed, known[1]).astype(np.int32))
            tree.level_start[node + 1] += len(listed)
        else:
            tree.threshold[node] = _threshold(known[0], known[1], columns[index])
        queue += zip(subtrees, parts, strict=True)
    _add_gains(tree)
    tree = replace(tree, levels=np.concatenate(levels), level_branch=np.concatenate(level_branches))
    return list_ordered_levels(tree, columns)


def _threshold(low_values: np.ndarray, high_values: np.ndarray, column: Column) -> float:
    if not len(high_values):
        return np.inf
    with np.errstate(all="ignore"):
        return shortest_threshold.plain(low_values.max(), high_values.min(), column.kind == "date")


def _add_gains(tree: Tree) -> None:
    """The search did not go by Gini impurity, but drawings and importances describe splits by it."""
    impurity = tree.weight * np.array([gini_of_counts(value) for value in tree.value])
    inner = np.flatnonzero(tree.n_children)
    first = tree.first_child[inner]
    tree.gain[inner] = np.maximum(impurity[inner] - impurity[first] - impurity[first + 1], 0)
    tree.score[inner] = tree.gain[inner] / tree.weight[inner]
