"""The best test of a categorical column: one branch a value, or two sets of values.

Each search gives the test's merit and leaves every listed level's branch in `scratch.levels`.
"""

import numpy as np

from phishtree.learn.exact.criteria import large_enough, purity, purity_of_two, term
from phishtree.learn.exact.levels import list_levels, sums_of
from phishtree.learn.exact.state import NO_TEST, Growth, Record
from phishtree.learn.simd.sorting import ranked, sort, sortable
from phishtree.runtime.kernels import helper, inlined
from phishtree.tree.arrays import FRACTIONAL

# With three classes or more, every subset of up to this many levels is tried.
EXHAUSTIVE_LEVELS = 10
POWER_STEPS = 8
# Ranks ignore the last bits of a mean, so that rounding cannot reorder levels that tie.
NOISE_BITS = 20


@helper
def search_categories(g: Growth, visit: Record, slot: int) -> tuple[int, bool]:
    """Record the column's merit, and pass on what `list_levels` gives."""
    count, has_gaps = list_levels(g, visit, slot)
    if count < 2:
        merit = NO_TEST
    elif g.policy.multiway:
        merit = _branch_for_each(g, visit, slot, count - has_gaps, has_gaps)
    elif count <= (EXHAUSTIVE_LEVELS if g.status[0].n_present > 2 else 3):
        merit = _try_every_subset(g, visit, count)
    else:
        merit = _try_prefixes(g, visit, count)
    g.found.merit[slot] = merit
    return count, has_gaps


@inlined
def _branch_for_each(g: Growth, visit: Record, slot: int, n_known: int, has_gaps: bool) -> float:
    levels, entropy, n_present = g.scratch.levels, g.policy.entropy, g.status[0].n_present
    merit, n_large, branch_terms = 0.0, 0, 0.0
    for at in range(n_known):
        levels[at].branch = at
        merit += _purity_of_level(g, visit, at)
        n_large += large_enough(g, levels[at].rows, levels[at].weight)
    # C4.5 asks for two branches of a fair size; a limit in rows holds for every branch.
    if n_large < (max(2, n_known) if g.policy.min_leaf_rows > 1 else 2):
        return NO_TEST
    if g.policy.gain_ratio:
        for at in range(n_known + has_gaps):
            branch_terms += term(True, levels[at].weight)
        g.found.branch_terms[slot], g.found.n_cuts[slot] = branch_terms, 1.0
    terms, weight = g.status[0].terms, visit.weight
    if has_gaps and g.policy.spreads:
        levels[n_known].branch, terms, weight = FRACTIONAL, 0.0, weight - levels[n_known].weight
        for at in range(n_present):
            terms += term(entropy, g.scratch.totals[g.scratch.planes[at]] - sums_of(g, n_known)[at])
    elif has_gaps:
        merit += _join_gaps_to_best_branch(g, visit, n_known)
    return merit - purity(entropy, terms, weight)


@inlined
def _purity_of_level(g: Growth, visit: Record, level: int) -> float:
    sums, terms = sums_of(g, level), 0.0
    for at in range(g.status[0].n_present):
        terms += term(g.policy.entropy, sums[at])
    # Subtracting histograms can round a tiny weight to nothing.
    return purity(g.policy.entropy, terms, max(g.scratch.levels[level].weight, 1e-15 * visit.weight))


@helper
def _join_gaps_to_best_branch(g: Growth, visit: Record, gaps: int) -> float:
    levels, best = g.scratch.levels, NO_TEST
    for level in range(gaps):
        terms = 0.0
        for at in range(g.status[0].n_present):
            terms += term(g.policy.entropy, sums_of(g, level)[at] + sums_of(g, gaps)[at])
        added = purity(g.policy.entropy, terms, levels[level].weight + levels[gaps].weight) - _purity_of_level(
            g, visit, level
        )
        if added > best + g.status[0].tie:
            best, levels[gaps].branch = added, level
    return best


@inlined
def _start_all_right(g: Growth, count: int) -> float:
    """Empty the left side, and give the rows on the right."""
    for at in range(g.status[0].n_present + 2):
        g.scratch.left[at] = 0.0
    rows = 0.0
    for level in range(count):
        rows += g.scratch.levels[level].rows
    return rows


