"""C4.5's error-based pruning, with subtree raising.

Bottom-up, each node becomes whichever expects the fewest errors: a leaf, the subtree it is, or its heaviest
child's subtree fed all of the node's rows. It borrows a grower's memory and its ways of moving rows.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from phishtree.learn.draft import Draft, lengthened, make_leaf
from phishtree.learn.exact.encoding.encoder import Encoded
from phishtree.learn.exact.grower import Grower
from phishtree.learn.exact.nodes import DONE, FULL, PAUSED
from phishtree.learn.exact.pruning.error_estimate import expected_errors
from phishtree.learn.exact.pruning.refeeding import FRAME, NO_ROOM, copy_rows, distribute, push
from phishtree.learn.exact.sample import copy_stretch
from phishtree.learn.exact.state import Growth, Policy, Record, Sample
from phishtree.learn.exact.totals import total_classes
from phishtree.learn.simd.sorting import ranked, sort
from phishtree.learn.simd.views import by_reference, copy
from phishtree.runtime.kernels import helper, inlined, kernel
from phishtree.runtime.threads import checkpoint

TOLERANCE = 1e-6
# The simpler choice wins unless it expects this many errors more.
SLACK = 0.1 + TOLERANCE
ROWS_BETWEEN_PAUSES = 2_000_000


class Pruning(NamedTuple):
    g: Growth
    confidence: float
    z: float
    spreads: bool  # If not, a subtree's counts simply add up, and only rows new to it need feeding.
    frames: np.ndarray
    expected: np.ndarray  # By node: the errors that its pruned subtree expects.
    branch_of_level: np.ndarray  # For levels that a test has no branch for yet; otherwise 0.


def error_prune(draft: Draft, encoded: Encoded, sample: Sample, policy: Policy, confidence: float) -> Draft:
    """`sample` holds the training rows. Unless gaps are spread, they must lie as growing left them."""
    n_rows, spreads = len(sample.items), policy.spreads and encoded.has_gaps
    grower = Grower(encoded, sample, policy)
    roomy = copy_stretch(sample._replace(entries=sample.entries[:0]), 0, n_rows, 2 * n_rows)
    grower.state = grower.state._replace(draft=draft, sample=roomy)
    grower.status["n_nodes"], grower.status["n_links"] = len(draft.nodes), len(draft.links)
    frames, expected = np.zeros(1, FRAME), np.empty(0)
    frames["rows"], frames["top"], frames["stale"] = n_rows, n_rows, spreads
    z, branch_of_level = NormalDist().inv_cdf(1 - confidence), np.zeros(encoded.most_categories, np.int64)
    n_frames, outcome = 1, FULL
    while outcome != DONE:
        checkpoint()
        grower.make_room()
        room = len(grower.state.draft.nodes)
        frames = lengthened(frames, n_frames, 2 * room + 2 * n_rows)
        expected = lengthened(expected, len(expected), room)
        job = Pruning(grower.state, float(confidence), z, spreads, frames, expected, branch_of_level)
        outcome, n_frames = _prune(job, n_frames, ROWS_BETWEEN_PAUSES)
    return grower.draft()


@kernel
def _prune(pruning: Pruning, n_frames: int, row_budget: int) -> tuple[int, int]:
    job = by_reference(pruning)
    while n_frames > 0:
        frame = job.frames[n_frames - 1]
        if row_budget < 0:
            return PAUSED, n_frames
        row_budget -= frame.rows
        after = _decide(job, n_frames) if frame.opened else _open(job, n_frames)
        if after == NO_ROOM:
            return FULL, n_frames
        n_frames = after
    return DONE, 0


@helper
def _open(job: Pruning, n_frames: int) -> int:
    """Stack the top frame's children, first recounting the node and parting its rows if they are new to it."""
    g, frame = job.g, job.frames[n_frames - 1]
    node, top = g.draft.nodes[frame.node], frame.top
    if frame.stale:
        total_classes(g, frame, g.draft.sums[frame.node])
        node.weight = frame.weight
    if frame.stale and node.n_children > 0:
        # Spreading changes weights, and the node will want its own rows again.
        rows = push(job.frames, n_frames, frame.node, top if job.spreads else frame.start, frame.rows)
        if job.spreads and not copy_rows(g, top, frame.start, frame.rows):
            return NO_ROOM
        n_branches, n_gaps = distribute(g, rows, job.branch_of_level)
        if n_branches == NO_ROOM or not _adopt_branches(job, node, n_branches):
            return NO_ROOM
        for child in range(n_branches):
            branch, record = (
                g.scratch.branches[ranked(g.scratch.sorter, child)],
                g.draft.nodes[node.first_child + child],
            )
            record.start, record.rows = rows.start + branch.start, branch.rows + n_gaps
            top = max(top, record.start + record.rows)
    frame.opened = True
    for child in range(node.first_child, node.first_child + node.n_children):
        below = push(job.frames, n_frames, child, g.draft.nodes[child].start, g.draft.nodes[child].rows)
        below.top, below.stale = top, frame.stale
        n_frames += 1
    return n_frames


