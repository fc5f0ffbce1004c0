"""The best threshold of an ordered column: one sweep along its sorted rows."""

import numpy as np

from phishtree.learn.growth.criteria import large_enough, large_enough_for_c45, purity, purity_of_two, term
from phishtree.learn.growth.state import NO_TEST, ROW_BITS, ROW_MASK, Growth, Record
from phishtree.learn.machine.cells import cell
from phishtree.learn.machine.lanes import (
    WIDTH,
    bits_of,
    fill,
    first_bit,
    highest,
    last,
    look_up,
    odd,
    running_sum,
    where,
)
from phishtree.runtime.kernels import helper, inlined


@inlined
def entries_of(g: Growth, visit: Record, slot: int) -> np.ndarray:
    return g.sample.entries[slot - g.columns.first_ordered][visit.start :]


@inlined
def value_of(g: Growth, visit: Record, slot: int, entry: int) -> float:
    row = g.sample.items[visit.start + (entry >> 1)] & ROW_MASK
    return cell(g.columns.cells, row, g.columns.column_of[slot])


@helper
def count_known(g: Growth, visit: Record, slot: int) -> int:
    entries, known = entries_of(g, visit, slot), visit.rows
    if g.columns.has_gaps[slot] and np.isnan(value_of(g, visit, slot, entries[known - 1])):
        known -= 1
        while not entries[known] & 1:
            known -= 1
    return known


@inlined
def needs_one_sum(g: Growth) -> bool:
    """Two-class Gini impurity is twice the squared error of a 0/1 target, so it sweeps as regression does."""
    return g.status[0].n_present <= 2 and not g.policy.entropy


@helper
def measure_deviations(g: Growth, visit: Record) -> None:
    """Each row's weighted distance from the node's mean, worked out once for all the columns."""
    sample, deviations, start = g.sample, g.scratch.deviations, visit.start
    if sample.n_classes == 0:
        targets, mean = sample.targets[start:], g.draft.sums[visit.node][0]
        for place in range(visit.rows):
            deviations[place] = targets[place] - mean
    else:
        items, label = sample.items[start:], g.scratch.planes[0]
        mean = g.scratch.totals[label] / visit.weight
        for place in range(visit.rows):
            deviations[place] = (items[place] >> ROW_BITS == label) - mean
    if sample.weighted:
        weights = sample.weights[start:]
        for place in range(visit.rows):
            deviations[place] *= weights[place]


@inlined
def search_ordered(g: Growth, visit: Record, slot: int, to_beat: float) -> None:
    """Record the column's best threshold, if its merit exceeds `to_beat`."""
    known = count_known(g, visit, slot) if g.columns.has_gaps[slot] else visit.rows
    g.found.merit[slot] = NO_TEST
    for gaps_left in range(2 if known < visit.rows and not g.policy.spreads else 1):
        to_beat = max(to_beat, g.found.merit[slot] + g.status[0].tie)
        if needs_one_sum(g):
            _sweep_deviations(g, visit, slot, known, gaps_left, to_beat)
        else:
            _sweep_classes(g, visit, slot, known, gaps_left, to_beat)


@inlined
def _n_cuts(g: Growth, visit: Record, known: int, gaps_left: int) -> int:
    """Cuts follow each known value but the last, which is cut from the gaps only when they go right."""
    return known - (known == visit.rows or gaps_left == 1 or g.policy.spreads)


@inlined
def _sweep_deviations(g: Growth, visit: Record, slot: int, known: int, gaps_left: int, to_beat: float) -> None:
    entries, deviations = entries_of(g, visit, slot), g.scratch.deviations
    weights, weighted, weight = g.sample.weights[visit.start :], g.sample.weighted, visit.weight
    n_gaps, total, left = gaps_left * (visit.rows - known), 0.0, 0.0
    for at in range(known, known + n_gaps):
        total += deviations[entries[at] >> 1]
        left += weights[entries[at] >> 1] if weighted else 1.0
    # merit = factor * sums**2 / (left * right). As a product, the test leaves the division to the few that pass.
    factor, tie, n_cuts = g.status[0].n_present * weight, g.status[0].tie, _n_cuts(g, visit, known, gaps_left)
    bar, sums_before, left_before = max(to_beat, -1.0) / factor, fill(total), fill(left)
    counting = running_sum(fill(1.0))
    for at in range(0, n_cuts, WIDTH):
        chosen = (1 << min(n_cuts - at, WIDTH)) - 1
        own_sums = running_sum(look_up(deviations, entries, at, chosen))
        own_left = running_sum(look_up(weights, entries, at, chosen)) if weighted else counting
        sums, lefts = sums_before + own_sums, left_before + own_left
        sums_before, left_before = sums_before + last(own_sums), left_before + last(own_left)
        squares, sizes = sums * sums, lefts * (weight - lefts)
        passing = (squares > bar * sizes) & odd(entries, at + 1, chosen)
        if bits_of(passing):
            rows = counting + (n_gaps + at)
            passing &= large_enough(g, rows, lefts) & large_enough(g, visit.rows - rows, weight - lefts)
            merits = where(passing, factor * squares / sizes, NO_TEST)
            merit = highest(merits)
            if merit > NO_TEST:
                g.found.cut[slot] = at + first_bit(bits_of(merits >= merit - tie))
                g.found.merit[slot], g.found.gaps_left[slot], bar = merit, gaps_left, (merit + tie) / factor


