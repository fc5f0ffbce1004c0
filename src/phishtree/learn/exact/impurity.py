"""The formulas of the split criteria. Every split search calls these, with scalars or with vectors.

A group of rows has a weight and some *amounts*: its weight in each class or, in regression, the weighted sum of its
targets' deviations from the node's mean. Each amount gives a *term*, and the sum of the terms gives the group's
*proxy*: minus its weighted impurity, less a part that no split changes (as in scikit-learn's proxy improvement).

                           term                     proxy
    Gini, squared error    amount ** 2              sum(terms) / weight
    entropy                amount * log2(amount)    sum(terms) - weight * log2(weight)
    Poisson                amount                   total * ln(total / (weight * mean)), total = amount + weight * mean

A split's *gain* is the proxy of its branches less the proxy of the node. Absolute error has no such form, and has a
search of its own in `splitting/absolute_error.py`.
"""

import math

from phishtree.learn.criteria import ABSOLUTE_ERROR, ENTROPY, GINI, POISSON, SQUARED_ERROR
from phishtree.learn.exact.state import GrowerState
from phishtree.learn.kernel_types import Floats, Record
from phishtree.learn.simd.vectors import multiply_add, split_exponent
from phishtree.runtime.kernels import inlined

# log2(m) = z * (c0 + c1 z^2 + ...) with z = (m - 1) / (m + 1). Eight coefficients leave an error of 2e-14.
LOG2_SERIES = tuple(2 / math.log(2) / power for power in range(15, 0, -2))


@inlined
def term(state: GrowerState, amount: Floats) -> Floats:
    if state.policy.criterion == ENTROPY:
        return x_log2_x(amount)
    if state.policy.criterion == POISSON:
        return amount
    return amount * amount


@inlined
def proxy(state: GrowerState, terms: Floats, weight: Floats) -> Floats:
    if state.policy.criterion == ENTROPY:
        return terms - x_log2_x(weight)
    if is_quadratic(state):
        return terms / weight
    if state.policy.criterion == POISSON:
        expected = weight * state.node[0].mean
        return (terms + expected) * log2(terms / expected + 1.0) * math.log(2)
    return terms * math.nan  # A criterion with no formula here finds no split, rather than another criterion's.


@inlined
def node_impurity(state: GrowerState, task: Record) -> float:
    """The weighted impurity of the current node, which no split's gain can exceed. It only cuts a search short."""
    if state.policy.criterion == SQUARED_ERROR:
        return task.impurity_scale
    if state.policy.criterion == GINI:
        return task.weight - proxy(state, state.node[0].terms, task.weight)
    if state.policy.criterion == ENTROPY:
        return -proxy(state, state.node[0].terms, task.weight)
    return math.inf


@inlined
def gain_scale(state: GrowerState, task: Record) -> float:
    """Roughly how large the node's gains can be, which sets how close two must be to count as tied."""
    if state.policy.criterion == POISSON:
        return task.impurity_scale / state.node[0].mean
    if state.policy.criterion == ABSOLUTE_ERROR:
        return math.sqrt(task.impurity_scale * task.weight)
    return task.impurity_scale


@inlined
def row_loss(criterion: int, target: float, prediction: float) -> float:
    """The loss by which pruning judges a regression tree."""
    if criterion == SQUARED_ERROR:
        return (target - prediction) ** 2
    if criterion == ABSOLUTE_ERROR:
        return abs(target - prediction)
    if criterion == POISSON:
        surprise = target * math.log(target / max(prediction, 1e-300)) if target > 0 else 0.0
        return surprise - target + prediction
    return math.nan


# The rest follows from `term` and `proxy` for any criterion, with a short cut where the term is a square.


@inlined
def is_quadratic(state: GrowerState) -> bool:
    return state.policy.criterion in (GINI, SQUARED_ERROR)


@inlined
def proxy_of_two(
    state: GrowerState, left_terms: Floats, left_weight: Floats, right_terms: Floats, right_weight: Floats
) -> Floats:
    if is_quadratic(state):  # One division in place of two.
        return (left_terms * right_weight + right_terms * left_weight) / (left_weight * right_weight)
    return proxy(state, left_terms, left_weight) + proxy(state, right_terms, right_weight)


@inlined
def scores_by_one_sum(state: GrowerState) -> bool:
    """Whether `gain_of_one_sum` applies. Two-class Gini impurity is twice the squared error of a 0/1 target."""
    return state.sample.is_regression or (state.policy.criterion == GINI and state.node[0].n_amounts <= 2)


@inlined
def gain_of_one_sum(
    state: GrowerState, quadratic: bool, left_sum: Floats, left_weight: Floats, weight: float
) -> tuple[Floats, Floats]:
    """The gain of a two-way split, from the left side's deviations alone, as a numerator and a denominator.

    A sweep compares the two with its best gain so far, and divides only for the few splits that beat it.
    """
    right_weight = weight - left_weight
    weights = left_weight * right_weight
    if quadratic:
        return state.node[0].n_amounts * weight * (left_sum * left_sum), weights
    sides = proxy_of_two(state, term(state, left_sum), left_weight, term(state, 0.0 - left_sum), right_weight)
    return (sides - proxy(state, state.node[0].terms, weight)) * weights, weights


@inlined
def x_log2_x(values: Floats) -> Floats:
    return values * log2(values)


@inlined
def log2(values: Floats) -> Floats:
    """Finite at zero, so that `x * log2(x)` needs no special case."""
    exponent, mantissa = split_exponent(values)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    square = z * z
    series = z * 0.0
    for coefficient in LOG2_SERIES:
        series = multiply_add(series, square, coefficient)
    return multiply_add(series, z, exponent)
