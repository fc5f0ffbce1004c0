"""The phrases that text, drawings and the explorer share."""

from numbers import Integral

from phishtree.runtime.errors import InputError
from phishtree.tree.model import Model
from phishtree.tree.view import Node, TreeView

# A branch that lists more categories than this says how many it leaves out.
MOST_CATEGORIES = 12
ALGORITHM_NAMES = {"id3": "ID3", "c45": "C4.5", "cart": "CART", "forest": "Forest", "boosted": "Boosting"}


def amount(weight: float) -> str:
    """A count of rows, which missing values and weights can make fractional."""
    return f"{weight:.2g}" if 0 < weight < 0.1 else f"{weight:,.2f}".rstrip("0").rstrip(".")


def counted(number: float, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if amount(number) == "1" else f"{amount(number)} {plural or noun + 's'}"


def percent(share: float) -> str:
    """Never 0% or 100% unless it is so."""
    if 1e-9 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 - 1e-9 else f"{100 * share:.1f}".removesuffix(".0") + "%"


def figure(number: float) -> str:
    """Four significant digits, but every digit of a whole part."""
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e15 else f"{number:.4g}"


def answer_text(view: TreeView, node: Node) -> str:
    if view.labels:
        return str(view.answer(node))
    return f"{node.value[0]:+.4g}" if view.model.aggregation == "sum" else figure(node.value[0])


def support_text(view: TreeView, node: Node) -> str:
    """Such as "54 rows, 90.7%"."""
    if not node.weight:
        return "no rows"
    rows = counted(node.weight, "row")
    return f"{rows}, {percent(node.value[node.winner])}" if view.labels else rows


def score_text(view: TreeView, score: float) -> str:
    return f"{view.model.score_name} {figure(score)}"


def model_name(model: Model) -> str:
    name = ALGORITHM_NAMES[model.algorithm]
    return {"single": f"{name} tree", "mean": name, "sum": "Boosted trees"}[model.aggregation]


def title(view: TreeView) -> str:
    """What the tree is and what it answers."""
    model = view.model
    if not model.is_ensemble:
        return f"{model_name(model)} for {model.target}" if model.target else model_name(model)
    place = f"Tree {view.index} of {len(model.trees):,}"
    if model.aggregation == "mean":
        return f"{place} in a forest"
    label = model.labels[view.index % len(model.baseline) if len(model.baseline) > 1 else -1]
    return f"{place}, boosting the log-odds of {label}"


def check_depth(max_depth: int | None) -> None:
    if max_depth is not None and (not isinstance(max_depth, Integral) or max_depth < 0):
        raise InputError(f"max_depth must be a whole number from 0 up, or None, not {max_depth!r}")
