"""Move a node's rows into one row range for each child, keeping every sorted index in order.

The largest child's range comes first and is grown last. So the current node's range is always the last in use,
and has space to widen when it copies its fractional instances into every child.
"""

from typing import NamedTuple

import numpy as np

from phishtree.learn.exact.encoding.presorting import carry_new_value_flags
from phishtree.learn.exact.sample import Sample
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.compress import compress_copy, compress_words
from phishtree.learn.simd.masked import is_odd, masked_load, to_bitmask
from phishtree.learn.simd.vectors import WIDTH
from phishtree.learn.simd.views import copy, viewed_like
from phishtree.learn.simd.words import N_WORDS, gather_words, load_words, low_bits, with_low_bits
from phishtree.runtime.kernels import helper, inlined
from phishtree.tree.arrays import FRACTIONAL

BRANCH = np.dtype(
    [
        ("n_rows", "i8"),  # This and `weight` leave out the fractional instances.
        ("weight", "f8"),
        ("start", "i8"),  # From the start of the node's range.
        ("rows_to_left", "i8"),  # As in a NODE_TASK.
        ("n_written", "i8"),
        ("last_run", "i8"),  # The run of equal values that its last sorted entry came from.
    ]
)

# The split that is being carried out.
PLAN = np.dtype(
    [
        ("column", "i8"),
        ("start", "i8"),  # The node's row range.
        ("n_rows", "i8"),
        ("n_branches", "i8"),
        ("largest", "i8"),  # The branch with the most rows.
        ("n_fractional", "i8"),  # Rows that go down every branch.
        ("end", "i8"),  # Where the children's ranges will end. The sample must reach this far.
    ]
)


class Partition(NamedTuple):
    branch_of_row: np.ndarray  # By position: a branch, or FRACTIONAL. The caller fills this in.
    plan: np.ndarray  # One PLAN.
    branches: np.ndarray
    new_position: np.ndarray  # By position.
    second_position: np.ndarray  # The same for the smaller side, when both of two branches get fractional instances.
    spare: np.ndarray  # Holds nothing between partitions, so a split search may use the same memory.


def make_partition(n_rows: int, most_branches: int) -> Partition:
    return Partition(
        branch_of_row=np.empty(n_rows, np.int32),
        plan=np.zeros(1, PLAN),
        branches=np.empty(most_branches + 1, BRANCH),
        new_position=np.empty(n_rows, np.uint32),
        second_position=np.empty(n_rows, np.uint32),
        spare=np.empty(n_rows, np.int64),
    )


@helper
def plan_partition(partition: Partition, sample: Sample, rows: Record, node: Record, n_branches: int) -> bool:
    """Give each branch its size and start, for the range `rows`. False if the sample is too short for them."""
    plan, branches = partition.plan[0], partition.branches
    plan.column, plan.start, plan.n_rows, plan.n_branches = node.column, rows.start, rows.n_rows, n_branches
    _count_branches(partition, sample, node.missing_branch == FRACTIONAL)
    largest = 0
    for branch in range(1, n_branches):
        if branches[branch].n_rows > branches[largest].n_rows:
            largest = branch
    branches[largest].start = 0
    end = branches[largest].n_rows + plan.n_fractional
    for branch in range(n_branches):
        if branch != largest:
            branches[branch].start = end
            end += branches[branch].n_rows + plan.n_fractional
    plan.largest, plan.end = largest, plan.start + end
    return plan.end <= len(sample.rows)


@inlined
def branch_in_order(plan: Record, order: int) -> int:
    """The branches in the order of their row ranges: the largest, then the rest."""
    return plan.largest if order == 0 else order - (order <= plan.largest)


@inlined
def _count_branches(partition: Partition, sample: Sample, fractional: bool) -> None:
    plan, branches, branch_of_row = partition.plan[0], partition.branches, partition.branch_of_row
    n_fractional = 0
    if plan.n_branches == 2 and not fractional:
        n_right = 0
        for position in range(plan.n_rows):
            n_right += branch_of_row[position]
        branches[0].n_rows, branches[1].n_rows = plan.n_rows - n_right, n_right
    elif plan.n_branches == 2 and sample.weighted:  # The same as below, with no branch to mispredict.
        weights = sample.weights[plan.start :]
        n_left = n_right = 0
        left_weight = right_weight = 0.0
        for position in range(plan.n_rows):
            is_left, is_right = branch_of_row[position] == 0, branch_of_row[position] == 1
            n_left, left_weight = n_left + is_left, left_weight + is_left * weights[position]
            n_right, right_weight = n_right + is_right, right_weight + is_right * weights[position]
        branches[0].n_rows, branches[0].weight = n_left, left_weight
        branches[1].n_rows, branches[1].weight = n_right, right_weight
        n_fractional = plan.n_rows - n_left - n_right
    else:
        for branch in range(plan.n_branches):
            branches[branch].n_rows, branches[branch].weight = 0, 0.0
        adds_weights = fractional and sample.weighted
        for position in range(plan.n_rows):
            branch = branch_of_row[position]
            if branch == FRACTIONAL:
                n_fractional += 1
                continue
            branches[branch].n_rows += 1
            if adds_weights:
                branches[branch].weight += sample.weights[plan.start + position]
    plan.n_fractional = n_fractional


