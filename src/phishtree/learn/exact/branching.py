"""Turn the winning column's search into a test: its threshold or its categories, and each row's branch."""

import numpy as np

from phishtree.learn.exact.categories import search_categories
from phishtree.learn.exact.histograms import histogram, rows_in_level
from phishtree.learn.exact.ordered_cuts import count_known, entries_of, value_of
from phishtree.learn.exact.state import ROW_MASK, Growth, Record
from phishtree.learn.simd.strided import cell
from phishtree.learn.simd.vectors import WIDTH
from phishtree.runtime.kernels import helper, inlined
from phishtree.tree.arrays import FRACTIONAL

# No gap reached the node, so there was no side to learn.
UNSEEN = -2
DIGITS = 14
POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])


@helper
def assign_branches(g: Growth, visit: Record, slot: int, node: Record) -> int:
    """Fill in the node's test and `scratch.branch_of_place`, and give the number of branches."""
    node.column, node.gain, n_branches = g.columns.column_of[slot], g.found.merit[slot], 2
    if g.columns.n_categories[slot] > 0:
        n_branches = _assign_categories(g, visit, slot, node)
    else:
        low, high = values_around_cut(g, visit, slot)
        node.threshold, node.missing_branch = _midpoint(low, high) if high == high else np.inf, UNSEEN
        # Both lower C4.5's threshold to a value that the table really holds.
        if slot < g.columns.first_ordered:
            _cut_codes(g, visit, slot, node)
        else:
            _cut_entries(g, visit, slot, node)
        node.threshold += 0.0  # Turns -0 into 0.
    if slot < g.columns.first_ordered:
        items, codes = g.sample.items[visit.start :], g.columns.panels.by_column[node.column]
        branch_of_place, branch_of_code = g.scratch.branch_of_place, g.scratch.branch_of_code
        for place in range(visit.rows):
            branch_of_place[place] = branch_of_code[codes[items[place] & ROW_MASK]]
    return n_branches


@inlined
def _gap_branch(g: Growth, slot: int) -> int:
    return FRACTIONAL if g.policy.spreads else 1 - int(g.found.gaps_left[slot])


@helper
def _midpoint(low: float, high: float) -> float:
    """Halfway between 0.56 and 0.562 is 0.561, as a reader would have it, not 0.5609999999999999."""
    middle, size = 0.5 * low + 0.5 * high, max(abs(low), abs(high))
    if 2 * middle != np.floor(2 * middle) and 1e-8 < size < 1e13:
        scale = POWERS_OF_TEN[DIGITS - 1 - int(np.floor(np.log10(size)))]
        tidy = np.rint(middle * scale) / scale
        middle = tidy if low < tidy < high else middle
    return middle if low <= middle < high else low  # Adjacent floats have nothing between them.


@helper
def values_around_cut(g: Growth, visit: Record, slot: int) -> tuple[float, float]:
    """The node's last value left of the slot's cut and its first right of it; NaN if only gaps lie there."""
    cut = int(g.found.cut[slot])
    if slot >= g.columns.first_ordered:
        entries = entries_of(g, visit, slot)
        return value_of(g, visit, slot, entries[cut]), value_of(g, visit, slot, entries[cut + 1])
    panels, counts = g.columns.panels, histogram(g, visit.layer)
    first = panels.first_lane[slot]
    for above in range(cut + 1, panels.n_levels[slot] + panels.first_level):
        if rows_in_level(g, counts, first, above) > 0:
            return panels.level_value[first + WIDTH * cut], panels.level_value[first + WIDTH * above]
    return 0.0, np.nan


@inlined
def _cut_codes(g: Growth, visit: Record, slot: int, node: Record) -> None:
    panels, cut = g.columns.panels, int(g.found.cut[slot])
    first = panels.first_lane[slot]
    for code in range(panels.n_levels[slot] + panels.first_level):
        g.scratch.branch_of_code[code] = code > cut
    if panels.first_level and rows_in_level(g, histogram(g, visit.layer), first, 0) > 0:
        node.missing_branch = g.scratch.branch_of_code[0] = _gap_branch(g, slot)
    if g.policy.gain_ratio:
        while panels.level_value[first + WIDTH * (cut + 1)] <= node.threshold:
            cut += 1
        node.threshold = panels.level_value[first + WIDTH * cut]


@inlined
def _cut_entries(g: Growth, visit: Record, slot: int, node: Record) -> None:
    entries, known, cut = entries_of(g, visit, slot), count_known(g, visit, slot), int(g.found.cut[slot])
    branch_of_place, gap_branch = g.scratch.branch_of_place, _gap_branch(g, slot)
    for at in range(visit.rows):
        branch_of_place[entries[at] >> 1] = gap_branch if at >= known else int(at > cut)
    if known < visit.rows:
        node.missing_branch = gap_branch
    if g.policy.gain_ratio:
        node.threshold = _largest_value_up_to(g, slot, node.threshold)


@inlined
def _largest_value_up_to(g: Growth, slot: int, limit: float) -> float:
    columns, entries = g.columns, g.columns.entries[slot - g.columns.first_ordered]
    low, high = 0, len(entries)
    while high - low > 1:
        middle = (low + high) >> 1
        if cell(columns.cells, entries[middle] >> 1, columns.column_of[slot]) <= limit:
            low = middle
        else:
            high = middle
    return cell(columns.cells, entries[low] >> 1, columns.column_of[slot])


@inlined
def _assign_categories(g: Growth, visit: Record, slot: int, node: Record) -> int:
    count, has_gaps = search_categories(g, visit, slot)  # Later columns have overwritten its levels.
    panels, levels, links = g.columns.panels, g.scratch.levels, g.draft.links[g.status[0].n_links :]
    node.first_link, node.n_links = g.status[0].n_links, count - has_gaps
    node.missing_branch = levels[count - 1].branch if has_gaps else UNSEEN
    for at in range(count):
        source, branch = levels[at].source, levels[at].branch
        if slot < g.columns.first_ordered:
            g.scratch.branch_of_code[source] = branch
            category = panels.level_value[panels.first_lane[slot] + WIDTH * source]
        else:
            entries = entries_of(g, visit, slot)[source:]
            for step in range(int(levels[at].rows)):
                g.scratch.branch_of_place[entries[step] >> 1] = branch
            category = value_of(g, visit, slot, entries[0])
        if at < node.n_links:
            links[at].level, links[at].branch = int(category), branch
    return count - has_gaps if g.policy.multiway else 2
