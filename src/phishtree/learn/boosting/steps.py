"""The steps of growing a tree that threads share, and each thread's part in them."""

from phishtree.learn.boosting.gradients import measure_derivatives, store_derivatives
from phishtree.learn.boosting.histograms import build_block, merge_shards, subtract_sibling
from phishtree.learn.boosting.leaves import add_to_scores, fit_quantiles
from phishtree.learn.boosting.partition import list_root_rows, partition_rows
from phishtree.learn.boosting.splitter import search_bundle
from phishtree.learn.boosting.state import NONE, BoostingState
from phishtree.learn.boosting.team import finish, post, take, wait_to_take, wait_until_finished
from phishtree.runtime.kernels import helper, inlined

# The steps before SEARCH have one part for each shard of the rows, and the others one for each thread.
MEASURE, START_TREE, PARTITION, ADD_TO_SCORES, SEARCH, FIT_QUANTILES = range(6)


@helper
def run_step(state: BoostingState, step: int) -> None:
    """Called by the leader. It returns when every part is done."""
    flags = state.flags[: state.n_shards] if step < SEARCH else state.flags[0:]
    state.task[0].step = step
    post(flags)
    for part in range(len(flags)):
        if take(flags, part):
            _do_part(state, part)
            finish(flags, part)
    wait_until_finished(flags)


@helper
def assist(state: BoostingState, thread: int) -> None:
    while wait_to_take(state.flags, thread):
        _do_part(state, thread)
        finish(state.flags, thread)


@helper
def _do_part(state: BoostingState, part: int) -> None:
    task = state.task[0]
    if task.step == MEASURE:
        measure_derivatives(state, part)
    elif task.step == START_TREE:
        store_derivatives(state, part)
        list_root_rows(state, part)
    elif task.step == PARTITION:
        if task.parent != NONE:
            partition_rows(state, task.parent, part)
        if task.built != NONE and state.n_shards > 1:
            for block in range(len(state.bins.blocks)):
                build_block(state, task.built, part, block)
    elif task.step == SEARCH:
        _search(state, part)
    elif task.step == FIT_QUANTILES:
        fit_quantiles(state, part)
    else:
        add_to_scores(state, part)


@inlined
def _search(state: BoostingState, thread: int) -> None:
    n_bundles, n_threads, width = len(state.bins.bundles), len(state.flags), state.bins.block_width
    if state.n_shards > 1:
        for bundle in range(n_bundles * thread // n_threads, n_bundles * (thread + 1) // n_threads):
            _search_siblings(state, bundle, thread)
        return
    # Without shards, each block is searched as soon as it is built, while it is still in the cache.
    for block in range(thread, len(state.bins.blocks), n_threads):
        build_block(state, state.task[0].built, 0, block)
        for bundle in range(block * width, min((block + 1) * width, n_bundles)):
            _search_siblings(state, bundle, thread)


@helper
def _search_siblings(state: BoostingState, bundle: int, thread: int) -> None:
    built, derived = state.task[0].built, state.task[0].derived
    merge_shards(state, built, bundle)
    if can_split(state, built):
        search_bundle(state, built, bundle, thread)
    if derived != NONE:
        subtract_sibling(state, derived, built, bundle)
        search_bundle(state, derived, bundle, thread)


@inlined
def can_split(state: BoostingState, number: int) -> bool:
    node, rules = state.nodes[number], state.rules
    has_room = node.depth < rules.max_depth and state.task[0].n_nodes < len(state.nodes)
    return has_room and node.count >= rules.min_split_rows and node.hessian >= 2 * rules.min_leaf_hessian
