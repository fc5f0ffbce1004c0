"""Sorting inside kernels. NumPy's sort is out of their reach, and on some processors six times slower than this."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.simd.views import copy
from phishtree.runtime.kernels import helper, inlined

LARGEST = 2**63 - 1
INDEX_BITS = 30
INDEX_MASK = 2**INDEX_BITS - 1
SHORT_RUN = 8
FEWEST_FOR_RADIX = 48
MOST_DIGIT_BITS, MOST_DIGITS, MOST_BAND_BITS = 12, 3, 12
# With 2**5 times as many codes as keys, few keys share a code.
SPARE_BITS = 5


class SortBuffers(NamedTuple):
    """Memory for `sort`, which leaves its answer in `order`."""

    order: np.ndarray
    spare: np.ndarray
    counts: np.ndarray
    bands: np.ndarray


def make_sort_buffers(most_keys: int) -> SortBuffers:
    bands = np.empty(2**MOST_BAND_BITS + 2, np.int64)
    return SortBuffers(
        np.empty(most_keys, np.int64),
        np.empty(most_keys, np.int64),
        np.empty((MOST_DIGITS, 2**MOST_DIGIT_BITS), np.uint32),
        bands,
    )


@inlined
def sortable(value: float) -> int:
    """An int64 that orders as the number does. Both zeros are equal, and NaN comes last."""
    bits = np.float64(value + 0.0).view(np.int64)
    return LARGEST if value != value else int(bits ^ ((bits >> 63) & LARGEST))


@inlined
def ranked(sorter: SortBuffers, rank: int) -> int:
    """The index of the key with this rank."""
    return sorter.order[rank] & INDEX_MASK


@helper
def sort(keys: np.ndarray, count: int, sorter: SortBuffers) -> None:
    """Rank the first `count` int64 keys, stably: by a short code that rises with the key, then within each code."""
    order = sorter.order
    if count < FEWEST_FOR_RADIX:
        for at in range(count):
            order[at] = at
        _merge_sort(keys, order, count, sorter.spare)
        return
    _sort_by_code(keys, count, sorter)
    end, previous = 1, keys[order[0] & INDEX_MASK]
    while end < count:
        key = keys[order[end] & INDEX_MASK]
        if key < previous:
            start, code = end, order[end] >> INDEX_BITS
            while start > 0 and order[start - 1] >> INDEX_BITS == code:
                start -= 1
            while end + 1 < count and order[end + 1] >> INDEX_BITS == code:
                end += 1
            _merge_sort(keys, order[start:], end + 1 - start, sorter.spare)
            key = keys[order[end] & INDEX_MASK]
        end, previous = end + 1, key


@inlined
def _bit_length(number: int) -> int:
    length = 0
    while number >> length:
        length += 1
    return length


@inlined
def _sort_by_code(keys: np.ndarray, count: int, sorter: SortBuffers) -> None:
    """A radix sort, last digit first, on items of `code << INDEX_BITS | index`."""
    wanted = min(_bit_length(count) + SPARE_BITS, 63 - INDEX_BITS - 3)
    n_digits = 2 if wanted <= 2 * MOST_DIGIT_BITS + 1 else MOST_DIGITS
    digit_bits = min(-(-wanted // n_digits), MOST_DIGIT_BITS)
    source, target = (sorter.order, sorter.spare) if n_digits == 2 else (sorter.spare, sorter.order)
    _write_codes(keys, count, sorter.bands, n_digits * digit_bits, source)
    mask = (1 << digit_bits) - 1
    for digit in range(n_digits):
        for value in range(mask + 1):
            sorter.counts[digit][value] = 0
    counts = sorter.counts
    for at in range(count):
        code = source[at] >> INDEX_BITS
        counts[0][code & mask] += 1
        counts[1][code >> digit_bits & mask] += 1
        if n_digits > 2:
            counts[2][code >> 2 * digit_bits] += 1
    for digit in range(n_digits):
        places, shift, total = counts[digit], INDEX_BITS + digit * digit_bits, 0
        for value in range(mask + 1):
            places[value], total = total, total + places[value]
        for at in range(count):
            item = source[at]
            place = places[item >> shift & mask]
            target[place], places[item >> shift & mask] = item, place + 1
        source, target = target, source


@inlined
def _write_codes(keys: np.ndarray, count: int, bands: np.ndarray, code_bits: int, items: np.ndarray) -> None:
    """Cut the keys' range into bands, and share the codes among them by how many keys a sample puts in each."""
    low, high = LARGEST, -LARGEST
    for at in range(count):
        low, high = min(low, keys[at]), max(high, keys[at] if keys[at] != LARGEST else -LARGEST)
    # Offsets are quartered so that they cannot overflow; NaN is clipped to just above the rest.
    low >>= 2
    span, band_bits = max((high >> 2) + 1 - low, 1), min(_bit_length(count) - 3, MOST_BAND_BITS)
    shift = max(_bit_length(span) - band_bits, 0)
    n_bands, step = (span >> shift) + 1, 1 + (count >> MOST_BAND_BITS)
    for band in range(n_bands + 1):
        bands[band] = 0
    for at in range(0, count, step):
        bands[min((keys[at] >> 2) - low, span) >> shift] += 1
    codes_a_key, first = ((1 << code_bits) - n_bands) // -(-count // step), 0
    for band in range(n_bands + 1):
        bands[band], first = first, first + 1 + bands[band] * codes_a_key
    dropped = max(shift - 30, 0)
    for at in range(count):
        offset = min((keys[at] >> 2) - low, span)
        band, within = offset >> shift, (offset & ((1 << shift) - 1)) >> dropped
        code = bands[band] + (within * (bands[band + 1] - bands[band]) >> (shift - dropped))
        items[at] = code << INDEX_BITS | at


@inlined
def _merge_sort(keys: np.ndarray, items: np.ndarray, count: int, spare: np.ndarray) -> None:
    for at in range(1, count):
        item, floor = items[at], at & -SHORT_RUN
        while at > floor and keys[items[at - 1] & INDEX_MASK] > keys[item & INDEX_MASK]:
            items[at] = items[at - 1]
            at -= 1
        items[at] = item
    run = SHORT_RUN
    while run < count:
        for start in range(0, count - run, 2 * run):
            copy(spare, items[start:], run)
            left, right, end = 0, start + run, min(start + 2 * run, count)
            while left < run and right < end:
                overtakes = keys[items[right] & INDEX_MASK] < keys[spare[left] & INDEX_MASK]
                items[left + right - run] = items[right] if overtakes else spare[left]
                left, right = left + (not overtakes), right + overtakes
            copy(items[left + right - run :], spare[left:], run - left)
        run *= 2
