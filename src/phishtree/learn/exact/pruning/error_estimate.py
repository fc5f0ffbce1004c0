"""C4.5's two measures of a subtree on its own training rows: errors made, and errors to expect."""

import math

import numpy as np

from phishtree.learn.draft import Draft
from phishtree.runtime.kernels import helper, inlined, kernel

COLLAPSE_SLACK = 1e-3


def collapse(draft: Draft) -> None:
    """Make a leaf of every subtree that gets no more training rows right than a leaf would."""
    _collapse(draft.nodes, draft.sums, np.empty(len(draft.nodes), np.int32), np.empty(len(draft.nodes)))


@kernel
def _collapse(nodes: np.ndarray, sums: np.ndarray, order: np.ndarray, errors: np.ndarray) -> None:
    order[0], count, at = 0, 1, 0
    while at < count:
        node = nodes[order[at]]
        for branch in range(node.n_children):
            order[count + branch] = node.first_child + branch
        at, count = at + 1, count + node.n_children
    for at in range(count - 1, -1, -1):
        node, most, below = nodes[order[at]], 0.0, 0.0
        for label in range(sums.shape[1]):
            most = max(most, sums[order[at], label])
        for child in range(node.first_child, node.first_child + node.n_children):
            below += errors[child]
        errors[order[at]] = below if node.n_children else node.weight - most
        if below >= node.weight - most - COLLAPSE_SLACK:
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
    rate, pull = (errors + 0.5) / weight, z * z / weight
    return weight * (rate + pull / 2 + z * math.sqrt((rate * (1 - rate) + pull / 4) / weight)) / (1 + pull)
