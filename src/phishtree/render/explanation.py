"""Why a model answers as it does for one row."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from phishtree.render import wording
from phishtree.render.key import count_list
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable
from phishtree.table.typed import Column, Table
from phishtree.tree.conditions import value_text
from phishtree.tree.model import Model
from phishtree.tree.routing import next_node, row_block
from phishtree.tree.view import Node, TreeView

# Fractional instances can reach the whole tree, so their text stops here. `steps` has the rest.
MOST_FRACTIONAL_LINES = 40


@dataclass(frozen=True)
class Step:
    """A split or leaf that `share` of the row reaches. `indent` grows each time the row takes every branch."""

    node: int
    text: str
    column: str | None = None
    value: Any = None
    share: float = 1.0
    indent: int = 0


@dataclass(frozen=True, repr=False)
class Explanation:
    """A tree gives `steps`. An ensemble gives `contributions` by column, which add to `baseline` to make
    `score`: a forest's probability of the predicted class, or its boosted log-odds.
    """

    target: str
    prediction: Any
    probabilities: dict[Any, float]
    values: dict[str, Any]
    steps: list[Step] = field(default_factory=list)
    contributions: dict[str, float] = field(default_factory=dict)
    baseline: float | None = None
    score: float | None = None
    score_name: str | None = None

    @property
    def probability(self) -> float | None:
        return self.probabilities.get(self.prediction)

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        probabilities = {str(label): share for label, share in self.probabilities.items()}
        return {**asdict(self), "probabilities": probabilities, "probability": self.probability}

    def __repr__(self) -> str:
        if self.probability is None:
            answer = wording.figure(self.prediction)
        else:
            answer = f"{self.prediction} (probability {wording.percent(self.probability)})"
        reasons = self._step_lines() if self.steps else self._contribution_lines()
        return "\n".join(map(printable, [f"{self.target or 'prediction'} = {answer}, because:", *reasons]))

    def _step_lines(self) -> Iterator[str]:
        shown = sum(step.indent == 0 for step in self.steps) + MOST_FRACTIONAL_LINES
        for step in self.steps[:shown]:
            yield "  " * (1 + step.indent) + step.text
        if len(self.steps) > shown:
            yield f"  … and {wording.counted(len(self.steps) - shown, 'more step')}"

    def _contribution_lines(self) -> Iterator[str]:
        yield f"  {self.baseline:+9.4f}  before looking at the row"
        for name, change in self.contributions.items():
            if change:
                value = self.values[name]
                yield f"  {change:+9.4f}  {name} {'is unknown' if value is None else f'= {value}'}"
        yield f"  {self.score:+9.4f}  in all: the {self.score_name}"


def explain(model: Model, row: Table) -> Explanation:
    if len(row) != 1:
        raise InputError(f"one row is expected, not {len(row)}")
    shares = model.predict_proba(row)[0]
    cells = row.values[0].astype(float).tolist()
    winner = int(shares.argmax())
    values = {column.name: _plain(column, cell) for column, cell in zip(model.columns, cells, strict=True)}
    return Explanation(
        model.target,
        model.labels[winner] if model.labels else shares.item(0),
        dict(zip(model.labels, shares.tolist(), strict=False)),
        values,
        **(_contributions(model, row, winner) if model.is_ensemble else {"steps": list(_steps(TreeView(model), row))}),
    )


def _contributions(model: Model, row: Table, winner: int) -> dict[str, Any]:
    """Contributions towards the predicted class, the largest first."""
    starts, changes = model.contributions(row)
    output, sign = winner, 1
    name = "probability" if model.nodes_hold_probabilities else "score"
    if model.link_function == "logistic":  # The one output is the log-odds of the second class.
        output, name = 0, "log-odds"
        sign = 1 if winner == len(model.labels) - 1 else -1
    of_number = "logarithm of the prediction" if model.link_function == "log" else "prediction"
    named = zip((column.name for column in model.columns), changes[0, :, output].tolist(), strict=True)
    return {
        "contributions": {key: sign * change for key, change in sorted(named, key=lambda pair: -abs(pair[1]))},
        "baseline": sign * starts.item(output),
        "score": sign * model.scores(row).item(0, output),
        "score_name": f"{name} of {model.labels[winner]}" if model.labels else of_number,
    }


def _steps(view: TreeView, row: Table) -> Iterator[Step]:
    block = row_block(row, slice(1))
    stack = [(view.root, 1.0, 0, False)]
    while stack:
        node, share, indent, is_fraction = stack.pop()
        if is_fraction and node.condition:
            text = f"{wording.percent(share)} as if {node.condition.sentence(count_list)}:"
            yield Step(node.id, text, node.condition.column.name, None, share, indent)
            indent += 1
        if node.split is None:
            yield Step(node.id, _leaf_text(view, node), share=share, indent=indent)
            continue
        column = node.split.column
        cell = float(row.values[0, node.split.index])
        children = view.children(node)
        following = next_node.plain(view.model.packed, node.id, block, 0, False)
        taken = None if following == node.id else children[following - children[0].id]
        yield Step(node.id, _split_text(column, cell, taken), column.name, _plain(column, cell), share, indent)
        if taken:
            stack.append((taken, share, indent, False))
        else:
            children.sort(key=lambda child: -child.weight)
            stack += [(child, share * child.share, indent + 1, True) for child in children[::-1] if child.weight]


def _split_text(column: Column, cell: float, taken: Node | None) -> str:
    condition = taken.condition if taken else None
    side = condition.comparison(count_list).removeprefix("is ") if condition else ""
    if math.isnan(cell):
        fact = f"{column.name} is missing"
        if column.kind == "categorical":
            fact += " or new to the model"
        if condition and condition.has_values:
            fact += f", so it counts as {side.removeprefix('= ')}"
    else:
        fact = f"{column.name} = {_plain(column, cell)}"
        if condition and condition.n_categories != 1:
            fact += f", which is {side}"
    meaning = column.meanings[int(cell)] if column.meanings and not math.isnan(cell) else ""
    if words := meaning or column.description:
        fact += f" [{words}]"
    return fact if taken else f"{fact}, so every branch counts by its size:"


def _leaf_text(view: TreeView, node: Node) -> str:
    answer = wording.answer_text(view, node)
    if not node.weight:
        return f"no training row was like this, so node {node.id} answers as its parent would: {answer}"
    if view.model.weighted:
        holds = f"node {node.id} holds a training weight of {wording.amount(node.weight)}"
    else:
        holds = f"node {node.id} holds {wording.counted(node.weight, 'training row')}"
    if not view.labels:
        return f"{holds}, averaging {wording.figure(node.observed[0])}"
    rate, *smoothed = wording.rate_parts(view, node, name_class=False)
    return ", ".join([holds, f"{rate} {wording.class_name(answer)}", *smoothed])


def _plain(column: Column, cell: float) -> Any:
    if math.isnan(cell):
        return None
    if column.kind == "categorical":
        return column.categories[int(cell)]
    if column.kind == "date":
        return value_text(column, cell)
    return int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
