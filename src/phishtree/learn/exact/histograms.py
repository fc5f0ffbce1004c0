"""Read a node's histogram: its rows by bin, for every histogram feature.

A histogram has a *channel* for each class (in regression, one for the targets' deviations). Where they cannot be had
by adding those up, it has one more for rows and one for weight. It is cumulative: a bin includes those below it.
"""

import numpy as np

from phishtree.learn.exact.sample import row_of
from phishtree.learn.exact.state import GrowerState
from phishtree.learn.kernel_types import Floats, Record
from phishtree.learn.simd.vectors import WIDTH, broadcast, load
from phishtree.runtime.kernels import inlined

NO_BIN = 256


@inlined
def is_small(state: GrowerState, n_rows: int) -> bool:
    """Whether a node of this many rows is searched without a histogram."""
    return n_rows <= state.small_node.most_rows


@inlined
def histogram_in(state: GrowerState, buffer: int) -> np.ndarray:
    """By channel, then by offset (see `encoding/blocks.py`)."""
    return state.histograms.buffers[buffer * (state.sample.n_outputs + 2) :]


@inlined
def rows_channel(state: GrowerState) -> int:
    """The channel of weight follows this one."""
    return state.sample.n_outputs


@inlined
def has_rows_channel(state: GrowerState) -> bool:
    return state.sample.is_regression or not state.sample.byte_weights


@inlined
def has_weight_channel(state: GrowerState) -> bool:
    return state.sample.is_regression and state.sample.weighted


@inlined
def regression_weight_channel(state: GrowerState) -> int:
    """Without weights, a bin's weight is its number of rows."""
    return rows_channel(state) + state.sample.weighted


@inlined
def mean_shift(state: GrowerState, task: Record) -> float:
    """In regression, how far the node's mean lies from the one that its histogram was built around."""
    return state.node[0].mean - task.histogram_mean


@inlined
def rows_and_weight(state: GrowerState, histogram: np.ndarray, offset: int) -> tuple[Floats, Floats]:
    """The rows and the weight up to a bin, for a whole block. With byte weights, weight stands for rows."""
    if state.sample.is_regression:
        return load(histogram[rows_channel(state)], offset), load(histogram[regression_weight_channel(state)], offset)
    weight = broadcast(0.0)
    for amount in range(state.node[0].n_amounts):
        weight += load(histogram[state.histograms.channels[amount]], offset)
    if has_rows_channel(state):
        return load(histogram[rows_channel(state)], offset), weight
    return weight, weight


@inlined
def in_bin(channel: np.ndarray, first_offset: int, bin_index: int) -> float:
    """What one bin of one feature holds, without those below it."""
    offset = first_offset + WIDTH * bin_index
    return channel[offset] - channel[offset - WIDTH] if bin_index > 0 else channel[offset]


@inlined
def rows_in_bin(state: GrowerState, histogram: np.ndarray, first_offset: int, bin_index: int) -> float:
    if has_rows_channel(state):
        return in_bin(histogram[rows_channel(state)], first_offset, bin_index)
    n_rows = 0.0
    for amount in range(state.node[0].n_amounts):
        n_rows += in_bin(histogram[state.histograms.channels[amount]], first_offset, bin_index)
    return n_rows


@inlined
def first_occupied_bin(state: GrowerState, task: Record, feature: int, start: int, stop: int) -> int:
    """The lowest bin from `start` up to `stop` that holds any of the node's rows, or NO_BIN."""
    blocks = state.features.blocks
    if is_small(state, task.n_rows):
        items, lowest = state.sample.rows[task.start :], NO_BIN
        for position in range(task.n_rows):
            bin_index = blocks.bins_by_row[row_of(items[position])][feature]
            lowest = min(lowest, bin_index if (bin_index >= start) & (bin_index < stop) else NO_BIN)
        return lowest
    for bin_index in range(start, stop):
        if rows_in_bin(state, histogram_in(state, task.buffer), blocks.first_offset[feature], bin_index) > 0:
            return bin_index
    return NO_BIN
