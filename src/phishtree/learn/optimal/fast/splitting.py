"""The split that sends rows where they gain most. Every move of local search comes down to this."""

import numpy as np

from phishtree.learn.optimal.fast.nodes import leaves_under
from phishtree.learn.optimal.fast.state import Chain, draw_fraction
from phishtree.learn.simd.instructions import WIDTH
from phishtree.learn.simd.reductions import broadcast_last, horizontal_max, prefix_sum
from phishtree.learn.simd.vectors import broadcast, load, store, where
from phishtree.runtime.kernels import helper


@helper
def choose_split(chain: Chain, index: int, share: float) -> None:
    """Give a node the split with the highest total of `chain.gains` in its first child, on a share of the orderings."""
    data, node = chain.data, chain.tree.nodes[index]
    total = _fill_histograms(chain, node.start, node.stop)
    # Each side must have enough rows for all the leaves below it.
    first_size = data.min_leaf_size * leaves_under(chain.tree, node.first)
    second_size = data.min_leaf_size * leaves_under(chain.tree, node.second)

    best_gain = best_sum = -np.inf
    for ordering in range(len(data.first_bins) - 1):
        if share < 1 and draw_fraction(chain) > share:
            continue
        start, stop = data.first_bins[ordering], data.first_bins[ordering + 1]
        highest, lowest = _accumulate(chain.gain_histogram, start, stop)
        if data.min_leaf_size > 1:
            _accumulate(chain.size_histogram, start, stop)
            highest = _highest_allowed(chain, start, stop, 1.0, first_size, second_size)
            lowest = -_highest_allowed(chain, start, stop, -1.0, second_size, first_size)
        if highest > best_gain:
            best_gain, best_sum = highest, highest
            node.ordering, node.flipped = ordering, 0
        if total - lowest > best_gain:
            best_gain, best_sum = total - lowest, lowest
            node.ordering, node.flipped = ordering, 1
    if best_gain > -np.inf:
        low_size, high_size = (second_size, first_size) if node.flipped else (first_size, second_size)
        node.threshold = _middle_bin_with_sum(chain, node.ordering, best_sum, low_size, high_size)


@helper
def _fill_histograms(chain: Chain, start: int, stop: int) -> float:
    """Sum the gains in each bin, and return their total."""
    data, rows, gains, histogram = chain.data, chain.tree.rows, chain.gains, chain.gain_histogram
    # Most rows fare the same on either side. Listing the others first saves a branch that is hard to predict.
    positions, n_listed = chain.spare_rows, 0
    for position in range(start, stop):
        positions[n_listed] = position
        n_listed += gains[position] != 0

    for slot in range(len(histogram)):
        histogram[slot] = 0.0
    total = 0.0
    for listed in range(n_listed):
        gain, bins = gains[positions[listed]], data.bins[rows[positions[listed]]]
        total += gain
        for ordering in range(len(bins)):
            histogram[bins[ordering]] += gain

    if data.min_leaf_size > 1:
        histogram = chain.size_histogram
        for slot in range(len(histogram)):
            histogram[slot] = 0.0
        for position in range(start, stop):
            size, bins = data.sizes[rows[position]], data.bins[rows[position]]
            for ordering in range(len(bins)):
                histogram[bins[ordering]] += size
    chain.counters[0].work += n_listed * len(data.first_bins) + len(histogram)
    return total


@helper
def _accumulate(histogram: np.ndarray, start: int, stop: int) -> tuple[float, float]:
    """Turn one ordering's bins into running totals. Returns the highest and the lowest."""
    carried, highest, lowest = broadcast(0.0), broadcast(-np.inf), broadcast(np.inf)
    for slot in range(start, stop, WIDTH):
        within = prefix_sum(load(histogram, slot))
        sums = within + carried
        carried = carried + broadcast_last(within)
        store(histogram, slot, sums)
        highest = where(sums > highest, sums, highest)
        lowest = where(sums < lowest, sums, lowest)
    return horizontal_max(highest), -horizontal_max(0.0 - lowest)


@helper
def _highest_allowed(chain: Chain, start: int, stop: int, sign: float, low_size: int, high_size: int) -> float:
    """The highest running total times `sign`, among thresholds that leave enough rows on each side."""
    most_low = chain.size_histogram[stop - 1] - high_size
    highest = broadcast(-np.inf)
    for slot in range(start, stop, WIDTH):
        sums, sizes = sign * load(chain.gain_histogram, slot), load(chain.size_histogram, slot)
        highest = where((sizes >= low_size) & (sizes <= most_low) & (sums > highest), sums, highest)
    return horizontal_max(highest)


@helper
def _middle_bin_with_sum(chain: Chain, ordering: int, wanted: float, low_size: int, high_size: int) -> int:
    """Of a run of thresholds that gain the same, the middle one is the safest for new rows."""
    start, stop = chain.data.first_bins[ordering], chain.data.first_bins[ordering + 1]
    sizes = chain.size_histogram
    first = last = -1
    for slot in range(start, stop):
        if chain.gain_histogram[slot] == wanted and (
            chain.data.min_leaf_size == 1 or low_size <= sizes[slot] <= sizes[stop - 1] - high_size
        ):
            first = slot if first < 0 else first
            last = slot
        elif first >= 0:
            break
    return (first + last) // 2