@inlined
def _move_left(g: Growth, visit: Record, level: int, sign: float, rows: float) -> float:
    """Move a level left (or back, with a sign of -1), and give the purity of the two sides if they are allowed.

    `scratch.left` holds the left side's amounts, then its rows and its weight.
    """
    left, sums, n_present, entropy = (
        g.scratch.left,
        sums_of(g, level),
        g.status[0].n_present,
        g.policy.entropy,
    )
    left_terms, right_terms = 0.0, 0.0
    for at in range(n_present):
        left[at] += sign * sums[at]
        left_terms += term(entropy, left[at])
        right_terms += term(entropy, g.scratch.totals[g.scratch.planes[at]] - left[at])
    left[n_present] += sign * g.scratch.levels[level].rows
    left[n_present + 1] += sign * g.scratch.levels[level].weight
    left_rows, weight = left[n_present], left[n_present + 1]
    if large_enough(g, left_rows, weight) & large_enough(g, rows - left_rows, visit.weight - weight):
        return purity_of_two(entropy, left_terms, weight, right_terms, visit.weight - weight)
    return NO_TEST


@inlined
def _try_every_subset(g: Growth, visit: Record, count: int) -> float:
    """In Gray-code order, so that each subset is one move from the last. The last level stays right."""
    rows, best, best_subset, subset = _start_all_right(g, count), NO_TEST, 0, 0
    for step in range(1, 1 << (count - 1)):
        level = 0
        while not step >> level & 1:
            level += 1
        subset ^= 1 << level
        sides = _move_left(g, visit, level, 1.0 if subset >> level & 1 else -1.0, rows)
        if sides > best + g.status[0].tie:
            best, best_subset = sides, subset
    for level in range(count):
        g.scratch.levels[level].branch = 1 - (best_subset >> level & 1)
    return best - purity(g.policy.entropy, g.status[0].terms, visit.weight)


@helper
def _try_prefixes(g: Growth, visit: Record, count: int) -> float:
    """Rank the levels and cut the ranking. For two classes and for regression the best subset is among these."""
    levels, keys, axis, n_axes = g.scratch.levels, g.scratch.keys, g.scratch.axis, 1
    axis[0] = 1.0
    if g.status[0].n_present > 2:
        n_axes = g.status[0].n_present
        _find_principal_axis(g, visit, count)
    for level in range(count):
        keys[level] = (
            sortable(_dot(axis, sums_of(g, level), n_axes) / levels[level].weight) + 2 ** (NOISE_BITS - 1) >> NOISE_BITS
        )
    sort(keys, count, g.scratch.sorter)
    rows, best, last_left = _start_all_right(g, count), NO_TEST, 0
    for rank in range(count - 1):
        sides = _move_left(g, visit, ranked(g.scratch.sorter, rank), 1.0, rows)
        if sides > best + g.status[0].tie:
            best, last_left = sides, rank
    for rank in range(count):
        levels[ranked(g.scratch.sorter, rank)].branch = rank > last_left
    return best - purity(g.policy.entropy, g.status[0].terms, visit.weight)


@inlined
def _find_principal_axis(g: Growth, visit: Record, count: int) -> None:
    """The direction in which the levels' class shares vary most (Coppersmith, Hong and Hosking, 1999)."""
    axis, following, mean, n_present = g.scratch.axis, g.scratch.right, g.scratch.left, g.status[0].n_present
    for at in range(n_present):
        mean[at] = g.scratch.totals[g.scratch.planes[at]] / visit.weight
        axis[at] = np.sqrt(at + mean[at])  # Uneven, so that no class pair starts at right angles to it.
    for _ in range(POWER_STEPS):
        centre = _dot(axis, mean, n_present)
        for at in range(n_present):
            following[at] = 0.0
        for level in range(count):
            sums = sums_of(g, level)
            along = _dot(axis, sums, n_present) / g.scratch.levels[level].weight - centre
            for at in range(n_present):
                following[at] += along * sums[at]
        length = np.sqrt(_dot(following, following, n_present)) + 1e-300
        for at in range(n_present):
            axis[at] = following[at] / length


@inlined
def _dot(left: np.ndarray, right: np.ndarray, count: int) -> float:
    total = 0.0
    for at in range(count):
        total += left[at] * right[at]
    return total
