"""Fill a node's histogram.

Of a node's children, all but the largest count their rows. The largest keeps what subtracting the others leaves.
"""

import numpy as np

from phishtree.learn.exact.histograms import has_rows_channel, histogram_in, is_small, rows_channel
from phishtree.learn.exact.sample import BYTE_MAX, label_of, row_of
from phishtree.learn.exact.state import CHUNK_ROWS, GrowerState
from phishtree.learn.kernel_types import Floats, Record
from phishtree.learn.simd.bytes import COUNTER_BINS, COUNTER_COLUMNS, add_to_counters, clear_counters
from phishtree.learn.simd.vectors import WIDTH, broadcast, load, store, where
from phishtree.learn.simd.views import prefetch
from phishtree.runtime.kernels import helper, inlined

PREFETCH_ROWS = 24
# Subtraction leaves rounding errors the size of the ancestor's sums, so a much smaller node is built anew.
REBUILD_BELOW = 2.0**-12


@helper
def update_histogram(state: GrowerState, task: Record) -> None:
    if state.features.blocks.n_features == 0:
        return
    if task.subtracts_from_sibling:
        _build(state, task)
        _subtract(state, histogram_in(state, task.parent_buffer), histogram_in(state, task.buffer))
        task.subtracts_from_sibling = task.needs_histogram = False
    if is_small(state, task.n_rows):
        return
    # Without a channel of rows, every sum is a whole number and subtraction is exact.
    size = np.sqrt(task.weight * task.impurity_scale) if has_rows_channel(state) else 0.0
    if task.splittable and (task.needs_histogram or size < REBUILD_BELOW * task.histogram_size):
        task.histogram_mean, task.histogram_size = state.node[0].mean, size
        task.needs_histogram = False
        _build(state, task)


