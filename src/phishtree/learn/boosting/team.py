"""Threads that share the steps of growing one tree.

A step lasts microseconds, which is less than Python takes to wake a thread. So the assistants stay in a kernel and
watch a flag each. The leader does any part that its assistant has not yet taken, so it never waits for a thread
that the system has not started.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from phishtree.learn.simd.atomics import atomic_load, compare_and_swap, yield_processor
from phishtree.learn.simd.bytes import CACHE_LINE, aligned_empty
from phishtree.runtime.kernels import inlined

LEADER = 0
IDLE, POSTED, TAKEN = 0, 1, 2
# The two flags of each thread.
STATUS, DISMISSED = 0, 1
# After this many looks at its flag, a waiting thread offers its core to others between looks.
PATIENCE = 4000


def make_flags(n_threads: int) -> np.ndarray:
    """Each thread's flags have a cache line to themselves."""
    flags = aligned_empty(n_threads, CACHE_LINE // 8, np.int64)
    flags.fill(0)
    return flags


@contextmanager
def assistants(flags: np.ndarray, assist: Callable[[int], object]) -> Iterator[None]:
    """During the block, `assist(thread)` runs on every thread but the leader."""
    flags[:, DISMISSED] = 0
    started = []
    try:
        for number in range(1, len(flags)):
            thread = threading.Thread(target=assist, args=(number,), name="phishtree-boosting", daemon=True)
            thread.start()
            started.append(thread)
        yield
    finally:
        flags[:, DISMISSED] = 1
        for thread in started:
            thread.join()


@inlined
def post(flags: np.ndarray) -> None:
    for part in range(len(flags)):
        compare_and_swap(flags[part], STATUS, IDLE, POSTED)


@inlined
def take(flags: np.ndarray, part: int) -> bool:
    """Whether this thread is the one to do a posted part."""
    return atomic_load(flags[part], STATUS) == POSTED and compare_and_swap(flags[part], STATUS, POSTED, TAKEN) == 1


@inlined
def finish(flags: np.ndarray, part: int) -> None:
    compare_and_swap(flags[part], STATUS, TAKEN, IDLE)


@inlined
def wait_until_finished(flags: np.ndarray) -> None:
    for part in range(len(flags)):
        n_looks = 0
        while atomic_load(flags[part], STATUS) != IDLE:
            n_looks += 1
            if n_looks > PATIENCE:
                yield_processor()


@inlined
def wait_to_take(flags: np.ndarray, part: int) -> bool:
    """False once the assistant is dismissed."""
    n_looks = 0
    while not take(flags, part):
        if atomic_load(flags[part], DISMISSED):
            return False
        n_looks += 1
        if n_looks > PATIENCE:
            yield_processor()
    return True
