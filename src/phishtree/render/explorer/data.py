"""What the explorer's script is told about a tree. All wording is done here, once."""

import math
from collections.abc import Sequence
from typing import Any

from phishtree.render import palette, wording
from phishtree.render.explorer.abbreviations import abbreviate
from phishtree.render.key import Key
from phishtree.render.trace import figures_of
from phishtree.table.typed import Column
from phishtree.tree.arrays import TIE, Tree
from phishtree.tree.model import Model
from phishtree.tree.trace import SplitRanking
from phishtree.tree.view import Node, TreeView

MOST_RUNNERS_UP = 4
# Every tree of an ensemble goes along, to give the model's answer to a sample, unless they have more nodes than this.
MOST_ENSEMBLE_NODES = 1_000_000
_ROUTING_ARRAYS = (
    "column",
    "first_child",
    "n_children",
    "missing_branch",
    "other_branch",
    "level_start",
    "levels",
    "level_branch",
    "value",
)


def payload(
    model: Model,
    max_depth: int | None = None,
    tree: int = 0,
    rankings: Sequence[SplitRanking] = (),
    most_ensemble_nodes: int = MOST_ENSEMBLE_NODES,
) -> dict[str, Any]:
    """Plain JSON values. The whole tree is always there: `max_depth` says how much starts unfolded."""
    wording.check_depth(max_depth)
    view = TreeView(model, tree)
    key = Key()
    words = _wording(view, key)
    labels = [str(label) for label in view.labels]
    names = [column.name for column in model.columns]
    one_category = [branch for branch in words["branch"] if branch.startswith("= ")]
    return {
        "title": wording.title(view),
        "notes": wording.notes(view),
        "score_name": model.score_name,
        "score_meaning": wording.score_meaning(model),
        "rankings": {str(each.node): _ranking(model, each) for each in rankings},
        "weighted": model.weighted,
        "n_trees": len(model.trees) if model.is_ensemble else None,
        "ensemble": _ensemble(model) if model.is_ensemble and model.n_nodes <= most_ensemble_nodes else None,
        "n_nodes": view.n_nodes,
        "open_depth": None if max_depth is None else int(max_depth),
        "tie": TIE,
        "labels": labels,
        "colours": palette.class_colours(view),
        "risk_class": view.risk_class,
        "risk_name": None if view.risk_class is None else wording.class_name(labels[view.risk_class]),
        "risk_legend": [list(entry) for entry in palette.risk_legend(view)],
        "columns": [_column(column) for column in model.columns],
        "lists": key.lists,
        "abbreviations": [[*pair] for texts in (names, labels, one_category) for pair in abbreviate(texts).items()],
        "nodes": {
            **_routing(view.arrays),
            "weight": view.arrays.weight.tolist(),
            "score": view.arrays.score.tolist(),
            "observed": view.observed.tolist() if view.is_smoothed else None,
            **words,
        },
    }


def _routing(tree: Tree) -> dict[str, list[Any]]:
    """What it takes to send a sample down a tree."""
    arrays = {name: getattr(tree, name).tolist() for name in _ROUTING_ARRAYS}
    return arrays | {"threshold": [None if each == math.inf else each for each in tree.threshold.tolist()]}


def _ensemble(model: Model) -> dict[str, Any]:
    return {
        "labels": [str(label) for label in model.labels],
        "baseline": [float(each) for each in model.baseline],
        "link_function": model.link_function,
        "trees": [_routing(tree) for tree in model.trees],
    }


def _ranking(model: Model, ranking: SplitRanking) -> dict[str, Any]:
    """The chosen split and the best of the others, each with its score and any figures that led to it."""
    *steps, (_, scores) = figures_of(model, ranking).items()
    offered = [(at, each) for at, each in enumerate(ranking.candidates) if each.split]
    entries = []
    for at, each in offered[: 1 + MOST_RUNNERS_UP]:
        working = [f"{name} {texts[at]}" for name, texts in steps if texts[at] and (name != "penalty" or each.penalty)]
        entries.append(
            {
                "column": each.column,
                "split": each.split,
                "score": scores[at],
                "working": " · ".join(filter(None, [*working, each.note])),
            }
        )
    remarks = []
    if len(offered) > len(entries):
        remarks.append(f"{wording.counted(len(offered) - len(entries), 'other column')} scored less.")
    elif len(offered) == 1:
        remarks.append("No other column offers a split here.")
    if ranking.average_gain is not None:
        remarks.append(f"The average gain is {ranking.average_gain:.4f}.")
    if ranking.was_raised:
        remarks.append("Pruning raised this split from further down, where it won with these figures.")
    return {"entries": entries, "remarks": " ".join(remarks)}


def _column(column: Column) -> dict[str, Any]:
    return {
        "name": column.name,
        "kind": column.kind,
        "description": column.description,
        "categories": [str(category) for category in column.categories],
        "meanings": list(column.meanings),
    }


def _wording(view: TreeView, key: Key) -> dict[str, list[Any]]:
    """An array for each field, with an entry a node."""
    entries: list[Any] = [None] * len(view)
    extremes = view.arrays.value[:, 0].min().item(), view.arrays.value[:, 0].max().item()
    for node in view.walk():
        colour, strength = palette.shade(view, node, extremes)
        entries[node.id] = {
            **_branch_wording(view, node, key),
            "answer": wording.answer_text(view, node),
            "colour": colour,
            "strength": round(strength, 2),
        }
    return {name: [entry[name] for entry in entries] for name in entries[0]}


def _branch_wording(view: TreeView, node: Node, key: Key) -> dict[str, Any]:
    """A node's `rule` is all that its path asks of the column split last; its ancestors have the other columns.

    Merging long lists of categories would make a new list for every node. So there `merged` is false, and the rule
    is the branch alone. `list` names the entry of the key that the branch refers to, if any.
    """
    if node.condition is None:
        return {"branch": "", "meaning": "", "rule": "", "merged": True, "list": ""}
    used_lists = []

    def name_list(column: Column, codes: list[int]) -> str:
        used_lists.append(key.name(column, codes))
        return used_lists[-1]

    branch = node.condition.comparison(name_list)
    whole_path = node.path[view.arrays.column.item(node.parent or 0)]
    return {
        "branch": f"{branch} or missing" if node.condition.or_missing else branch,
        "meaning": node.condition.meaning(),
        "rule": whole_path.sentence() if whole_path.is_short else node.condition.sentence(key.name),
        "merged": whole_path.is_short,
        "list": used_lists[0] if used_lists else "",
    }
