"""C4.5's two measures of a subtree on its own training rows: errors made, and errors to expect."""

import math

import numpy as np

from phishtree.learn.builder import TreeBuilder
from phishtree.runtime.kernels import helper, inlined, kernel

COLLAPSE_SLACK = 1e-3


def collapse(builder: TreeBuilder) -> None:
    """Make a leaf of every subtree that gets no more training rows right than a leaf would."""
    n_nodes = len(builder.nodes)
    _collapse(builder.nodes, builder.sums, np.empty(n_nodes, np.int32), np.empty(n_nodes))


@kernel
def _collapse(nodes: np.ndarray, sums: np.ndarray, breadth_first: np.ndarray, errors: np.ndarray) -> None:
    breadth_first[0] = 0
    n_visited, n_listed = 0, 1
    while n_visited < n_listed:
        node = nodes[breadth_first[n_visited]]
        for branch in range(node.n_children):
            breadth_first[n_listed + branch] = node.first_child + branch
        n_listed += node.n_children
        n_visited += 1
    for rank in range(n_listed - 1, -1, -1):
        index = breadth_first[rank]
        node = nodes[index]
        heaviest_class = as_subtree = 0.0
        for label in range(sums.shape[1]):
            heaviest_class = max(heaviest_class, sums[index, label])
        for child in range(node.first_child, node.first_child + node.n_children):
            as_subtree += errors[child]
        as_leaf = node.weight - heaviest_class
        errors[index] = as_subtree if node.n_children else as_leaf
        if as_subtree >= as_leaf - COLLAPSE_SLACK:
            node.n_children = 0


@helper
def expected_errors(weight: float, errors: float, confidence: float, z: float) -> float:
    """The upper confidence limit on a leaf's errors; `z` is the normal quantile at 1 - confidence."""
    if errors >= 1:
        return _normal_limit(weight, errors, z)
    surcharge = weight * (1 - confidence ** (1 / weight))
    if errors <= 0:
        return surcharge
    surcharge_for_one = max(_normal_limit(weight, 1.0, z) - 1, 0.0)
    return errors + surcharge + errors * (surcharge_for_one - surcharge)


@inlined
def _normal_limit(weight: float, errors: float, z: float) -> float:
    if errors + 0.5 >= weight:
        return weight
    # Wilson's score interval, with a continuity correction.
    rate = (errors + 0.5) / weight
    widening = z * z / weight
    return weight * (rate + widening / 2 + z * math.sqrt((rate * (1 - rate) + widening / 4) / weight)) / (1 + widening)
