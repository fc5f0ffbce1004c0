"""Gini impurity, entropy and squared error, as one formula for scalars and vectors alike.

A group of rows has a weight, and *amounts*: its weight in each class, or its weighted sum of targets.
Its *purity* is the negative of its weighted impurity, up to a part that no split changes:

    Gini, squared error    sum(amount ** 2) / weight
    entropy                sum(amount * log2(amount)) - weight * log2(weight)

A test's *merit* is the purity of its branches less the purity of the node.
"""

import math
from typing import Any

from phishtree.learn.exact.state import Growth
from phishtree.learn.simd.vectors import multiply_add, split_exponent
from phishtree.runtime.kernels import inlined

# A float, or eight of them.
Values = Any

# log2(m) = z * (c0 + c1 z^2 + ...) with z = (m - 1) / (m + 1); eight terms leave an error of 2e-14.
SERIES = tuple(2 / math.log(2) / power for power in range(15, 0, -2))
# C4.5 wants a tenth of the average class on each side of a threshold, but never more than this weight.
CUT_SHARE, CUT_CAP = 0.1, 25.0


@inlined
def log2(values: Values) -> Values:
    """Finite at zero, so that `x * log2(x)` needs no special case."""
    exponent, mantissa = split_exponent(values)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    square, total = z * z, z * 0.0
    for coefficient in SERIES:
        total = multiply_add(total, square, coefficient)
    return multiply_add(total, z, exponent)


@inlined
def term(entropy: bool, amount: Values) -> Values:
    return amount * log2(amount) if entropy else amount * amount


@inlined
def purity(entropy: bool, terms: Values, weight: Values) -> Values:
    return terms - term(True, weight) if entropy else terms / weight


@inlined
def purity_of_two(entropy: bool, left_terms: Values, left: Values, right_terms: Values, right: Values) -> Values:
    if entropy:
        return purity(True, left_terms, left) + purity(True, right_terms, right)
    return (left_terms * right + right_terms * left) / (left * right)  # One division instead of two.


@inlined
def large_enough(g: Growth, rows: Values, weight: Values) -> Values:
    return (rows >= g.policy.min_leaf_rows) & (weight >= g.status[0].min_weight)


@inlined
def large_enough_for_c45(g: Growth, weight: Values, known_weight: Values) -> Values:
    """C4.5's further rule for the smaller side of a threshold."""
    slack, share = g.policy.tolerance, known_weight * (CUT_SHARE / g.policy.n_declared_classes)
    return (weight >= share - slack) | (weight >= CUT_CAP - slack)
