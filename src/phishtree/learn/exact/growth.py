"""The loop that grows a subtree, depth first, until it needs something from Python."""

from phishtree.learn.builder import make_leaf, reserve
from phishtree.learn.exact.branching import NO_MISSING_SEEN, assign_branches
from phishtree.learn.exact.histogram_building import update_histogram
from phishtree.learn.exact.histograms import has_rows_channel, has_weight_channel, rows_channel
from phishtree.learn.exact.impurity import term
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
def grow(grower_state: GrowerState, from_root: bool, min_shared_rows: int, row_budget: int) -> int:
    """Work off the stack of tasks. With `from_root`, its one task is a root that has not been totalled yet.

    Stops early, ready to resume, when `row_budget` is spent (PAUSED), when the top task is worth giving to another
    thread (SHARE_TASK), or when the builder, the stack or the sample is too short for the next split (OUT_OF_SPACE).
    """
    state = by_reference(grower_state)
    progress = state.progress[0]
    if from_root:
        _start_node(state, state.tasks[0])
    while progress.n_tasks > 0:
        task = state.tasks[progress.n_tasks - 1]
        if row_budget < 0:
            return PAUSED
        row_budget -= task.n_rows
        _summarise_node(state, task)
        update_histogram(state, task)
        if not task.splittable:  # It was stacked only to subtract its histogram from its sibling's.
            progress.n_tasks -= 1
            continue
        if task.shareable and task.n_rows >= min_shared_rows:
            return SHARE_TASK
        feature, score = choose_feature(state, task)
        if feature == NO_FEATURE:
            progress.finished_weight += task.weight
            progress.n_tasks -= 1
        elif not _split(state, task, feature, score):
            return OUT_OF_SPACE
    return DONE


@helper
def _start_node(state: GrowerState, task: Record) -> None:
    """Start the task's node as a leaf, with its totals, and decide whether it may split."""
    policy, sums = state.policy, state.builder.sums[task.node]
    if state.sample.is_regression:
        task.weight, sums[0], task.impurity_scale = total_targets(state.sample, task)
        is_impure = task.impurity_scale > 0
    else:
        total_classes(state.sample, task, sums)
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
    summary.tie = state.policy.tie_tolerance * task.impurity_scale
    summary.min_weight = max(state.policy.min_leaf_weight, LEAST_BRANCH_SHARE * task.weight)


@helper
def _split(state: GrowerState, task: Record, feature: int, score: float) -> bool:
    """Replace the top task by its children's. False if there is no space for them."""
    progress, usage = state.progress[0], state.builder.usage[0]
    most_branches = max(2, min(state.features.n_levels[feature], task.n_rows))
    if not reserve(state.builder, most_branches) or progress.n_tasks + most_branches > len(state.tasks):
        return False
    node = state.builder.nodes[task.node]
    n_branches = assign_branches(state, task, feature, node)
    if not plan_partition(state.partition, state.sample, task, node, n_branches):
        return False
    node.first_child, node.n_children, node.score = usage.n_nodes, n_branches, score
    usage.n_nodes += n_branches
    usage.n_levels += node.n_levels
    progress.n_tasks -= 1
    copy(state.parent_task, state.tasks[progress.n_tasks :], 1)
    move_rows(state.partition, state.sample)
    if _add_children(state, node):
        move_sorted_index(state.partition, state.sample)
    if node.missing_branch == NO_MISSING_SEEN:
        node.missing_branch = FRACTIONAL if state.policy.fractional_missing else _heaviest_branch(state, node)
    return True


@inlined
def _add_children(state: GrowerState, node: Record) -> bool:
    """Total each child, and stack those with work to do, the largest first. Say whether any may split."""
    progress, parent = state.progress[0], state.parent_task[0]
    plan, branches = state.partition.plan[0], state.partition.branches
    any_splittable = by_subtraction = False
    for order in range(node.n_children):
        is_largest = order == 0
        branch = branch_in_order(plan, order)
        copy(state.tasks[progress.n_tasks :], state.parent_task, 1)
        child = state.tasks[progress.n_tasks]
        child.node = node.first_child + branch
        child.depth = parent.depth + 1
        child.start = parent.start + branches[branch].start
        child.n_rows = branches[branch].n_rows + plan.n_fractional
        child.seed = splitmix64(parent.seed - 1 - branch)
        _start_node(state, child)
        if is_largest:
            by_subtraction = child.splittable and plan.n_fractional == 0 and state.features.blocks.n_features > 0
        child.needs_histogram = not by_subtraction
        child.subtracts_from_sibling = by_subtraction and not is_largest
        child.shareable = not is_largest
        child.buffer = parent.buffer + child.subtracts_from_sibling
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
