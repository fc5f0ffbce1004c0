"""From raw columns to the matrix that the trees split: what `table/matching.py` does, in ONNX operators."""

import numpy as np
from onnx import TensorProto

from phishtree.render.onnx.graph import ML_DOMAIN, Graph
from phishtree.render.spellings import codes_by_spelling, likely_spellings
from phishtree.runtime.errors import InputError
from phishtree.table.categories import MISSING
from phishtree.table.matching import missing_numbers
from phishtree.table.typed import Column
from phishtree.tree.model import Model

MATRIX_INPUT = "X"


def read_inputs(graph: Graph, model: Model) -> str:
    """Rows by columns as float64. A category is its index; one that is missing or new is MISSING."""
    columns = model.columns
    if not model.named and all(column.kind == "numeric" and not column.missing_words for column in columns):
        return graph.input(MATRIX_INPUT, np.float64, len(columns))
    if not all(column.name for column in columns):
        raise InputError("ONNX cannot have an input for a column that has no name")
    second_axis = graph.constant([1])
    return graph.add("Concat", *(graph.add("Unsqueeze", _read(graph, each), second_axis) for each in columns), axis=1)


def _read(graph: Graph, column: Column) -> str:
    if column.kind == "categorical":
        return _read_categories(graph, column)
    value = graph.input(column.name, np.float64, description="seconds since 1970 UTC" if column.kind == "date" else "")
    for number in missing_numbers(column.missing_words, column.kind):
        value = graph.add("Where", graph.add("Equal", value, graph.constant(number)), graph.constant(np.nan), value)
    return value


def _read_categories(graph: Graph, column: Column) -> str:
    categories = column.categories
    if any(isinstance(category, str) for category in categories):
        texts = likely_spellings(column)
        # ONNX cannot trim text. These are the paddings that a separator such as ", " leaves.
        code_of = codes_by_spelling(column, [*texts, *(f" {text}" for text in texts), *(f"{text} " for text in texts)])
        keys, codes = np.array(list(code_of), object), list(code_of.values())
    else:
        # A float64 holds a missing value, but cannot tell very long identifiers apart.
        is_long = any(isinstance(category, int) and abs(category) > 2**53 for category in categories)
        keys, codes = np.array(categories, np.int64 if is_long else np.float64), list(range(len(categories)))
    value = graph.input(column.name, keys.dtype)
    if not categories:  # Training saw no value in it, so no tree splits it.
        return value
    coded = graph.add(
        "LabelEncoder",
        value,
        domain=ML_DOMAIN,
        keys_tensor=keys,
        values_tensor=np.array(codes, np.int64),
        default_tensor=np.array([MISSING], np.int64),
    )
    return graph.add("Cast", coded, to=TensorProto.DOUBLE)
