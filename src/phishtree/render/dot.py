"""A tree in Graphviz's DOT language."""

import html
import re
import textwrap
from collections.abc import Iterable, Iterator

from phishtree.render import palette, wording
from phishtree.render.key import Key, list_lines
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
CAPTION_CHARACTERS = 110
# A key of more lines than this would dwarf the tree.
MOST_KEY_LINES = 60

FONT = "Helvetica,Arial,Liberation Sans,sans-serif"
_PREAMBLE = f"""digraph tree {{
  graph [fontname="{FONT}", fontsize=10, ordering=out, splines=line, outputorder=edgesfirst,
         nodesep=0.14, ranksep=0.5, pad=0.15, margin=0];
  node [fontname="{FONT}", fontsize=11, shape=plain];
  edge [color="#8a9099", arrowhead=none, tailport=s, headport=n];"""


def to_dot(view: TreeView, shown: Outline) -> str:
    folded = shown.folded()
    extremes = palette.extremes(shown.nodes)
    key = Key()
    lines = [_PREAMBLE]
    for node in shown.nodes:
        fill = palette.tint(*palette.shade(view, node, extremes))
        style = "dashed" if node.id in folded else "solid" if node.split else "rounded"
        box = _box(_node_lines(view, node, node.id in folded), style, fill)
        # Graphviz sets an edge's label between two edges, so the condition stands on top of its node instead.
        branch = _branch_lines(node.condition, key) if node.condition else ()
        lines.append(f"  {node.id} [label=<{_stack([*branch, box])}>];")
        if node.parent is not None:
            width = 0.6 + 2.4 * min(node.weight / view.root.weight, 1)
            lines.append(f"  {node.parent} -> {node.id} [penwidth={width:.2f}];")
    for parent, rest in shown.left_out.items():
        size = wording.size_text(view, sum(node.weight for node in rest))
        box = _box([_text(f"… {len(rest):,} more branches"), _small(size)], "dashed", "white")
        lines.append(f"  rest{parent} [label=<{box}>];\n  {parent} -> rest{parent};")
    return "\n".join([*lines, f"  label=<{_caption(view, shown, key)}>;", "}\n"])


def _node_lines(view: TreeView, node: Node, folded: bool) -> Iterator[str]:
    yield _small(f"#{node.id} · {wording.size_text(view, node.weight)}")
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
        yield from _rate_lines(view, node)
    elif node.split:
        yield _small(f"value {answer}")
    if folded:
        yield _small(f"… mostly {answer}" if view.labels else "… more below")


def _rate_lines(view: TreeView, node: Node) -> Iterator[str]:
    """With two classes every node has its rate. With more, the counts say enough above the leaves."""
    if view.risk_class is not None or node.split is None:
        rate, *smoothed = wording.rate_parts(view, node)
        yield _font(_text(rate), 9.5)
        if node.split is None:
            yield from map(_small, smoothed)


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


def _branch_lines(condition: Condition, key: Key) -> Iterator[str]:
    text = condition.comparison(key.name)
    label = _text(f"≤{text[2:]}" if text.startswith("<=") else text.removeprefix("= "), lines=12)
    separator = "<br/>" if len(text) > LINE_CHARACTERS - 8 else " "
    yield label + separator + _small("or missing") if condition.or_missing else label
    if meaning := condition.meaning():
        yield _small(meaning)


def _caption(view: TreeView, shown: Outline, key: Key) -> str:
    sentences = [f"{wording.title(view)}."]
    if len(shown.nodes) < len(view):
        sentences.append(f"{len(shown.nodes):,} of {view.n_nodes:,} nodes shown; dashed ones are folded.")
    if view.risk_class is not None:
        sentences.append(f"Counts are [{view.labels[0]} | {view.labels[1]}].")
    text = _text(" ".join([*sentences, *wording.notes(view)]), width=CAPTION_CHARACTERS, lines=12)
    return _stack([" ", *_legend(view, shown), _font(text, 10, GREY), *_key_lines(key)])


def _legend(view: TreeView, shown: Outline) -> Iterator[str]:
    entries = palette.risk_legend(view)
    if view.labels and not entries:
        is_few = len(view.labels) <= MOST_CLASSES
        classes = range(len(view.labels)) if is_few else sorted({node.winner for node in shown.nodes})
        entries = [(palette.class_colour(index), str(view.labels[index])) for index in classes[:LEGEND_CLASSES]]
    cells = [f'<td bgcolor="{palette.tint(colour, 1)}">{_text(text)}</td>' for colour, text in entries]
    rows = [f"<tr>{''.join(cells[at : at + LEGEND_COLUMNS])}</tr>" for at in range(0, len(cells), LEGEND_COLUMNS)]
    if rows:
        yield f'<table border="0" cellspacing="3" cellpadding="4">{"".join(rows)}</table>'


def _key_lines(key: Key) -> Iterator[str]:
    """A list is given whole or not at all."""
    lines_left = MOST_KEY_LINES
    for name, categories in key.lists.items():
        lines = list(list_lines(name, categories, CAPTION_CHARACTERS))
        if len(lines) > lines_left:
            lines = [f"{name}: {len(categories):,} categories, too many for a picture; draw to .html or .txt"]
        lines_left = max(lines_left - len(lines), 1)
        markup = "".join(_text(line, width=2 * CAPTION_CHARACTERS) + '<br align="left"/>' for line in lines)
        yield _font(markup, 9, GREY)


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
