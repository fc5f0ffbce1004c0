"""A tree as lines of text."""

from collections.abc import Iterator

from phishtree.render import wording
from phishtree.runtime.output import printable
from phishtree.tree.model import Model
from phishtree.tree.view import Node, TreeView

# Deeper lines give their depth as a number, so that the text does not grow with the square of the depth.
DEEPEST_INDENT = 30


def text_tree(model: Model, max_depth: int | None = None, tree: int = 0) -> str:
    """One line a node. Control characters in names are spelt out, so the text is safe in a terminal."""
    wording.check_depth(max_depth)
    return "\n".join(map(printable, _lines(TreeView(model, tree), max_depth)))


def _lines(view: TreeView, max_depth: int | None) -> Iterator[str]:
    if view.model.is_ensemble:
        yield wording.title(view)
    stack = [(view.root, "", "")]
    while stack:
        node, lead, indent = stack.pop()
        folded = node.split is not None and node.depth == max_depth
        yield lead + _describe(view, node, folded)
        if node.split is None or folded:
            continue
        for place, child in enumerate(reversed(view.children(node))):
            fork, rail = ("├─ ", "│  ") if place else ("└─ ", "   ")
            if child.depth > DEEPEST_INDENT:
                fork, rail = f"{fork}[depth {child.depth}] ", ""
            stack.append((child, indent + fork, indent + rail))


def _describe(view: TreeView, node: Node, folded: bool) -> str:
    text = "all rows" if node.condition is None else node.condition.sentence()
    if node.condition and (meaning := node.condition.meaning()):
        text += f" [{meaning}]"
    if node.split and not folded:
        return f"{text}  ({wording.counted(node.weight, 'row')})"
    answer = f"{wording.answer_text(view, node)}  ({wording.support_text(view, node)})"
    return f"{text} → … {'mostly' if view.labels else 'about'} {answer}" if folded else f"{text} → {answer}"
