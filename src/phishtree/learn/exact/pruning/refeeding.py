"""Send rows through a test that already exists, as subtree raising must."""

import numpy as np

from phishtree.learn.exact.partition import lay_out, move_rows
from phishtree.learn.exact.state import ROW_MASK, Growth, Record
from phishtree.learn.simd.strided import cell
from phishtree.learn.simd.views import copy
from phishtree.runtime.kernels import helper, inlined
from phishtree.tree.arrays import FRACTIONAL

NO_ROOM = -1

# A stretch of rows at a node.
FRAME = np.dtype(
    [
        ("node", "i8"),
        ("start", "i8"),
        ("rows", "i8"),
        ("top", "i8"),  # The first free place.
        ("weight", "f8"),
        ("scale", "f8"),
        ("stale", "?"),  # The node's counts, and its children's stretches, are for other rows than these.
        ("opened", "?"),
    ],
    align=True,
)


@inlined
def push(frames: np.ndarray, at: int, node: int, start: int, rows: int) -> Record:
    frame = frames[at]
    frame.node, frame.start, frame.rows, frame.opened = node, start, rows, False
    return frame


@inlined
def copy_rows(g: Growth, target: int, source: int, count: int) -> bool:
    """False if there is no room."""
    g.status[0].wanted_places = target + count
    if target + count > len(g.sample.items):
        return False
    copy(g.sample.items[target:], g.sample.items[source:], count)
    copy(g.sample.weights[target:], g.sample.weights[source:], count * g.sample.weighted)
    return True


@helper
def distribute(g: Growth, frame: Record, branch_of_level: np.ndarray) -> tuple[int, int]:
    """Part the rows among `scratch.branches`; give the number of branches or NO_ROOM, and of gaps spread.

    A one-branch-a-value test gets a further branch for each new level, which `scratch.levels` names.
    """
    node, items, branch_of_place = (
        g.draft.nodes[frame.node],
        g.sample.items[frame.start :],
        g.scratch.branch_of_place,
    )
    n_branches, spreading = node.n_children, False
    for place in range(frame.rows):
        value = cell(g.columns.cells, items[place] & ROW_MASK, node.column)
        if value != value:
            branch, spreading = node.missing_branch, node.missing_branch == FRACTIONAL
        elif node.n_links == 0:
            branch = value > node.threshold
        else:
            branch = _find_branch(g, node, int(value))
            if branch < 0 and not g.policy.multiway:
                branch = node.missing_branch
            elif branch < 0:
                if branch_of_level[int(value)] == 0:
                    branch_of_level[int(value)], g.scratch.levels[n_branches].source = n_branches, int(value)
                    n_branches += 1
                branch = branch_of_level[int(value)]
        branch_of_place[place] = branch
    for branch in range(node.n_children, n_branches):
        branch_of_level[g.scratch.levels[branch].source] = 0
    largest, n_gaps = lay_out(g, frame, n_branches, spreading)
    status = g.status[0]
    status.wanted_places, status.spread_column = (
        frame.start + frame.rows + (n_branches - 1) * n_gaps,
        node.column,
    )
    if status.wanted_places > len(g.sample.items):
        return NO_ROOM, 0
    move_rows(g, frame, n_branches, largest, n_gaps)
    return n_branches, n_gaps


@inlined
def _find_branch(g: Growth, node: Record, level: int) -> int:
    links, at, span = g.draft.links[node.first_link :], 0, node.n_links
    while span > 1:
        at += (span >> 1) * (links[at + (span >> 1)].level <= level)
        span -= span >> 1
    return links[at].branch if links[at].level == level else -1
