"""Sums of gradients, hessians and rows by bin. `BoostingState.histograms` says how they are laid out."""

import numpy as np

from phishtree.learn.boosting.gradients import gradient_of, hessian_of
from phishtree.learn.boosting.partition import rows_of
from phishtree.learn.boosting.state import BoostingState
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.instructions import WIDTH
from phishtree.learn.simd.pairs import add_pair
from phishtree.learn.simd.views import prefetch
from phishtree.runtime.kernels import helper, inlined

PREFETCH_ROWS = 16
UNROLLED = 8

# A gradient, a hessian and a count.
Sums = tuple[float, float, float]


@inlined
def padded_size(n_bins: int) -> int:
    """How many int64 that many bins take, with empty ones after them to fill the last vector."""
    return 2 * ((n_bins + WIDTH - 1) & -WIDTH)


@inlined
def cells_of(state: BoostingState, histogram: int, bundle: int) -> np.ndarray:
    start = bundle * state.bundle_stride
    return state.histograms[histogram][start : start + padded_size(state.bins.bundles[bundle].n_bins)]


@inlined
def clear(cells: np.ndarray) -> None:
    for at in range(len(cells)):
        cells[at] = 0


@helper
def build_block(state: BoostingState, node: int, shard: int, block: int) -> None:
    """Add up the shard's rows of the node, for one block of bundles."""
    histogram = shard - 1 if shard else state.nodes[node].histogram
    width, stride, count_bits = state.bins.block_width, state.bundle_stride, state.count_bits
    first = block * width
    n_bundles = min(width, len(state.bins.bundles) - first)
    for bundle in range(first, first + n_bundles):
        clear(cells_of(state, histogram, bundle))
    cells, block_bytes = state.histograms[histogram][first * stride :], state.bins.blocks[block]
    rows, derivatives = rows_of(state, node, 2 * shard), state.rows.derivatives
    n_unrolled = n_bundles & -UNROLLED
    for at in range(len(rows)):
        ahead = rows[min(at + PREFETCH_ROWS, len(rows) - 1)]
        prefetch(block_bytes, ahead * width)
        prefetch(block_bytes, ahead * width + width - 1)
        prefetch(derivatives, ahead)
        row = rows[at]
        gradient = gradient_of(derivatives[row])
        hessian_and_count = hessian_of(derivatives[row]) << count_bits | 1
        for group in range(0, n_unrolled, UNROLLED):
            for step in range(UNROLLED):
                byte = block_bytes[row * width + group + step]
                add_pair(cells, (group + step) * stride + 2 * byte, gradient, hessian_and_count)
        for bundle in range(n_unrolled, n_bundles):
            add_pair(cells, bundle * stride + 2 * block_bytes[row * width + bundle], gradient, hessian_and_count)


@inlined
def merge_shards(state: BoostingState, node: int, bundle: int) -> None:
    cells = cells_of(state, state.nodes[node].histogram, bundle)
    for shard in range(1, state.n_shards):
        part = cells_of(state, shard - 1, bundle)
        for at in range(len(cells)):
            cells[at] += part[at]


@inlined
def subtract_sibling(state: BoostingState, node: int, sibling: int, bundle: int) -> None:
    """The node has taken over its parent's histogram, and this makes it its own."""
    cells = cells_of(state, state.nodes[node].histogram, bundle)
    siblings = cells_of(state, state.nodes[sibling].histogram, bundle)
    for at in range(len(cells)):
        cells[at] -= siblings[at]


@helper
def unbundle(cells: np.ndarray, n_bins: int, feature: Record, scratch: np.ndarray) -> np.ndarray:
    """One feature's histogram, from that of its bundle of `n_bins`."""
    place, radix = feature.place, feature.radix
    own = scratch[: padded_size(radix)]
    clear(own)
    for bin_number in range(radix):
        gradient = hessian_and_count = 0
        for low in range(bin_number * place, (bin_number + 1) * place):
            byte = low
            while byte < n_bins:
                gradient += cells[2 * byte]
                hessian_and_count += cells[2 * byte + 1]
                byte += place * radix
        own[2 * bin_number], own[2 * bin_number + 1] = gradient, hessian_and_count
    return own


@inlined
def accumulate(cells: np.ndarray, running: np.ndarray) -> None:
    """Each bin plus all before it. The two may be the same array."""
    gradient = hessian_and_count = 0
    for start in range(0, len(cells), 2 * WIDTH):
        for step in range(WIDTH):
            at = start + 2 * step
            gradient += cells[at]
            hessian_and_count += cells[at + 1]
            running[at], running[at + 1] = gradient, hessian_and_count


@inlined
def count_in(state: BoostingState, cells: np.ndarray, bin_number: int) -> int:
    return cells[2 * bin_number + 1] & ((1 << state.count_bits) - 1)


@inlined
def sums_in(state: BoostingState, cells: np.ndarray, bin_number: int) -> Sums:
    task = state.task[0]
    hessian = (cells[2 * bin_number + 1] >> state.count_bits) * task.hessian_unit
    return cells[2 * bin_number] * task.gradient_unit, hessian, float(count_in(state, cells, bin_number))
