"""A tree as lines of text."""

from collections.abc import Iterator
from itertools import islice

from phishtree.render import wording
from phishtree.render.key import Key, footer
from phishtree.runtime.output import printable
from phishtree.tree.model import Model
from phishtree.tree.view import Node, TreeView

# Deeper lines give their depth as a number, so that the text does not grow with the square of the depth.
DEEPEST_INDENT = 30


def text_tree(model: Model, max_depth: int | None = None, tree: int = 0) -> str:
    """One line a node, then the key and notes. Control characters are spelt out, so the text is safe in a terminal."""
    wording.check_depth(max_depth)
    view = TreeView(model, tree)
    key = Key()
    lines = list(_node_lines(view, max_depth, key))
    return "\n".join(map(printable, [*lines, *footer(key, wording.notes(view))]))


def top_of_tree(model: Model, most_lines: int) -> list[str]:
    """A single tree down to the greatest depth that fits, with its key only if that fits too."""
    view = TreeView(model)
    depth = 1
    while depth < min(most_lines // 2, view.arrays.depth()):
        if len(list(islice(view.walk(depth + 1), most_lines + 1))) > most_lines:
            break
        depth += 1
    key = Key()
    lines = list(islice(_node_lines(view, depth, key), most_lines))
    n_left_out = 1 + view.arrays.n_children.item(0) - most_lines
    if n_left_out > 0:
        lines.append(f"… and {wording.counted(n_left_out, 'more branch', 'more branches')}")
    notes = wording.notes(view)
    if len(list(islice(key.lines(), most_lines))) > most_lines // 2:
        key = Key()
        notes.insert(0, "`phishtree draw MODEL` prints the lists of categories.")
    return [*lines, *footer(key, notes)]


def _node_lines(view: TreeView, max_depth: int | None, key: Key) -> Iterator[str]:
    if view.model.is_ensemble:
        yield wording.title(view)
    stack = [(view.root, "", "")]
    while stack:
        node, lead, indent = stack.pop()
        folded = node.split is not None and node.depth == max_depth
        yield lead + _describe(view, node, folded, key)
        if node.split is None or folded:
            continue
        for from_last, child in enumerate(reversed(view.children(node))):
            fork, rail = ("├─ ", "│  ") if from_last else ("└─ ", "   ")
            if child.depth > DEEPEST_INDENT:
                fork, rail = f"{fork}[depth {child.depth}] ", ""
            stack.append((child, indent + fork, indent + rail))


def _describe(view: TreeView, node: Node, folded: bool, key: Key) -> str:
    text = "all rows" if node.condition is None else node.condition.sentence(key.name)
    if node.condition and (meaning := node.condition.meaning()):
        text += f" [{meaning}]"
    if node.split and not folded:
        # The root's rate is the base rate, to compare the leaves with.
        is_base_rate = node.depth == 0 and view.risk_class is not None
        return f"{text}  ({wording.support_text(view, node) if is_base_rate else wording.size_text(view, node.weight)})"
    answer = f"{wording.answer_text(view, node)}  ({wording.support_text(view, node)})"
    return f"{text} → … {'mostly' if view.labels else 'about'} {answer}" if folded else f"{text} → {answer}"
