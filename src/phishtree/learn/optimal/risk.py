"""Risk bands, for an outcome where counting errors says little.

When one class is far commoner than the rest and the others cannot be picked out, nearly every leaf predicts that
class. The most accurate tree is then one leaf, or spends its leaves on a few chance rows. So the search lowers log
loss instead, among the trees that make no more errors than the one it starts from.
"""

import math

import numpy as np

from phishtree.learn.optimal.fast.search import search_fast
from phishtree.learn.optimal.fast.state import Objective
from phishtree.learn.optimal.problem import SearchProblem, SplitNode

# With fewer cases than this, bands take the place only of one leaf for a rare outcome.
FEWEST_CASES = 200
# An outcome is rare if at most this share of the weight is outside the largest class,
MOST_RARE_SHARE = 0.2
# and hard to pick out if a tree still makes more than this share of one leaf's errors.
MOST_ERRORS_LEFT = 0.5

# The prices of an error, in nats, that are tried in turn until a tree makes few enough errors.
ERROR_PRICES = (0.0, 1.0, 4.0, 16.0)
# A leaf is judged as if it had this many more cases, in the proportions of the whole table.
PRIOR_CASES = 100.0
# The best of many splits on noise gains about the logarithm of their number. A split must gain this share of that.
NOISE_SHARE = 0.3
# Each of the searches gets this share of the usual work.
EFFORT = 0.1


def needs_risk_bands(problem: SearchProblem, tree: SplitNode | None) -> bool:
    """Whether `tree`, which was found by its errors, is one leaf or misses most of a rare outcome."""
    total, one_leaf_errors = problem.weights.sum(), problem.errors(None)
    if one_leaf_errors == 0:
        return False
    is_rare = one_leaf_errors <= MOST_RARE_SHARE * total
    if problem.n_cases < FEWEST_CASES:
        return tree is None and is_rare
    return tree is None or (is_rare and problem.errors(tree) > MOST_ERRORS_LEFT * one_leaf_errors)


def search_risk_bands(problem: SearchProblem, start: SplitNode | None, seed: int, threads: int) -> SplitNode | None:
    """A tree of low log loss that makes no more errors than `start`."""
    most_errors = problem.errors(start)
    prior = np.maximum(problem.class_weights(), 1.0) * PRIOR_CASES / problem.n_cases
    n_splits = problem.ranks.max(axis=1).sum()
    split_price = NOISE_SHARE * (math.log1p(n_splits) + 1) * problem.weights.sum() / problem.n_cases
    for error_price in ERROR_PRICES:
        objective = Objective(error_price=error_price, log_loss_price=1.0, split_price=float(split_price), prior=prior)
        tree = search_fast(problem, start, objective, seed, threads, EFFORT)
        if problem.errors(tree) <= most_errors:
            return tree
    return start
