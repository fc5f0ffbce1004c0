"""What the explorer's script is told about a tree. All wording is done here, once."""

import math
from typing import Any

from phishtree.render import palette, wording
from phishtree.table.typed import Column
from phishtree.tree.arrays import TIE
from phishtree.tree.model import Model
from phishtree.tree.view import TreeView

RULE_CATEGORIES = 50
_ARRAYS = (
    *("column", "first_child", "n_children", "missing_branch", "other_branch"),
    *("level_start", "levels", "level_branch", "weight", "value", "score"),
)


def payload(model: Model, max_depth: int | None = None, tree: int = 0) -> dict[str, Any]:
    """Plain JSON values. The whole tree is always there: `max_depth` says how much starts unfolded."""
    wording.check_depth(max_depth)
    view = TreeView(model, tree)
    return {
        "title": wording.title(view),
        "score_name": model.score_name,
        "n_trees": len(model.trees) if model.is_ensemble else None,
        "n_nodes": view.n_nodes,
        "open_depth": None if max_depth is None else int(max_depth),
        "tie": TIE,
        "labels": [str(label) for label in view.labels],
        "colours": [palette.class_colour(index) for index in range(len(view.labels))],
        "columns": [_column(column) for column in model.columns],
        "nodes": {
            **{name: getattr(view.arrays, name).tolist() for name in _ARRAYS},
            "threshold": [None if threshold == math.inf else threshold for threshold in view.arrays.threshold.tolist()],
            **_wording(view),
        },
    }


def _column(column: Column) -> dict[str, Any]:
    categories = [str(category) for category in column.categories]
    return {**vars(column), "categories": categories, "meanings": list(column.meanings)}


def _wording(view: TreeView) -> dict[str, list[Any]]:
    """A node's `rule` is all that its path asks of the column split last; its ancestors have the rest."""
    entries: list[Any] = [None] * len(view)
    extremes = view.arrays.value[:, 0].min().item(), view.arrays.value[:, 0].max().item()
    for node in view.walk():
        branch = meaning = rule = ""
        if node.condition:
            branch = node.condition.comparison(wording.MOST_CATEGORIES)
            branch += " or missing" * node.condition.or_missing
            meaning = node.condition.meaning()
            rule = node.path[view.arrays.column.item(node.parent or 0)].sentence(RULE_CATEGORIES)
        colour, strength = palette.shade(view, node, extremes)
        entries[node.id] = branch, meaning, rule, wording.answer_text(view, node), colour, round(strength, 2)
    names = "branch", "meaning", "rule", "answer", "colour", "strength"
    return {name: [entry[at] for entry in entries] for at, name in enumerate(names)}
