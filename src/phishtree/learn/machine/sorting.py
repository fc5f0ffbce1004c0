"""Sorting inside kernels, where NumPy's sort is out of reach."""

import numpy as np

from phishtree.learn.machine.spans import copy
from phishtree.runtime.kernels import helper, inlined

SHORT_RUN = 8
LARGEST = 2**63 - 1


@inlined
def sortable(value: float) -> int:
    """An int64 that orders as the number does. Both zeros are equal, and NaN comes last."""
    bits = np.float64(value + 0.0).view(np.int64)
    return LARGEST if value != value else int(bits ^ ((bits >> 63) & LARGEST))


@helper
def sort(keys: np.ndarray, count: int, spare: np.ndarray) -> None:
    """Merge-sort the first `count` int64 keys."""
    for at in range(1, count):
        key, floor = keys[at], at - at % SHORT_RUN
        while at > floor and keys[at - 1] > key:
            keys[at] = keys[at - 1]
            at -= 1
        keys[at] = key
    run = SHORT_RUN
    while run < count:
        for start in range(0, count - run, 2 * run):
            copy(spare, keys[start:], run)
            left, right, end = 0, start + run, min(start + 2 * run, count)
            while left < run and right < end:
                first, second = spare[left], keys[right]
                keys[left + right - run] = min(first, second)
                left += first <= second
                right += first > second
            copy(keys[left + right - run :], spare[left:], run - left)
        run *= 2
