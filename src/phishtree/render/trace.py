"""A tree's working as text: the candidates at each node, and the decisions of pruning."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from rich.cells import cell_len

from phishtree.render.key import LINE_WIDTH, count_list
from phishtree.render.wording import amount, counted, figure, percent, score_meaning, size_text
from phishtree.runtime.output import printable
from phishtree.tree.model import Model
from phishtree.tree.trace import CandidateSplit, PruningPass, SplitRanking, Trace
from phishtree.tree.view import Node, TreeView

IMPURITY_NAMES = {"gain": "entropy", "gain ratio": "entropy", "Gini decrease": "Gini", "variance decrease": "variance"}
LOSS_NAMES = {"accuracy": "errors", "brier": "Brier loss", "poisson": "deviance"}
RULES = {
    "collapse": "Collapsing: a subtree that makes no fewer training errors than a leaf becomes one.",
    "error": "Error-based pruning, bottom up: a node becomes whichever expects the fewest errors, and the simpler "
    "within 0.1. Raising puts its heaviest branch in its place, to be judged again.",
    "pre": "Pre-pruning, top down: a split stays only if its branches, as leaves, lower the validation {loss}.",
    "post": "Post-pruning, bottom up: a subtree stays {condition} the validation {loss}.",
    "cost": "Cost-complexity pruning, bottom up: a subtree stays only if the impurity that it saves is more than the "
    "price of its extra leaves, at alpha = {price} each.",
    "deviance": "Cost-complexity pruning, bottom up: a subtree stays only if the deviance that it saves is more than "
    "the price of its extra leaves, at {price} each. Held-out rows chose that price, and a smallest leaf of {leaf}.",
}


class Candidates(list[CandidateSplit]):
    """A list that prints as a table."""

    def __init__(self, model: Model, ranking: SplitRanking) -> None:
        super().__init__(ranking.candidates)
        self._text = "\n".join(_ranking_lines(TreeView(model), ranking, ""))

    def __repr__(self) -> str:
        return self._text

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self._text)


@dataclass(frozen=True, repr=False)
class TraceReport(Trace):
    """A trace that prints as text."""

    def __repr__(self) -> str:
        return "\n".join(trace_lines(self))


def trace_to_dict(trace: Trace) -> dict[str, Any]:
    """Ready for JSON."""
    paths = {node.id: _path_text(node) for node in TreeView(trace.grown).walk() if node.split or not node.id}
    return {
        "nodes": [{"path": paths[each.node], **asdict(each)} for each in trace.rankings],
        "pruning": [asdict(each) for each in trace.passes],
    }


def trace_lines(trace: Trace) -> Iterator[str]:
    view = TreeView(trace.grown)
    nodes = {node.id: node for node in view.walk() if node.split or not node.id}
    yield from textwrap.wrap(f"Growing. {score_meaning(trace.grown)}", LINE_WIDTH)
    for ranking in trace.rankings:
        yield ""
        yield from _ranking_lines(view, ranking, f": {_path_text(nodes[ranking.node])}")
    n_left_out = int(np.count_nonzero(view.arrays.n_children)) - len(trace.rankings)
    if n_left_out > 0:
        yield from ("", f"… and {counted(n_left_out, 'deeper split')}.")
    for each in trace.passes:
        if each.decisions:
            yield from ("", *textwrap.wrap(_rule(trace.grown, each), LINE_WIDTH), "")
            yield from _pruning_lines(each, nodes)
    if most_leaves := trace.grown.parameters.get("max_leaf_nodes"):
        yield from ("", f"Under the limit of {most_leaves:,} leaves, the splits that remove most impurity came first.")


def figures_of(model: Model, ranking: SplitRanking) -> dict[str, list[str]]:
    """By heading: each candidate's figure as text. The score comes last."""
    candidates, uses_ratio = ranking.candidates, model.score_name == "gain ratio"
    figures: dict[str, list[float | None]] = {}
    if any(each.gini_index is not None for each in candidates):
        figures["Gini index"] = [each.gini_index for each in candidates]
    figures["gain" if uses_ratio else model.score_name] = [each.gain for each in candidates]
    has_penalty = any((each.penalty or 0) > 1e-9 * ranking.impurity for each in candidates)
    if has_penalty:
        figures["penalty"] = [each.penalty for each in candidates]
    if has_penalty or uses_ratio:
        figures["gain ratio" if uses_ratio else "score"] = [each.score for each in candidates]
    write = figure if model.classes is None else "{:.4f}".format
    return {name: ["" if value is None else write(value) for value in values] for name, values in figures.items()}


