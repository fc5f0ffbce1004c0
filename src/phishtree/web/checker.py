"""Checks for many clients at once."""

import asyncio
import traceback
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice

from phishtree.phishing.urls.checking import check_many
from phishtree.phishing.urls.detector import Detector
from phishtree.phishing.urls.finding import may_hold_several
from phishtree.phishing.urls.results import Result
from phishtree.runtime.errors import InputError
from phishtree.runtime.kernels import always_compile, always_interpret
from phishtree.web.bodies import to_json
from phishtree.web.limits import MAX_BATCHES, MAX_LARGE_BODIES, Refusal, Slots
from phishtree.web.workers import Outcome, Worker

# So few links take less time than handing them to a thread would.
SMALL_REQUEST = 8
# Until its kernels are loaded, the server interprets requests of up to this many links. Larger ones wait.
MAX_INTERPRETED_LINKS = 50
THREADS = 3


class Checker:
    """Most of the cost of checking one link is per call, so small requests that arrive together share one.

    `fault` is why the last check failed, or "" if it did not.
    """

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self.warm = asyncio.Event()
        self.fault = ""
        self.large_bodies = Slots(MAX_LARGE_BODIES, "large bodies")
        self._waiting: list[tuple[list[str], asyncio.Future[bytes]]] = []
        self._slots = Slots(MAX_BATCHES, "batches of links")
        self._threads = ThreadPoolExecutor(THREADS, thread_name_prefix="check")

    async def warm_up(self) -> None:
        """Another process fills the kernel cache, since compiling here would stall every check."""
        worker = Worker(niceness=0)
        try:
            await worker.run(_load_kernels)
            await self._on_thread(partial(_load_kernels, self.detector))
        except Exception as error:
            self._record_fault(error)
        finally:
            worker.stop()
            self.warm.set()

    async def is_working(self) -> bool:
        """After a failure, a trial check shows whether the fault has passed."""
        if self.fault:
            with suppress(Refusal):
                await self.run_batch(partial(_load_kernels, self.detector))
        return not self.fault

    async def check(self, urls: list[str]) -> bytes:
        """The results as JSON."""
        has_prose = any(map(may_hold_several, urls))  # It may hold any number of links.
        if not (self.warm.is_set() or has_prose) and len(urls) <= MAX_INTERPRETED_LINKS:
            return await self._on_thread(partial(self._check_interpreted, urls))
        if has_prose or len(urls) > SMALL_REQUEST:
            return await self.run_batch(partial(self._check_alone, urls))
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._answer_waiting)  # After every request that is ready now has had its turn.
        answer = loop.create_future()
        self._waiting.append((urls, answer))
        return await answer

    async def run_batch(self, batch: Callable[[], Outcome]) -> Outcome:
        """Do a batch on a thread, so that other requests are served meanwhile."""
        with self._slots.one():
            await self.warm.wait()
            try:
                outcome = await self._on_thread(batch)
            except InputError:
                raise
            except Exception as error:
                raise self._record_fault(error) from None
        self.fault = ""
        return outcome

    def _record_fault(self, error: Exception) -> Refusal:
        traceback.print_exception(error)
        self.fault = "links cannot be checked; the server's log has the details"
        return Refusal(500, self.fault)

    def _on_thread(self, job: Callable[[], Outcome]) -> Awaitable[Outcome]:
        return asyncio.get_running_loop().run_in_executor(self._threads, job)

    def _check_alone(self, urls: list[str]) -> bytes:
        return _as_json(check_many(urls, self.detector))

    def _check_interpreted(self, urls: list[str]) -> bytes:
        with always_interpret():
            return self._check_alone(urls)

    def _answer_waiting(self) -> None:
        waiting = [(urls, answer) for urls, answer in self._waiting if not answer.cancelled()]
        self._waiting = []
        try:
            results = iter(self.detector.check_batch([url for urls, _ in waiting for url in urls]))
        except Exception as error:
            refusal = self._record_fault(error)
            for _, answer in waiting:
                answer.set_exception(refusal)
            return
        self.fault = ""
        for urls, answer in waiting:
            answer.set_result(_as_json(islice(results, len(urls))))


def _as_json(results: Iterable[Result]) -> bytes:
    return to_json([result.to_dict() for result in results])


def _load_kernels(detector: Detector | None = None) -> None:
    with always_compile():
        check_many(["example.com"], detector)
