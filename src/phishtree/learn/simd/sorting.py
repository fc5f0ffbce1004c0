"""Sorting inside kernels. NumPy's sort is out of their reach, and on some processors six times slower than this.

Each key gets a short code that rises with the key. A radix sort orders the codes, and a merge sort then orders the
few keys that share one. While sorting, an item is `code << INDEX_BITS | index of the key`.
"""

from typing import NamedTuple

import numpy as np

from phishtree.learn.simd.views import copy
from phishtree.runtime.kernels import helper, inlined

LARGEST = 2**63 - 1
INDEX_BITS = 30
INDEX_MASK = 2**INDEX_BITS - 1
INSERTION_RUN = 8
MIN_KEYS_FOR_RADIX = 48
MAX_DIGITS = 3
MAX_DIGIT_BITS = 12
MAX_BUCKET_BITS = 12
# With 2**5 times as many codes as keys, few keys share a code.
SPARE_BITS = 5


class SortBuffers(NamedTuple):
    """Memory for `sort`, which leaves its answer in `order`."""

    order: np.ndarray
    spare: np.ndarray
    counts: np.ndarray  # By digit of the code, then by the digit's value.
    buckets: np.ndarray  # The first code of each bucket of keys.


def make_sort_buffers(most_keys: int) -> SortBuffers:
    return SortBuffers(
        order=np.empty(most_keys, np.int64),
        spare=np.empty(most_keys, np.int64),
        counts=np.empty((MAX_DIGITS, 2**MAX_DIGIT_BITS), np.uint32),
        buckets=np.empty(2**MAX_BUCKET_BITS + 2, np.int64),
    )


@inlined
def sortable(value: float) -> int:
    """An int64 that orders as the number does. Both zeros are equal, and NaN comes last."""
    bits = np.float64(value + 0.0).view(np.int64)
    return LARGEST if value != value else int(bits ^ ((bits >> 63) & LARGEST))


@inlined
def ranked(buffers: SortBuffers, rank: int) -> int:
    """The index of the key with this rank."""
    return buffers.order[rank] & INDEX_MASK


@helper
def sort(keys: np.ndarray, count: int, buffers: SortBuffers) -> None:
    """Rank the first `count` int64 keys. Equal keys keep their order."""
    order = buffers.order
    if count < MIN_KEYS_FOR_RADIX:
        for index in range(count):
            order[index] = index
        _merge_sort(keys, order, count, buffers.spare)
        return
    _sort_by_code(keys, count, buffers)
    # Wherever a key is below the one before it, sort all the keys that share its code.
    previous = keys[order[0] & INDEX_MASK]
    last = 1
    while last < count:
        key = keys[order[last] & INDEX_MASK]
        if key < previous:
            code = order[last] >> INDEX_BITS
            first = last
            while first > 0 and order[first - 1] >> INDEX_BITS == code:
                first -= 1
            while last + 1 < count and order[last + 1] >> INDEX_BITS == code:
                last += 1
            _merge_sort(keys, order[first:], last + 1 - first, buffers.spare)
            key = keys[order[last] & INDEX_MASK]
        previous = key
        last += 1


@inlined
def _bit_length(number: int) -> int:
    length = 0
    while number >> length:
        length += 1
    return length


