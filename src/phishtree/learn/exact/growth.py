"""The loop that grows a subtree, depth first or best first, until it needs something from Python."""

import numpy as np

from phishtree.learn.builder import make_leaf, reserve
from phishtree.learn.exact.branching import NO_MISSING_SEEN, assign_branches
from phishtree.learn.exact.frontier import grows_best_first, new_buffer, pop_best_task, push_top_task
from phishtree.learn.exact.histogram_building import update_histogram
from phishtree.learn.exact.histograms import has_rows_channel, has_weight_channel, is_small, rows_channel
from phishtree.learn.exact.impurity import gain_scale, term
from phishtree.learn.exact.node_totals import total_classes, total_targets, weight_and_errors
from phishtree.learn.exact.partition import branch_in_order, move_rows, move_sorted_index, plan_partition
from phishtree.learn.exact.splitting.selection import choose_feature
from phishtree.learn.exact.state import NO_FEATURE, GrowerState
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.hashing import splitmix64
from phishtree.learn.simd.views import by_reference, copy
from phishtree.runtime.kernels import helper, inlined, kernel
from phishtree.tree.arrays import FRACTIONAL

DONE, PAUSED, SHARE_TASK, OUT_OF_SPACE = range(4)
# A lighter share of a node's weight would be lost in the rounding of its sums.
LEAST_BRANCH_SHARE = 1e-11


@kernel
def grow(
    grower_state: GrowerState, from_root: bool, n_wanted: np.ndarray, min_shared_rows: int, row_budget: int
) -> int:
    """Work off the stack of tasks. With `from_root`, its one task is a root that has not been totalled yet.

    Stops early, ready to resume, when `row_budget` is spent (PAUSED), when `n_wanted[0]` says that other threads
    want work and there is some to spare (SHARE_TASK), or when the builder, the stack or the sample is too short for
    the next split (OUT_OF_SPACE).
    """
    state = by_reference(grower_state)
    progress = state.progress[0]
    if from_root:
        state.tasks[0].buffer = new_buffer(state) if grows_best_first(state) else 0
        if not state.sample.is_regression:
            total_classes(state.sample, state.tasks[0], state.builder.sums[0])
        _start_node(state, state.tasks[0])
    while progress.n_tasks > 0 or progress.n_waiting > 0:
        if progress.n_tasks == 0:
            if not _split_best_leaf(state):
                return OUT_OF_SPACE
            continue
        task = state.tasks[progress.n_tasks - 1]
        if row_budget < 0:
            return PAUSED
        row_budget -= task.n_rows
        _summarise_node(state, task)
        update_histogram(state, task)
        if not task.splittable:  # It was stacked only to subtract its histogram from its sibling's.
            progress.n_tasks -= 1
            continue
        if task.n_rows >= min_shared_rows and n_wanted[0] > 0 and _pick_task_to_share(state, min_shared_rows):
            return SHARE_TASK
        feature, score = choose_feature(state, task)
        if feature == NO_FEATURE:
            progress.finished_weight += task.weight
            progress.n_tasks -= 1
        elif not _split_or_postpone(state, task, feature, score):
            return OUT_OF_SPACE
    return DONE


@inlined
def _pick_task_to_share(state: GrowerState, min_shared_rows: int) -> bool:
    """The lowest in the stack tends to be the largest. Some work must stay, and no histogram may be half done."""
    progress, tasks = state.progress[0], state.tasks
    for place in range(progress.n_tasks - 1):
        awaits_subtraction = tasks[place].subtracts_from_sibling or tasks[place + 1].subtracts_from_sibling
        if tasks[place].n_rows >= min_shared_rows and not awaits_subtraction:
            progress.shared_task = place
            return True
    progress.shared_task = progress.n_tasks - 1
    return progress.n_tasks > 1 and tasks[progress.n_tasks - 2].subtracts_from_sibling


