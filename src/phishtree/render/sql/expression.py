"""Which expression a model, an output and a dialect call for."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np

from phishtree.render.choices import SqlDialect, SqlOutput
from phishtree.render.sql.dialects import DIALECTS
from phishtree.render.sql.ensembles import ensemble_label, ensemble_number, ensemble_probability
from phishtree.render.sql.fractional import averaged_label, averaged_value
from phishtree.render.sql.writer import Writer
from phishtree.runtime.errors import InputError
from phishtree.table.categories import MISSING
from phishtree.table.matching import find_categories, listed, quoted
from phishtree.tree.arrays import FRACTIONAL, Tree
from phishtree.tree.model import Model
from phishtree.tree.view import TreeView

# An ensemble this large makes about 100 MB of SQL.
MOST_NODES = 1_000_000


def to_sql(model: Model, output: SqlOutput = "class", dialect: SqlDialect | None = None, label: Any = None) -> str:
    """Use it as `SELECT <expression> FROM table`. `label` is the class whose probability is wanted."""
    _check_request(model, output, dialect, label)
    rules = DIALECTS[dialect]
    writer = Writer(model, rules, converts_once=rules.converts_once and model.is_ensemble and output != "leaf")
    if output == "leaf":
        expression = _leaves(writer)
    elif model.classes is None:
        expression = ensemble_number(writer) if model.is_ensemble else _tree_value(writer, 0)
    elif output == "probability":
        index = _class_index(model, label)
        if len(model.labels) == 1:
            expression = writer.dialect.double("1e0")
        else:
            expression = ensemble_probability(writer, index) if model.is_ensemble else _tree_value(writer, index)
    else:
        expression = _label(writer)
    return rules.preamble + writer.with_conversions(expression)


def _check_request(model: Model, output: str, dialect: str | None, label: Any) -> None:
    if output not in get_args(SqlOutput):
        raise InputError(f"output must be one of {listed(get_args(SqlOutput))}, not {quoted(output)}")
    if dialect not in (None, *get_args(SqlDialect)):
        raise InputError(f"dialect must be one of {listed(get_args(SqlDialect))}, not {quoted(dialect)}")
    if output == "probability" and model.classes is None:
        raise InputError("a regression model has no probability; leave out the output to get its number")
    if label is not None and output != "probability":
        raise InputError("a label says whose probability to give, so it needs the output 'probability'")
    if model.is_ensemble and model.n_nodes > MOST_NODES:
        raise InputError(
            f"the model has {model.n_nodes:,} nodes, and the limit for SQL is {MOST_NODES:,}; "
            "use fewer or smaller trees, or export it to ONNX"
        )


def _class_index(model: Model, label: Any) -> int | None:
    """None stands for each row's predicted class."""
    if label is None:
        return 1 if len(model.labels) == 2 else None
    [index] = find_categories([label], model.labels, merge_spellings=True)
    if index == MISSING:
        raise InputError(f"the model has no class {quoted(label)}; it has {listed(model.labels)}")
    return index


def _label(writer: Writer) -> str:
    model = writer.model
    if len(model.labels) == 1:
        expression = writer.literal(model.labels[0])
    elif model.is_ensemble:
        expression = ensemble_label(writer)
    else:
        view = TreeView(model)
        expression = writer.cases(view, lambda leaf: writer.literal(view.answer(leaf)))
        if model.has_fractional_splits:
            expression = f"COALESCE({expression}, {averaged_label(writer, view)})"
    return writer.dialect.double(expression) if isinstance(model.labels[0], float) else expression


def _tree_value(writer: Writer, output: int | None) -> str:
    """One of a single tree's outputs, or the highest."""
    view = TreeView(writer.model)
    cases = writer.cases(view, lambda leaf: writer.literal(max(leaf.value) if output is None else leaf.value[output]))
    plain = writer.dialect.double(cases)
    return f"COALESCE({plain}, {averaged_value(writer, view, output)})" if writer.model.has_fractional_splits else plain


def _leaves(writer: Writer) -> str:
    """What `Model.apply` gives: an expression for each tree."""
    model = replace(writer.model, trees=tuple(map(_without_fractions, writer.model.trees)))
    return ",\n".join(
        writer.cases(TreeView(model, tree), lambda leaf: str(leaf.id)) for tree in range(len(model.trees))
    )


def _without_fractions(tree: Tree) -> Tree:
    """Missing values take the heaviest branch instead."""
    missing_branch = tree.missing_branch.copy()
    for node in np.flatnonzero(missing_branch == FRACTIONAL):
        first = tree.first_child[node]
        missing_branch[node] = tree.weight[first : first + tree.n_children[node]].argmax()
    return replace(tree, missing_branch=missing_branch)