@inlined
def _adopt_branches(job: Pruning, node: Record, n_branches: int) -> bool:
    """Give a leaf to each level new to the test. Leave the branches ranked by level in the sorter."""
    g, status, n_old = job.g, job.g.status[0], node.n_children
    keys, sorter, nodes, links = g.scratch.keys, g.scratch.sorter, g.draft.nodes, g.draft.links
    if n_branches == n_old:
        for branch in range(n_branches):
            sorter.order[branch] = branch
        return True
    status.wanted_branches = n_branches
    if status.n_nodes + n_branches > len(nodes) or status.n_links + n_branches > len(links):
        return False
    for branch in range(n_branches):
        keys[branch] = links[node.first_link + branch].level if branch < n_old else g.scratch.levels[branch].source
    sort(keys, n_branches, sorter)
    gap_branch = node.missing_branch
    for child in range(n_branches):
        link, branch = links[status.n_links + child], ranked(sorter, child)
        link.level, link.branch = keys[branch], child
        if branch < n_old:
            copy(nodes[status.n_nodes + child :], nodes[node.first_child + branch :], 1)
        else:
            make_leaf(nodes[status.n_nodes + child])
        if branch == gap_branch:
            node.missing_branch = child
    node.first_child, node.first_link = status.n_nodes, status.n_links
    node.n_children = node.n_links = n_branches
    status.n_nodes, status.n_links = status.n_nodes + n_branches, status.n_links + n_branches
    return True


@helper
def _decide(job: Pruning, n_frames: int) -> int:
    g, frame = job.g, job.frames[n_frames - 1]
    nodes, node = g.draft.nodes, g.draft.nodes[frame.node]
    as_leaf, as_it_is, heaviest = _expected_of(job, g.draft.sums[frame.node]), 0.0, node.first_child
    for child in range(node.first_child, node.first_child + node.n_children):
        as_it_is += job.expected[child]
        if nodes[child].weight > nodes[heaviest].weight - TOLERANCE:  # Of equal branches, J48 raises the last.
            heaviest = child
    as_raised = as_leaf
    if node.n_children > 0 and nodes[heaviest].n_children > 0:
        as_raised = _feed(job, n_frames, heaviest, as_it_is + SLACK)
        if as_raised == NO_ROOM:
            return NO_ROOM
    if node.n_children == 0 or as_leaf < min(as_it_is, as_raised) + SLACK:
        node.n_children, job.expected[frame.node] = 0, as_leaf
    elif as_raised < as_it_is + SLACK:
        copy(nodes[frame.node :], nodes[heaviest:], 1)
        node.start, node.rows, frame.opened, frame.stale = frame.start, frame.rows, False, True
        return n_frames
    else:
        job.expected[frame.node] = as_it_is
    return n_frames - 1


@helper
def _feed(job: Pruning, floor: int, child: int, too_many: float) -> float:
    """The errors that a child's subtree expects with all its parent's rows; it gives up at `too_many`."""
    g, parent, sums = job.g, job.frames[floor - 1], job.g.scratch.totals
    own, start, errors = g.draft.nodes[child], parent.top, 0.0
    before, skipped = parent.rows, 0
    if not job.spreads:
        before, skipped, errors = own.start - parent.start, own.rows, job.expected[child]
    after = parent.rows - before - skipped
    if not (copy_rows(g, start, parent.start, before) and copy_rows(g, start + before, own.start + skipped, after)):
        return NO_ROOM
    push(job.frames, floor, child, start, before + after)
    n_frames = floor + 1
    while n_frames > floor and errors < too_many:
        n_frames -= 1
        frame = job.frames[n_frames]
        if frame.node < 0 or g.draft.nodes[frame.node].n_children == 0:
            total_classes(g, frame, sums)
            if frame.node >= 0 and not job.spreads:
                errors -= job.expected[frame.node]
                for label in range(g.sample.n_classes):
                    sums[label] += g.draft.sums[frame.node][label]
            errors += _expected_of(job, sums)
            continue
        node, start = g.draft.nodes[frame.node], frame.start
        n_branches, n_gaps = distribute(g, frame, job.branch_of_level)
        if n_branches == NO_ROOM:
            return NO_ROOM
        for first in (True, False):  # In the order of their stretches, so that the last can widen.
            for at in range(n_branches):
                branch = g.scratch.branches[at]
                if branch.rows > 0 and (branch.start == 0) == first:
                    below = node.first_child + at if at < node.n_children else -1
                    push(job.frames, n_frames, below, start + branch.start, branch.rows + n_gaps)
                    n_frames += 1
    return errors


@inlined
def _expected_of(job: Pruning, sums: np.ndarray) -> float:
    weight, most = 0.0, 0.0
    for label in range(job.g.sample.n_classes):
        weight, most = weight + sums[label], max(most, sums[label])
    return expected_errors(weight, weight - most, job.confidence, job.z) if weight >= TOLERANCE else 0.0