@helper
def _start_node(state: GrowerState, task: Record) -> None:
    """Start the task's node as a leaf, and decide whether it may split. Its classes must have been totalled."""
    policy, sums = state.policy, state.builder.sums[task.node]
    if state.sample.is_regression:
        task.weight, sums[0], task.impurity_scale = total_targets(state.sample, task)
        is_impure = task.impurity_scale > 0
    else:
        task.weight, minority_weight = weight_and_errors(sums)
        task.impurity_scale = task.weight
        is_impure = minority_weight > policy.min_minority_weight
    node = state.builder.nodes[task.node]
    make_leaf(node)
    node.weight, node.start, node.n_rows = task.weight, task.start, task.n_rows
    task.splittable = (
        is_impure
        and task.depth < policy.max_depth
        and task.n_rows >= max(policy.min_split_rows, 2 * policy.min_leaf_rows)
        and task.weight >= 2 * policy.min_leaf_weight
    )
    if not task.splittable:
        state.progress[0].finished_weight += task.weight


@helper
def _summarise_node(state: GrowerState, task: Record) -> None:
    """List the histogram channels that the node needs, and the totals that every search starts from."""
    summary, totals, channels = state.node[0], state.totals, state.histograms.channels
    sums = state.builder.sums[task.node]
    n_amounts = 0
    if state.sample.is_regression:
        n_amounts = 1
        channels[0] = totals.amount_index[0] = 0
        summary.mean = sums[0]
        totals.node[0] = 0.0  # Deviations from the mean add up to nothing.
    else:
        for label in range(state.sample.n_outputs):
            channels[n_amounts] = label
            totals.node[label], totals.amount_index[label] = sums[label], n_amounts
            n_amounts += sums[label] > 0
    channels[n_amounts], channels[n_amounts + 1] = rows_channel(state), rows_channel(state) + 1
    terms = 0.0
    for amount in range(n_amounts):
        terms += term(state, totals.node[channels[amount]])
    summary.terms = terms
    summary.n_amounts = n_amounts
    summary.n_channels = n_amounts + has_rows_channel(state) + has_weight_channel(state)
    summary.tie = state.policy.tie_tolerance * gain_scale(state, task)
    summary.min_weight = max(state.policy.min_leaf_weight, LEAST_BRANCH_SHARE * task.weight)


@inlined
def _split_or_postpone(state: GrowerState, task: Record, feature: int, score: float) -> bool:
    """Give the top task's node its split. False if there is no space for its children."""
    n_levels = state.features.n_levels[feature]
    if not _has_space(state, max(2, min(n_levels, task.n_rows))):
        return False
    node = state.builder.nodes[task.node]
    node.score = score
    task.n_branches = assign_branches(state, task, feature, node)
    if grows_best_first(state):
        task.gain, task.n_added_leaves = node.gain, max(n_levels * state.policy.multiway, 2) - 1
        push_top_task(state)
    elif not _split(state, task):
        return False
    state.builder.usage[0].n_levels += node.n_levels
    return True


@inlined
def _split_best_leaf(state: GrowerState) -> bool:
    """Split the first waiting leaf, unless that would make too many. False if there is no space for its children."""
    progress = state.progress[0]
    if not _has_space(state, state.frontier.heap[0].n_branches):
        return False
    pop_best_task(state)
    task = state.tasks[0]
    n_leaves = 1 + progress.n_added_leaves + task.n_added_leaves
    if n_leaves <= state.frontier.most_leaves:
        progress.n_added_leaves += task.n_added_leaves
        _split(state, task)
    else:
        progress.n_tasks = 0
    if n_leaves == state.frontier.most_leaves:
        progress.n_tasks = progress.n_waiting = 0
    return True


@inlined
def _has_space(state: GrowerState, n_branches: int) -> bool:
    return reserve(state.builder, n_branches) and state.progress[0].n_tasks + n_branches <= len(state.tasks)


