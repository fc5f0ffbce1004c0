"""The whole graph: inputs, the trees' sum or mean, the link function, and the answers."""

import json
from functools import partial, reduce

import numpy as np
import onnx

from phishtree.render.onnx.graph import Graph
from phishtree.render.onnx.inputs import MATRIX_INPUT, read_inputs
from phishtree.render.onnx.trees import leaf_values
from phishtree.runtime.errors import InputError
from phishtree.tree.model import Model
from phishtree.tree.view import TreeView, require_listable

# One operator walks this many trees. More would need more memory for each row, and fewer more time for each call.
TREES_AT_ONCE = 32
# An ONNX file holds at most 2 GB, and a leaf's number must be exact as a float32.
MOST_BYTES = 1_800_000_000
MOST_NODES = 2**24
BYTES_PER_NODE = 60


def to_onnx(model: Model) -> onnx.ModelProto:
    """Its outputs are `label` and `probabilities`, or for regression `prediction`."""
    _check_expressible(model)
    graph = Graph([MATRIX_INPUT, *(column.name for column in model.columns)])
    predictions = _inverse_link(graph, model, _scores(graph, model, read_inputs(graph, model)))
    if model.classes is None:
        graph.output("prediction", graph.add("Squeeze", predictions, graph.constant([1])), np.float64)
        return graph.finish({})
    labels = _labels(model)
    winners = graph.add("ArgMax", predictions, axis=1, keepdims=0)  # The earliest wins a tie.
    graph.output("label", graph.add("Gather", graph.constant(labels), winners), labels.dtype)
    graph.output("probabilities", predictions, np.float64, len(labels))
    return graph.finish({"classes": json.dumps(labels.tolist())})


def _check_expressible(model: Model) -> None:
    if model.has_fractional_splits:
        raise InputError(
            f"ONNX cannot express this {model.algorithm} model, in which a row with a missing value goes down every "
            "branch; use cart, forest or boosted, or export it to SQL or Python"
        )
    if not model.is_ensemble:
        require_listable(TreeView(model), "the export")
    n_nodes = sum(len(tree) + len(tree.levels) for tree in model.trees)
    if n_nodes > MOST_NODES or n_nodes * BYTES_PER_NODE + model.packed.value.nbytes > MOST_BYTES:
        raise InputError(f"the model is too large for ONNX, with {n_nodes:,} nodes and listed categories")


def _scores(graph: Graph, model: Model, matrix: str) -> str:
    """`Model.scores`."""
    n_trees = len(model.trees)
    if model.aggregation == "sum":
        n_outputs = len(model.baseline)
        sums = [_sum(graph, model, matrix, range(output, n_trees, n_outputs)) for output in range(n_outputs)]
        return graph.add("Add", graph.add("Concat", *sums, axis=1), graph.constant(model.baseline))
    total = _sum(graph, model, matrix, range(n_trees))
    return graph.add("Div", total, graph.constant(float(n_trees))) if model.is_ensemble else total


def _sum(graph: Graph, model: Model, matrix: str, trees: range) -> str:
    # Votes often tie, and they must be added in the same order as by `predict` for the same class to win.
    size = 1 if model.nodes_hold_probabilities else TREES_AT_ONCE
    tree_axis = graph.constant([1])
    sums = (
        graph.add("ReduceSum", leaf_values(graph, model, matrix, trees[start : start + size]), tree_axis, keepdims=0)
        for start in range(0, len(trees), size)
    )
    return reduce(partial(graph.add, "Add"), sums)


def _inverse_link(graph: Graph, model: Model, scores: str) -> str:
    """`Model.predict_proba`."""
    if model.link_function == "identity":
        return scores
    if model.link_function == "log":
        return graph.add("Exp", scores)
    if model.link_function == "softmax":
        return graph.add("Softmax", scores, axis=1)
    # The logistic function, written as in `link_functions.py`. Training may have seen one class.
    half = graph.constant(0.5)
    second = graph.add("Add", half, graph.add("Mul", half, graph.add("Tanh", graph.add("Mul", half, scores))))
    first = graph.add("Sub", graph.constant(1.0), second)
    return graph.add("Concat", first, second, axis=1) if len(model.labels) == 2 else first


def _labels(model: Model) -> np.ndarray:
    """The classes as booleans, int64, float64 or text."""
    labels = np.array(model.labels)
    return labels if labels.dtype.kind in "biuf" else np.array(list(map(str, model.labels)), object)
