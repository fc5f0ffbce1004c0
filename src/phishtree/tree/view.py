"""The typed view of nodes that feeds every drawing, rule list and export.

Nodes are made on demand, so looking at the top of a tree costs nothing for the rest of it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from phishtree.runtime.errors import InputError
from phishtree.table.typed import Column
from phishtree.tree.arrays import AS_MISSING, FRACTIONAL, TIE
from phishtree.tree.conditions import Condition, MissingRule
from phishtree.tree.model import Model

# The most categories that `require_listable` lets an export write out.
MOST_LISTED = 10_000_000


@dataclass(frozen=True, slots=True)
class Split:
    """A node's split. `branches` holds each branch's condition, regardless of the splits above.

    With `is_fractional`, a value that meets none of them goes down all. With `has_empty_branch`, the last branch stands
    for every category that training did not bring here.
    """

    index: int
    column: Column
    score: float
    branches: tuple[Condition, ...]
    is_fractional: bool
    has_empty_branch: bool


@dataclass(frozen=True, slots=True)
class Node:
    """`id` is the number that `Model.apply` gives.

    `condition` is the branch that leads here, with only the categories and missing values that can reach it.
    `path` merges every condition from the root, by column index. `share` is of the parent's weight.
    `value` is what the node predicts, and `observed` what training saw there; only smoothing makes them differ.
    """

    id: int
    parent: int | None
    depth: int
    condition: Condition | None
    path: Mapping[int, Condition]
    split: Split | None
    weight: float
    share: float
    value: list[float]
    observed: list[float]

    @property
    def counts(self) -> list[float]:
        """The training weight of each class."""
        return [share * self.weight for share in self.observed]

    @property
    def winner(self) -> int:
        """The index of the predicted class; the earliest wins a tie."""
        enough = max(self.value) - TIE
        return next(index for index, share in enumerate(self.value) if share >= enough)


class TreeView:
    """One tree of a model. `labels` is empty where nodes hold a number: a mean, or a boosted leaf value."""

    def __init__(self, model: Model, tree: int = 0) -> None:
        if not 0 <= tree < len(model.trees):
            raise InputError(f"there is no tree {tree}: the model's trees are 0 to {len(model.trees) - 1}")
        self.model = model
        self.index = tree
        self.arrays = model.trees[tree]
        self.labels = model.labels if model.nodes_hold_probabilities else []
        self.is_smoothed = self.arrays.unsmoothed_value is not None
        self.observed = self.arrays.value if self.arrays.unsmoothed_value is None else self.arrays.unsmoothed_value
        self.root = self._node(0, None, None, {})

    def __len__(self) -> int:
        return len(self.arrays)

    @property
    def n_nodes(self) -> int:
        """As the model reports it, which counts each of the empty branches that share a node here."""
        return len(self) if self.model.is_ensemble else self.model.n_nodes

    @cached_property
    def risk_class(self) -> int | None:
        """Of two classes, the one whose rate is shown: the rarer, or else the second."""
        if len(self.labels) != 2:
            return None
        first, second = self.model.class_rows or self.root.observed
        return 0 if first < second else 1

    @cached_property
    def implies_missing(self) -> np.ndarray:
        """For each node, whether its split follows the general rule for a column that had no missing values.

        That rule sends them to the heaviest child, or the first of the heaviest.
        """
        arrays = self.arrays
        implied = np.zeros(len(arrays), bool)
        if self.model.has_missing:
            parents = arrays.parents()[1:]
            by_weight = np.lexsort((-arrays.weight[1:], parents))  # Stable, so the first wins a tie.
            inner, first = np.unique(parents[by_weight], return_index=True)
            heaviest_branch = by_weight[first] + 1 - arrays.first_child[inner]
            was_complete = ~np.array(self.model.has_missing)[arrays.column[inner]]
            implied[inner] = was_complete & (arrays.missing_branch[inner] == heaviest_branch)
        return implied

    def answer(self, node: Node) -> Any:
        return self.labels[node.winner] if self.labels else node.value[0]

    def children(self, node: Node) -> list[Node]:
        if node.split is None:
            return []
        index = node.split.index
        settled = node.path.get(index)
        children = []
        for child, asked in enumerate(node.split.branches, self.arrays.first_child.item(node.id)):
            merged = asked if settled is None else asked & settled
            # "Not in" the sibling's list reads better than a second long list.
            listing = asked if asked.excludes and merged.has_values and not merged.is_short else merged
            reachable = replace(asked, missing=merged.missing, codes=listing.codes, excludes=listing.excludes)
            children.append(self._node(child, node, reachable, {**node.path, index: merged}))
        return children

    def walk(self, max_depth: int | None = None) -> Iterator[Node]:
        """Nodes in reading order: each one, then all that lies below it."""
        stack = [self.root]
        while stack:
            yield (node := stack.pop())
            if node.depth != max_depth:
                stack.extend(reversed(self.children(node)))

    def _node(self, at: int, parent: Node | None, condition: Condition | None, path: Mapping[int, Condition]) -> Node:
        weight = self.arrays.weight.item(at)
        return Node(
            id=at,
            parent=parent.id if parent else None,
            depth=parent.depth + 1 if parent else 0,
            condition=condition,
            path=path,
            split=self._split(at) if self.arrays.n_children.item(at) else None,
            weight=weight,
            share=weight / parent.weight if parent and parent.weight else 1.0,
            value=self.arrays.value[at].tolist(),
            observed=self.observed[at].tolist(),
        )

    def _split(self, at: int) -> Split:
        arrays = self.arrays
        index = arrays.column.item(at)
        column = self.model.columns[index]
        missing_branch = arrays.missing_branch.item(at)
        is_fractional = missing_branch == FRACTIONAL
        missing = [MissingRule.SHARE if is_fractional else MissingRule.NONE] * arrays.n_children.item(at)
        if not is_fractional:
            missing[missing_branch] = MissingRule.ALL
        condition = partial(Condition, column, states_missing=not self.implies_missing[at])
        if column.kind == "categorical":
            branches = tuple(
                condition(rule, codes=codes, excludes=excludes)
                for rule, (codes, excludes) in zip(missing, self._codes_by_branch(at), strict=True)
            )
        else:
            threshold = arrays.threshold.item(at)
            branches = condition(missing[0], high=threshold), condition(missing[1], low=threshold)
        has_empty_branch = arrays.other_branch.item(at) != AS_MISSING
        return Split(index, column, arrays.score.item(at), branches, is_fractional, has_empty_branch)

    def _codes_by_branch(self, at: int) -> Iterator[tuple[frozenset[int], bool]]:
        """Each branch's `codes` and `excludes`. The branch for unlisted levels excludes those of its siblings."""
        arrays = self.arrays
        span = slice(arrays.level_start[at], arrays.level_start[at + 1])
        levels = arrays.levels[span].tolist()
        groups: list[list[int]] = [[] for _ in range(arrays.n_children[at])]
        for level, branch in zip(levels, arrays.level_branch[span].tolist(), strict=True):
            groups[branch].append(level)
        other = arrays.missing_branch[at] if arrays.other_branch[at] == AS_MISSING else arrays.other_branch[at]
        for branch, group in enumerate(groups):
            yield (frozenset(levels).difference(group), True) if branch == other else (frozenset(group), False)


def single_tree(model: Model, job: str) -> TreeView:
    """The view for a job that makes sense only where one tree is the whole model."""
    if model.is_ensemble:
        raise InputError(
            f"{job} needs a single tree (id3, c45, cart or optimal), and this is a {model.algorithm} model"
        )
    return TreeView(model)


def require_listable(view: TreeView, job: str) -> None:
    """For a job that names all of a column's categories at each multiway split, even those that never came there."""
    arrays = view.arrays
    sizes = np.array([len(column.categories) for column in view.model.columns])
    n_listed = int(sizes[arrays.column[arrays.other_branch != AS_MISSING]].sum())
    if n_listed > MOST_LISTED:
        raise InputError(
            f"{job} would list {n_listed:,} categories, and the limit is {MOST_LISTED:,}; "
            "prune the tree, or leave out the columns with thousands of categories"
        )
