"""Count a node's rows by level, for every counted column.

A histogram has a *plane* for each class (in regression, one for the targets) and, where they cannot be had
by adding those up, one for rows and one for weight. Counts are cumulative: a level includes those below it.
Of a node's children, all but the largest are counted; the largest keeps what subtracting them leaves.
"""

import numpy as np

from phishtree.learn.growth.criteria import term
from phishtree.learn.growth.state import ROW_BITS, ROW_MASK, Growth, Record
from phishtree.learn.machine.bytes import TALLY_COLUMNS, add_to_tally, clear_tally
from phishtree.learn.machine.lanes import WIDTH, fill, load, store
from phishtree.learn.machine.spans import prefetch
from phishtree.runtime.kernels import helper, inlined

BYTE_LIMIT = 255
LOOK_AHEAD = 24
# Subtraction leaves rounding errors the size of the ancestor's sums, so a much smaller node counts afresh.
RECOUNT_BELOW = 2.0**-12


@inlined
def rows_plane(g: Growth) -> int:
    return max(g.sample.n_classes, 1)


@inlined
def counts_rows(g: Growth) -> bool:
    return g.sample.n_classes == 0 or not g.sample.whole


@inlined
def counts_weight(g: Growth) -> bool:
    return g.sample.n_classes == 0 and g.sample.weighted


@inlined
def histogram(g: Growth, layer: int) -> np.ndarray:
    return g.scratch.histograms[layer * (rows_plane(g) + 2) :]


@helper
def take_in_hand(g: Growth, visit: Record) -> None:
    """List the planes that the node needs, and the totals that every search starts from."""
    status, planes, totals, sums = g.status[0], g.scratch.planes, g.scratch.totals, g.draft.sums[visit.node]
    n_present, terms = 0, 0.0
    for label in range(g.sample.n_classes):
        planes[n_present], totals[label], g.scratch.place_of_class[label] = label, sums[label], n_present
        n_present += sums[label] > 0
    for at in range(n_present):
        terms += term(g.policy.entropy, totals[planes[at]])
    if g.sample.n_classes == 0:  # Targets are measured from the node's mean, so they total zero.
        n_present, planes[0], totals[0], g.scratch.place_of_class[0] = 1, 0, 0.0, 0
    planes[n_present], planes[n_present + 1] = rows_plane(g), rows_plane(g) + 1
    status.n_present, status.n_planes = n_present, n_present + counts_rows(g) + counts_weight(g)
    status.terms, status.tie = terms, g.policy.tolerance * visit.scale
    status.min_weight = max(g.policy.min_leaf_weight, 1e-11 * visit.weight)


@helper
def update_histogram(g: Growth, visit: Record) -> None:
    if g.columns.panels.n_columns == 0:
        return
    if visit.owes_sibling:
        _count(g, visit)
        _subtract(g, histogram(g, visit.layer - 1), histogram(g, visit.layer))
        visit.owes_sibling = visit.uncounted = False
    size = np.sqrt(visit.weight * visit.scale) if counts_rows(g) else 0.0
    if visit.splittable and (visit.uncounted or size < RECOUNT_BELOW * visit.counted_size):
        visit.centre, visit.counted_size, visit.uncounted = g.draft.sums[visit.node][0], size, False
        _count(g, visit)


@helper
def _count(g: Growth, visit: Record) -> None:
    panels, counts, n_lanes = g.columns.panels, histogram(g, visit.layer), len(g.columns.panels.level_value)
    for at in range(g.status[0].n_planes):
        plane = counts[g.scratch.planes[at]]
        for lane in range(0, n_lanes, WIDTH):
            store(plane, lane, fill(0.0))
    n_tallied = 0 if counts_rows(g) else panels.n_shallow
    for slot in range(0, n_tallied, TALLY_COLUMNS):
        _tally(g, visit, slot, min(slot + TALLY_COLUMNS, n_tallied))
    if n_tallied < panels.n_columns:
        _count_singly(g, visit, n_tallied)
        _accumulate(g, counts, n_tallied)


