"""Colours for classes and numbers."""

from phishtree.render.wording import class_name, percent
from phishtree.tree.view import Node, TreeView

# Okabe and Ito's colours, then some of Paul Tol's: both sets were made for colour-blind readers.
CLASS_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#999933", "#882255", "#44aa99", "#777777"),
)
LOW, HIGH = CLASS_COLOURS[:2]


def class_colour(index: int) -> str:
    return CLASS_COLOURS[index % len(CLASS_COLOURS)]


def class_colours(view: TreeView) -> list[str]:
    """Of two classes, the one whose rate is shown always gets the warm colour."""
    if view.risk_class == 0:
        return [HIGH, LOW]
    return [class_colour(index) for index in range(len(view.labels))]


def shade(view: TreeView, node: Node, extremes: tuple[float, float]) -> tuple[str, float]:
    """A node's colour, and its strength from 0 to 1.

    With two classes or a number, it shows how far the node lies above or below the root. With more classes, it
    shows the predicted class and its purity.
    """
    if view.risk_class is not None:
        risk = _yules_q(node.value[view.risk_class], view.root.value[view.risk_class]) if node.weight else 0.0
        return HIGH if risk > 0 else LOW, abs(risk)
    if view.labels:
        even = 1 / len(view.labels)
        purity = (node.value[node.winner] - even) / (1 - even) if even < 1 else 1.0
        return class_colour(node.winner), max(purity, 0.0) if node.weight else 0.0
    middle, value = view.root.value[0], node.value[0]
    colour, extreme = (HIGH, extremes[1]) if value > middle else (LOW, extremes[0])
    return colour, (value - middle) / (extreme - middle) if extreme != middle else 0.0


def risk_legend(view: TreeView) -> list[tuple[str, str]]:
    """What the two colours mean, for a tree of two classes."""
    if view.risk_class is None:
        return []
    label = class_name(view.labels[view.risk_class])
    base_rate = percent(view.root.value[view.risk_class])
    return [(LOW, f"under {base_rate} {label}"), (HIGH, f"over {base_rate} {label}")]


def _yules_q(rate: float, base_rate: float) -> float:
    """The odds ratio on a scale from -1 to 1, so that four times the odds looks the same at any base rate."""
    above, below = rate * (1 - base_rate), base_rate * (1 - rate)
    return (above - below) / (above + below) if above + below > 0 else 0.0


def extremes(nodes: list[Node]) -> tuple[float, float]:
    return min(node.value[0] for node in nodes), max(node.value[0] for node in nodes)


def tint(colour: str, strength: float) -> str:
    """Mixed with enough white for black text to stay readable on it."""
    return "#" + bytes(round(255 - (255 - part) * 0.5 * strength) for part in bytes.fromhex(colour[1:])).hex()
