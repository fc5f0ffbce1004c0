"""What the kernels of local search read and write."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.optimal.fast.nodes import PreorderTree
from phishtree.learn.simd.hashing import random_below
from phishtree.runtime.kernels import inlined


class BinnedRows(NamedTuple):
    bins: np.ndarray  # Rows by orderings. One numbering runs through all the orderings' bins.
    first_bins: np.ndarray  # By ordering, and then the end. Each is a multiple of the vector width.
    labels: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    max_depth: int
    max_leaves: int
    min_leaf_size: int


class Objective(NamedTuple):
    """A tree's cost is the sum of its errors, its log loss and its number of splits, each times its price."""

    error_price: float
    log_loss_price: float
    split_price: float
    prior: np.ndarray  # By class: weight added to every leaf when its probabilities are estimated.


COUNTERS = np.dtype([("random_state", "i8"), ("work", "i8")])


class Chain(NamedTuple):
    """One run of local search."""

    data: BinnedRows
    objective: Objective
    best: PreorderTree
    current: PreorderTree
    tree: PreorderTree  # The trial: a copy of `current` that is being changed.
    counters: np.ndarray  # One COUNTERS. Work is about the number of array items visited.
    # Scratch space.
    class_weights: np.ndarray
    gains: np.ndarray  # By position in `tree.rows`: what the row gains by going to the first child.
    reached: np.ndarray  # By position in `tree.rows`: a node.
    spare_rows: np.ndarray
    gain_histogram: np.ndarray
    size_histogram: np.ndarray


@inlined
def draw_below(chain: Chain, limit: int) -> int:
    counters = chain.counters[0]
    counters.random_state += 1
    return random_below(counters.random_state, limit)


@inlined
def draw_fraction(chain: Chain) -> float:
    """A random number above 0 and below 1."""
    return (draw_below(chain, 2**24) + 0.5) / 2**24