@helper
def _build(state: GrowerState, task: Record) -> None:
    """Features of few bins have two quick ways to be counted. The rest are counted cell by cell."""
    blocks, histogram = state.features.blocks, histogram_in(state, task.buffer)
    for used in range(state.node[0].n_channels):
        channel = histogram[state.histograms.channels[used]]
        for offset in range(0, len(blocks.bin_value), WIDTH):
            store(channel, offset, broadcast(0.0))
    n_done = blocks.n_narrow
    if not has_rows_channel(state):
        n_done = blocks.n_counted
        for feature in range(0, n_done, COUNTER_COLUMNS):
            end_feature = min(feature + COUNTER_COLUMNS, n_done)
            n_bins = blocks.n_bins[end_feature // WIDTH - 1]
            if n_bins <= COUNTER_BINS:  # A constant gives the usual case a loop of its own.
                _count_in_bytes(state, task, feature, end_feature, COUNTER_BINS)
            else:
                _count_in_bytes(state, task, feature, end_feature, n_bins)
    elif state.sample.n_outputs <= 2 and n_done > 0:
        end = task.start + task.n_rows
        for start in range(task.start, end, CHUNK_ROWS):
            _count_in_registers(state, task, start, min(CHUNK_ROWS, end - start))
    else:
        n_done = 0
    if n_done < blocks.n_features:
        _count_cell_by_cell(state, task, n_done)
        _make_cumulative(state, histogram, n_done)


@inlined
def _count_in_bytes(state: GrowerState, task: Record, first_feature: int, end_feature: int, n_bins: int) -> None:
    """Count up to 32 features a row at a time, in byte counters that are flushed before they overflow."""
    items, n_rows = state.sample.rows[task.start :], task.n_rows
    weights, weighted = state.sample.weights[task.start :], state.sample.weighted
    bins_by_row, counters = state.features.blocks.bins_by_row, state.histograms.byte_counters
    headroom = BYTE_MAX
    for position in range(n_rows):
        item = items[position]
        weight = int(weights[position]) if weighted else 1
        if weight > headroom:
            _flush_counters(state, task, first_feature, end_feature)
            headroom = BYTE_MAX
        headroom -= weight
        prefetch(bins_by_row[row_of(items[min(position + PREFETCH_ROWS, n_rows - 1)])], first_feature)
        own_counters, bins = counters[label_of(item)], bins_by_row[row_of(item)][first_feature:]
        for first_bin in range(0, n_bins, COUNTER_BINS):
            add_to_counters(own_counters[first_bin * COUNTER_COLUMNS :], bins, first_bin, weight)
    _flush_counters(state, task, first_feature, end_feature)


@helper
def _flush_counters(state: GrowerState, task: Record, first_feature: int, end_feature: int) -> None:
    blocks, histogram = state.features.blocks, histogram_in(state, task.buffer)
    for amount in range(state.node[0].n_amounts):
        label = state.histograms.channels[amount]
        counters, channel = state.histograms.byte_counters[label], histogram[label]
        for feature in range(first_feature, end_feature, WIDTH):
            first_offset = blocks.first_offset[feature]
            for bin_index in range(blocks.n_bins[feature // WIDTH]):
                offset = first_offset + WIDTH * bin_index
                counts = load(counters, bin_index * COUNTER_COLUMNS + feature - first_feature)
                store(channel, offset, load(channel, offset) + counts)
        for first_bin in range(0, blocks.n_bins[end_feature // WIDTH - 1], COUNTER_BINS):
            clear_counters(counters[first_bin * COUNTER_COLUMNS :])


@helper
def _count_in_registers(state: GrowerState, task: Record, start: int, n_rows: int) -> None:
    """With three channels at most, a narrow block's sums all fit in vector registers, whatever the weights.

    The three are the two classes and the rows or, in regression, the deviations, the weight and the rows.
    """
    sample, blocks, histogram = state.sample, state.features.blocks, histogram_in(state, task.buffer)
    items, bins_by_row = sample.rows[start:], blocks.bins_by_row
    firsts, seconds = state.histograms.row_amounts[0], state.histograms.row_amounts[1]
    for position in range(n_rows):
        prefetch(bins_by_row[row_of(items[position])], 0)
        weight = sample.weights[start + position] if sample.weighted else 1.0
        if sample.is_regression:
            firsts[position] = weight * (sample.targets[start + position] - task.histogram_mean)
            seconds[position] = weight
        else:
            seconds[position] = weight * label_of(items[position])
            firsts[position] = weight - seconds[position]
    second_channel = 1 if sample.n_outputs == 2 else rows_channel(state) + 1
    channels = histogram[0], histogram[second_channel], histogram[rows_channel(state)]
    for feature in range(0, blocks.n_narrow, WIDTH):
        up_to_0 = up_to_1 = up_to_2 = up_to_3 = broadcast(0.0), broadcast(0.0), broadcast(0.0)
        for position in range(n_rows):
            bins = load(bins_by_row[row_of(items[position])], feature)
            first, second = firsts[position], seconds[position]
            up_to_0 = _add_where(up_to_0, bins == 0.0, first, second)
            up_to_1 = _add_where(up_to_1, bins <= 1.0, first, second)
            up_to_2 = _add_where(up_to_2, bins <= 2.0, first, second)
            up_to_3 = up_to_3[0] + first, up_to_3[1] + second, up_to_3[2] + 1.0
        for bin_index in range(blocks.n_bins[feature // WIDTH]):
            offset = blocks.first_offset[feature] + WIDTH * bin_index
            sums = (up_to_0, up_to_1, up_to_2, up_to_3)[bin_index]
            for which in range(3):
                store(channels[which], offset, load(channels[which], offset) + sums[which])


@inlined
def _add_where(sums: tuple, condition: Floats, first: float, second: float) -> tuple:
    return (
        where(condition, sums[0] + first, sums[0]),
        where(condition, sums[1] + second, sums[1]),
        where(condition, sums[2] + 1.0, sums[2]),
    )


@inlined
def _count_cell_by_cell(state: GrowerState, task: Record, first_feature: int) -> None:
    sample, blocks, histogram = state.sample, state.features.blocks, histogram_in(state, task.buffer)
    items, weights, targets = sample.rows[task.start :], sample.weights[task.start :], sample.targets[task.start :]
    row_counts, weight_sums = histogram[rows_channel(state)], histogram[rows_channel(state) + 1]
    bins_by_row, first_offset = blocks.bins_by_row, blocks.first_offset
    n_rows, end_feature = task.n_rows, blocks.n_features
    n_extra_channels = state.node[0].n_channels - state.node[0].n_amounts
    for position in range(n_rows):
        prefetch(bins_by_row[row_of(items[min(position + PREFETCH_ROWS, n_rows - 1)])], first_feature)
        bins = bins_by_row[row_of(items[position])]
        amounts = histogram[label_of(items[position])]
        amount = weight = weights[position] if sample.weighted else 1.0
        if sample.is_regression:
            amount *= targets[position] - task.histogram_mean
        for feature in range(first_feature, end_feature):
            offset = first_offset[feature] + WIDTH * bins[feature]
            amounts[offset] += amount
            if n_extra_channels > 0:
                row_counts[offset] += 1.0
            if n_extra_channels > 1:
                weight_sums[offset] += weight


@inlined
def _make_cumulative(state: GrowerState, histogram: np.ndarray, first_feature: int) -> None:
    blocks = state.features.blocks
    for used in range(state.node[0].n_channels):
        for feature in range(first_feature, blocks.n_features, WIDTH):
            block = histogram[state.histograms.channels[used]][blocks.first_offset[feature] :]
            total = broadcast(0.0)
            for offset in range(0, WIDTH * blocks.n_bins[feature // WIDTH], WIDTH):
                total += load(block, offset)
                store(block, offset, total)


@inlined
def _subtract(state: GrowerState, whole: np.ndarray, part: np.ndarray) -> None:
    for used in range(state.node[0].n_channels):
        channel = state.histograms.channels[used]
        remaining, taken = whole[channel], part[channel]
        for offset in range(0, len(state.features.blocks.bin_value), WIDTH):
            store(remaining, offset, load(remaining, offset) - load(taken, offset))
