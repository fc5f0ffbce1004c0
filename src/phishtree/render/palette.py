"""Colours for classes and numbers."""

from phishtree.tree.view import Node, TreeView

# Okabe and Ito's colours, then some of Paul Tol's: both sets were made for colour-blind readers.
CLASS_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#999933", "#882255", "#44aa99", "#777777"),
)
LOW, HIGH = CLASS_COLOURS[:2]


def class_colour(index: int) -> str:
    return CLASS_COLOURS[index % len(CLASS_COLOURS)]


def shade(view: TreeView, node: Node, extremes: tuple[float, float]) -> tuple[str, float]:
    """A node's colour and its strength from 0 to 1: its class and purity, or its distance from the root."""
    if view.labels:
        even = 1 / len(view.labels)
        purity = (node.value[node.winner] - even) / (1 - even) if even < 1 else 1.0
        return class_colour(node.winner), max(purity, 0.0) if node.weight else 0.0
    middle, value = view.root.value[0], node.value[0]
    colour, extreme = (HIGH, extremes[1]) if value > middle else (LOW, extremes[0])
    return colour, (value - middle) / (extreme - middle) if extreme != middle else 0.0


def extremes(nodes: list[Node]) -> tuple[float, float]:
    return min(node.value[0] for node in nodes), max(node.value[0] for node in nodes)


def tint(colour: str, strength: float) -> str:
    """Mixed with enough white for black text to stay readable on it."""
    return "#" + bytes(round(255 - (255 - part) * 0.5 * strength) for part in bytes.fromhex(colour[1:])).hex()
