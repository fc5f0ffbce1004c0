"""The best split of a categorical feature: one branch for each level, or two sets of levels.

Each search gives the split's gain, and leaves every listed level's branch in the level table.
"""

import numpy as np

from phishtree.learn.exact.impurity import proxy, proxy_of_two, term, x_log2_x
from phishtree.learn.exact.splitting.absolute_error import search_levels_by_median
from phishtree.learn.exact.splitting.level_table import amounts_of, list_levels, node_amount
from phishtree.learn.exact.splitting.limits import allows_means, large_enough
from phishtree.learn.exact.splitting.noise import reliable_share
from phishtree.learn.exact.state import NO_SPLIT, GrowerState
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.sorting import ranked, sort, sortable
from phishtree.runtime.kernels import helper, inlined
from phishtree.tree.arrays import FRACTIONAL

# With three classes or more, every subset of up to this many levels is tried.
EXHAUSTIVE_LEVELS = 10
POWER_ITERATIONS = 8
# Ranking ignores the last bits of a mean, so that rounding cannot reorder levels that tie.
IGNORED_BITS = 20


@helper
def search_categories(state: GrowerState, task: Record, feature: int) -> None:
    """Record the feature's gain."""
    n_listed, has_missing = list_levels(state, task, feature)
    summary = state.node[0]
    summary.listed_feature, summary.n_listed, summary.lists_missing = feature, n_listed, has_missing
    share, pooled_below = reliable_share(state, task, n_listed)
    if n_listed < 2 or share == 0:
        gain = NO_SPLIT
    elif state.policy.multiway:
        gain = share * _multiway_gain(state, task, feature, n_listed - has_missing, has_missing)
    elif state.policy.predicts_medians:
        _rank_levels(state, task, n_listed, pooled_below)
        gain = share * search_levels_by_median(state, task, feature, n_listed, pooled_below)
    elif pooled_below == 0 and n_listed <= (EXHAUSTIVE_LEVELS if state.node[0].n_amounts > 2 else 3):
        gain = share * _try_every_subset(state, task, n_listed)
    else:
        gain = share * _try_ranked_prefixes(state, task, n_listed, pooled_below)
    state.splits.gain[feature] = gain


@inlined
def _multiway_gain(state: GrowerState, task: Record, feature: int, n_known: int, has_missing: bool) -> float:
    levels, policy = state.level_table.levels, state.policy
    branch_proxies, n_large = 0.0, 0
    for level in range(n_known):
        levels[level].branch = level
        branch_proxies += _proxy_of_level(state, task, level)
        n_large += large_enough(state, levels[level].n_rows, levels[level].weight)
    # A limit in weight must hold for two branches, as in C4.5. A limit in rows must hold for all.
    if n_large < (max(2, n_known) if policy.min_leaf_rows > 1 else 2):
        return NO_SPLIT
    if policy.uses_gain_ratio:
        branch_terms = 0.0
        for level in range(n_known + has_missing):
            branch_terms += x_log2_x(levels[level].weight)
        state.splits.branch_terms[feature] = branch_terms
    if has_missing and policy.fractional_missing:  # The gain is that of the known rows alone.
        levels[n_known].branch = FRACTIONAL
        known_terms = 0.0
        for amount in range(state.node[0].n_amounts):
            known_terms += term(state, node_amount(state, amount) - amounts_of(state, n_known)[amount])
        return branch_proxies - proxy(state, known_terms, task.weight - levels[n_known].weight)
    if has_missing:
        branch_proxies += _join_missing_to_best_branch(state, task, n_known)
    return branch_proxies - proxy(state, state.node[0].terms, task.weight)


@inlined
def _proxy_of_level(state: GrowerState, task: Record, level: int) -> float:
    amounts = amounts_of(state, level)
    terms = 0.0
    for amount in range(state.node[0].n_amounts):
        terms += term(state, amounts[amount])
    # Subtracting histograms can round a tiny weight to nothing.
    return proxy(state, terms, max(state.level_table.levels[level].weight, 1e-15 * task.weight))


@helper
def _join_missing_to_best_branch(state: GrowerState, task: Record, missing: int) -> float:
    """Give the level of missing values its branch, and say what that adds to the branch's proxy."""
    levels = state.level_table.levels
    best = NO_SPLIT
    for level in range(missing):
        terms = 0.0
        for amount in range(state.node[0].n_amounts):
            terms += term(state, amounts_of(state, level)[amount] + amounts_of(state, missing)[amount])
        joined = proxy(state, terms, levels[level].weight + levels[missing].weight)
        added = joined - _proxy_of_level(state, task, level)
        if added > best + state.node[0].tie:
            best = added
            levels[missing].branch = level
    return best


@inlined
def _start_all_right(state: GrowerState, n_listed: int) -> float:
    """Empty the left side, and give the number of rows."""
    for amount in range(state.node[0].n_amounts):
        state.level_table.left[amount] = 0.0
    left_size = state.level_table.left_size[0]
    left_size.n_rows = left_size.weight = 0.0
    n_rows = 0.0
    for level in range(n_listed):
        n_rows += state.level_table.levels[level].n_rows
    return n_rows


