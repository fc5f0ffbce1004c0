"""Bound a presorted feature's gain without a full sweep, for two classes under entropy.

Logarithms are most of such a sweep's cost. The information gain of a split, in nats, is at most its chi-squared
statistic, which needs none; so only the few thresholds that pass that bound have their gain worked out.
"""

import math

import numpy as np

from phishtree.learn.criteria import ENTROPY
from phishtree.learn.exact.impurity import x_log2_x
from phishtree.learn.exact.sample import label_of
from phishtree.learn.exact.state import GrowerState
from phishtree.learn.kernel_types import Floats, Record
from phishtree.learn.simd.masked import gather, is_odd, to_bitmask
from phishtree.learn.simd.reductions import broadcast_last, horizontal_max, prefix_sum, running_sum
from phishtree.learn.simd.vectors import WIDTH, broadcast, where
from phishtree.runtime.kernels import helper, inlined

NATS_A_BIT = math.log(2)
# The full sweep rounds differently, but by far less than this share of the node's weight.
SLACK = 1e-8
# In a smaller node, an early feature often splits perfectly, and the rest need no search at all.
FEWEST_ROWS = 16


@inlined
def can_screen(state: GrowerState, task: Record) -> bool:
    is_two_class_entropy = state.policy.criterion == ENTROPY and state.node[0].n_amounts == 2
    return is_two_class_entropy and task.n_rows >= FEWEST_ROWS and not state.policy.is_monotonic


@helper
def sign_weights(state: GrowerState, task: Record) -> None:
    """Fill `deviations` with each row's weight, negated in the second class, so that one look-up gives both."""
    sample, signed, first_class = state.sample, state.deviations, state.histograms.channels[0]
    items, weights = sample.rows[task.start :], sample.weights[task.start :]
    for position in range(task.n_rows):
        weight = weights[position] if sample.weighted else 1.0
        signed[position] = weight if label_of(items[position]) == first_class else -weight


@helper
def bound_gain(state: GrowerState, task: Record, index: np.ndarray, n_known: int, floor: float) -> float:
    """Just above the best threshold's gain on the known rows alone; or `floor`, if none gains that much."""
    slack = SLACK * task.weight
    first, second = _known_classes(state, task, index, n_known)
    weight, least_weight = first + second, state.node[0].min_weight - slack
    node_proxy, statistic_a_bit = _proxy(first, second), NATS_A_BIT * first * second / weight
    best = max(floor - slack, 0.0)
    least_statistic = best * statistic_a_bit
    first_before = second_before = broadcast(0.0)
    for rank in range(0, n_known - 1, WIDTH):
        lanes = (1 << min(n_known - 1 - rank, WIDTH)) - 1
        signed = gather(state.deviations, index, rank, lanes)
        in_first = where(signed > 0.0, signed, 0.0)
        left_first, first_before = running_sum(first_before, in_first)
        left_second, second_before = running_sum(second_before, in_first - signed)
        left_weight = left_first + left_second
        right_weight = weight - left_weight
        determinant = left_first * second - left_second * first
        passes = determinant * determinant > least_statistic * left_weight * right_weight
        if to_bitmask(passes):
            passes &= is_odd(index, rank + 1, lanes) & (left_weight >= least_weight) & (right_weight >= least_weight)
            gain = _proxy(left_first, left_second) + _proxy(first - left_first, second - left_second) - node_proxy
            if to_bitmask(passes & (gain > best)):
                best = horizontal_max(where(passes, gain, 0.0))
                least_statistic = best * statistic_a_bit
    return best + slack


@inlined
def _known_classes(state: GrowerState, task: Record, index: np.ndarray, n_known: int) -> tuple[Floats, Floats]:
    """The weight of each class among the known rows, in every lane."""
    first = second = broadcast(0.0)
    for rank in range(n_known, task.n_rows, WIDTH):
        signed = gather(state.deviations, index, rank, (1 << min(task.n_rows - rank, WIDTH)) - 1)
        first = first + where(signed > 0.0, signed, 0.0)
        second = second - where(signed > 0.0, 0.0, signed)
    totals, channels = state.totals.node, state.histograms.channels
    return (
        totals[channels[0]] - broadcast_last(prefix_sum(first)),
        totals[channels[1]] - broadcast_last(prefix_sum(second)),
    )


@inlined
def _proxy(first: Floats, second: Floats) -> Floats:
    return x_log2_x(first) + x_log2_x(second) - x_log2_x(first + second)
