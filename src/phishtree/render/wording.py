"""The phrases that text, drawings and the explorer share."""

from numbers import Integral

from phishtree.runtime.errors import InputError
from phishtree.tree.model import Model
from phishtree.tree.view import Node, TreeView

ALGORITHM_NAMES = {
    "id3": "ID3",
    "c45": "C4.5",
    "cart": "CART",
    "optimal": "Optimal",
    "forest": "Forest",
    "boosted": "Boosting",
}
SCORE_MEANINGS = {
    "gain": "Gain is the entropy, in bits, that a split removes.",
    "gain ratio": "Gain ratio is the entropy that a split removes, over the entropy of its branches' sizes.",
    "Gini decrease": "Gini decrease is the fall in the chance that two rows drawn at random differ in class.",
    "variance decrease": "Variance decrease is the fall in the mean squared distance from the mean.",
    "error decrease": "Error decrease is the fall in the mean distance from the median.",
    "deviance decrease": "Deviance decrease is the fall in half the mean Poisson deviance.",
}


def amount(weight: float) -> str:
    """A count of rows, which missing values and weights can make fractional."""
    return f"{weight:.2g}" if 0 < weight < 0.1 else f"{weight:,.2f}".rstrip("0").rstrip(".")


def counted(number: float, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if amount(number) == "1" else f"{amount(number)} {plural or noun + 's'}"


def percent(share: float) -> str:
    """Never 0% or 100% unless it is so. A small rate keeps two digits, so that rare risks can be compared."""
    if 1e-9 < share < 0.01:
        return "<0.001%" if share < 1e-5 else f"{100 * share:.2g}%"
    return ">99.9%" if 0.999 < share < 1 - 1e-9 else f"{100 * share:.1f}".removesuffix(".0") + "%"


def figure(number: float) -> str:
    """Four significant digits, but every digit of a whole part."""
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e15 else f"{number:.4g}"


def answer_text(view: TreeView, node: Node) -> str:
    if view.labels:
        return str(view.answer(node))
    return f"{node.value[0]:+.4g}" if view.model.aggregation == "sum" else figure(node.value[0])


def class_name(label: object) -> str:
    """A label as it reads after a figure: "5% bad", but "5% class 1"."""
    text = str(label)
    return text if text[:1].isalpha() else f"class {text}"


def size_text(view: TreeView, weight: float) -> str:
    if not weight:
        return "no rows"
    return f"weight {amount(weight)}" if view.model.weighted else counted(weight, "row")


def rate_parts(view: TreeView, node: Node, name_class: bool = True) -> list[str]:
    """The class's rate in training, such as "9.3% bad", then the probability that smoothing makes of it.

    The class is the view's `risk_class`. Without one, or if it may not be named, it is the predicted class.
    """
    if not (view.labels and node.weight):
        return []
    shown, name = node.winner, ""
    if name_class and view.risk_class is not None:
        shown, name = view.risk_class, f" {class_name(view.labels[view.risk_class])}"
    observed, predicted = percent(node.observed[shown]), percent(node.value[shown])
    return [observed + name] if observed == predicted else [observed + name, f"smoothed {predicted}"]


def support_text(view: TreeView, node: Node, name_class: bool = True) -> str:
    """Such as "54 rows, 9.3% bad, smoothed 8.1%"."""
    return ", ".join([size_text(view, node.weight), *rate_parts(view, node, name_class)])


def notes(view: TreeView) -> list[str]:
    """What a reader needs, besides the branches, to apply the tree by hand."""
    sentences = missing_notes(view)
    if view.is_smoothed and view.labels and len(view) > 1:
        sentences.append("Predictions use the smoothed rate, which is shrunk toward the parent's.")
    return sentences


def missing_notes(view: TreeView) -> list[str]:
    sentences = []
    if view.model.has_fractional_splits:
        sentences.append("A missing value goes down every branch, and the leaves are averaged by their size.")
    elif view.implies_missing.any():
        heaviest = "the greatest weight" if view.model.weighted else "the most rows"
        where = "Where no branch mentions it, a" if any(view.model.has_missing) else "A"
        sentences.append(f"{where} missing value takes the branch with {heaviest} (the first, on a tie).")
    if len(view.arrays.levels):
        sentences.append("A category new to the model counts as missing.")
    return sentences


def score_text(view: TreeView, score: float) -> str:
    return f"{view.model.score_name} {figure(score)}"


def score_meaning(model: Model) -> str:
    """What a split's score measures, and how it decides."""
    if model.aggregation == "sum":
        return "The score is the fall in the loss that the split is expected to bring."
    meaning = SCORE_MEANINGS.get(model.score_name, "The score is the fall in the training loss at this split.")
    if model.score_name == "gain ratio":
        return f"{meaning} The highest wins, among splits of at least average gain."
    if model.algorithm == "optimal":
        return f"{meaning} It did not choose this split: the search judged whole trees."
    return f"{meaning} The highest wins." if model.algorithm in ("id3", "cart") else meaning


def model_name(model: Model) -> str:
    name = ALGORITHM_NAMES[model.algorithm]
    return {"single": f"{name} tree", "mean": name, "sum": "Boosted trees"}[model.aggregation]


def title(view: TreeView) -> str:
    """What the tree is and what it answers."""
    model = view.model
    if not model.is_ensemble:
        return f"{model_name(model)} for {model.target}" if model.target else model_name(model)
    which = f"Tree {view.index} of {len(model.trees):,}"
    if model.aggregation == "mean":
        return f"{which} in a forest"
    if model.classes is None:
        of_logarithm = "the logarithm of " if model.link_function == "log" else ""
        return f"{which}, boosting {of_logarithm}{model.target or 'a number'}"
    label = model.labels[view.index % len(model.baseline) if len(model.baseline) > 1 else -1]
    return f"{which}, boosting the log-odds of {label}"


def check_depth(max_depth: int | None) -> None:
    if max_depth is not None and (not isinstance(max_depth, Integral) or max_depth < 0):
        raise InputError(f"max_depth must be a whole number from 0 up, or None, not {max_depth!r}")
