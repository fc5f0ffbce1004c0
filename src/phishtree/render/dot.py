"""A tree in Graphviz's DOT language."""

import html
import re
import textwrap
from collections.abc import Iterable, Iterator

from phishtree.render import palette, wording
from phishtree.render.outline import Outline
from phishtree.runtime.output import printable
from phishtree.tree.conditions import Condition
from phishtree.tree.view import Node, TreeView

GREY = "#3a3f47"
LINE_CHARACTERS = 24
# After an underscore or hyphen that joins two words, unlike the sign in -1 or 1e-05.
_BREAK_POINT = re.compile(r"(?<=\w[-_])(?<!\de-)(?=[^-_])")
MOST_CLASSES = 4
LEGEND_COLUMNS = 6
LEGEND_CLASSES = 36

FONT = "Helvetica,Arial,Liberation Sans,sans-serif"
_PREAMBLE = f"""digraph tree {{
  graph [fontname="{FONT}", fontsize=10, ordering=out, splines=line, outputorder=edgesfirst,
         nodesep=0.14, ranksep=0.5, pad=0.15, margin=0];
  node [fontname="{FONT}", fontsize=11, shape=plain];
  edge [color="#8a9099", arrowhead=none, tailport=s, headport=n];"""


def to_dot(view: TreeView, shown: Outline) -> str:
    folded = shown.folded()
    extremes = palette.extremes(shown.nodes)
    lines = [_PREAMBLE, f"  label=<{_caption(view, shown)}>;"]
    for node in shown.nodes:
        fill = palette.tint(*palette.shade(view, node, extremes))
        style = "dashed" if node.id in folded else "solid" if node.split else "rounded"
        box = _box(_node_lines(view, node, node.id in folded), style, fill)
        # Graphviz sets an edge's label between two edges, so the condition stands on top of its node instead.
        branch = _branch_lines(node.condition) if node.condition else ()
        lines.append(f"  {node.id} [label=<{_stack([*branch, box])}>];")
        if node.parent is not None:
            width = 0.6 + 2.4 * min(node.weight / view.root.weight, 1)
            lines.append(f"  {node.parent} -> {node.id} [penwidth={width:.2f}];")
    for parent, rest in shown.left_out.items():
        rows = wording.counted(sum(node.weight for node in rest), "row")
        box = _box([_text(f"… {len(rest):,} more branches"), _small(rows)], "dashed", "white")
        lines.append(f"  rest{parent} [label=<{box}>];\n  {parent} -> rest{parent};")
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
    label = _text(f"≤{text[2:]}" if text.startswith("<=") else text.removeprefix("= "), lines=12)
    separator = "<br/>" if len(text) > LINE_CHARACTERS - 8 else " "
    yield label + separator + _small("or missing") if condition.or_missing else label
    if meaning := condition.meaning():
        yield _small(meaning)


def _caption(view: TreeView, shown: Outline) -> str:
    notes = [wording.title(view)]
    if len(shown.nodes) < len(view):
        notes.append(f"{len(shown.nodes):,} of {view.n_nodes:,} nodes shown; dashed ones are folded")
    present = sorted({node.winner for node in shown.nodes}) if len(view.labels) > MOST_CLASSES else None
    keys = [
        f'<td bgcolor="{palette.tint(palette.class_colour(index), 1)}">{_text(str(view.labels[index]))}</td>'
        for index in (present or range(len(view.labels)))[:LEGEND_CLASSES]
    ]
    rows = "".join(f"<tr>{''.join(keys[at : at + LEGEND_COLUMNS])}</tr>" for at in range(0, len(keys), LEGEND_COLUMNS))
    legend = [f'<table border="0" cellspacing="3" cellpadding="4">{rows}</table>'] if keys else []
    return _stack([" ", *legend, _font(_text(". ".join(notes) + ".", width=90), 10, GREY)])


def _box(lines: Iterable[str], style: str, fill: str) -> str:
    frame = f'style="{style}" color="{GREY}" bgcolor="{fill}" cellborder="0" cellspacing="0" cellpadding="4"'
    return f"<table {frame}><tr><td>{_stack(lines)}</td></tr></table>"


def _stack(lines: Iterable[str]) -> str:
    rows = "".join(f'<tr><td cellpadding="{int(not line.startswith("<table"))}">{line}</td></tr>' for line in lines)
    return f'<table border="0" cellspacing="0">{rows}</table>'


def _small(text: str) -> str:
    return _font(_text(text, width=28), 8.5, GREY)


def _font(markup: str, size: float, colour: str = "black") -> str:
    return f'<font point-size="{size}" color="{colour}">{markup}</font>'


class _Wrapper(textwrap.TextWrapper):
    """Breaks a word that no line can hold after its underscores and hyphens, before breaking it anywhere else."""

    def _split(self, text: str) -> list[str]:
        words = filter(None, re.split("( +)", text))
        return [part for word in words for part in (_BREAK_POINT.split(word) if len(word) > self.width else [word])]


def _text(text: str, bold: bool = False, width: int = LINE_CHARACTERS, lines: int = 6) -> str:
    """The only way in for the user's text. Graphviz reads entities and backslashes even inside markup."""
    wrapped = _Wrapper(width, max_lines=lines, placeholder=" …").wrap(printable(text[:2000])) or ['""']
    markup = "<br/>".join(html.escape(line).replace("\\", "\\\\").replace("]", "&#93;") for line in wrapped)
    return f"<b>{markup}</b>" if bold else markup