@inlined
def _move_left(state: GrowerState, task: Record, level: int, sign: float, n_rows: float) -> float:
    """Move a level left (or back, with a sign of -1). Give the proxy of the two sides, if they are large enough."""
    left, amounts, n_amounts = state.level_table.left, amounts_of(state, level), state.node[0].n_amounts
    left_terms = right_terms = 0.0
    for amount in range(n_amounts):
        left[amount] += sign * amounts[amount]
        left_terms += term(state, left[amount])
        right_terms += term(state, node_amount(state, amount) - left[amount])
    left_size, moved = state.level_table.left_size[0], state.level_table.levels[level]
    left_size.n_rows += sign * moved.n_rows
    left_size.weight += sign * moved.weight
    left_rows, left_weight = left_size.n_rows, left_size.weight
    right_weight = task.weight - left_weight
    sizes_fit = large_enough(state, left_rows, left_weight) & large_enough(state, n_rows - left_rows, right_weight)
    if sizes_fit & allows_means(state, 0.0, left[0], left_weight, task.weight):
        return proxy_of_two(state, left_terms, left_weight, right_terms, right_weight)
    return NO_SPLIT


@inlined
def _try_every_subset(state: GrowerState, task: Record, n_listed: int) -> float:
    """In Gray-code order, so that each subset is one move from the last. The last level stays right."""
    n_rows = _start_all_right(state, n_listed)
    best = NO_SPLIT
    subset = best_subset = 0  # One bit for each level on the left.
    for step in range(1, 1 << (n_listed - 1)):
        level = 0
        while not step >> level & 1:
            level += 1
        subset ^= 1 << level
        sides = _move_left(state, task, level, 1.0 if subset >> level & 1 else -1.0, n_rows)
        if sides > best + state.node[0].tie:
            best, best_subset = sides, subset
    for level in range(n_listed):
        state.level_table.levels[level].branch = 1 - (best_subset >> level & 1)
    return best - proxy(state, state.node[0].terms, task.weight)


@helper
def _try_ranked_prefixes(state: GrowerState, task: Record, n_listed: int, pooled_below: int) -> float:
    """Rank the levels and split the ranking. For two classes and for regression the best subset is among these."""
    levels, ranking = state.level_table.levels, state.level_table.sort_buffers
    _rank_levels(state, task, n_listed, pooled_below)
    n_rows = _start_all_right(state, n_listed)
    best, last_left = NO_SPLIT, 0
    for rank in range(n_listed - 1):
        level, following = ranked(ranking, rank), ranked(ranking, rank + 1)
        sides = _move_left(state, task, level, 1.0, n_rows)
        within_pool = max(levels[level].n_rows, levels[following].n_rows) < pooled_below
        if sides > best + state.node[0].tie and not within_pool:
            best, last_left = sides, rank
    for rank in range(n_listed):
        levels[ranked(ranking, rank)].branch = rank > last_left
    return best - proxy(state, state.node[0].terms, task.weight)


@inlined
def _rank_levels(state: GrowerState, task: Record, n_listed: int, pooled_below: int) -> None:
    """By their mean, their share of the first class or, with more classes, along the principal axis.

    Levels of fewer rows than `pooled_below` are ranked together, by their joint mean.
    """
    table = state.level_table
    table.axis[0] = 1.0
    n_dimensions = 1
    if state.node[0].n_amounts > 2:
        n_dimensions = state.node[0].n_amounts
        _find_principal_axis(state, task, n_listed)
    pool_total = pool_weight = 0.0
    if pooled_below:
        for level in range(n_listed):
            if table.levels[level].n_rows < pooled_below:
                pool_total += _dot(table.axis, amounts_of(state, level), n_dimensions)
                pool_weight += table.levels[level].weight
    for level in range(n_listed):
        is_pooled = table.levels[level].n_rows < pooled_below
        if is_pooled:
            mean = pool_total / pool_weight
        else:
            mean = _dot(table.axis, amounts_of(state, level), n_dimensions) / table.levels[level].weight
        # The last bit keeps the pool together, should another level have the same mean.
        table.sort_keys[level] = ((sortable(mean) + 2 ** (IGNORED_BITS - 1)) >> IGNORED_BITS) * 2 + is_pooled
    sort(table.sort_keys, n_listed, table.sort_buffers)


@inlined
def _find_principal_axis(state: GrowerState, task: Record, n_listed: int) -> None:
    """The direction in which the levels' class shares vary most (Coppersmith, Hong and Hosking, 1999)."""
    table, n_classes = state.level_table, state.node[0].n_amounts
    axis, next_axis, shares = table.axis, table.next_axis, table.class_shares
    for label in range(n_classes):
        shares[label] = node_amount(state, label) / task.weight
        axis[label] = np.sqrt(label + shares[label])  # Uneven, so that no pair of classes starts at right angles to it.
    for _ in range(POWER_ITERATIONS):
        centre = _dot(axis, shares, n_classes)
        for label in range(n_classes):
            next_axis[label] = 0.0
        for level in range(n_listed):
            amounts = amounts_of(state, level)
            along = _dot(axis, amounts, n_classes) / table.levels[level].weight - centre
            for label in range(n_classes):
                next_axis[label] += along * amounts[label]
        length = np.sqrt(_dot(next_axis, next_axis, n_classes)) + 1e-300
        for label in range(n_classes):
            axis[label] = next_axis[label] / length


@inlined
def _dot(left: np.ndarray, right: np.ndarray, length: int) -> float:
    total = 0.0
    for at in range(length):
        total += left[at] * right[at]
    return total