@helper
def _sweep_classes(g: Growth, visit: Record, slot: int, known: int, gaps_left: int, to_beat: float) -> None:
    """Moving one row changes one class's term on each side, so a step costs the same for any number of classes."""
    entries, items, weights = (
        entries_of(g, visit, slot),
        g.sample.items[visit.start :],
        g.sample.weights[visit.start :],
    )
    lefts, rights, found, policy = g.scratch.left, g.scratch.right, g.found, g.policy
    entropy, weighted, table = policy.entropy, g.sample.weighted, g.scratch.xlogx
    left, weight, left_terms, right_terms = _place_gaps(g, visit, slot, known, gaps_left)
    n_gaps, n_rows = gaps_left * (visit.rows - known), known if policy.spreads else visit.rows
    terms = right_terms if policy.spreads else g.status[0].terms
    unsplit, n_cuts = purity(entropy, terms, weight), 0
    looks_up = entropy and not weighted
    for at in range(_n_cuts(g, visit, known, gaps_left)):
        place = entries[at] >> 1
        label, step = items[place] >> ROW_BITS, weights[place] if weighted else 1.0
        on_left, on_right = lefts[label], rights[label]
        lefts[label], rights[label] = on_left + step, on_right - step
        left += step
        if looks_up:
            left_terms += table[int(on_left) + 1] - table[int(on_left)]
            right_terms += table[int(on_right) - 1] - table[int(on_right)]
        else:
            left_terms += term(entropy, on_left + step) - term(entropy, on_left)
            right_terms += term(entropy, on_right - step) - term(entropy, on_right)
        rows, right = n_gaps + at + 1, weight - left
        if not (entries[at + 1] & 1 and large_enough(g, rows, left) & large_enough(g, n_rows - rows, right)):
            continue
        if policy.gain_ratio and not large_enough_for_c45(g, min(left, right), weight):
            continue
        n_cuts += 1
        if looks_up:
            merit = left_terms - table[rows] + right_terms - table[n_rows - rows] - unsplit
        else:
            merit = purity_of_two(entropy, left_terms, left, right_terms, right) - unsplit
        if merit > to_beat:
            found.merit[slot], found.cut[slot], found.gaps_left[slot] = merit, at, gaps_left
            found.left_weight[slot], to_beat = left, merit + g.status[0].tie
    found.known_weight[slot], found.n_cuts[slot] = weight, n_cuts


@inlined
def _place_gaps(g: Growth, visit: Record, slot: int, known: int, gaps_left: int) -> tuple[float, float, float, float]:
    """Start a sweep with every known row on the right. Give the left weight, the whole, and each side's terms."""
    lefts, rights, planes, n_present = (
        g.scratch.left,
        g.scratch.right,
        g.scratch.planes,
        g.status[0].n_present,
    )
    for at in range(n_present):
        lefts[planes[at]], rights[planes[at]] = 0.0, g.scratch.totals[planes[at]]
    if known == visit.rows or not (gaps_left or g.policy.spreads):
        return 0.0, visit.weight, 0.0, g.status[0].terms
    entries, gap_weight = entries_of(g, visit, slot), 0.0
    for at in range(known, visit.rows):
        place = visit.start + (entries[at] >> 1)
        label, step = g.sample.items[place] >> ROW_BITS, g.sample.weights[place] if g.sample.weighted else 1.0
        lefts[label] += gaps_left * step
        rights[label] -= step
        gap_weight += step
    left_terms, right_terms = 0.0, 0.0
    for at in range(n_present):
        left_terms += term(g.policy.entropy, lefts[planes[at]])
        right_terms += term(g.policy.entropy, rights[planes[at]])
    return gaps_left * gap_weight, visit.weight - (1 - gaps_left) * gap_weight, left_terms, right_terms
