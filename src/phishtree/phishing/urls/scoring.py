"""What each signal adds to a link's score.

This equals `Model.contributions` in a quarter of the time: with one output, shallow trees and no gaps, every
link can take the same number of steps, and each step can be credited as it is taken.
"""

from typing import NamedTuple

import numpy as np

from phishtree.runtime.errors import InputError
from phishtree.runtime.kernels import kernel
from phishtree.tree.model import Model

MAX_DEPTH = 16
# Links walk in step, and this many of them stay in the nearest cache.
BLOCK = 32


class Walks(NamedTuple):
    """A boosted model's `Routes`, in which a leaf leads to itself. `start` is the score before any step."""

    steps: np.ndarray
    roots: np.ndarray
    value: np.ndarray
    depth: int
    start: float


def lay_walks(model: Model) -> Walks:
    routes, value = model.packed, model.routes.value.ravel()
    start, nodes = float(model.baseline[0] + value[routes.roots].sum()), np.arange(len(value))
    for depth in range(MAX_DEPTH + 1):
        nodes = routes.parent[nodes[routes.parent[nodes] != nodes]]
        if len(nodes) == 0:
            return Walks(routes.steps, routes.roots, value, depth, start)
    raise InputError(f"its trees are more than {MAX_DEPTH} levels deep")


@kernel
def credit_signals(walks: Walks, signals: np.ndarray, nodes: np.ndarray, out: np.ndarray) -> None:
    """Add to `out`, which is links by signals."""
    steps, value = walks.steps, walks.value
    for first in range(0, len(signals), BLOCK):
        block, credits = signals[first : first + BLOCK], out[first : first + BLOCK]
        for root in walks.roots:
            nodes[:] = root
            for _ in range(walks.depth):
                for row in range(np.uint64(len(block))):
                    node = nodes[row]
                    step = steps[node]
                    column = step["column"]
                    following = np.uint32(step["child"] + np.uint32(block[row, column] > step["threshold"]))
                    credits[row, column] += value[following] - value[node]
                    nodes[row] = following
