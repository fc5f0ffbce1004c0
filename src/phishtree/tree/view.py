"""The typed view of nodes that feeds every drawing, rule list and export.

Nodes are made on demand, so looking at the top of a tree costs nothing for the rest of it.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from phishtree.runtime.errors import InputError
from phishtree.table.typed import Column
from phishtree.tree.arrays import AS_MISSING, FRACTIONAL, TIE
from phishtree.tree.conditions import Condition, MissingRule
from phishtree.tree.model import Model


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

    @property
    def counts(self) -> list[float]:
        """The training weight of each class."""
        return [share * self.weight for share in self.value]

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
        self.root = self._node(0, None, None, {})

    def __len__(self) -> int:
        return len(self.arrays)

    @property
    def n_nodes(self) -> int:
        """As the model reports it, which counts each of the empty branches that share a node here."""
        return len(self) if self.model.is_ensemble else self.model.n_nodes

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
            reachable = Condition(asked.column, merged.missing, asked.low, asked.high, merged.codes)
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
        )

    def _split(self, at: int) -> Split:
        arrays = self.arrays
        index = arrays.column.item(at)
        missing_branch = arrays.missing_branch.item(at)
        column = self.model.columns[index]
        missing = [MissingRule.SHARE if missing_branch == FRACTIONAL else MissingRule.NONE] * arrays.n_children.item(at)
        if missing_branch != FRACTIONAL:
            missing[missing_branch] = MissingRule.ALL
        if column.kind == "categorical":
            groups = self._categories_by_branch(at, column)
            branches = tuple(Condition(column, missing[b], codes=frozenset(g)) for b, g in enumerate(groups))
        else:
            threshold = arrays.threshold.item(at)
            branches = (
                Condition(column, missing[0], -math.inf, threshold),
                Condition(column, missing[1], threshold, math.inf),
            )
        has_empty = arrays.other_branch.item(at) != AS_MISSING
        return Split(index, column, arrays.score.item(at), branches, missing_branch == FRACTIONAL, has_empty)

    def _categories_by_branch(self, at: int, column: Column) -> list[list[int]]:
        arrays = self.arrays
        span = slice(arrays.level_start[at], arrays.level_start[at + 1])
        levels = arrays.levels[span].tolist()
        groups: list[list[int]] = [[] for _ in range(arrays.n_children[at])]
        for level, branch in zip(levels, arrays.level_branch[span].tolist(), strict=True):
            groups[branch].append(level)
        other = arrays.missing_branch[at] if arrays.other_branch[at] == AS_MISSING else arrays.other_branch[at]
        if other != FRACTIONAL:
            groups[other].extend(set(range(len(column.categories))).difference(levels))
        return groups


def single_tree(model: Model, job: str) -> TreeView:
    """The view for a job that makes sense only where one tree is the whole model."""
    if model.is_ensemble:
        raise InputError(f"{job} needs a single tree (id3, c45 or cart), and this is a {model.algorithm} model")
    return TreeView(model)
