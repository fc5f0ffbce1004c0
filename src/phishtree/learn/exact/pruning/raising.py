"""The state of error-based pruning, and how it sends rows through a split that already exists, to raise a subtree."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.builder import TreeBuilder, make_leaf, reserve
from phishtree.learn.exact.partition import Partition, move_rows, plan_partition
from phishtree.learn.exact.sample import Sample, row_of
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.sorting import SortBuffers, ranked, sort
from phishtree.learn.simd.strided import StridedArray, cell
from phishtree.learn.simd.views import copy
from phishtree.runtime.kernels import helper, inlined

UNLISTED = -1

# A row range at a node: one entry of the stack that stands in for recursion.
FRAME = np.dtype(
    [
        ("node", "i8"),
        ("start", "i8"),
        ("n_rows", "i8"),
        ("first_free", "i8"),  # Where the sample's unused space begins.
        ("is_stale", "?"),  # The node's totals, and its children's row ranges, are for other rows than these.
        ("is_opened", "?"),  # Its children have been stacked.
    ],
    align=True,
)


class NewLevels(NamedTuple):
    """The levels that raising brings to a multiway split which has no branch for them yet."""

    branch_of_level: np.ndarray  # 0 for every other level.
    level_of_branch: np.ndarray
    sort_buffers: SortBuffers


class PrunerState(NamedTuple):
    cells: StridedArray
    sample: Sample
    builder: TreeBuilder
    partition: Partition
    multiway: bool
    # Without fractional instances, a subtree's totals simply add up, so only the rows new to it are sent down it.
    has_fractional: bool
    confidence: float
    z: float  # The normal quantile at 1 - confidence.
    frames: np.ndarray
    expected_errors: np.ndarray  # By node: of its pruned subtree.
    class_weights: np.ndarray  # Of a leaf, with the rows that raising would bring it.
    new_levels: NewLevels
    decision: np.ndarray  # Empty unless the pruning is watched: see `error_prune`.


@inlined
def set_frame(state: PrunerState, depth: int, node: int, start: int, n_rows: int) -> Record:
    frame = state.frames[depth]
    frame.node, frame.start, frame.n_rows, frame.is_opened = node, start, n_rows, False
    return frame


@inlined
def copy_rows(state: PrunerState, target: int, source: int, n_rows: int) -> bool:
    """False if the sample is too short."""
    sample = state.sample
    state.partition.plan[0].end = target + n_rows
    if target + n_rows > len(sample.rows):
        return False
    copy(sample.rows[target:], sample.rows[source:], n_rows)
    if sample.weighted:
        copy(sample.weights[target:], sample.weights[source:], n_rows)
    return True


@helper
def partition_by_split(state: PrunerState, frame: Record) -> bool:
    """Partition the frame's rows as its node's split says. False if the sample is too short.

    A multiway split gets a further branch for each new level, which `new_levels.level_of_branch` names.
    """
    node, items = state.builder.nodes[frame.node], state.sample.rows[frame.start :]
    branch_of_level, level_of_branch = state.new_levels.branch_of_level, state.new_levels.level_of_branch
    n_branches = node.n_children
    for position in range(frame.n_rows):
        value = cell(state.cells, row_of(items[position]), node.column)
        if np.isnan(value):
            branch = node.missing_branch
        elif node.n_levels == 0:
            branch = value > node.threshold
        else:
            level = int(value)
            branch = _find_branch(state.builder, node, level)
            if branch == UNLISTED and not state.multiway:
                branch = node.missing_branch
            elif branch == UNLISTED:
                if branch_of_level[level] == 0:
                    branch_of_level[level], level_of_branch[n_branches] = n_branches, level
                    n_branches += 1
                branch = branch_of_level[level]
        state.partition.branch_of_row[position] = branch
    for branch in range(node.n_children, n_branches):
        branch_of_level[level_of_branch[branch]] = 0
    if not plan_partition(state.partition, state.sample, frame, node, n_branches):
        return False
    move_rows(state.partition, state.sample)
    return True


@inlined
def _find_branch(builder: TreeBuilder, node: Record, level: int) -> int:
    """A binary search of the node's levels."""
    listed = builder.level_branches[node.first_level :]
    if level < node.n_levels and listed[level].level == level:  # Usual where the node has seen every level.
        return listed[level].branch
    low, length = 0, node.n_levels
    while length > 1:
        half = length >> 1
        low += half * (listed[low + half].level <= level)
        length -= half
    return listed[low].branch if listed[low].level == level else UNLISTED


@inlined
def add_new_branches(state: PrunerState, node: Record) -> bool:
    """After `partition_by_split`, give the node a leaf for each new level. False if the builder is too short.

    Children stay in order of level, so `branch_of_child` then says which of the partition's branches each has.
    """
    n_branches, n_old = state.partition.plan[0].n_branches, node.n_children
    builder, levels, buffers = state.builder, state.new_levels.level_of_branch, state.new_levels.sort_buffers
    if n_branches == n_old:
        for branch in range(n_branches):
            buffers.order[branch] = branch
        return True
    if not reserve(builder, n_branches):
        return False
    for branch in range(n_old):
        levels[branch] = builder.level_branches[node.first_level + branch].level
    sort(levels, n_branches, buffers)
    usage, old_missing_branch = builder.usage[0], node.missing_branch
    for child in range(n_branches):
        branch = branch_of_child(state, child)
        listed = builder.level_branches[usage.n_levels + child]
        listed.level, listed.branch = levels[branch], child
        if branch < n_old:
            copy(builder.nodes[usage.n_nodes + child :], builder.nodes[node.first_child + branch :], 1)
        else:
            make_leaf(builder.nodes[usage.n_nodes + child])
        if branch == old_missing_branch:
            node.missing_branch = child
    node.first_child, node.first_level = usage.n_nodes, usage.n_levels
    node.n_children = node.n_levels = n_branches
    usage.n_nodes += n_branches
    usage.n_levels += n_branches
    return True


@inlined
def branch_of_child(state: PrunerState, child: int) -> int:
    return ranked(state.new_levels.sort_buffers, child)
