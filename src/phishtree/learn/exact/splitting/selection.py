"""Pick the feature to split on. Ties go to the earliest column, unless the policy prefers the wider margin."""

import numpy as np

from phishtree.learn.exact.branching import values_around_split
from phishtree.learn.exact.impurity import node_impurity
from phishtree.learn.exact.splitting.absolute_error import rank_targets, search_threshold_by_median
from phishtree.learn.exact.splitting.blocks import CATEGORIES, NUMBERS, search_block_once, start_blocks
from phishtree.learn.exact.splitting.bounds import bound_features
from phishtree.learn.exact.splitting.categories import search_categories
from phishtree.learn.exact.splitting.gain_ratio import choose_by_gain_ratio
from phishtree.learn.exact.splitting.presorted_thresholds import is_constant, prepare_sweeps, search_presorted
from phishtree.learn.exact.state import NO_FEATURE, NO_SPLIT, GrowerState
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.hashing import random_below
from phishtree.runtime.kernels import helper, inlined

NOT_MEASURED = -1.0


@helper
def choose_feature(state: GrowerState, task: Record) -> tuple[int, float]:
    """The winning feature or NO_FEATURE, and the score that won: a gain ratio, or gain for each unit of weight."""
    policy, gains, tie = state.policy, state.splits.gain, state.node[0].tie
    state.node[0].listed_feature = NO_FEATURE
    start_blocks(state, task)
    if policy.predicts_medians:
        rank_targets(state, task)
    elif len(state.sample.sorted_index) > 0:
        prepare_sweeps(state, task)
    feature = _search_features(state, task)
    if feature == NO_FEATURE:
        return NO_FEATURE, 0.0
    score = gains[feature] / task.weight
    if policy.uses_gain_ratio:
        feature, score = choose_by_gain_ratio(state, task)
    least_gain = policy.min_gain + (tie if policy.needs_positive_gain else -tie)
    if feature == NO_FEATURE or not gains[feature] >= least_gain:
        return NO_FEATURE, 0.0
    return feature, max(score, 0.0)


@inlined
def _search_features(state: GrowerState, task: Record) -> int:
    """The feature of highest gain, among all or among `max_features` drawn at random that offer a split."""
    features, policy, gains, tie = state.features, state.policy, state.splits.gain, state.node[0].tie
    n_columns, n_wanted = len(features.feature_of), policy.max_features
    draws = n_wanted < n_columns
    searched, floor = NO_FEATURE, NO_SPLIT
    if draws:
        for column in range(n_columns):
            state.column_order[column] = column
    elif not policy.uses_gain_ratio:
        searched, floor = bound_features(state, task)
    perfect_gain = node_impurity(state, task) - tie
    winner, best_gain, best_margin = NO_FEATURE, NO_SPLIT, NOT_MEASURED
    for turn in range(n_columns):
        feature = features.feature_of[_draw_column(state.column_order, turn, task.seed) if draws else turn]
        if state.splits.gain_bound[feature] < floor:
            continue
        tie_may_win = policy.prefers_wide_margin and best_margin < 1
        if policy.uses_gain_ratio and n_wanted == 0:  # Gain ratio will read every feature's gain.
            gains[feature] = NO_SPLIT
            continue
        if not policy.uses_gain_ratio and (n_wanted == 0 or (best_gain > perfect_gain and not tie_may_win)):
            break
        if feature >= features.first_presorted and is_constant(state, task, feature):
            gains[feature] = NO_SPLIT
            continue
        if feature == searched:
            offers_split = gains[feature] > NO_SPLIT
        elif features.n_levels[feature] > 0:
            wins_tie = tie_may_win and _margin(state, task, feature) > best_margin
            offers_split = _search_categorical(state, task, feature, best_gain + (-tie if wins_tie else tie))
        else:
            to_beat = max(best_gain + (-tie if tie_may_win else tie), floor)
            offers_split = _search_numeric(state, task, feature, to_beat, draws)
        if offers_split:
            n_wanted -= 1
        if gains[feature] > best_gain + tie:
            winner, best_gain, best_margin = feature, gains[feature], NOT_MEASURED
        elif tie_may_win & (gains[feature] > best_gain - tie):
            if best_margin == NOT_MEASURED:
                best_margin = _margin(state, task, winner)
            margin = _margin(state, task, feature)
            if margin > best_margin:
                winner, best_margin = feature, margin
    return winner


@inlined
def _search_categorical(state: GrowerState, task: Record, feature: int, to_beat: float) -> bool:
    """Record the feature's gain, unless its bound shows that it cannot win. Say whether it offers a split."""
    if feature < state.features.first_presorted and state.policy.uses_gain_ratio:
        search_block_once(state, task, feature, CATEGORIES)
        return state.splits.gain[feature] > NO_SPLIT
    if feature < state.features.first_presorted and to_beat > NO_SPLIT:
        search_block_once(state, task, feature, CATEGORIES)
        if state.splits.gain_bound[feature] < to_beat:
            state.splits.gain[feature] = NO_SPLIT
            return state.splits.gain_bound[feature] > state.node[0].tie
    search_categories(state, task, feature)
    return state.splits.gain[feature] > NO_SPLIT


@inlined
def _search_numeric(state: GrowerState, task: Record, feature: int, to_beat: float, is_drawn: bool) -> bool:
    """The same for a number."""
    if feature < state.features.first_presorted:
        search_block_once(state, task, feature, NUMBERS)
    elif state.policy.predicts_medians:
        search_threshold_by_median(state, task, feature)
    else:
        # A sweep skips what cannot win, unless a losing split matters too: to count as offered, or for gain ratio.
        search_presorted(state, task, feature, NO_SPLIT if is_drawn or state.policy.uses_gain_ratio else to_beat)
    return state.splits.gain[feature] > NO_SPLIT


@inlined
def _draw_column(order: np.ndarray, turn: int, seed: int) -> int:
    """One step of a Fisher-Yates shuffle."""
    pick = turn + random_below(seed + turn, len(order) - turn)
    order[turn], order[pick] = order[pick], order[turn]
    return order[turn]


@inlined
def _margin(state: GrowerState, task: Record, feature: int) -> float:
    """The share of a column's range that lies between the two sides. New rows cross a wide margin less often."""
    if state.features.n_levels[feature] > 0:
        return 1 / max(state.features.n_levels[feature] - 1, 1)
    low, high = values_around_split(state, task, feature)
    if np.isnan(high):
        return 0.0
    return (high / 2 - low / 2) / state.features.stats[feature].half_range