@inlined
def _tally(g: Growth, visit: Record, first_slot: int, end_slot: int) -> None:
    """Count up to 32 shallow columns a row at a time, in bytes that are emptied before they can overflow."""
    items, weights, weighted = (
        g.sample.items[visit.start :],
        g.sample.weights[visit.start :],
        g.sample.weighted,
    )
    by_row, tallies, rows = g.columns.panels.by_row, g.scratch.tallies, visit.rows
    room = BYTE_LIMIT
    for place in range(rows):
        item, weight = items[place], int(weights[place]) if weighted else 1
        if weight > room:
            _empty_tallies(g, visit, first_slot, end_slot)
            room = BYTE_LIMIT
        room -= weight
        prefetch(by_row[items[min(place + LOOK_AHEAD, rows - 1)] & ROW_MASK], first_slot)
        add_to_tally(tallies[item >> ROW_BITS], by_row[item & ROW_MASK][first_slot:], weight)
    _empty_tallies(g, visit, first_slot, end_slot)


@helper
def _empty_tallies(g: Growth, visit: Record, first_slot: int, end_slot: int) -> None:
    panels, counts = g.columns.panels, histogram(g, visit.layer)
    for at in range(g.status[0].n_present):
        label = g.scratch.planes[at]
        tally, plane = g.scratch.tallies[label], counts[label]
        for slot in range(first_slot, end_slot, WIDTH):
            first = panels.first_lane[slot]
            for level in range(panels.depth[slot // WIDTH]):
                lane = first + WIDTH * level
                store(plane, lane, load(plane, lane) + load(tally, level * TALLY_COLUMNS + slot - first_slot))
        clear_tally(tally)


@inlined
def _count_singly(g: Growth, visit: Record, first_slot: int) -> None:
    sample, panels, counts, rows = g.sample, g.columns.panels, histogram(g, visit.layer), visit.rows
    items, weights, targets = (
        sample.items[visit.start :],
        sample.weights[visit.start :],
        sample.targets[visit.start :],
    )
    row_counts, weight_counts = counts[rows_plane(g)], counts[rows_plane(g) + 1]
    by_row, first_lane, end_slot = panels.by_row, panels.first_lane, panels.n_columns
    n_extra_planes = g.status[0].n_planes - g.status[0].n_present
    for place in range(rows):
        prefetch(by_row[items[min(place + LOOK_AHEAD, rows - 1)] & ROW_MASK], first_slot)
        codes, amounts = by_row[items[place] & ROW_MASK], counts[items[place] >> ROW_BITS]
        amount = weight = weights[place] if sample.weighted else 1.0
        if sample.n_classes == 0:
            amount *= targets[place] - visit.centre
        for slot in range(first_slot, end_slot):
            lane = first_lane[slot] + WIDTH * codes[slot]
            amounts[lane] += amount
            if n_extra_planes > 0:
                row_counts[lane] += 1.0
            if n_extra_planes > 1:
                weight_counts[lane] += weight


@inlined
def _accumulate(g: Growth, counts: np.ndarray, first_slot: int) -> None:
    panels = g.columns.panels
    for at in range(g.status[0].n_planes):
        for slot in range(first_slot, panels.n_columns, WIDTH):
            plane, total = counts[g.scratch.planes[at]][panels.first_lane[slot] :], fill(0.0)
            for lane in range(0, WIDTH * panels.depth[slot // WIDTH], WIDTH):
                total += load(plane, lane)
                store(plane, lane, total)


@inlined
def _subtract(g: Growth, whole: np.ndarray, part: np.ndarray) -> None:
    for at in range(g.status[0].n_planes):
        plane, taken = whole[g.scratch.planes[at]], part[g.scratch.planes[at]]
        for lane in range(0, len(g.columns.panels.level_value), WIDTH):
            store(plane, lane, load(plane, lane) - load(taken, lane))


@inlined
def rows_and_weight(g: Growth, counts: np.ndarray, lane: int) -> tuple:
    """The rows and the weight up to a level, for a whole panel. With whole weights, weight stands for rows."""
    if g.sample.n_classes == 0:
        return load(counts[1], lane), load(counts[1 + g.sample.weighted], lane)
    weight = fill(0.0)
    for at in range(g.status[0].n_present):
        weight += load(counts[g.scratch.planes[at]], lane)
    return load(counts[rows_plane(g)], lane) if counts_rows(g) else weight, weight


@inlined
def in_level(plane: np.ndarray, first_lane: int, level: int) -> float:
    """What one level of one column holds, without those below it."""
    lane = first_lane + WIDTH * level
    return plane[lane] - plane[lane - WIDTH] if level > 0 else plane[lane]


@inlined
def rows_in_level(g: Growth, counts: np.ndarray, first_lane: int, level: int) -> float:
    if counts_rows(g):
        return in_level(counts[rows_plane(g)], first_lane, level)
    rows = 0.0
    for at in range(g.status[0].n_present):
        rows += in_level(counts[g.scratch.planes[at]], first_lane, level)
    return rows
