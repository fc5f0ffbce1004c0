"""Bound the features' gains and search the most promising first, so that most need no search at all."""

import math

from phishtree.learn.exact.splitting.blocks import CATEGORIES, NUMBERS, search_block_once
from phishtree.learn.exact.splitting.categories import search_categories
from phishtree.learn.exact.splitting.presorted_thresholds import (
    count_known,
    is_constant,
    search_presorted,
    sorted_index_of,
)
from phishtree.learn.exact.splitting.screening import bound_gain, can_screen, sign_weights
from phishtree.learn.exact.state import NO_FEATURE, NO_SPLIT, GrowerState
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.masked import to_bitmask
from phishtree.learn.simd.vectors import WIDTH, load, store, where
from phishtree.runtime.kernels import helper, inlined

# A gain this many ties below another can neither win nor decide which of several tied gains does.
TIES_BELOW = 1_000
# Screening is exact down to this share below the highest bound, so that a loser's bound is clearly lower.
FLOOR_SHARE = 0.01


@inlined
def bound_features(state: GrowerState, task: Record) -> tuple[int, float]:
    """Fill in every `gain_bound`. Give the feature that was searched or NO_FEATURE, and the least gain that matters."""
    features, gains, bounds = state.features, state.splits.gain, state.splits.gain_bound
    reached = _search_blocks(state, task)
    favourite, highest_bound = NO_FEATURE, reached
    for feature in range(features.blocks.n_features):
        if bounds[feature] > highest_bound:
            favourite, highest_bound = feature, bounds[feature]
    for feature in range(features.first_presorted, len(bounds)):
        bounds[feature] = math.inf
    if len(state.sample.sorted_index) > 0 and can_screen(state, task):
        favourite = _screen_presorted(state, task, favourite, highest_bound)
    if favourite != NO_FEATURE:
        if features.n_levels[favourite] > 0:
            search_categories(state, task, favourite)
        else:
            search_presorted(state, task, favourite, NO_SPLIT)
        reached = max(reached, gains[favourite])
    return favourite, reached - TIES_BELOW * state.node[0].tie


@inlined
def _search_blocks(state: GrowerState, task: Record) -> float:
    """A numeric histogram feature's bound is its gain. Give the highest of those."""
    features, gains, bounds = state.features, state.splits.gain, state.splits.gain_bound
    for feature in range(0, features.first_presorted, WIDTH):
        is_number = load(features.n_levels, feature) == 0.0
        if to_bitmask(is_number) != 0:
            search_block_once(state, task, feature, NUMBERS)
        if to_bitmask(is_number) != 2**WIDTH - 1:
            search_block_once(state, task, feature, CATEGORIES)
        store(bounds, feature, where(is_number, load(gains, feature), load(bounds, feature)))
    reached = NO_SPLIT
    for feature in range(features.blocks.n_features):
        reached = max(reached, bounds[feature] if features.n_levels[feature] == 0 else NO_SPLIT)
    return reached


@helper
def _screen_presorted(state: GrowerState, task: Record, favourite: int, highest_bound: float) -> int:
    """Bound the numeric ones, and give the feature whose bound is then highest."""
    features, bounds = state.features, state.splits.gain_bound
    sign_weights(state, task)
    for feature in range(features.first_presorted, features.first_presorted + len(state.sample.sorted_index)):
        if features.n_levels[feature] > 0 or is_constant(state, task, feature):
            continue
        n_known = count_known(state, task, feature)
        if n_known == task.n_rows or state.policy.fractional_missing:
            floor = highest_bound - FLOOR_SHARE * abs(highest_bound)
            bounds[feature] = bound_gain(state, task, sorted_index_of(state, task, feature), n_known, floor)
            if bounds[feature] > highest_bound:
                favourite, highest_bound = feature, bounds[feature]
    return favourite
