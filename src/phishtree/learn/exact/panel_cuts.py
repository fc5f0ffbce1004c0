"""Search counted columns eight at a time: the best threshold of a number, or a ceiling for a category."""

import numpy as np

from phishtree.learn.exact.criteria import (
    Values,
    large_enough,
    large_enough_for_c45,
    purity,
    purity_of_two,
    term,
)
from phishtree.learn.exact.histograms import counts_rows, histogram, rows_and_weight
from phishtree.learn.exact.state import NO_TEST, Growth, Record
from phishtree.learn.simd.masked import to_bitmask
from phishtree.learn.simd.vectors import WIDTH, broadcast, load, store, where
from phishtree.runtime.kernels import helper, inlined

# What a pass does with the gaps.
NONE, SET_ASIDE, GO_RIGHT, GO_LEFT = range(4)


@helper
def search_panels(g: Growth, visit: Record) -> None:
    panels = g.columns.panels
    for slot in range(0, panels.n_columns, WIDTH):
        store(g.found.merit, slot, broadcast(NO_TEST))
        categorical = to_bitmask(load(g.columns.n_categories, slot) > 0.0)
        if categorical and not g.policy.gain_ratio:
            _find_ceilings(g, visit, slot)
        if categorical == 2**WIDTH - 1:
            continue
        if panels.first_level == 0:
            _search_panel(g, visit, slot, NONE)
        else:
            for gaps in range(SET_ASIDE, GO_RIGHT) if g.policy.spreads else range(GO_RIGHT, GO_LEFT + 1):
                _search_panel(g, visit, slot, gaps)


@inlined
def _search_panel(g: Growth, visit: Record, slot: int, gaps: int) -> None:
    panels, found, counts, entropy = g.columns.panels, g.found, histogram(g, visit.layer), g.policy.entropy
    first, tie = panels.first_lane[slot], g.status[0].tie
    gap_rows, gap_weight = (broadcast(0.0), broadcast(0.0)) if gaps == NONE else rows_and_weight(g, counts, first)
    rows, weight = broadcast(visit.rows if counts_rows(g) else visit.weight), broadcast(visit.weight)
    terms = broadcast(g.status[0].terms)
    if gaps == SET_ASIDE:
        rows, weight, terms = rows - gap_rows, weight - gap_weight, _known_terms(g, counts, first)
    unsplit = purity(entropy, terms, weight)

    best = before = load(found.merit, slot)
    cut, best_left, n_cuts, rows_below = load(found.cut, slot), broadcast(0.0), broadcast(0.0), gap_rows
    # Only with the gaps on the right can every known value go left.
    for level in range(panels.first_level, panels.depth[slot // WIDTH] - (gaps != GO_RIGHT)):
        lane = first + WIDTH * level
        left_rows, left = rows_and_weight(g, counts, lane)
        valid, rows_below = left_rows > rows_below, left_rows
        if gaps in (SET_ASIDE, GO_RIGHT):
            left_rows, left = left_rows - gap_rows, left - gap_weight
        right = weight - left
        valid &= large_enough(g, left_rows, left) & large_enough(g, rows - left_rows, right)
        if g.policy.gain_ratio:
            valid &= large_enough_for_c45(g, where(left > right, right, left), weight)
            n_cuts += where(valid, 1.0, 0.0)
        left_terms, right_terms = _side_terms(g, visit, counts, first, lane, gaps, left)
        merit = purity_of_two(entropy, left_terms, left, right_terms, right) - unsplit
        better = valid & (merit > best + tie)
        best, cut, best_left = (
            where(better, merit, best),
            where(better, level, cut),
            where(better, left, best_left),
        )

    store(found.merit, slot, best)
    store(found.cut, slot, cut)
    store(found.gaps_left, slot, where(best > before, gaps == GO_LEFT, 0.0))
    if g.policy.gain_ratio:
        store(found.left_weight, slot, best_left)
        store(found.known_weight, slot, weight)
        store(found.n_cuts, slot, n_cuts)


@inlined
def _side_terms(
    g: Growth, visit: Record, counts: np.ndarray, gap_lane: int, lane: int, gaps: int, left_weight: Values
) -> tuple[Values, Values]:
    left_terms, right_terms = broadcast(0.0), broadcast(0.0)
    for at in range(g.status[0].n_present):
        label = g.scratch.planes[at]
        left = up_to = load(counts[label], lane)
        if gaps in (SET_ASIDE, GO_RIGHT):
            left = up_to - load(counts[label], gap_lane)
        if g.sample.n_classes == 0:
            left -= left_weight * (g.draft.sums[visit.node][0] - visit.centre)
        right = g.scratch.totals[label] - (up_to if gaps == SET_ASIDE else left)
        left_terms += term(g.policy.entropy, left)
        right_terms += term(g.policy.entropy, right)
    return left_terms, right_terms


@inlined
def _find_ceilings(g: Growth, visit: Record, slot: int) -> None:
    """The merit of a branch for every level, gaps included. It lets most columns go without a search of their own."""
    counts, first, entropy = histogram(g, visit.layer), g.columns.panels.first_lane[slot], g.policy.entropy
    total, rows_below, weight_below = broadcast(0.0), broadcast(0.0), broadcast(0.0)
    for lane in range(first, first + WIDTH * g.columns.panels.depth[slot // WIDTH], WIDTH):
        rows_up_to, weight_up_to = rows_and_weight(g, counts, lane)
        weight, terms = weight_up_to - weight_below, broadcast(0.0)
        for at in range(g.status[0].n_present):
            plane = counts[g.scratch.planes[at]]
            amount = load(plane, lane) - load(plane, lane - WIDTH) if lane > first else load(plane, lane)
            if g.sample.n_classes == 0:
                amount -= weight * (g.draft.sums[visit.node][0] - visit.centre)
            terms += term(entropy, amount)
        total += where((rows_up_to > rows_below) & (weight > 0.0), purity(entropy, terms, weight), 0.0)
        rows_below, weight_below = rows_up_to, weight_up_to
    store(g.found.ceiling, slot, total - purity(entropy, g.status[0].terms, visit.weight))


@inlined
def _known_terms(g: Growth, counts: np.ndarray, gap_lane: int) -> Values:
    terms = broadcast(0.0)
    for at in range(g.status[0].n_present):
        label = g.scratch.planes[at]
        terms += term(g.policy.entropy, g.scratch.totals[label] - load(counts[label], gap_lane))
    return terms
