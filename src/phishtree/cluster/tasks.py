"""An ordered, lazy map over Dask workers, which outlives the loss of any of them.

Tasks are made of pickled bytes and standard functions, so the scheduler has no need of phishtree.
"""

import operator
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from typing import Any
from uuid import uuid4

from distributed import Client, Future, KilledWorker

from phishtree import __version__
from phishtree.runtime.errors import InputError
from phishtree.runtime.workers import Item, Result

# Results are taken in order, so each thread needs items queued while an earlier one is awaited.
ITEMS_PER_THREAD = 3
MAX_IN_FLIGHT = 256
# How long a cluster may be without workers, and how often they are counted.
NO_WORKER_SECONDS = 30.0
POLL_SECONDS = 1.0
# A finished result may yet be lost with the last worker, so even fetching it has a limit.
FETCH_SECONDS = 300.0


@dataclass
class DaskWorkers:
    client: Client
    address: str

    def threads(self) -> int:
        """Waits for a first worker, since one may be starting or restarting."""
        deadline = time.monotonic() + NO_WORKER_SECONDS
        with self._connected():
            while not (threads := sum(self.client.nthreads().values())):
                if time.monotonic() > deadline:
                    raise InputError(f"the cluster at {self.address} has had no workers for {NO_WORKER_SECONDS:g} s")
                time.sleep(POLL_SECONDS / 10)
        return threads

    def require_same_release(self) -> None:
        """Another release might give other answers."""
        self.threads()
        with self._connected():
            releases = self.client.run(partial(metadata.version, "phishtree"), on_error="return")
        for worker, theirs in releases.items():
            if theirs != __version__ and not isinstance(theirs, OSError):  # A worker that has just gone does no harm.
                has = f"phishtree {theirs}" if isinstance(theirs, str) else "no phishtree"
                raise InputError(f"the worker at {worker} has {has}; install phishtree {__version__} on every worker")

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        # The function is the result of a task, not scattered data: if its holders die, the scheduler makes it again.
        shared = self._submit(f"function-{uuid4().hex}", pickle.loads, _pickled(partial(_call_on_pickled, function)))
        job = uuid4().hex
        numbered_items = enumerate(items)
        # Dask would queue the first items where the function is, and move them only a second or more later.
        with self._connected():
            first_workers = iter(_round_robin(self.client.nthreads()))
        pending: deque[Future] = deque()
        window = 0
        counted_at = 0.0
        while True:
            if not window or time.monotonic() > counted_at + POLL_SECONDS:
                window = min(ITEMS_PER_THREAD * self.threads(), MAX_IN_FLIGHT)
                counted_at = time.monotonic()
            while len(pending) >= window:
                yield self._result(pending.popleft())
            try:
                number, item = next(numbered_items)
            except Exception as ending:
                # What was read before a fault comes first, as it would in one process.
                while pending:
                    yield self._result(pending.popleft())
                if isinstance(ending, StopIteration):
                    return
                raise
            key = f"phishtree-{job}", number
            pending.append(self._submit(key, operator.call, shared, _pickled(item), worker=next(first_workers, None)))

    def _submit(self, key: Any, function: Callable[..., Any], *arguments: Any, worker: str | None = None) -> Future:
        with self._connected(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(function, *arguments, key=key, workers=worker, allow_other_workers=bool(worker))

    def _result(self, future: Future) -> Any:
        while True:
            with self._connected():
                try:
                    future.exception(POLL_SECONDS)
                    return future.result(FETCH_SECONDS)
                except TimeoutError:
                    self.threads()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise InputError(
                f"workers of the cluster at {self.address} keep dying on one task; they may be short of memory"
            ) from None
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise InputError(f"lost the connection to the cluster at {self.address}") from None


def _round_robin(threads: dict[str, int]) -> list[str]:
    """The workers in turn, each as often as it has threads."""
    return [worker for turn in range(max(threads.values(), default=0)) for worker in threads if turn < threads[worker]]


def _pickled(value: Any) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def _call_on_pickled(function: Callable[[Any], Result], item: bytes) -> Result:
    return function(pickle.loads(item))
