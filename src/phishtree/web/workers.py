"""Processes for the work on uploads.

A fit holds the GIL at times, and Numba's lock while it compiles. In a process of its own it can stall no check,
it can be stopped at any moment, and running out of memory does not end the server.

A pool from loky or pebble does less: its workers outlive a killed server, and it warns of leaked semaphores.
"""

import asyncio
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request

from phishtree.runtime.errors import InputError
from phishtree.web.bodies import read_upload
from phishtree.web.limits import MAX_JOB_SECONDS, Refusal, Slots

Outcome = TypeVar("Outcome")

NICENESS = 10  # Checks come first where cores are few.
_ENDED = "the job ended unexpectedly, perhaps for lack of memory"


class Worker:
    """One process, which does one job at a time and keeps its kernels loaded between jobs."""

    def __init__(self, niceness: int = NICENESS) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, child_end = context.Pipe()
        self.process = context.Process(target=_work, args=(child_end, niceness), daemon=True)
        self.process.start()
        child_end.close()

    async def run(self, job: Callable[[], Outcome]) -> Outcome:
        """Cancelling this ends the process."""
        try:
            answer = await asyncio.to_thread(self._exchange, job)
        except asyncio.CancelledError:
            self.stop()
            raise
        if isinstance(answer, Exception):
            raise answer
        return answer

    def stop(self) -> None:
        self.process.kill()

    def _exchange(self, job: Callable[[], Any]) -> Any:
        try:
            self._pipe.send(job)
            return self._pipe.recv()
        except (EOFError, OSError):
            self.process.join()
            return Refusal(500, _ENDED)


class WorkerPool:
    """Up to `size` workers, each started when it is first needed."""

    def __init__(self, size: int, jobs: str) -> None:
        self._slots = Slots(size, jobs)
        self._idle: list[Worker] = []

    async def run(self, job: Callable[[bytes], Outcome], request: Request) -> Outcome:
        """`job` of the request's upload. It is stopped if the client leaves or time runs out."""
        with self._slots.one():  # Taken first, so that few uploads are ever in memory.
            work = asyncio.create_task(self._run(partial(job, await read_upload(request))))
            disconnect = asyncio.ensure_future(request.receive())
            try:
                done, _ = await asyncio.wait(
                    [work, disconnect], timeout=MAX_JOB_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
            except asyncio.CancelledError:
                raise Refusal(503, "the server is stopping") from None
            finally:
                work.cancel()
                disconnect.cancel()
        if work in done:
            return work.result()
        if disconnect in done:
            raise ClientDisconnect
        raise Refusal(413, f"the job took more than the {MAX_JOB_SECONDS} seconds allowed; use the command line")

    async def _run(self, job: Callable[[], Outcome]) -> Outcome:
        self._idle = [worker for worker in self._idle if worker.process.is_alive()]
        worker = self._idle.pop() if self._idle else Worker()
        try:
            answer = await worker.run(job)
        except (InputError, Refusal):
            self._idle.append(worker)
            raise
        self._idle.append(worker)
        return answer


def _work(pipe: Connection, niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the server decides.
    threading.Thread(target=_exit_with_server, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(niceness)
    with suppress(EOFError, OSError):  # The server has gone.
        while True:
            pipe.send(_attempt(pipe.recv()))


def _exit_with_server() -> None:
    """End this process when the server ends, even if the server is killed in the middle of a job."""
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)


def _attempt(job: Callable[[], Any]) -> Any:
    try:
        return job()
    except (InputError, Refusal) as error:
        return error
    except MemoryError:
        return Refusal(413, "there is not enough memory for this job")
    except Exception:
        traceback.print_exc()
        return Refusal(500, "the job failed; the server's log has the details")
