"""A tree in Graphviz's DOT language."""

import html
import textwrap
from collections.abc import Iterator

from phishtree.render import palette, wording
from phishtree.render.outline import Outline
from phishtree.runtime.output import printable
from phishtree.tree.conditions import Condition
from phishtree.tree.view import Node, TreeView

GREY = "#4a4f57"
LINE_CHARACTERS = 24
MOST_CLASSES = 4
LEGEND_COLUMNS = 6
LEGEND_CLASSES = 36

_PREAMBLE = f"""digraph tree {{
  graph [fontname="Helvetica", fontsize=10, ordering=out, nodesep=0.16, ranksep=0.28, pad=0.2, labelloc=b];
  node [fontname="Helvetica", fontsize=11, shape=box, style=filled, color="{GREY}", penwidth=0.8,
        margin="0.08,0.04"];
  edge [fontname="Helvetica", fontsize=10, color="#8a9099", arrowsize=0.55];"""


def to_dot(view: TreeView, shown: Outline) -> str:
    folded, extremes = shown.folded(), palette.extremes(shown.nodes)
    lines = [_PREAMBLE, f"  label=<{_caption(view, shown)}>;"]
    for node in shown.nodes:
        fill = palette.tint(*palette.shade(view, node, extremes))
        style = "filled,dashed" if node.id in folded else "filled" if node.split else "filled,rounded"
        label = _table(_node_lines(view, node, node.id in folded))
        lines.append(f'  {node.id} [label=<{label}>, fillcolor="{fill}", style="{style}"];')
        if node.condition:
            width = 0.6 + 2.4 * min(node.weight / view.root.weight, 1)
            label = _table(_branch_lines(node.condition))
            lines.append(f"  {node.parent} -> {node.id} [label=<{label}>, penwidth={width:.2f}];")
    for parent, rest in shown.left_out.items():
        rows = wording.counted(sum(node.weight for node in rest), "row")
        label = _table(iter([_text(f"… {len(rest):,} more branches"), _small(rows)]))
        lines.append(f'  rest{parent} [label=<{label}>, style="dashed"];\n  {parent} -> rest{parent};')
    return "\n".join([*lines, "}\n"])


def _node_lines(view: TreeView, node: Node, folded: bool) -> Iterator[str]:
    yield _small(f"#{node.id} · {wording.counted(node.weight, 'row')}")
    answer = wording.answer_text(view, node)
    if node.split is None:
        yield _text(answer, bold=True)
    else:
        yield _text(node.split.column.name, bold=True)
        if node.split.column.description:
            yield _small(node.split.column.description)
        yield _small(wording.score_text(view, node.split.score))
    if view.labels and node.weight:
        yield _counts(view, node)
    elif node.split:
        yield _small(f"value {answer}")
    if folded:
        yield _small(f"… mostly {answer}" if view.labels else "… more below")


def _counts(view: TreeView, node: Node) -> str:
    """In the legend's order where classes are few; otherwise the largest, by name."""
    counts = node.counts
    if len(counts) <= MOST_CLASSES:
        return _font(_text(f"[{' | '.join(map(wording.amount, counts))}]", width=60), 9.5)
    ranked = sorted((index for index, count in enumerate(counts) if count), key=lambda index: -counts[index])
    lines = [f"{view.labels[index]}: {wording.amount(counts[index])}" for index in ranked[:3]]
    if rest := ranked[3:]:
        lines.append(f"{len(rest)} more: {wording.amount(sum(counts[index] for index in rest))}")
    return _font("<br/>".join(map(_text, lines)), 9.5)


def _branch_lines(condition: Condition) -> Iterator[str]:
    text = condition.comparison(wording.MOST_CATEGORIES)
    yield _text(f"≤{text[2:]}" if text.startswith("<=") else text.removeprefix("= "), width=28, lines=12)
    if meaning := condition.meaning():
        yield _small(meaning)
    if condition.or_missing:
        yield _small("or missing")


def _caption(view: TreeView, shown: Outline) -> str:
    notes = [wording.title(view)]
    if len(shown.nodes) < len(view):
        notes.append(f"{len(shown.nodes):,} of {len(view):,} nodes shown; dashed ones are folded")
    present = sorted({node.winner for node in shown.nodes}) if len(view.labels) > MOST_CLASSES else None
    keys = [
        f'<td bgcolor="{palette.tint(palette.class_colour(index), 1)}">{_text(str(view.labels[index]))}</td>'
        for index in (present or range(len(view.labels)))[:LEGEND_CLASSES]
    ]
    rows = "".join(
        f"<tr>{''.join(keys[at : at + LEGEND_COLUMNS])}</tr>" for at in range(0, len(keys), LEGEND_COLUMNS)
    )
    legend = f'<table border="0" cellspacing="3" cellpadding="4">{rows}</table>'
    cells = [" ", legend] if keys else [" "]
    cells.append(_font(_text(". ".join(notes) + ".", width=90), 10, GREY))
    rows = "".join(
        f'<tr><td><table border="0" cellpadding="0"><tr><td>{cell}</td></tr></table></td></tr>'
        for cell in cells
    )
    return f'<table border="0" cellspacing="0" cellpadding="0">{rows}</table>'


def _table(lines: Iterator[str]) -> str:
    rows = "".join(f"<tr><td>{line}</td></tr>" for line in lines)
    return f'<table border="0" cellspacing="0" cellpadding="1">{rows}</table>'


def _small(text: str) -> str:
    return _font(_text(text, width=28), 8.5, GREY)


def _font(markup: str, size: float, colour: str = "black") -> str:
    return f'<font point-size="{size}" color="{colour}">{markup}</font>'


def _text(text: str, bold: bool = False, width: int = LINE_CHARACTERS, lines: int = 6) -> str:
    """The only way in for the user's text. Graphviz reads entities and backslashes even inside markup."""
    wrapped = textwrap.wrap(printable(text[:2000]), width, max_lines=lines, placeholder=" …") or ['""']
    markup = "<br/>".join(html.escape(line).replace("\\", "\\\\").replace("]", "&#93;") for line in wrapped)
    return f"<b>{markup}</b>" if bold else markup
