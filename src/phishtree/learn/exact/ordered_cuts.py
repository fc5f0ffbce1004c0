"""The best threshold of an ordered column: one sweep along its sorted rows."""

import numpy as np

from phishtree.learn.exact.criteria import Values, large_enough, large_enough_for_c45, purity, purity_of_two, term
from phishtree.learn.exact.state import NO_TEST, ROW_BITS, ROW_MASK, STRETCH, Growth, Record
from phishtree.learn.simd.masked import gather, is_odd, popcount, to_bitmask, trailing_zeros
from phishtree.learn.simd.reductions import broadcast_last, extract_lane, horizontal_max, prefix_sum
from phishtree.learn.simd.strided import cell
from phishtree.learn.simd.vectors import WIDTH, broadcast, load, where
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
    if g.columns.facts[slot].has_gaps and np.isnan(value_of(g, visit, slot, entries[known - 1])):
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
    known = count_known(g, visit, slot) if g.columns.facts[slot].has_gaps else visit.rows
    g.found.merit[slot] = NO_TEST
    for gaps_left in range(2 if known < visit.rows and not g.policy.spreads else 1):
        to_beat = max(to_beat, g.found.merit[slot] + g.status[0].tie)
        if needs_one_sum(g):
            _sweep_deviations(g, visit, slot, known, gaps_left, to_beat)
        else:
            _sweep_classes(g, visit, slot, known, gaps_left, to_beat)


@inlined
def _n_places(g: Growth, visit: Record, known: int, gaps_left: int) -> int:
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
    factor, n_places = g.status[0].n_present * weight, _n_places(g, visit, known, gaps_left)
    sums, lefts, counting = broadcast(total), broadcast(left), prefix_sum(broadcast(1.0))
    for at in range(0, n_places, WIDTH):
        chosen = (1 << min(n_places - at, WIDTH)) - 1
        sums = broadcast_last(sums) + prefix_sum(gather(deviations, entries, at, chosen))
        lefts = broadcast_last(lefts) + (prefix_sum(gather(weights, entries, at, chosen)) if weighted else counting)
        squares, sizes = factor * (sums * sums), lefts * (weight - lefts)
        passing = (squares > max(to_beat, -1.0) * sizes) & is_odd(entries, at + 1, chosen)
        if to_bitmask(passing):
            rows = counting + (n_gaps + at)
            passing &= large_enough(g, rows, lefts) & large_enough(g, visit.rows - rows, weight - lefts)
            to_beat = _record_best(g, slot, where(passing, squares / sizes, NO_TEST), lefts, at, gaps_left, to_beat)


@helper
def _sweep_classes(g: Growth, visit: Record, slot: int, known: int, gaps_left: int, to_beat: float) -> None:
    """Moving one row changes one class's term on each side, so a step costs the same for any number of classes."""
    entries, weights, policy = entries_of(g, visit, slot), g.sample.weights[visit.start :], g.policy
    entropy, was_left, was_right = policy.entropy, g.scratch.notes[0], g.scratch.notes[1]
    left, weight, terms_left, terms_right = _place_gaps(g, visit, slot, known, gaps_left)
    n_gaps, n_rows = gaps_left * (visit.rows - known), known if policy.spreads else visit.rows
    unsplit = purity(entropy, terms_right if policy.spreads else g.status[0].terms, weight)
    lefts, left_terms, right_terms, counting = (
        broadcast(left),
        broadcast(terms_left),
        broadcast(terms_right),
        prefix_sum(broadcast(1.0)),
    )
    n_places, n_cuts = _n_places(g, visit, known, gaps_left), 0
    for at in range(0, n_places, WIDTH):
        if at % STRETCH == 0:
            _move_classes_left(g, visit, entries[at:], min(n_places - at, STRETCH))
        chosen = (1 << min(n_places - at, WIDTH)) - 1
        steps = gather(weights, entries, at, chosen) if g.sample.weighted else broadcast(1.0)
        on_left, on_right = load(was_left, at % STRETCH), load(was_right, at % STRETCH)
        left_terms = broadcast_last(left_terms) + prefix_sum(term(entropy, on_left + steps) - term(entropy, on_left))
        right_terms = broadcast_last(right_terms) + prefix_sum(
            term(entropy, on_right - steps) - term(entropy, on_right)
        )
        lefts = broadcast_last(lefts) + (prefix_sum(steps) if g.sample.weighted else counting)
        rows, rights = counting + (n_gaps + at), weight - lefts
        valid = is_odd(entries, at + 1, chosen) & large_enough(g, rows, lefts) & large_enough(g, n_rows - rows, rights)
        if policy.gain_ratio:
            valid &= large_enough_for_c45(g, where(lefts > rights, rights, lefts), weight)
            n_cuts += popcount(to_bitmask(valid))
        if not entropy or to_bitmask(valid):
            merits = purity_of_two(entropy, left_terms, lefts, right_terms, rights) - unsplit
            to_beat = _record_best(g, slot, where(valid, merits, NO_TEST), lefts, at, gaps_left, to_beat)
    g.found.known_weight[slot], g.found.n_cuts[slot] = weight, n_cuts