@helper
def _split(state: GrowerState, task: Record) -> bool:
    """Replace the top task by its children's. False if the sample is too short for their fractional instances."""
    progress, usage, node = state.progress[0], state.builder.usage[0], state.builder.nodes[task.node]
    if not plan_partition(state.partition, state.sample, task, node, task.n_branches):
        return False
    node.first_child, node.n_children = usage.n_nodes, task.n_branches
    usage.n_nodes += task.n_branches
    progress.n_tasks -= 1
    copy(state.parent_task, state.tasks[progress.n_tasks :], 1)
    move_rows(state.partition, state.sample)
    if not state.sample.is_regression:
        _total_children(state, node)
    if _add_children(state, node):
        move_sorted_index(state.partition, state.sample, state.parent_task[0].constant_features)
    if node.missing_branch == NO_MISSING_SEEN:
        node.missing_branch = FRACTIONAL if state.policy.fractional_missing else _heaviest_branch(state, node)
    return True


@inlined
def _total_children(state: GrowerState, node: Record) -> None:
    """Total each child's classes. Whole numbers subtract exactly, so the largest child gets what the others leave."""
    plan, branches, sums = state.partition.plan[0], state.partition.branches, state.builder.sums
    rows, remainder = state.tasks[state.progress[0].n_tasks], sums[node.first_child + plan.largest]
    by_subtraction = state.sample.byte_weights
    for order in range(int(by_subtraction), node.n_children):
        branch = branch_in_order(plan, order)
        rows.start, rows.n_rows = plan.start + branches[branch].start, branches[branch].n_rows + plan.n_fractional
        counted = sums[node.first_child + branch]
        total_classes(state.sample, rows, counted)
        if by_subtraction:
            whole = sums[state.parent_task[0].node] if order == 1 else remainder
            for label in range(len(counted)):
                remainder[label] = whole[label] - counted[label]


@inlined
def _add_children(state: GrowerState, node: Record) -> bool:
    """Start each child, and stack those with work to do, the largest first. Say whether any may split."""
    progress, parent = state.progress[0], state.parent_task[0]
    plan, branches = state.partition.plan[0], state.partition.branches
    can_subtract = plan.n_fractional == 0 and not parent.needs_histogram
    any_splittable = by_subtraction = False
    rows_to_left = parent.rows_to_left
    for branch in range(node.n_children):
        branches[branch].rows_to_left = rows_to_left
        rows_to_left += branches[branch].n_rows
    for order in range(node.n_children):
        is_largest = order == 0
        branch = branch_in_order(plan, order)
        copy(state.tasks[progress.n_tasks :], state.parent_task, 1)
        child = state.tasks[progress.n_tasks]
        child.node = node.first_child + branch
        child.depth = parent.depth + 1
        child.start = parent.start + branches[branch].start
        child.n_rows = branches[branch].n_rows + plan.n_fractional
        child.rows_to_left = branches[branch].rows_to_left
        child.seed = splitmix64(parent.seed - 1 - branch)
        _start_node(state, child)
        if is_largest:
            by_subtraction = child.splittable and can_subtract and not is_small(state, child.n_rows)
        child.needs_histogram = not by_subtraction
        child.subtracts_from_sibling = by_subtraction and not is_largest
        child.parent_buffer = parent.buffer
        child.buffer = parent.buffer + child.subtracts_from_sibling
        if grows_best_first(state) and not is_largest:
            child.buffer = new_buffer(state)
        any_splittable |= child.splittable
        progress.n_tasks += child.splittable or child.subtracts_from_sibling
    return any_splittable


@inlined
def _heaviest_branch(state: GrowerState, node: Record) -> int:
    """Ties go to the first."""
    children = state.builder.nodes[node.first_child :]
    heaviest = 0
    for branch in range(1, node.n_children):
        if children[branch].weight > children[heaviest].weight:
            heaviest = branch
    return heaviest
