"""Forests and boosted models: sums of trees, and the link function."""

from collections.abc import Callable

from phishtree.render.sql.choosing import best_label, class_index, over_classes
from phishtree.render.sql.writer import Writer, joined
from phishtree.tree.view import Node, TreeView

# What `predict` or `predict_proba` makes of a model's one raw score.
_INVERSE_LINKS = {"identity": "{}", "log": "EXP({})", "logistic": "1 / (1 + EXP(-{}))"}


def ensemble_number(writer: Writer) -> str:
    return _INVERSE_LINKS[writer.model.link_function].format(_score(writer, 0))


def ensemble_label(writer: Writer) -> str:
    model = writer.model
    if model.link_function != "logistic":
        return best_label(writer, _score_of_any_class(writer))
    first, second = map(writer.literal, model.labels)
    return f"CASE WHEN {_score(writer, 0)} > 0 THEN {second} ELSE {first} END"


def ensemble_probability(writer: Writer, index: int | None) -> str:
    """Of the class with this index, or of the predicted class."""
    link_function = writer.model.link_function
    if link_function == "logistic":
        return f"1 / (1 + EXP({'-' if index else ''}{_score(writer, 0)}))"
    if link_function == "identity" and index is not None:
        return _score(writer, index)
    if link_function == "identity":
        return over_classes(writer, "MAX({score})", _score_of_any_class(writer))
    odds = "EXP({score})" if index is None else f"CASE {class_index(writer)} WHEN {index} THEN EXP({{score}}) END"
    return over_classes(writer, f"MAX({odds}) / SUM(EXP({{score}}))", _score_of_any_class(writer))


def _score(writer: Writer, output: int) -> str:
    """One column of `Model.scores`."""
    model = writer.model
    if model.aggregation == "mean":
        return _mean(writer, lambda values: writer.literal(values[output]))
    trees = range(output, len(model.trees), len(model.baseline))
    terms = [_tree(writer, tree, lambda values: writer.literal(values[0])) for tree in trees]
    return joined([*terms, writer.literal(model.baseline[output])], "+")


def _score_of_any_class(writer: Writer) -> str:
    """The score of the class `class_index`. It holds each tree once, however many classes there are."""
    index = class_index(writer)

    def of_class(probabilities: list[float]) -> str:
        present = [f"WHEN {at} THEN {writer.literal(share)}" for at, share in enumerate(probabilities) if share]
        return f"CASE {index} {' '.join(present)} ELSE 0 END"

    if writer.model.aggregation == "mean":
        return _mean(writer, of_class)
    scores = [f"WHEN {output} THEN {_score(writer, output)}" for output in range(len(writer.model.baseline))]
    return "\n".join([f"CASE {index}", *scores, "END"])


def _mean(writer: Writer, result: Callable[[list[float]], str]) -> str:
    n_trees = len(writer.model.trees)
    return f"({joined([_tree(writer, tree, result) for tree in range(n_trees)], '+')} / {n_trees})"


def _tree(writer: Writer, tree: int, result: Callable[[list[float]], str]) -> str:
    """`result` gets a leaf's values as prediction has them, so that sums and their ties come out the same."""
    packed = writer.model.packed
    values = packed.value[packed.roots[tree] :]

    def of_leaf(leaf: Node) -> str:
        return result(values[leaf.id].tolist())

    return writer.dialect.double(writer.cases(TreeView(writer.model, tree), of_leaf))
