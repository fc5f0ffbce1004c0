"""One shared pool of threads for kernels that release the GIL.

Numba's own threading layers are each unsafe under either threads or fork; a plain pool is safe under both.
"""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from numbers import Integral
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_abandoned: ContextVar[tuple[threading.Event, ...]] = ContextVar("abandoned", default=())
_default_n_jobs: ContextVar[int | None] = ContextVar("default_n_jobs", default=None)


class Abandoned(Exception):
    """Ends a thread's share of a job that has already failed or been interrupted elsewhere."""


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core this process may use, -2 all but one, and so on."""
    n_jobs = n_jobs or _default_n_jobs.get()
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, _container_quota() or cores) + 1 + (n_jobs or -1))


@contextmanager
def default_n_jobs(n_jobs: int | None) -> Iterator[None]:
    """In this block, None means `n_jobs`. That is how it reaches code with no such parameter, such as the readers."""
    token = _default_n_jobs.set(n_jobs if isinstance(n_jobs, Integral) else None)  # Settings reports a bad value.
    try:
        yield
    finally:
        _default_n_jobs.reset(token)


@cache
def _container_quota(root: Path = Path("/sys/fs/cgroup")) -> int | None:
    """How many cores' worth of time a Linux container may use. joblib knows too, but takes 60 ms to import."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # Control groups 2, then 1.
        try:
            quota, period = map(int, " ".join((root / name).read_text() for name in names).split())
        except (OSError, ValueError):  # No such file, or a quota of "max".
            continue
        if quota > 0:
            return math.ceil(quota / period)
    return None


def checkpoint() -> None:
    """Long loops call this so that Ctrl-C, which reaches the main thread alone, stops the others too."""
    for event in _abandoned.get():
        if event.is_set():
            raise Abandoned


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """Apply `function` to each item, in any order, and give the results in order.

    The caller works too and never waits for a thread that has not started, so calls may nest.
    """
    if threads <= 1 or len(items) <= 1:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    failures: list[BaseException] = []
    queue = iter(range(len(items)))
    abandon = threading.Event()

    def work() -> None:
        _abandoned.set((*_abandoned.get(), abandon))
        try:
            for index in queue:
                checkpoint()
                results[index] = function(items[index])
        except BaseException as error:
            failures.append(error)
            abandon.set()

    helpers = [_pool().submit(copy_context().run, work) for _ in range(min(threads, len(items)) - 1)]
    try:
        copy_context().run(work)
        for helper in helpers:
            if not failures and not helper.cancel():
                helper.result()
    finally:
        abandon.set()
    if failures:
        raise failures[0]
    return [results[index] for index in range(len(items))]


def parallel_queue(function: Callable[[int, Item], Iterable[Item]], first: Item, threads: int) -> None:
    """Work through items that give rise to more: `function(thread, item)` yields each as soon as it is known."""
    if threads <= 1:
        items = [first]
        while items:
            items += function(0, items.pop())
        return
    waiting: SimpleQueue[Item | None] = SimpleQueue()
    waiting.put(first)
    lock, unfinished = threading.Lock(), 1

    def work(thread: int) -> None:
        nonlocal unfinished
        while unfinished:
            checkpoint()
            try:
                item = waiting.get(timeout=0.1)
            except Empty:
                continue
            if item is not None:
                for more in function(thread, item):
                    with lock:
                        unfinished += 1
                    waiting.put(more)
                with lock:
                    unfinished -= 1
        waiting.put(None)  # Wakes the next idle thread, so that it sees the end too.

    parallel_map(work, range(threads), threads)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(32, thread_count(-1)), thread_name_prefix="phishtree")


if hasattr(os, "register_at_fork"):  # A forked child inherits the pool but none of its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
