"""C4.5's error-based pruning, with subtree raising.

Bottom-up, each node becomes whichever expects the fewest errors: a leaf, the subtree that it is, or its heaviest
child's subtree given all of the node's rows.
"""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from phishtree.learn.builder import TreeBuilder, enlarged, lengthened, without_spare
from phishtree.learn.exact.encoding.encoder import EncodedTable
from phishtree.learn.exact.growth import DONE, OUT_OF_SPACE, PAUSED
from phishtree.learn.exact.node_totals import total_classes, weight_and_errors
from phishtree.learn.exact.partition import branch_in_order, make_partition
from phishtree.learn.exact.policy import J48_TOLERANCE, Policy
from phishtree.learn.exact.pruning.error_estimate import expected_errors
from phishtree.learn.exact.pruning.raising import (
    FRAME,
    NewLevels,
    PrunerState,
    add_new_branches,
    branch_of_child,
    copy_rows,
    partition_by_split,
    set_frame,
)
from phishtree.learn.exact.sample import Sample, copy_range, with_capacity
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.sorting import make_sort_buffers
from phishtree.learn.simd.views import by_reference, copy
from phishtree.runtime.kernels import helper, inlined, kernel
from phishtree.runtime.threads import checkpoint

# The simpler choice wins unless it expects this many errors more.
SLACK = 0.1 + J48_TOLERANCE
ROWS_BETWEEN_PAUSES = 2_000_000
# In place of a number of frames or of errors: an array was too short.
NO_SPACE = -1
# As a frame's node: a branch that raising would add.
NEW_LEAF = -1
KEPT, PRUNED, RAISED = range(3)


def error_prune(
    builder: TreeBuilder,
    encoded: EncodedTable,
    sample: Sample,
    policy: Policy,
    confidence: float,
    watch: Callable[[np.ndarray], None] | None = None,
) -> TreeBuilder:
    """`sample` holds the training rows. Without fractional instances, they must lie as growing left them.

    `watch` is told of each decision: the split's score, the outcome, and the errors expected of a leaf, of the
    subtree, and of the raised branch (NaN if that is a leaf).
    """
    n_rows = len(sample.rows)
    state = _make_state(builder, encoded, sample, policy, confidence)
    if watch:
        state = state._replace(decision=np.full(5, np.nan))
    n_frames, outcome = 1, OUT_OF_SPACE
    while outcome != DONE:
        checkpoint()
        builder, plan = enlarged(state.builder), state.partition.plan[0]
        state = state._replace(
            builder=builder,
            sample=with_capacity(state.sample, int(plan["end"]), encoded, int(plan["column"])),
            frames=lengthened(state.frames, n_frames, 2 * len(builder.nodes) + 2 * n_rows),
            expected_errors=lengthened(state.expected_errors, len(state.expected_errors), len(builder.nodes)),
        )
        outcome, n_frames = _prune(state, n_frames, 0 if watch else ROWS_BETWEEN_PAUSES)
        if watch and not np.isnan(state.decision[0]):
            watch(state.decision)
            state.decision.fill(np.nan)
    return without_spare(state.builder)


def _make_state(
    builder: TreeBuilder, encoded: EncodedTable, sample: Sample, policy: Policy, confidence: float
) -> PrunerState:
    n_rows = len(sample.rows)
    most_branches = min(encoded.most_levels, n_rows) + 2
    has_fractional = policy.fractional_missing and encoded.has_missing
    builder.usage["n_wanted"] = 0
    root = np.zeros(1, FRAME)
    root["n_rows"], root["first_free"], root["is_stale"] = n_rows, n_rows, has_fractional
    return PrunerState(
        cells=encoded.features.cells,
        sample=copy_range(sample._replace(sorted_index=sample.sorted_index[:0]), 0, n_rows, 2 * n_rows),
        builder=builder,
        partition=make_partition(n_rows, most_branches),
        multiway=policy.multiway,
        has_fractional=has_fractional,
        confidence=float(confidence),
        z=NormalDist().inv_cdf(1 - confidence),
        frames=root,
        expected_errors=np.empty(0),
        class_weights=np.empty(sample.n_outputs),
        new_levels=NewLevels(
            np.zeros(encoded.most_levels, np.int64), np.empty(most_branches, np.int64), make_sort_buffers(most_branches)
        ),
        decision=np.empty(0),
    )


@kernel
def _prune(pruner_state: PrunerState, n_frames: int, row_budget: int) -> tuple[int, int]:
    """Work off the stack of frames. Give why it stopped, and the number of frames to resume with."""
    state = by_reference(pruner_state)
    while n_frames > 0:
        frame = state.frames[n_frames - 1]
        if row_budget < 0:
            return PAUSED, n_frames
        row_budget -= frame.n_rows
        n_left = _decide(state, n_frames) if frame.is_opened else _open(state, n_frames)
        if n_left == NO_SPACE:
            return OUT_OF_SPACE, n_frames
        n_frames = n_left
    return DONE, 0


