"""A node's rows by level, for every counted column.

A histogram has a *plane* for each class (in regression, one for the targets) and, where they cannot be had
by adding those up, one for rows and one for weight. Counts are cumulative: a level includes those below it.
"""

import numpy as np

from phishtree.learn.exact.criteria import term
from phishtree.learn.exact.state import Growth, Record
from phishtree.learn.simd.vectors import WIDTH, broadcast, load
from phishtree.runtime.kernels import helper, inlined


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


@inlined
def rows_and_weight(g: Growth, counts: np.ndarray, lane: int) -> tuple:
    """The rows and the weight up to a level, for a whole panel. With whole weights, weight stands for rows."""
    if g.sample.n_classes == 0:
        return load(counts[1], lane), load(counts[1 + g.sample.weighted], lane)
    weight = broadcast(0.0)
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