def _ranking_lines(view: TreeView, ranking: SplitRanking, path: str) -> Iterator[str]:
    impurity = f"{IMPURITY_NAMES.get(view.model.score_name, 'impurity')} {figure(ranking.impurity)}"
    average = "" if ranking.average_gain is None else f", average gain {ranking.average_gain:.4f}"
    yield printable(f"Node {ranking.node}{path}  ({size_text(view, ranking.weight)}, {impurity}{average})")
    if ranking.was_raised:
        yield "  Pruning raised this split from further down. The figures are those that chose it there."
    figures = figures_of(view.model, ranking)
    rows = [
        [each.column, each.split or "", *values, "← chosen" if each.chosen else each.note]
        for each, *values in zip(ranking.candidates, *figures.values(), strict=True)
    ]
    yield from _table(["column", "best split", *figures, ""], rows, n_words=2)


def _path_text(node: Node) -> str:
    return " and ".join(condition.sentence(count_list) for condition in node.path.values()) or "all rows"


def _rule(model: Model, pruning: PruningPass) -> str:
    return RULES[pruning.method].format(
        loss=LOSS_NAMES.get(pruning.loss or "", (pruning.loss or "").replace("_", " ")),
        condition="unless a leaf lowers" if model.parameters.get("keep_on_tie") else "only if it lowers",
        price=figure(pruning.price or 0),
        leaf=counted(model.parameters.get("chosen_min_samples_leaf", 1), "row"),
    )


def _pruning_lines(pruning: PruningPass, nodes: dict[int, Node]) -> Iterator[str]:
    decisions, has_price = pruning.decisions, pruning.price is not None
    write = amount if pruning.loss == "accuracy" or pruning.method == "collapse" else figure
    as_leaf, as_subtree = [write(each.as_leaf) for each in decisions], [write(each.as_subtree) for each in decisions]
    if has_price:
        figures = {"leaves": [f"{each.n_leaves:,}" for each in decisions], "saves": as_leaf, "price": as_subtree}
    else:
        figures = {"as a leaf": as_leaf, "split": as_subtree}
    if pruning.loss:
        figures = {"rows": [amount(each.weight or 0) for each in decisions], **figures}
    if pruning.method == "error":
        figures["raised"] = ["" if each.as_raised is None else write(each.as_raised) for each in decisions]
    if pruning.loss == "accuracy" and (accuracies := _accuracies(pruning)):
        figures["accuracy of the tree"] = accuracies
    rows = []
    for each, *values in zip(decisions, *figures.values(), strict=True):
        split = nodes[each.node].split
        assert split
        is_untested = each.weight == 0 and each.outcome == "kept"
        rows.append([str(each.node), split.column.name, *values, each.outcome + is_untested * ": no row tests it"])
    return _table(["node", "splits on", *figures, ""], rows, n_words=2)


def _accuracies(pruning: PruningPass) -> list[str]:
    """The whole tree's validation accuracy as it stands, and if each decision changed it, as textbooks give it."""
    is_growing = pruning.method == "pre"
    root = pruning.decisions[0 if is_growing else -1]
    if not root.weight:
        return []
    errors = root.as_leaf
    if not is_growing:  # Go back from the pruned subtrees below the root to the whole ones.
        pruned = (each for each in pruning.decisions[:-1] if each.outcome == "pruned")
        errors = root.as_subtree + sum(each.as_subtree - each.as_leaf for each in pruned)
    texts = []
    for each in pruning.decisions:
        changed = errors + (each.as_subtree - each.as_leaf) * (1 if is_growing else -1)
        texts.append(f"{percent(1 - errors / root.weight)} → {percent(1 - changed / root.weight)}")
        if (each.outcome == "kept") == is_growing:
            errors = changed
    return texts


def _table(header: Sequence[str], rows: list[list[str]], n_words: int) -> Iterator[str]:
    """The first `n_words` columns and the last stand to the left."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, cells)) for cells in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for at, (cell, width) in enumerate(zip(line, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if n_words <= at < len(line) - 1 else cell + padding)
        yield f"  {'  '.join(cells)}".rstrip()
