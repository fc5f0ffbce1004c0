"""Random bits as a pure function, so that no draw depends on which thread makes it or when."""

import numpy as np

from phishtree.runtime.kernels import inlined


@inlined
def splitmix64(number: int) -> int:
    """The SplitMix64 output for a state of `number`."""
    bits = np.uint64(number) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@inlined
def random_below(state: int, limit: int) -> int:
    """A whole number from 0 up to `limit`, which is at most 2**29."""
    return (splitmix64(state) & (2**34 - 1)) * limit >> 34
