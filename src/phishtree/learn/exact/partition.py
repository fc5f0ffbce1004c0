"""Move a node's rows into one stretch for each child, keeping every ordered column sorted.

The largest child's stretch comes first and is grown last. So the node in hand is always the last stretch
in use, and has room to widen when it copies its gaps into every child.
"""

import numpy as np

from phishtree.learn.exact.state import Growth, Record
from phishtree.learn.simd.compress import compress_copy, compress_words
from phishtree.learn.simd.masked import is_odd, to_bitmask
from phishtree.learn.simd.vectors import WIDTH
from phishtree.learn.simd.views import copy, viewed_like
from phishtree.learn.simd.words import N_WORDS, gather_words, load_words, low_bits, with_low_bits
from phishtree.runtime.kernels import helper, inlined
from phishtree.tree.arrays import FRACTIONAL


@helper
def lay_out(g: Growth, visit: Record, n_branches: int, spreading: bool) -> tuple[int, int]:
    """Give each branch its size and start. Return the largest branch and the number of gaps to spread."""
    branches, branch_of_place, n_gaps = g.scratch.branches, g.scratch.branch_of_place, 0
    if n_branches == 2 and not spreading:
        n_right = 0
        for place in range(visit.rows):
            n_right += branch_of_place[place]
        branches[0].rows, branches[1].rows = visit.rows - n_right, n_right
    else:
        for branch in range(n_branches):
            branches[branch].rows, branches[branch].weight = 0, 0.0
        for place in range(visit.rows):
            if branch_of_place[place] == FRACTIONAL:
                n_gaps += 1
                continue
            branches[branch_of_place[place]].rows += 1
            if spreading:
                branches[branch_of_place[place]].weight += g.sample.weights[visit.start + place]
    largest = 0
    for branch in range(1, n_branches):
        largest = branch if branches[branch].rows > branches[largest].rows else largest
    start = branches[largest].rows + n_gaps
    for branch in range(n_branches):
        branches[branch].start = 0 if branch == largest else start
        start += 0 if branch == largest else branches[branch].rows + n_gaps
    return largest, n_gaps


@helper
def move_rows(g: Growth, visit: Record, n_branches: int, largest: int, n_gaps: int) -> None:
    """Move items, targets and weights."""
    sample, start = g.sample, visit.start
    if n_branches == 2 and n_gaps == 0:
        _halve(g, sample.items[start:], visit.rows, largest)
        if sample.n_classes == 0:
            _halve(g, sample.targets[start:], visit.rows, largest)
        if sample.weighted:
            _halve(g, sample.weights[start:], visit.rows, largest)
        return
    _number_places(g, visit, n_branches)
    _scatter(g, sample.items[start:], visit.rows, n_branches)
    if sample.n_classes == 0:
        _scatter(g, sample.targets[start:], visit.rows, n_branches)
    if sample.weighted:
        _scatter(g, sample.weights[start:], visit.rows, n_branches)
    if n_gaps:
        _share_gap_weights(g, sample.weights[start:], n_branches, n_gaps)


@helper
def move_entries(g: Growth, visit: Record, n_branches: int, largest: int, n_gaps: int) -> None:
    """Renumber entries by `scratch.moved`. One is fresh if the value has changed since its child's last."""
    if n_branches == 2 and n_gaps == 0 and len(g.sample.entries) > 0:
        _number_halves(g, visit.rows, largest)
    for ordered in range(len(g.sample.entries)):
        entries = g.sample.entries[ordered][visit.start :]
        if n_branches == 2 and n_gaps == 0:
            _halve_entries(g, entries, visit.rows)
        else:
            _scatter_entries(g, entries, visit.rows, n_branches)


# Two branches and no gaps to spread: the larger side closes up in place and the smaller waits in `spare`.


@inlined
def _number_halves(g: Growth, rows: int, largest: int) -> None:
    """Here the last bit of `moved` is 1 for the smaller side."""
    branch_of_place, moved, n_small = g.scratch.branch_of_place, g.scratch.moved, 0
    for place in range(rows):
        side = branch_of_place[place] ^ largest
        moved[place] = (n_small if side else place - n_small) << 1 | side
        n_small += side


