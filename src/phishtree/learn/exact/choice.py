"""Pick the column to test. Ties go to the earliest column, except that CART prefers the roomier cut."""

import numpy as np

from phishtree.learn.exact.branching import values_around_cut
from phishtree.learn.exact.categories import search_categories
from phishtree.learn.exact.criteria import log2, purity, term
from phishtree.learn.exact.ordered_cuts import measure_deviations, needs_one_sum, search_ordered
from phishtree.learn.exact.panel_cuts import search_panels
from phishtree.learn.exact.state import NO_TEST, Growth, Record
from phishtree.learn.simd.hashing import random_below
from phishtree.learn.simd.vectors import WIDTH, load, store, where
from phishtree.runtime.kernels import helper, inlined

NO_SLOT = -1
UNMEASURED = -1.0
# C4.5 considers tests whose gain falls short of the average by no more than this.
GAIN_SLACK = 1e-3


@helper
def choose(g: Growth, visit: Record) -> tuple[int, float]:
    """The winning slot or NO_SLOT, and the score that won: a gain ratio, or merit for each unit of weight."""
    search_panels(g, visit)
    if len(g.sample.entries) > 0 and needs_one_sum(g):
        measure_deviations(g, visit)
    slot = _highest_merit(g, visit)
    if slot == NO_SLOT:
        return NO_SLOT, 0.0
    score = g.found.merit[slot] / visit.weight
    if g.policy.gain_ratio:
        slot, score = _highest_ratio(g, visit)
    least = g.policy.min_gain + (g.status[0].tie if g.policy.needs_gain else -g.status[0].tie)
    return slot if slot != NO_SLOT and g.found.merit[slot] >= least else NO_SLOT, max(score, 0.0)


@inlined
def _highest_merit(g: Growth, visit: Record) -> int:
    """Search every column, or draw columns at random until `max_features` of them have offered a test."""
    columns, merits, order, tie = g.columns, g.found.merit, g.scratch.draw_order, g.status[0].tie
    n_columns, wanted = len(columns.slot_of), g.policy.max_features
    draws = wanted < n_columns
    # Where only the winner's merit matters, a search may skip whatever falls short of the leader.
    skips = not (draws or g.policy.gain_ratio)
    for at in range(n_columns if draws else 0):
        order[at] = at
    perfect = _impurity(g, visit) - tie
    winner, best, room = NO_SLOT, NO_TEST, UNMEASURED
    for at in range(n_columns):
        slot = columns.slot_of[_draw(order, at, visit.seed) if draws else at]
        rivals = g.policy.prefers_room and room < 1
        if wanted == 0 or (best > perfect and not (rivals or g.policy.gain_ratio)):
            if not g.policy.gain_ratio:
                break
            merits[slot] = NO_TEST
        elif columns.n_categories[slot] > 0:
            merits[slot], to_beat = NO_TEST, best + (-tie if rivals and _room(g, visit, slot) > room else tie)
            if g.policy.gain_ratio or slot >= columns.first_ordered or g.found.ceiling[slot] >= to_beat:
                search_categories(g, visit, slot)
            else:
                wanted -= g.found.ceiling[slot] > tie
        elif slot >= columns.first_ordered:
            search_ordered(g, visit, slot, best + (-tie if rivals else tie) if skips else NO_TEST)
        wanted -= merits[slot] > NO_TEST
        if merits[slot] > best + tie:
            winner, best, room = slot, merits[slot], UNMEASURED
        elif rivals & (merits[slot] > best - tie):
            room, rival_room = _room(g, visit, winner) if room == UNMEASURED else room, _room(g, visit, slot)
            if rival_room > room:
                winner, room = slot, rival_room
    return winner


@inlined
def _impurity(g: Growth, visit: Record) -> float:
    """No test can remove more than this."""
    if g.sample.n_classes == 0:
        return visit.scale
    return (0.0 if g.policy.entropy else visit.weight) - purity(g.policy.entropy, g.status[0].terms, visit.weight)


@inlined
def _draw(order: np.ndarray, at: int, seed: int) -> int:
    """One step of a Fisher-Yates shuffle."""
    pick = at + random_below(seed + at, len(order) - at)
    order[at], order[pick] = order[pick], order[at]
    return order[at]


@inlined
def _room(g: Growth, visit: Record, slot: int) -> float:
    """The share of a column's range that lies between the two sides. New rows cross a wide gap less often."""
    if g.columns.n_categories[slot] > 0:
        return 1 / max(g.columns.n_categories[slot] - 1, 1)
    low, high = values_around_cut(g, visit, slot)
    return (high / 2 - low / 2) / g.columns.facts[slot].half_range if high == high else 0.0


@helper
def _highest_ratio(g: Growth, visit: Record) -> tuple[int, float]:
    """C4.5's rule: the best gain ratio among tests of at least average gain."""
    columns, found, weight, tolerance = g.columns, g.found, visit.weight, g.policy.tolerance
    gains, ratios, whole = found.n_cuts, found.branch_terms, term(True, weight)  # Overwritten in place.
    for slot in range(0, len(columns.column_of), WIDTH):
        categorical = load(columns.n_categories, slot) > 0.0
        left, known = load(found.left_weight, slot), load(found.known_weight, slot)
        branch_terms = term(True, left) + term(True, known - left) + term(True, weight - known)
        information = (whole - where(categorical, load(found.branch_terms, slot), branch_terms)) / weight
        # Picking the best of many thresholds flatters a column, so it pays for the choice.
        gain = (load(found.merit, slot) - log2(load(found.n_cuts, slot))) / weight
        store(gains, slot, where(categorical | (gain > tolerance), gain, NO_TEST))
        store(ratios, slot, where(information > tolerance, gain / information, 0.0))

    total, count = 0.0, 0
    for column in range(len(columns.slot_of)):
        slot = columns.slot_of[column]
        averaged = (gains[slot] > NO_TEST) & (columns.n_categories[slot] < g.policy.many_categories)
        total += gains[slot] if averaged else 0.0
        count += averaged
    winner, best = NO_SLOT, 0.0
    for column in range(len(columns.slot_of) if count else 0):
        slot = columns.slot_of[column]
        if (gains[slot] >= total / count - GAIN_SLACK) & (ratios[slot] > best + tolerance):
            winner, best = slot, ratios[slot]
    return winner, best
