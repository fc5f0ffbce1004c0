"""Turn the winning feature's search into a split: its threshold or its levels, and each row's branch."""

import numpy as np

from phishtree.learn.exact.histograms import NO_BIN, first_occupied_bin
from phishtree.learn.exact.sample import row_of
from phishtree.learn.exact.splitting.categories import search_categories
from phishtree.learn.exact.splitting.presorted_thresholds import count_known, sorted_index_of, value_of
from phishtree.learn.exact.state import GrowerState
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.strided import cell
from phishtree.learn.simd.vectors import WIDTH
from phishtree.learn.thresholds import midpoint, observed_threshold, shortest_threshold
from phishtree.runtime.kernels import helper, inlined
from phishtree.tree.arrays import FRACTIONAL

# No missing value reached the node, so there was no side to learn.
NO_MISSING_SEEN = -2


@helper
def assign_branches(state: GrowerState, task: Record, feature: int, node: Record) -> int:
    """Fill in the node's split and `partition.branch_of_row`, and give the number of branches."""
    features = state.features
    node.column = features.column_of[feature]
    node.gain = state.splits.gain[feature]
    node.missing_branch = NO_MISSING_SEEN
    n_branches = 2
    if features.n_levels[feature] > 0:
        n_branches = _assign_levels(state, task, feature, node)
    else:
        node.threshold = _choose_threshold(state, task, feature)
        if feature < features.first_presorted:
            _assign_bins(state, task, feature, node)
        else:
            _assign_sorted_rows(state, task, feature, node)
    if feature < features.first_presorted:
        items, bins = state.sample.rows[task.start :], features.blocks.bins_by_column[node.column]
        branch_of_row, branch_of_bin = state.partition.branch_of_row, state.branch_of_bin
        for position in range(task.n_rows):
            branch_of_row[position] = branch_of_bin[bins[row_of(items[position])]]
    return n_branches


@helper
def values_around_split(state: GrowerState, task: Record, feature: int) -> tuple[float, float]:
    """The node's last value left of the feature's best split, and its first on the right or NaN if none is known."""
    last_left = int(state.splits.last_left[feature])
    if feature >= state.features.first_presorted:
        index = sorted_index_of(state, task, feature)
        return value_of(state, task, feature, index[last_left]), value_of(state, task, feature, index[last_left + 1])
    blocks = state.features.blocks
    above = first_occupied_bin(state, task, feature, last_left + 1, blocks.first_value_bin + blocks.n_values[feature])
    if above == NO_BIN:
        return 0.0, np.nan
    values = blocks.bin_value[blocks.first_offset[feature] :]
    return values[WIDTH * last_left], values[WIDTH * above]


@inlined
def _choose_threshold(state: GrowerState, task: Record, feature: int) -> float:
    low, high = values_around_split(state, task, feature)
    if np.isnan(high):  # The split only parts known values from missing ones.
        return np.inf
    if state.policy.observed_thresholds:
        return observed_threshold(_largest_value_up_to(state, feature, midpoint(low, high)), high)
    return shortest_threshold(low, high, state.features.is_date[feature])


@inlined
def _largest_value_up_to(state: GrowerState, feature: int, limit: float) -> float:
    """In the whole table, not only at this node."""
    features = state.features
    if feature < features.first_presorted:
        values = features.blocks.bin_value[features.blocks.first_offset[feature] :]
        bin_index = int(state.splits.last_left[feature])
        while values[WIDTH * (bin_index + 1)] <= limit:
            bin_index += 1
        return values[WIDTH * bin_index]
    index, column = features.sorted_index[feature - features.first_presorted], features.column_of[feature]
    low, high = 0, len(index)
    while high - low > 1:
        middle = (low + high) >> 1
        if cell(features.cells, index[middle] >> 1, column) <= limit:
            low = middle
        else:
            high = middle
    return cell(features.cells, index[low] >> 1, column)


@inlined
def _missing_branch(state: GrowerState, feature: int) -> int:
    if state.policy.fractional_missing:
        return FRACTIONAL
    return 0 if state.splits.missing_left[feature] else 1


@inlined
def _assign_bins(state: GrowerState, task: Record, feature: int, node: Record) -> None:
    blocks, last_left = state.features.blocks, int(state.splits.last_left[feature])
    for bin_index in range(blocks.first_value_bin + blocks.n_values[feature]):
        state.branch_of_bin[bin_index] = bin_index > last_left
    if state.features.stats[feature].has_missing and first_occupied_bin(state, task, feature, 0, 1) == 0:
        node.missing_branch = state.branch_of_bin[0] = _missing_branch(state, feature)


@inlined
def _assign_sorted_rows(state: GrowerState, task: Record, feature: int, node: Record) -> None:
    index, branch_of_row = sorted_index_of(state, task, feature), state.partition.branch_of_row
    n_known, last_left = count_known(state, task, feature), int(state.splits.last_left[feature])
    missing_branch = _missing_branch(state, feature)
    for rank in range(task.n_rows):
        branch_of_row[index[rank] >> 1] = missing_branch if rank >= n_known else int(rank > last_left)
    if n_known < task.n_rows:
        node.missing_branch = missing_branch


@inlined
def _assign_levels(state: GrowerState, task: Record, feature: int, node: Record) -> int:
    if state.node[0].listed_feature != feature:
        search_categories(state, task, feature)
    n_listed, has_missing = state.node[0].n_listed, state.node[0].lists_missing
    blocks, levels = state.features.blocks, state.level_table.levels
    node.first_level = state.builder.usage[0].n_levels
    node.n_levels = n_listed - has_missing
    if has_missing:
        node.missing_branch = levels[n_listed - 1].branch
    level_branches = state.builder.level_branches[node.first_level :]
    for listed in range(n_listed):
        source, branch = levels[listed].source, levels[listed].branch
        if feature < state.features.first_presorted:
            state.branch_of_bin[source] = branch
            level = blocks.bin_value[blocks.first_offset[feature] + WIDTH * source]
        else:
            run = sorted_index_of(state, task, feature)[source:]
            for rank in range(int(levels[listed].n_rows)):
                state.partition.branch_of_row[run[rank] >> 1] = branch
            level = value_of(state, task, feature, run[0])
        if listed < node.n_levels:
            level_branches[listed].level, level_branches[listed].branch = int(level), branch
    return node.n_levels if state.policy.multiway else 2
