"""Checks for many clients at once."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from phishtree.phishing.urls.checking import check_many
from phishtree.phishing.urls.detector import Detector
from phishtree.phishing.urls.results import Result
from phishtree.phishing.urls.signals import FEW_LINKS
from phishtree.web.bodies import to_json
from phishtree.web.limits import MAX_BATCHES, Slots
from phishtree.web.workers import Worker

# So few links take less time than handing them to a thread would.
SMALL_REQUEST = 8
THREADS = 3


class Checker:
    """Most of the cost of checking one link is per call, so small requests that arrive together share one."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self.warm = False
        self._gathered: list[tuple[list[str], asyncio.Future[bytes]]] = []
        self._slots = Slots(MAX_BATCHES, "batches of links")
        self._threads = ThreadPoolExecutor(THREADS, thread_name_prefix="check")

    async def warm_up(self) -> None:
        """Another process fills the kernel cache; meanwhile this one interprets its first few links."""
        worker = Worker()
        try:
            await worker.run(_load_kernels)
        finally:
            worker.stop()
        await asyncio.get_running_loop().run_in_executor(self._threads, _load_kernels, self.detector)
        self.warm = True

    async def check(self, urls: list[str]) -> bytes:
        """The results as JSON."""
        if len(urls) > SMALL_REQUEST:
            return await self.aside(lambda: self._check_alone(urls))
        loop = asyncio.get_running_loop()
        if not self.warm:
            return await loop.run_in_executor(self._threads, self._check_alone, urls)
        if not self._gathered:
            loop.call_soon(self._answer_gathered)  # After every request that is ready now has had its turn.
        answer = loop.create_future()
        self._gathered.append((urls, answer))
        return await answer

    async def aside(self, batch: Callable[[], bytes]) -> bytes:
        """Do a batch on a thread, so that other requests are served meanwhile."""
        with self._slots.one():
            return await asyncio.get_running_loop().run_in_executor(self._threads, batch)

    def _check_alone(self, urls: list[str]) -> bytes:
        return _as_json(check_many(urls, self.detector))

    def _answer_gathered(self) -> None:
        waiting = [(urls, answer) for urls, answer in self._gathered if not answer.cancelled()]
        self._gathered = []
        try:
            results = iter(self.detector.check_batch([url for urls, _ in waiting for url in urls]))
        except Exception as error:
            for _, answer in waiting:
                answer.set_exception(error)
            return
        for urls, answer in waiting:
            answer.set_result(_as_json(islice(results, len(urls))))


def _as_json(results: Iterable[Result]) -> bytes:
    return to_json([result.to_dict() for result in results])


def _load_kernels(detector: Detector | None = None) -> None:
    check_many(["example.com"] * (FEW_LINKS + 1), detector)
