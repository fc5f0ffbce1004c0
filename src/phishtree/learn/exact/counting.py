"""Fill a node's histogram.

Of a node's children, all but the largest are counted; the largest keeps what subtracting them leaves.
"""

import numpy as np

from phishtree.learn.exact.criteria import Values
from phishtree.learn.exact.histograms import counts_rows, histogram, rows_plane
from phishtree.learn.exact.state import ROW_BITS, ROW_MASK, STRETCH, Growth, Record
from phishtree.learn.simd.bytes import COUNTER_COLUMNS, add_to_counters, clear_counters
from phishtree.learn.simd.vectors import WIDTH, broadcast, load, store, where
from phishtree.learn.simd.views import prefetch
from phishtree.runtime.kernels import helper, inlined

BYTE_LIMIT = 255
LOOK_AHEAD = 24
# Subtraction leaves rounding errors the size of the ancestor's sums, so a much smaller node counts afresh.
RECOUNT_BELOW = 2.0**-12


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
            store(plane, lane, broadcast(0.0))
    n_done = panels.n_shallow
    if not counts_rows(g):
        for slot in range(0, n_done, COUNTER_COLUMNS):
            _tally(g, visit, slot, min(slot + COUNTER_COLUMNS, n_done))
    elif g.sample.n_classes <= 2:
        for start in range(visit.start, visit.start + visit.rows, STRETCH):
            _count_in_registers(g, visit, start, min(STRETCH, visit.start + visit.rows - start))
    else:
        n_done = 0
    if n_done < panels.n_columns:
        _count_singly(g, visit, n_done)
        _accumulate(g, counts, n_done)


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
        add_to_counters(tallies[item >> ROW_BITS], by_row[item & ROW_MASK][first_slot:], weight)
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
                store(plane, lane, load(plane, lane) + load(tally, level * COUNTER_COLUMNS + slot - first_slot))
        clear_counters(tally)


@helper
def _count_in_registers(g: Growth, visit: Record, start: int, rows: int) -> None:
    """With three planes at most, a shallow panel's sums all fit in vector registers, whatever the weights."""
    sample, panels, counts = g.sample, g.columns.panels, histogram(g, visit.layer)
    items, by_row, firsts, seconds = sample.items[start:], panels.by_row, g.scratch.notes[0], g.scratch.notes[1]
    for place in range(rows * (panels.n_shallow > 0)):
        prefetch(by_row[items[place] & ROW_MASK], 0)
        weight = sample.weights[start + place] if sample.weighted else 1.0
        if sample.n_classes == 0:
            firsts[place], seconds[place] = weight * (sample.targets[start + place] - visit.centre), weight
        else:
            seconds[place] = weight * (items[place] >> ROW_BITS)
            firsts[place] = weight - seconds[place]
    planes = counts[0], counts[3 - rows_plane(g)], counts[rows_plane(g)]
    for slot in range(0, panels.n_shallow, WIDTH):
        up_to_0 = up_to_1 = up_to_2 = everything = broadcast(0.0), broadcast(0.0), broadcast(0.0)
        for place in range(rows):
            codes, first, second = load(by_row[items[place] & ROW_MASK], slot), firsts[place], seconds[place]
            up_to_0 = _add_where(up_to_0, codes == 0.0, first, second)
            up_to_1 = _add_where(up_to_1, codes <= 1.0, first, second)
            up_to_2 = _add_where(up_to_2, codes <= 2.0, first, second)
            everything = everything[0] + first, everything[1] + second, everything[2] + 1.0
        for level in range(panels.depth[slot // WIDTH]):
            lane, sums = panels.first_lane[slot] + WIDTH * level, (up_to_0, up_to_1, up_to_2, everything)[level]
            for at in range(3):
                store(planes[at], lane, load(planes[at], lane) + sums[at])


@inlined
def _add_where(sums: tuple, condition: Values, first: float, second: float) -> tuple:
    return (
        where(condition, sums[0] + first, sums[0]),
        where(condition, sums[1] + second, sums[1]),
        where(condition, sums[2] + 1.0, sums[2]),
    )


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
            plane, total = counts[g.scratch.planes[at]][panels.first_lane[slot] :], broadcast(0.0)
            for lane in range(0, WIDTH * panels.depth[slot // WIDTH], WIDTH):
                total += load(plane, lane)
                store(plane, lane, total)


@inlined
def _subtract(g: Growth, whole: np.ndarray, part: np.ndarray) -> None:
    for at in range(g.status[0].n_planes):
        plane, taken = whole[g.scratch.planes[at]], part[g.scratch.planes[at]]
        for lane in range(0, len(g.columns.panels.level_value), WIDTH):
            store(plane, lane, load(plane, lane) - load(taken, lane))