@inlined
def _move_classes_left(g: Growth, visit: Record, entries: np.ndarray, count: int) -> None:
    """Note how much of each row's own class lay on either side before it moved. This part cannot be vectorised."""
    items, weights, weighted = g.sample.items[visit.start :], g.sample.weights[visit.start :], g.sample.weighted
    lefts, both, was_left, was_right = g.scratch.left, g.scratch.right, g.scratch.notes[0], g.scratch.notes[1]
    for at in range(count):
        place = entries[at] >> 1
        label = items[place] >> ROW_BITS
        on_left = lefts[label]
        lefts[label] = on_left + (weights[place] if weighted else 1.0)
        was_left[at], was_right[at] = on_left, both[label] - on_left


@inlined
def _record_best(g: Growth, slot: int, merits: Values, lefts: Values, at: int, gaps_left: int, to_beat: float) -> float:
    """Record the best of eight cuts if it beats the rest so far, and give the new merit to beat."""
    while to_bitmask(merits > to_beat):
        better = to_bitmask(merits > to_beat)
        # C4.5's tolerance is wide, so which cut wins depends on meeting them in turn; others go straight to the top.
        if not g.policy.gain_ratio:
            better &= to_bitmask(merits >= horizontal_max(merits) - g.status[0].tie)
        lane, found = trailing_zeros(better), g.found
        found.merit[slot], found.left_weight[slot] = extract_lane(merits, lane), extract_lane(lefts, lane)
        found.cut[slot], found.gaps_left[slot] = at + lane, gaps_left
        to_beat = extract_lane(merits, lane) + g.status[0].tie
    return to_beat


@inlined
def _place_gaps(g: Growth, visit: Record, slot: int, known: int, gaps_left: int) -> tuple[float, float, float, float]:
    """Start a sweep with every known row on the right. Give the left weight, the whole, and each side's terms.

    By class, `scratch.left` holds the left side and `scratch.right` both sides together.
    """
    lefts, both, planes, n_present = g.scratch.left, g.scratch.right, g.scratch.planes, g.status[0].n_present
    for at in range(n_present):
        lefts[planes[at]], both[planes[at]] = 0.0, g.scratch.totals[planes[at]]
    if known == visit.rows or not (gaps_left or g.policy.spreads):
        return 0.0, visit.weight, 0.0, g.status[0].terms
    entries, gap_weight = entries_of(g, visit, slot), 0.0
    for at in range(known, visit.rows):
        place = visit.start + (entries[at] >> 1)
        label, step = g.sample.items[place] >> ROW_BITS, g.sample.weights[place] if g.sample.weighted else 1.0
        lefts[label] += gaps_left * step
        both[label] -= (1 - gaps_left) * step
        gap_weight += step
    left_terms, right_terms = 0.0, 0.0
    for at in range(n_present):
        left_terms += term(g.policy.entropy, lefts[planes[at]])
        right_terms += term(g.policy.entropy, both[planes[at]] - lefts[planes[at]])
    return gaps_left * gap_weight, visit.weight - (1 - gaps_left) * gap_weight, left_terms, right_terms
