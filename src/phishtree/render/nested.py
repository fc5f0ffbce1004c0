"""The textbook form of a tree: `{column: {value: subtree or class}}`."""

from typing import Any

from phishtree.tree.conditions import Condition
from phishtree.tree.model import Model
from phishtree.tree.view import Node, require_listable, single_tree


def to_dict(model: Model) -> Any:
    """A tree of one leaf is its class alone."""
    view = single_tree(model, "to_dict")
    require_listable(view, "to_dict")
    top: dict[Any, Any] = {}
    stack: list[tuple[Node, dict[Any, Any], list[Any]]] = [(view.root, top, [None])]
    while stack:
        node, holder, keys = stack.pop()
        branches: dict[Any, Any] = {}
        entry = {node.split.column.name: branches} if node.split else view.answer(node)
        holder.update(dict.fromkeys(keys, entry))
        for from_last, child in enumerate(reversed(view.children(node))):
            assert node.split and child.condition
            is_empty = node.split.has_empty_branch and from_last == 0
            stack.append((child, branches, child.condition.categories if is_empty else [_key(child.condition)]))
    return top[None]


def _key(condition: Condition) -> Any:
    return condition.categories[0] if condition.n_categories == 1 else condition.comparison()
