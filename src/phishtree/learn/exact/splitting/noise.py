"""How much of a categorical split's gain is chance.

With enough levels, any column seems to predict the target. By Mallows' Cp, a fit with one mean for each of k levels
removes about (k - 1) x variance of the training error by chance, and adds as much again to the error on new rows. So
a split keeps only the share of its gain by which the variation between its levels exceeds twice that.
"""

from phishtree.learn.criteria import FREE_LEVELS
from phishtree.learn.exact.splitting.level_table import amounts_of, node_amount
from phishtree.learn.exact.state import GrowerState
from phishtree.learn.kernel_types import Record
from phishtree.runtime.kernels import helper, inlined

# Levels with fewer rows than this may be pooled, so that a long tail of them cannot hide the common ones.
RARE_ROWS = 10


@helper
def reliable_share(state: GrowerState, task: Record, n_listed: int) -> tuple[float, int]:
    """The share of a split's gain that should hold on new rows, and the size below which to pool levels for it."""
    if not state.policy.discounts_many_levels or n_listed <= FREE_LEVELS:
        return 1.0, 0
    node_squares = n_rows = 0.0
    for amount in range(state.node[0].n_amounts):
        node_squares += node_amount(state, amount) ** 2 / task.weight
    for level in range(n_listed):
        n_rows += state.level_table.levels[level].n_rows
    # The scale is the squared error in regression. For classes it is the weight, and this gives the Gini impurity.
    variance = (task.impurity_scale - node_squares) / (n_rows - 1)

    best_share, best_excess, best_pooling = 0.0, 0.0, 0
    for pooled_below in range(0, 1 if state.policy.multiway else RARE_ROWS + 1, RARE_ROWS):
        squares, n_groups = _squares_by_level(state, n_listed, pooled_below)
        between_levels = squares - node_squares
        excess = between_levels - 2 * max(n_groups - FREE_LEVELS, 0) * variance
        if n_groups > 1 and excess > best_excess:
            best_share, best_excess, best_pooling = excess / between_levels, excess, pooled_below
    return best_share, best_pooling


@inlined
def _squares_by_level(state: GrowerState, n_listed: int, pooled_below: int) -> tuple[float, int]:
    """The sum of amount ** 2 / weight over the levels, with the rare ones as one, and how many that makes."""
    levels, pool, n_amounts = state.level_table.levels, state.level_table.pool, state.node[0].n_amounts
    for amount in range(n_amounts):
        pool[amount] = 0.0
    squares = pool_weight = 0.0
    n_groups = 0
    for level in range(n_listed):
        amounts = amounts_of(state, level)
        if levels[level].n_rows < pooled_below:
            pool_weight += levels[level].weight
            for amount in range(n_amounts):
                pool[amount] += amounts[amount]
        elif levels[level].weight > 0:
            n_groups += 1
            for amount in range(n_amounts):
                squares += amounts[amount] ** 2 / levels[level].weight
    if pool_weight > 0:
        n_groups += 1
        for amount in range(n_amounts):
            squares += pool[amount] ** 2 / pool_weight
    return squares, n_groups
