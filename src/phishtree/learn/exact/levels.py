"""Tabulate a categorical column at a node, from its histogram or from its sorted rows."""

import numpy as np

from phishtree.learn.exact.histograms import histogram, in_level, rows_in_level
from phishtree.learn.exact.ordered_cuts import count_known, entries_of
from phishtree.learn.exact.state import ROW_BITS, Growth, Record
from phishtree.runtime.kernels import helper, inlined


@inlined
def sums_of(g: Growth, level: int) -> np.ndarray:
    """A listed level's amounts, one for each class present."""
    return g.scratch.level_sums[level * g.status[0].n_present :]


@helper
def list_levels(g: Growth, visit: Record, slot: int) -> tuple[int, bool]:
    """Fill `scratch.levels`. Give how many are listed, and whether the last of them is the gaps.

    A level's `source` is its code, or where its run starts in the sorted list.
    """
    if slot < g.columns.first_ordered:
        return _from_histogram(g, visit, slot)
    return _from_runs(g, visit, slot), count_known(g, visit, slot) < visit.rows


@inlined
def _from_histogram(g: Growth, visit: Record, slot: int) -> tuple[int, bool]:
    panels, counts, count = g.columns.panels, histogram(g, visit.layer), 0
    first, depth = panels.first_lane[slot], panels.n_levels[slot] + panels.first_level
    for step in range(panels.first_level, depth + panels.first_level):
        code = step if step < depth else 0
        level, sums = g.scratch.levels[count], sums_of(g, count)
        level.source, level.rows, level.weight = code, rows_in_level(g, counts, first, code), 0.0
        for at in range(g.status[0].n_present):
            sums[at] = in_level(counts[g.scratch.planes[at]], first, code)
            level.weight += sums[at]
        if g.sample.n_classes == 0:
            level.weight = in_level(counts[1 + g.sample.weighted], first, code)
            sums[0] -= level.weight * (g.draft.sums[visit.node][0] - visit.centre)
        count += level.rows > 0
    return count, g.scratch.levels[count - 1].source < panels.first_level


@inlined
def _from_runs(g: Growth, visit: Record, slot: int) -> int:
    sample, entries, count = g.sample, entries_of(g, visit, slot), 0
    level, sums = g.scratch.levels[0], sums_of(g, 0)
    for at in range(visit.rows):
        if entries[at] & 1:
            level, sums = g.scratch.levels[count], sums_of(g, count)
            level.source, level.rows, level.weight = at, 0.0, 0.0
            for present in range(g.status[0].n_present):
                sums[present] = 0.0
            count += 1
        place = entries[at] >> 1
        weight = sample.weights[visit.start + place] if sample.weighted else 1.0
        level.rows += 1.0
        level.weight += weight
        amount = g.scratch.deviations[place] if sample.n_classes == 0 else weight
        sums[g.scratch.place_of_class[sample.items[visit.start + place] >> ROW_BITS]] += amount
    return count