@helper
def _halve(g: Growth, values: np.ndarray, rows: int, largest: int) -> None:
    spare, branch_of_place, n_large, n_small = viewed_like(g.scratch.spare, values), g.scratch.branch_of_place, 0, 0
    for at in range(0, rows, WIDTH):
        among = (1 << min(rows - at, WIDTH)) - 1
        small = to_bitmask(is_odd(branch_of_place, at, among)) ^ (among * largest)
        n_small = compress_copy(spare, n_small, values, at, among, small)
        n_large = compress_copy(values, n_large, values, at, among, among - small)
    copy(values[n_large:], spare, n_small)


@inlined
def _halve_entries(g: Growth, entries: np.ndarray, rows: int) -> None:
    spare, moved = viewed_like(g.scratch.spare, entries), g.scratch.moved
    n_large, n_small, large_changed, small_changed = 0, 0, 0, 0
    for at in range(0, rows, N_WORDS):
        chosen = (1 << min(rows - at, N_WORDS)) - 1
        some = load_words(entries, at, chosen)
        targets, fresh = gather_words(moved, some, chosen), low_bits(some)
        small = low_bits(targets)
        large = chosen - small
        fresh_in_large, large_changed = carry_freshness(fresh, large, large_changed)
        fresh_in_small, small_changed = carry_freshness(fresh, small, small_changed)
        targets = with_low_bits(targets, fresh_in_large | fresh_in_small)
        n_large, n_small = (
            compress_words(entries, n_large, targets, large),
            compress_words(spare, n_small, targets, small),
        )
    copy(entries[n_large:], spare, n_small)


@inlined
def carry_freshness(fresh: int, kept: int, changed: int) -> tuple[int, int]:
    """Which kept lanes are fresh once the others are gone, and whether the value has changed since the last.

    In the sum, a fresh bit among the lanes skipped carries up through them to the next lane that is kept.
    """
    skipped = kept ^ (2**N_WORDS - 1)
    total = skipped + (fresh & skipped) + changed
    return (total | fresh) & kept, total >> N_WORDS


# Any other split. Each child's copies of the gaps follow its own rows.


@inlined
def _number_places(g: Growth, visit: Record, n_branches: int) -> None:
    branches, branch_of_place, moved, n_gaps = (
        g.scratch.branches,
        g.scratch.branch_of_place,
        g.scratch.moved,
        0,
    )
    for branch in range(n_branches):
        branches[branch].filled = 0
    for place in range(visit.rows):
        if branch_of_place[place] == FRACTIONAL:
            moved[place] = n_gaps
            n_gaps += 1
        else:
            child = branches[branch_of_place[place]]
            moved[place] = child.filled
            child.filled += 1


@helper
def _scatter(g: Growth, values: np.ndarray, rows: int, n_branches: int) -> None:
    branches, branch_of_place, moved = g.scratch.branches, g.scratch.branch_of_place, g.scratch.moved
    spare = viewed_like(g.scratch.spare, values)
    copy(spare, values, rows)
    for place in range(rows):
        if branch_of_place[place] != FRACTIONAL:
            values[branches[branch_of_place[place]].start + moved[place]] = spare[place]
            continue
        for branch in range(n_branches):
            values[branches[branch].start + branches[branch].rows + moved[place]] = spare[place]


@inlined
def _share_gap_weights(g: Growth, weights: np.ndarray, n_branches: int, n_gaps: int) -> None:
    branches, known_weight = g.scratch.branches, 0.0
    for branch in range(n_branches):
        known_weight += branches[branch].weight
    for branch in range(n_branches):
        gaps, share = (
            weights[branches[branch].start + branches[branch].rows :],
            branches[branch].weight / known_weight,
        )
        for at in range(n_gaps):
            gaps[at] *= share


@inlined
def _scatter_entries(g: Growth, entries: np.ndarray, rows: int, n_branches: int) -> None:
    branches, branch_of_place, moved = g.scratch.branches, g.scratch.branch_of_place, g.scratch.moved
    spare, run = viewed_like(g.scratch.spare, entries), 0
    copy(spare, entries, rows)
    for branch in range(n_branches):
        branches[branch].filled, branches[branch].run = branches[branch].start, 0
    for at in range(rows):
        place = spare[at] >> 1
        run += spare[at] & 1
        if branch_of_place[place] != FRACTIONAL:
            _append(entries, branches[branch_of_place[place]], moved[place], run)
            continue
        for branch in range(n_branches):
            _append(entries, branches[branch], branches[branch].rows + moved[place], run)


@inlined
def _append(entries: np.ndarray, child: Record, place: int, run: int) -> None:
    entries[child.filled] = place << 1 | (child.run != run)
    child.filled, child.run = child.filled + 1, run
