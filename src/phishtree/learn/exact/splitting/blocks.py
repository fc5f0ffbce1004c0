"""Search histogram features eight at a time: a block is searched when the first of its features is wanted."""

from phishtree.learn.exact.histograms import is_small
from phishtree.learn.exact.splitting.histogram_levels import bound_gains, score_for_gain_ratio
from phishtree.learn.exact.splitting.histogram_thresholds import sweep_block
from phishtree.learn.exact.splitting.small_nodes import best_thresholds, gains_by_bin, group_by_class
from phishtree.learn.exact.state import GrowerState
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.reductions import horizontal_max
from phishtree.learn.simd.vectors import WIDTH, load, store, where
from phishtree.runtime.kernels import helper, inlined

# The bits of `searched_blocks`.
NUMBERS, CATEGORIES = 1, 2


@inlined
def start_blocks(state: GrowerState, task: Record) -> None:
    for block in range(len(state.searched_blocks)):
        state.searched_blocks[block] = 0
    if is_small(state, task.n_rows):
        group_by_class(state, task)


@inlined
def search_block_once(state: GrowerState, task: Record, feature: int, kind: int) -> None:
    """Make sure that the features of this kind in the feature's block have been searched."""
    block = feature // WIDTH
    if state.searched_blocks[block] & kind:
        return
    state.searched_blocks[block] |= kind
    if kind == NUMBERS:
        _search_numbers(state, task, block * WIDTH)
    else:
        _search_categories(state, task, block * WIDTH)


@helper
def _search_numbers(state: GrowerState, task: Record, feature: int) -> None:
    """Record each one's best threshold."""
    blocks, splits = state.features.blocks, state.splits
    is_number = load(state.features.n_levels, feature) == 0.0
    if is_small(state, task.n_rows):
        gain, last_left, missing_left = best_thresholds(state, task, feature)
    else:
        most_values = int(horizontal_max(where(is_number, load(blocks.n_values, feature), 0.0)))
        gain, last_left, missing_left = sweep_block(state, task, feature, blocks.first_value_bin + most_values)
    store(splits.gain, feature, where(is_number, gain, load(splits.gain, feature)))
    store(splits.last_left, feature, last_left)
    store(splits.missing_left, feature, missing_left)


@helper
def _search_categories(state: GrowerState, task: Record, feature: int) -> None:
    """Record a bound on each one's gain or, for gain ratio, the gain itself."""
    n_bins = state.features.blocks.n_bins[feature // WIDTH]
    if state.policy.uses_gain_ratio:
        score_for_gain_ratio(state, task, feature, n_bins)
    elif is_small(state, task.n_rows):
        store(state.splits.gain_bound, feature, gains_by_bin(state, task, feature))
    else:
        store(state.splits.gain_bound, feature, bound_gains(state, task, feature, n_bins))
