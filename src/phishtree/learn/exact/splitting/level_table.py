"""Tabulate a categorical feature at a node, from its histogram, its rows or its sorted index."""

import numpy as np

from phishtree.learn.exact.histograms import (
    histogram_in,
    in_bin,
    is_small,
    mean_shift,
    regression_weight_channel,
    rows_in_bin,
)
from phishtree.learn.exact.sample import label_of, row_of
from phishtree.learn.exact.splitting.presorted_thresholds import count_known, sorted_index_of
from phishtree.learn.exact.state import MASK_BITS, GrowerState
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.masked import popcount
from phishtree.runtime.kernels import helper, inlined


@inlined
def amounts_of(state: GrowerState, level: int) -> np.ndarray:
    """A listed level's amounts, one for each class present."""
    return state.level_table.amounts[level * state.node[0].n_amounts :]


@inlined
def node_amount(state: GrowerState, amount: int) -> float:
    """What all the levels hold together."""
    return state.totals.node[state.histograms.channels[amount]]


@helper
def list_levels(state: GrowerState, task: Record, feature: int) -> tuple[int, bool]:
    """Fill the level table. Give how many levels it lists, and whether the last of them is the missing values."""
    if feature >= state.features.first_presorted:
        return _list_from_runs(state, task, feature), count_known(state, task, feature) < task.n_rows
    if is_small(state, task.n_rows):
        n_listed = _list_from_rows(state, task, feature)
    else:
        n_listed = _list_from_histogram(state, task, feature)
    return n_listed, state.level_table.levels[n_listed - 1].source < state.features.blocks.first_value_bin


@inlined
def _list_from_rows(state: GrowerState, task: Record, feature: int) -> int:
    """A mask has a bit for each bin that occurs, so the bits below a bin's own count the levels before it."""
    sample, blocks, levels = state.sample, state.features.blocks, state.level_table.levels
    items = sample.rows[task.start :]
    occurring = 0
    for position in range(task.n_rows):
        occurring |= _bit_of_bin(state, blocks.bins_by_row[row_of(items[position])][feature])
    n_listed = popcount(occurring)
    for listed in range(n_listed):
        levels[listed].n_rows = levels[listed].weight = 0.0
    for amount in range(n_listed * state.node[0].n_amounts):
        state.level_table.amounts[amount] = 0.0
    for position in range(task.n_rows):
        bin_index = blocks.bins_by_row[row_of(items[position])][feature]
        listed = popcount(occurring & (_bit_of_bin(state, bin_index) - 1))
        weight = sample.weights[task.start + position] if sample.weighted else 1.0
        levels[listed].source = bin_index
        levels[listed].n_rows = levels[listed].weight = levels[listed].weight + weight
        amounts_of(state, listed)[state.totals.amount_index[label_of(items[position])]] += weight
    return n_listed


@inlined
def _bit_of_bin(state: GrowerState, bin_index: int) -> int:
    """The bin of missing values has the last."""
    first_value_bin = state.features.blocks.first_value_bin
    return 1 << (bin_index - first_value_bin if bin_index >= first_value_bin else MASK_BITS - 1)


@inlined
def _list_from_histogram(state: GrowerState, task: Record, feature: int) -> int:
    blocks, histogram, levels = state.features.blocks, histogram_in(state, task.buffer), state.level_table.levels
    first_offset = blocks.first_offset[feature]
    n_bins = blocks.first_value_bin + blocks.n_values[feature]
    n_listed = 0
    for turn in range(blocks.first_value_bin, blocks.first_value_bin + n_bins):
        bin_index = turn if turn < n_bins else 0  # The bin of missing values comes last.
        level, amounts = levels[n_listed], amounts_of(state, n_listed)
        level.source = bin_index
        level.n_rows = rows_in_bin(state, histogram, first_offset, bin_index)
        level.weight = 0.0
        for amount in range(state.node[0].n_amounts):
            amounts[amount] = in_bin(histogram[state.histograms.channels[amount]], first_offset, bin_index)
            level.weight += amounts[amount]
        if state.sample.is_regression:
            level.weight = in_bin(histogram[regression_weight_channel(state)], first_offset, bin_index)
            amounts[0] -= level.weight * mean_shift(state, task)
        n_listed += level.n_rows > 0  # An empty bin is overwritten by the next.
    return n_listed


@inlined
def _list_from_runs(state: GrowerState, task: Record, feature: int) -> int:
    sample, index, levels = state.sample, sorted_index_of(state, task, feature), state.level_table.levels
    level, amounts = levels[0], amounts_of(state, 0)
    n_listed = 0
    for rank in range(task.n_rows):
        if index[rank] & 1:
            level, amounts = levels[n_listed], amounts_of(state, n_listed)
            level.source, level.n_rows, level.weight = rank, 0.0, 0.0
            for amount in range(state.node[0].n_amounts):
                amounts[amount] = 0.0
            n_listed += 1
        position = index[rank] >> 1
        weight = sample.weights[task.start + position] if sample.weighted else 1.0
        level.n_rows += 1.0
        level.weight += weight
        amount = state.totals.amount_index[label_of(sample.rows[task.start + position])]
        amounts[amount] += state.deviations[position] if sample.is_regression else weight
    return n_listed
