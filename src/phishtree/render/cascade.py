"""A tree as the cascade of ifs that SQL and Python both print.

Parsers limit nesting, and a tree may be thousands of splits deep. So each node's bushiest branch is not
nested: it carries on after the others have had their `if`. Nesting then stays below log2 of the leaves.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from phishtree.table.typed import Category, Column
from phishtree.tree.arrays import Tree
from phishtree.tree.conditions import Condition, MissingRule
from phishtree.tree.view import Node, TreeView, require_listable


@dataclass(frozen=True)
class Check:
    """A comparison that a missing value fails, so that a `negated` one is met by missing values."""

    column: Column
    operator: Literal["<=", ">", "in", "known"]
    threshold: float = 0.0
    categories: tuple[Category, ...] = ()
    negated: bool = False


@dataclass(frozen=True)
class Line:
    """If `check` holds (with none: otherwise), answer with `leaf`, average over leaves, or open a nested block."""

    nesting_depth: int
    check: Check | None
    action: Literal["answer", "mix", "open"]
    leaf: Node | None = None


def cascade(view: TreeView) -> Iterator[Line]:
    """Each block ends with a line that has no check."""
    require_listable(view, "the export")
    strahler = _strahler_numbers(view.arrays)
    stack: list[tuple[Node, int, Check | None]] = [(view.root, 0, None)]
    while stack:
        node, nesting_depth, check = stack.pop()
        if node.split is None:
            yield Line(nesting_depth, check, "answer", node)
            continue
        if check is not None:
            yield Line(nesting_depth, check, "open")
            nesting_depth += 1
        branches = [
            (child, child.condition) for child in view.children(node) if child.condition and child.condition.is_possible
        ]
        conditions = [condition for _, condition in branches]
        if not branches:  # Every row that comes here goes down all the branches.
            yield Line(nesting_depth, None, "mix")
            continue
        if node.split.is_fractional:
            yield Line(nesting_depth, _none_of(conditions), "mix")
        last, _ = max(reversed(branches), key=lambda branch: strahler[branch[0].id])
        stack.append((last, nesting_depth, None))
        stack += [
            (child, nesting_depth, check_for(asked, conditions))
            for child, asked in reversed(branches)
            if child is not last
        ]


def check_for(condition: Condition, siblings: list[Condition] | tuple[Condition, ...]) -> Check:
    """The branch that takes missing values is the one left when its siblings fail, which covers new categories too."""
    if condition.missing is MissingRule.ALL:
        return _none_of([other for other in siblings if other is not condition])
    return _any_of([condition])


def _none_of(conditions: list[Condition]) -> Check:
    return _any_of(conditions, negated=True)


def _any_of(conditions: list[Condition], negated: bool = False) -> Check:
    column = conditions[0].column
    if column.kind == "categorical":
        categories = tuple(category for condition in conditions for category in condition.categories)
        return Check(column, "in", categories=categories, negated=negated)
    low, high = min(each.low for each in conditions), max(each.high for each in conditions)
    if low > -math.inf:
        return Check(column, ">", low, negated=negated)
    return Check(column, "<=", high, negated=negated) if high < math.inf else Check(column, "known", negated=negated)


def _strahler_numbers(tree: Tree) -> list[int]:
    """How deeply nested a block each node's subtree needs: its Strahler number."""
    strahler = [0] * len(tree)
    for node in np.flatnonzero(tree.n_children)[::-1].tolist():
        first = tree.first_child.item(node)
        *_, second, deepest = sorted(strahler[first : first + tree.n_children.item(node)])
        strahler[node] = max(deepest, second + 1)
    return strahler
