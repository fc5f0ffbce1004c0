"""A tree as a list of rules that do not overlap."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phishtree.render import wording
from phishtree.runtime.output import printable
from phishtree.tree.arrays import TIE
from phishtree.tree.conditions import Condition
from phishtree.tree.model import Model
from phishtree.tree.view import Node, TreeView, single_tree

MIXED = -1
FRACTIONAL_NOTE = (
    "A row that lacks a value the tree asks for, or has a category new to it, may meet no rule. "
    "It then gets a mixture of the rules that it could meet, weighted by their support."
)


@dataclass(frozen=True, repr=False)
class Rule:
    """One condition a column. `support` is the weight of the training rows that the rule covers.

    `confidence` is the share of that weight in the predicted class; it is None for regression.
    """

    conditions: tuple[Condition, ...]
    target: str
    prediction: Any
    support: float
    confidence: float | None

    def __repr__(self) -> str:
        several = len(self.conditions) > 1
        parts = [f"({each})" if several and each.or_missing else str(each) for each in self.conditions]
        premise = f"IF {' AND '.join(parts)} THEN" if parts else "ALWAYS"
        evidence, prediction = f"support {wording.amount(self.support)}", self.prediction
        if self.confidence is None:
            prediction = wording.figure(prediction)
        elif self.support:
            evidence += f", confidence {wording.percent(self.confidence)}"
        return printable(f"{premise} {self.target or 'prediction'} = {prediction}  ({evidence})")


def rules(model: Model) -> list[Rule]:
    """The best supported first. Branches that all end in one class make one rule."""
    view = single_tree(model, "a list of rules")
    return sorted((_rule(view, *group) for group in _groups(view)), key=lambda rule: -rule.support)


def rules_text(model: Model) -> str:
    """One rule a line, then what becomes of missing values if the rules alone do not say."""
    lines = [str(rule) for rule in rules(model)]
    return "\n".join([*lines, "", FRACTIONAL_NOTE] if model.has_fractional_splits else lines)


def _groups(view: TreeView) -> Iterator[tuple[int, int | None, list[Node]]]:
    """Each outcome, with the column that was split and the siblings that share it."""
    outcomes = _outcomes(view)
    if outcomes[0] != MIXED:
        yield outcomes[0], None, [view.root]
        return
    stack = [view.root]
    while stack:
        node, siblings = stack.pop(), defaultdict(list)
        assert node.split is not None
        for child in view.children(node):
            if child.path[node.split.index].is_possible:
                siblings[outcomes[child.id]].append(child)
        stack.extend(reversed(siblings.pop(MIXED, [])))
        for outcome, group in siblings.items():
            yield outcome, node.split.index, group


def _outcomes(view: TreeView) -> list[int]:
    """For each node, the one class (or the rank of the one number) that all its leaves give, or MIXED."""
    value = view.arrays.value
    if view.labels:
        outcomes = (value >= value.max(axis=1, keepdims=True) - TIE).argmax(axis=1).tolist()
    else:
        outcomes = np.unique(value[:, 0], return_inverse=True)[1].tolist()
    for node in np.flatnonzero(view.arrays.n_children)[::-1].tolist():
        first = view.arrays.first_child.item(node)
        below = set(outcomes[first : first + view.arrays.n_children.item(node)])
        outcomes[node] = below.pop() if len(below) == 1 else MIXED
    return outcomes


def _rule(view: TreeView, outcome: int, column: int | None, group: list[Node]) -> Rule:
    path = dict(group[0].path)
    if column is not None and len(group) > 1:
        parts = [node.path[column] for node in group]
        codes = frozenset[int]().union(*(part.codes or () for part in parts))
        path[column] = replace(parts[0], codes=codes, missing=max(part.missing for part in parts))
    conditions, support = tuple(path.values()), sum(node.weight for node in group)
    if not view.labels:
        leaf = group[0].id
        while view.arrays.n_children[leaf]:
            leaf = view.arrays.first_child[leaf]
        return Rule(conditions, view.model.target, view.arrays.value.item(leaf, 0), support, None)
    right = sum(node.weight * node.value[outcome] for node in group)
    confidence = right / support if support else group[0].value[outcome]
    return Rule(conditions, view.model.target, view.labels[outcome], support, confidence)