@inlined
def _divide_up(number: int, divisor: int) -> int:
    return -(-number // divisor)


@inlined
def _sort_by_code(keys: np.ndarray, count: int, buffers: SortBuffers) -> None:
    """A radix sort of the items, last digit first."""
    code_bits = min(_bit_length(count) + SPARE_BITS, 63 - INDEX_BITS - 3)
    n_digits = 2 if code_bits <= 2 * MAX_DIGIT_BITS + 1 else MAX_DIGITS
    digit_bits = min(_divide_up(code_bits, n_digits), MAX_DIGIT_BITS)
    digit_mask = (1 << digit_bits) - 1
    # Each pass swaps the two buffers, and the last must end in `order`.
    source, target = (buffers.order, buffers.spare) if n_digits == 2 else (buffers.spare, buffers.order)
    _write_items(keys, count, buffers.buckets, n_digits * digit_bits, source)

    counts = buffers.counts
    for digit in range(n_digits):
        for value in range(digit_mask + 1):
            counts[digit][value] = 0
    for position in range(count):
        code = source[position] >> INDEX_BITS
        counts[0][code & digit_mask] += 1
        counts[1][code >> digit_bits & digit_mask] += 1
        if n_digits > 2:
            counts[2][code >> 2 * digit_bits] += 1

    for digit in range(n_digits):
        next_position = counts[digit]
        total = 0
        for value in range(digit_mask + 1):
            n_items = next_position[value]
            next_position[value] = total
            total += n_items
        shift = INDEX_BITS + digit * digit_bits
        for position in range(count):
            item = source[position]
            value = item >> shift & digit_mask
            destination = next_position[value]
            target[destination] = item
            next_position[value] = destination + 1
        source, target = target, source


@inlined
def _write_items(keys: np.ndarray, count: int, buckets: np.ndarray, code_bits: int, items: np.ndarray) -> None:
    """Divide the keys' range into equal buckets, and give each bucket codes in proportion to its keys in a sample."""
    low, high = LARGEST, -LARGEST
    for index in range(count):
        low = min(low, keys[index])
        high = max(high, keys[index] if keys[index] != LARGEST else -LARGEST)
    # Offsets from the lowest key are quartered so that they cannot overflow; NaN is clipped to just above the rest.
    low >>= 2
    max_offset = max((high >> 2) + 1 - low, 1)
    bucket_bits = min(_bit_length(count) - 3, MAX_BUCKET_BITS)
    shift = max(_bit_length(max_offset) - bucket_bits, 0)
    n_buckets = (max_offset >> shift) + 1

    sample_step = 1 + (count >> MAX_BUCKET_BITS)
    for bucket in range(n_buckets + 1):
        buckets[bucket] = 0
    for index in range(0, count, sample_step):
        buckets[min((keys[index] >> 2) - low, max_offset) >> shift] += 1
    codes_per_key = ((1 << code_bits) - n_buckets) // _divide_up(count, sample_step)
    first_code = 0
    for bucket in range(n_buckets + 1):
        n_codes = 1 + buckets[bucket] * codes_per_key
        buckets[bucket] = first_code
        first_code += n_codes

    # Within a bucket, codes are spread evenly. Only 30 bits of the offset are used, so that the product fits.
    dropped_bits = max(shift - 30, 0)
    for index in range(count):
        offset = min((keys[index] >> 2) - low, max_offset)
        bucket = offset >> shift
        within = (offset & ((1 << shift) - 1)) >> dropped_bits
        code = buckets[bucket] + (within * (buckets[bucket + 1] - buckets[bucket]) >> (shift - dropped_bits))
        items[index] = code << INDEX_BITS | index


@inlined
def _merge_sort(keys: np.ndarray, items: np.ndarray, count: int, spare: np.ndarray) -> None:
    """Sort short runs by insertion, then merge runs of doubling length."""
    for position in range(1, count):
        item = items[position]
        run_start = position & -INSERTION_RUN
        while position > run_start and keys[items[position - 1] & INDEX_MASK] > keys[item & INDEX_MASK]:
            items[position] = items[position - 1]
            position -= 1
        items[position] = item
    run = INSERTION_RUN
    while run < count:
        for start in range(0, count - run, 2 * run):
            copy(spare, items[start:], run)  # The left run moves aside, and the merged run takes its room.
            left = 0
            right = start + run
            end = min(start + 2 * run, count)
            while left < run and right < end:
                right_first = keys[items[right] & INDEX_MASK] < keys[spare[left] & INDEX_MASK]
                items[left + right - run] = items[right] if right_first else spare[left]
                left += not right_first
                right += right_first
            copy(items[left + right - run :], spare[left:], run - left)
        run *= 2