@helper
def move_rows(partition: Partition, sample: Sample) -> None:
    """Carry out the plan on the sample's rows, targets and weights."""
    plan = partition.plan[0]
    if plan.n_branches > 2:
        _number_multiway(partition)
    _move(partition, sample.rows[plan.start :])
    if sample.is_regression:
        _move(partition, sample.targets[plan.start :])
    if sample.weighted:
        _move(partition, sample.weights[plan.start :])
    if plan.n_fractional:
        _scale_fractional_weights(partition, sample.weights[plan.start :])


@helper
def move_sorted_index(partition: Partition, sample: Sample, skipped: int) -> None:
    """Carry out the plan on the sorted indexes, after `move_rows`. `skipped` has a bit for each that is not needed."""
    plan = partition.plan[0]
    if len(sample.sorted_index) == 0:
        return
    if _is_two_way(plan):
        _number_two_way(partition)
    elif plan.n_branches == 2:
        _number_both_sides(partition)
    for feature in range(len(sample.sorted_index)):
        index = sample.sorted_index[feature][plan.start :]
        if skipped & 1:
            pass
        elif _is_two_way(plan):
            _move_index_two_way(partition, index)
        elif plan.n_branches == 2:
            _move_index_to_both_sides(partition, index)
        else:
            _move_index_multiway(partition, index)
        skipped >>= 1


@inlined
def _is_two_way(plan: Record) -> bool:
    return plan.n_branches == 2 and plan.n_fractional == 0


@inlined
def _move(partition: Partition, values: np.ndarray) -> None:
    if _is_two_way(partition.plan[0]):
        _move_two_way(partition, values)
    elif partition.plan[0].n_branches == 2:
        _move_to_both_sides(partition, values)
    else:
        _move_multiway(partition, values)


# Two branches and no fractional instances: the larger side closes up in place, and the smaller waits in `spare`.


@inlined
def _number_two_way(partition: Partition) -> None:
    """Fill `new_position` with `position << 1 | is on the smaller side`."""
    branch_of_row, new_position = partition.branch_of_row, partition.new_position
    largest = partition.plan[0].largest
    n_small = 0
    for position in range(partition.plan[0].n_rows):
        is_small = branch_of_row[position] ^ largest
        new_position[position] = (n_small if is_small else position - n_small) << 1 | is_small
        n_small += is_small


@helper
def _move_two_way(partition: Partition, values: np.ndarray) -> None:
    spare, branch_of_row = viewed_like(partition.spare, values), partition.branch_of_row
    n_rows, largest = partition.plan[0].n_rows, partition.plan[0].largest
    n_large = n_small = 0
    for start in range(0, n_rows, WIDTH):
        lanes = (1 << min(n_rows - start, WIDTH)) - 1
        small = to_bitmask(is_odd(branch_of_row, start, lanes)) ^ (lanes * largest)
        n_small = compress_copy(spare, n_small, values, start, lanes, small)
        n_large = compress_copy(values, n_large, values, start, lanes, lanes - small)
    copy(values[n_large:], spare, n_small)


@inlined
def _move_index_two_way(partition: Partition, index: np.ndarray) -> None:
    spare, new_position = viewed_like(partition.spare, index), partition.new_position
    n_rows = partition.plan[0].n_rows
    n_large = n_small = large_carry = small_carry = 0
    for start in range(0, n_rows, N_WORDS):
        lanes = (1 << min(n_rows - start, N_WORDS)) - 1
        entries = load_words(index, start, lanes)
        moved = gather_words(new_position, index, start, lanes)
        small = low_bits(moved)
        large = lanes - small
        large_flags, large_carry = carry_new_value_flags(low_bits(entries), large, large_carry)
        small_flags, small_carry = carry_new_value_flags(low_bits(entries), small, small_carry)
        moved = with_low_bits(moved, large_flags | small_flags)
        n_large = compress_words(index, n_large, moved, large)
        n_small = compress_words(spare, n_small, moved, small)
    copy(index[n_large:], spare, n_small)


# Two branches with fractional instances. Each child's copies of those follow its own rows.


@inlined
def _number_both_sides(partition: Partition) -> None:
    """Give each side a table of `position << 1 | goes there`."""
    plan, branch_of_row = partition.plan[0], partition.branch_of_row
    in_large, in_small, largest = partition.new_position, partition.second_position, plan.largest
    large_rows, small_rows = partition.branches[largest].n_rows, partition.branches[1 - largest].n_rows
    n_large = n_small = 0
    for position in range(plan.n_rows):
        is_large, is_small = branch_of_row[position] == largest, branch_of_row[position] == 1 - largest
        n_fractional = position - n_large - n_small
        in_large[position] = (n_large if is_large else large_rows + n_fractional) << 1 | (not is_small)
        in_small[position] = (n_small if is_small else small_rows + n_fractional) << 1 | (not is_large)
        n_large += is_large
        n_small += is_small