@helper
def _open(state: PrunerState, n_frames: int) -> int:
    """Stack the top frame's children, first totalling the node and partitioning its rows if they are new to it."""
    frame, nodes = state.frames[n_frames - 1], state.builder.nodes
    node, first_free = nodes[frame.node], frame.first_free
    if frame.is_stale:
        total_classes(state.sample, frame, state.builder.sums[frame.node])
        node.weight, _ = weight_and_errors(state.builder.sums[frame.node])
    if frame.is_stale and node.n_children > 0:
        start = frame.start
        if state.has_fractional:  # Partitioning changes weights, and the node will want its own rows again.
            start = first_free
            if not copy_rows(state, start, frame.start, frame.n_rows):
                return NO_SPACE
        rows = set_frame(state, n_frames, frame.node, start, frame.n_rows)
        if not (partition_by_split(state, rows) and add_new_branches(state, node)):
            return NO_SPACE
        plan = state.partition.plan[0]
        for number in range(node.n_children):
            child, branch = nodes[node.first_child + number], state.partition.branches[branch_of_child(state, number)]
            child.start, child.n_rows = start + branch.start, branch.n_rows + plan.n_fractional
        first_free = max(first_free, plan.end)
    frame.is_opened = True
    for index in range(node.first_child, node.first_child + node.n_children):
        below = set_frame(state, n_frames, index, nodes[index].start, nodes[index].n_rows)
        below.first_free, below.is_stale = first_free, frame.is_stale
        n_frames += 1
    return n_frames


@helper
def _decide(state: PrunerState, n_frames: int) -> int:
    """Choose for the top frame, whose children are pruned. A raised subtree stays on the stack, to be pruned again."""
    frame, nodes = state.frames[n_frames - 1], state.builder.nodes
    node = nodes[frame.node]
    as_leaf = _expected_at_leaf(state, state.builder.sums[frame.node])
    as_it_is, heaviest = 0.0, node.first_child
    for child in range(node.first_child, node.first_child + node.n_children):
        as_it_is += state.expected_errors[child]
        if nodes[child].weight > nodes[heaviest].weight - J48_TOLERANCE:  # Of equal branches, J48 raises the last.
            heaviest = child
    as_raised = as_leaf
    is_watched = len(state.decision) > 0 and node.n_children > 0
    can_raise = node.n_children > 0 and nodes[heaviest].n_children > 0
    if can_raise:
        as_raised = _expected_if_raised(state, n_frames, heaviest, np.inf if is_watched else as_it_is + SLACK)
        if as_raised == NO_SPACE:
            return NO_SPACE
    outcome = RAISED if as_raised < as_it_is + SLACK else KEPT
    if node.n_children == 0 or as_leaf < min(as_it_is, as_raised) + SLACK:
        outcome = PRUNED
    if is_watched:
        decision = state.decision
        decision[0], decision[1] = node.score, float(outcome)
        decision[2], decision[3], decision[4] = as_leaf, as_it_is, as_raised if can_raise else np.nan
    if outcome == PRUNED:
        node.n_children = 0
        state.expected_errors[frame.node] = as_leaf
    elif outcome == RAISED:
        copy(nodes[frame.node :], nodes[heaviest:], 1)
        node.start, node.n_rows = frame.start, frame.n_rows
        frame.is_opened, frame.is_stale = False, True
        return n_frames
    else:
        state.expected_errors[frame.node] = as_it_is
    return n_frames - 1


@helper
def _expected_if_raised(state: PrunerState, base: int, child: int, too_many: float) -> float:
    """The errors that a child's subtree expects with all its parent's rows. It gives up at `too_many`.

    The parent is the top of `base` frames, and the stack above it is used to walk the subtree.
    """
    parent, own = state.frames[base - 1], state.builder.nodes[child]
    n_before, n_skipped, errors = parent.n_rows, 0, 0.0
    if not state.has_fractional:  # The child's own rows are already counted.
        n_before, n_skipped, errors = own.start - parent.start, own.n_rows, state.expected_errors[child]
    n_after, start = parent.n_rows - n_before - n_skipped, parent.first_free
    if not copy_rows(state, start, parent.start, n_before):
        return NO_SPACE
    if not copy_rows(state, start + n_before, own.start + n_skipped, n_after):
        return NO_SPACE
    set_frame(state, base, child, start, n_before + n_after)
    n_frames = base + 1
    while n_frames > base and errors < too_many:
        n_frames -= 1
        frame = state.frames[n_frames]
        if frame.node == NEW_LEAF or state.builder.nodes[frame.node].n_children == 0:
            errors = _add_leaf_errors(state, frame, errors)
        elif partition_by_split(state, frame):
            n_frames = _stack_branches(state, n_frames, state.builder.nodes[frame.node])
        else:
            return NO_SPACE
    return errors


@inlined
def _add_leaf_errors(state: PrunerState, frame: Record, errors: float) -> float:
    class_weights = state.class_weights
    total_classes(state.sample, frame, class_weights)
    if frame.node != NEW_LEAF and not state.has_fractional:  # The rows join those that the leaf has.
        errors -= state.expected_errors[frame.node]
        for label in range(len(class_weights)):
            class_weights[label] += state.builder.sums[frame.node][label]
    return errors + _expected_at_leaf(state, class_weights)


@inlined
def _stack_branches(state: PrunerState, n_frames: int, node: Record) -> int:
    """In the order of their row ranges, so that the top frame's range is the last and can widen."""
    plan, branches = state.partition.plan[0], state.partition.branches
    for order in range(plan.n_branches):
        branch = branch_in_order(plan, order)
        if branches[branch].n_rows > 0:
            below = node.first_child + branch if branch < node.n_children else NEW_LEAF
            n_rows = branches[branch].n_rows + plan.n_fractional
            set_frame(state, n_frames, below, plan.start + branches[branch].start, n_rows)
            n_frames += 1
    return n_frames


@inlined
def _expected_at_leaf(state: PrunerState, class_weights: np.ndarray) -> float:
    weight, errors = weight_and_errors(class_weights)
    return expected_errors(weight, errors, state.confidence, state.z) if weight >= J48_TOLERANCE else 0.0
