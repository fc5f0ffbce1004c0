"""What each feature adds to a link's score, by Saabas's method: a split gets the change in value that it makes.

This equals `Model.contributions` in a quarter of the time. With one output, shallow trees and no missing values,
every link can take the same number of steps down a tree, and each step can be credited as it is taken.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phishtree.runtime.errors import InputError
from phishtree.runtime.kernels import kernel
from phishtree.tree.model import Model

MAX_DEPTH = 16
# Links go down a tree together in blocks, and this many stay in the nearest cache.
BLOCK = 32

SPLIT = np.dtype([("threshold", "f8"), ("feature", "u4"), ("child", "u4")], align=True)


class LinkPredictor(NamedTuple):
    """Boosted trees end to end. A leaf leads to itself. `bias` is the score before any split."""

    splits: np.ndarray
    roots: np.ndarray
    value: np.ndarray
    depth: int
    bias: float


def pack_predictor(model: Model, feature_names: Sequence[str]) -> LinkPredictor:
    """The model's columns are found among `feature_names` by name, so it may use any of them, in any order."""
    for column in model.columns:
        if column.name not in feature_names:
            raise InputError(f"its trees use the unknown feature {column.name!r}; upgrade phishtree")
    features = np.array([feature_names.index(column.name) for column in model.columns])

    packed = model.packed
    splits = np.empty(len(packed.steps), SPLIT)
    splits["threshold"] = packed.steps["threshold"]
    splits["feature"] = features[packed.steps["column"]]
    splits["child"] = packed.steps["child"]
    value = packed.value.ravel()
    bias = float(model.baseline[0] + value[packed.roots].sum())
    return LinkPredictor(splits, packed.roots, value, _depth(packed.parent), bias)


def _depth(parent: np.ndarray) -> int:
    """How many steps up it takes for every node to reach its root, which is its own parent."""
    nodes = np.arange(len(parent))
    for depth in range(MAX_DEPTH + 1):
        nodes = parent[nodes[parent[nodes] != nodes]]
        if len(nodes) == 0:
            return depth
    raise InputError(f"its trees are more than {MAX_DEPTH} splits deep")


@kernel
def add_contributions(predictor: LinkPredictor, features: np.ndarray, nodes: np.ndarray, out: np.ndarray) -> None:
    """Add to `out`, which is links by features. `nodes` is scratch for one block."""
    splits = predictor.splits
    value = predictor.value
    for first in range(0, len(features), BLOCK):
        block = features[first : first + BLOCK]
        contributions = out[first : first + BLOCK]
        for root in predictor.roots:
            nodes[:] = root
            for _ in range(predictor.depth):
                for row in range(np.uint64(len(block))):
                    node = nodes[row]
                    split = splits[node]
                    feature = split["feature"]
                    child = np.uint32(split["child"] + np.uint32(block[row, feature] > split["threshold"]))
                    contributions[row, feature] += value[child] - value[node]
                    nodes[row] = child