@helper
def _move_to_both_sides(partition: Partition, values: np.ndarray) -> None:
    plan, spare = partition.plan[0], viewed_like(partition.spare, values)
    n_rows, largest, smaller = plan.n_rows, plan.largest, partition.branches[1 - plan.largest]
    n_large, n_small, spare_end = 0, 0, smaller.n_rows
    for start in range(0, n_rows, WIDTH):
        lanes = (1 << min(n_rows - start, WIDTH)) - 1
        branches = masked_load(partition.branch_of_row, start, lanes)
        large, small = to_bitmask(branches == largest) & lanes, to_bitmask(branches == 1 - largest) & lanes
        n_small = compress_copy(spare, n_small, values, start, lanes, small)
        spare_end = compress_copy(spare, spare_end, values, start, lanes, lanes - large - small)
        n_large = compress_copy(values, n_large, values, start, lanes, large)
    copy(values[n_large:], spare[n_small:], plan.n_fractional)
    copy(values[smaller.start :], spare, spare_end)


@inlined
def _move_index_to_both_sides(partition: Partition, index: np.ndarray) -> None:
    plan, spare = partition.plan[0], viewed_like(partition.spare, index)
    in_large, in_small, n_rows = partition.new_position, partition.second_position, plan.n_rows
    n_large = n_small = large_carry = small_carry = 0
    for start in range(0, n_rows, N_WORDS):
        lanes = (1 << min(n_rows - start, N_WORDS)) - 1
        flags = low_bits(load_words(index, start, lanes))
        to_large, to_small = gather_words(in_large, index, start, lanes), gather_words(in_small, index, start, lanes)
        large, small = low_bits(to_large), low_bits(to_small)
        large_flags, large_carry = carry_new_value_flags(flags, large, large_carry)
        small_flags, small_carry = carry_new_value_flags(flags, small, small_carry)
        n_large = compress_words(index, n_large, with_low_bits(to_large, large_flags), large)
        n_small = compress_words(spare, n_small, with_low_bits(to_small, small_flags), small)
    copy(index[partition.branches[1 - plan.largest].start :], spare, n_small)


# More than two branches. Here too, each child's copies of the fractional instances follow its own rows.


@inlined
def _number_multiway(partition: Partition) -> None:
    """Fill `new_position` with each row's position in its branch, or among the fractional instances."""
    plan, branches = partition.plan[0], partition.branches
    branch_of_row, new_position = partition.branch_of_row, partition.new_position
    for branch in range(plan.n_branches + 1):
        branches[branch].n_written = 0
    for position in range(plan.n_rows):
        group = branches[_group_of(plan, branch_of_row[position])]
        new_position[position] = group.n_written
        group.n_written += 1


@inlined
def _group_of(plan: Record, branch: int) -> int:
    """The fractional instances are moved as one more branch, which starts where the largest child's own rows end."""
    return plan.n_branches if branch == FRACTIONAL else branch


@helper
def _move_multiway(partition: Partition, values: np.ndarray) -> None:
    plan, branches = partition.plan[0], partition.branches
    branch_of_row, new_position = partition.branch_of_row, partition.new_position
    spare = viewed_like(partition.spare, values)
    copy(spare, values, plan.n_rows)
    fractional_start = branches[plan.n_branches].start = branches[plan.largest].n_rows
    for position in range(plan.n_rows):
        values[branches[_group_of(plan, branch_of_row[position])].start + new_position[position]] = spare[position]
    if plan.n_fractional:
        for order in range(1, plan.n_branches):
            child = branches[branch_in_order(plan, order)]
            copy(values[child.start + child.n_rows :], values[fractional_start:], plan.n_fractional)


@inlined
def _scale_fractional_weights(partition: Partition, weights: np.ndarray) -> None:
    """Each branch takes a fractional instance in proportion to its known weight."""
    plan, branches = partition.plan[0], partition.branches
    known_weight = 0.0
    for branch in range(plan.n_branches):
        known_weight += branches[branch].weight
    for branch in range(plan.n_branches):
        fractional = weights[branches[branch].start + branches[branch].n_rows :]
        share = branches[branch].weight / known_weight
        for instance in range(plan.n_fractional):
            fractional[instance] *= share


@inlined
def _move_index_multiway(partition: Partition, index: np.ndarray) -> None:
    plan, branches = partition.plan[0], partition.branches
    branch_of_row, new_position = partition.branch_of_row, partition.new_position
    spare = viewed_like(partition.spare, index)
    copy(spare, index, plan.n_rows)
    for branch in range(plan.n_branches):
        branches[branch].n_written, branches[branch].last_run = branches[branch].start, 0
    run = 0
    for rank in range(plan.n_rows):
        position = spare[rank] >> 1
        run += spare[rank] & 1
        if branch_of_row[position] != FRACTIONAL:
            _append_entry(index, branches[branch_of_row[position]], new_position[position], run)
            continue
        for branch in range(plan.n_branches):
            _append_entry(index, branches[branch], branches[branch].n_rows + new_position[position], run)


@inlined
def _append_entry(index: np.ndarray, child: Record, position: int, run: int) -> None:
    index[child.n_written] = position << 1 | (child.last_run != run)
    child.n_written += 1
    child.last_run = run
