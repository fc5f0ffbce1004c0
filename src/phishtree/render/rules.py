"""A tree as a list of rules that do not overlap."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from phishtree.render import wording
from phishtree.render.key import Key, footer
from phishtree.runtime.output import printable
from phishtree.tree.arrays import TIE
from phishtree.tree.conditions import Condition, ListNamer, either
from phishtree.tree.model import Model
from phishtree.tree.view import Node, TreeView, single_tree

MIXED = -1
FRACTIONAL_NOTE = (
    "A row that lacks a value the tree asks for, or has a category new to it, may meet no rule. "
    "It then gets the average of the rules that it could meet, weighted by their support."
)


@dataclass(frozen=True, repr=False)
class Rule:
    """One condition a column. `support` is the weight of the training rows that the rule covers.

    `confidence` is the share of that weight in the predicted class. `probability` is the model's for that class,
    which smoothing makes differ. Both are None for regression. Of two classes, `risk` has the rarer and its
    probability.
    """

    conditions: tuple[Condition, ...]
    target: str
    prediction: Any
    support: float
    confidence: float | None = None
    probability: float | None = None
    risk: tuple[Any, float] | None = None

    def __repr__(self) -> str:
        return self.sentence()

    def sentence(self, name_list: ListNamer | None = None) -> str:
        parts = []
        for condition in self.conditions:
            text = condition.sentence(name_list)
            parts.append(f"({text})" if condition.or_missing and len(self.conditions) > 1 else text)
        premise = f"IF {' AND '.join(parts)} THEN" if parts else "ALWAYS"
        prediction = wording.figure(self.prediction) if self.confidence is None else self.prediction
        return printable(f"{premise} {self.target or 'prediction'} = {prediction}  ({', '.join(self._evidence())})")

    def _evidence(self) -> Iterator[str]:
        yield f"support {wording.amount(self.support)}"
        if self.confidence is None or self.probability is None:
            return
        if self.support:
            yield f"confidence {wording.percent(self.confidence)}"
        if self.risk is not None:
            label, probability = self.risk
            yield f"{wording.percent(probability)} probability of {wording.class_name(label)}"
        elif wording.percent(self.probability) != wording.percent(self.confidence):
            yield f"probability {wording.percent(self.probability)}"


def rules(model: Model) -> list[Rule]:
    """The best supported first. Branches make one rule only if they give the same probabilities, or number."""
    view = single_tree(model, "a list of rules")
    return sorted((_rule(view, column, group) for column, group in _groups(view)), key=lambda rule: -rule.support)


def rules_text(model: Model) -> str:
    """One rule a line, then the long lists of categories, and what becomes of missing values."""
    key = Key()
    lines = [rule.sentence(key.name) for rule in rules(model)]
    notes = [FRACTIONAL_NOTE] if model.has_fractional_splits else wording.missing_notes(TreeView(model))
    return "\n".join([*lines, *map(printable, footer(key, notes))])


def _groups(view: TreeView) -> Iterator[tuple[int | None, list[Node]]]:
    """Siblings that all end in one outcome, with the column that their parent splits."""
    outcomes = _outcomes(view)
    if outcomes[0] != MIXED:
        yield None, [view.root]
        return
    stack = [view.root]
    while stack:
        node = stack.pop()
        assert node.split is not None
        siblings = defaultdict(list)
        for child in view.children(node):
            if child.path[node.split.index].is_possible:
                siblings[outcomes[child.id]].append(child)
        stack.extend(reversed(siblings.pop(MIXED, [])))
        for group in siblings.values():
            yield node.split.index, group


def _outcomes(view: TreeView) -> list[int]:
    """For each node, a number for the one value that all its leaves give, or MIXED."""
    value = view.arrays.value.round(12) if view.labels else view.arrays.value
    outcomes = np.unique(value, axis=0, return_inverse=True)[1].ravel().tolist()
    for node in np.flatnonzero(view.arrays.n_children)[::-1].tolist():
        first = view.arrays.first_child.item(node)
        below = set(outcomes[first : first + view.arrays.n_children.item(node)])
        outcomes[node] = below.pop() if len(below) == 1 else MIXED
    return outcomes


def _rule(view: TreeView, column: int | None, group: list[Node]) -> Rule:
    path = dict(group[0].path)
    if column is not None and len(group) > 1:
        path[column] = either([node.path[column] for node in group])
    conditions = tuple(path.values())
    support = sum(node.weight for node in group)
    leaf = group[0].id
    while view.arrays.n_children[leaf]:
        leaf = view.arrays.first_child[leaf]
    value = view.arrays.value[leaf]
    if not view.labels:
        return Rule(conditions, view.model.target, value.item(0), support)
    winner = int((value >= value.max() - TIE).argmax())
    right = sum(node.counts[winner] for node in group)
    confidence = right / support if support else value.item(winner)
    risk = None if view.risk_class is None else (view.labels[view.risk_class], value.item(view.risk_class))
    return Rule(conditions, view.model.target, view.labels[winner], support, confidence, value.item(winner), risk)
