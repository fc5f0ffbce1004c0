"""Progress on standard error, shown only once a job has turned out to be long."""

import sys
import threading
import time
from contextlib import suppress
from contextvars import ContextVar
from typing import Self

QUIET_SECONDS = 2.0
REDRAW_SECONDS = 0.2
LOG_SECONDS = 10.0

_inside_job: ContextVar[bool] = ContextVar("inside_job", default=False)
_logging: ContextVar[bool] = ContextVar("logging", default=False)


def log_progress() -> None:
    """Report progress in plain lines even where standard error is no terminal."""
    _logging.set(True)


def notify(text: str, end: str = "\n") -> None:
    """Write to standard error, if there is one and it has room. No job should fail for want of a remark."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(text, end=end, file=sys.stderr, flush=True)


class Progress:
    """`with Progress("Growing", total) as job: job.advance(n)`. Only the outermost job shows.

    With no total, the count so far is shown instead of a share.
    """

    def __init__(self, title: str, total: float | None = None) -> None:
        self._title, self._total, self._done = title, total, 0.0
        self._due = time.monotonic() + QUIET_SECONDS
        self._silent, self._logging, self._drawn = _inside_job.get(), _logging.get(), False
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._token = _inside_job.set(True)
        return self

    def __exit__(self, *_: object) -> None:
        _inside_job.reset(self._token)
        with self._lock:
            self._silent = True
            if self._drawn:
                notify("\r\x1b[K", end="")

    def advance(self, amount: float = 1) -> None:
        with self._lock:
            self._done += amount
            if not self._silent and time.monotonic() >= self._due:
                self._show()

    def _show(self) -> None:
        figure = f"{min(self._done / self._total, 1):.0%}" if self._total else f"{self._done:,.0f}"
        if sys.stderr is not None and sys.stderr.isatty():
            notify(f"\r{self._title}: {figure}\x1b[K", end="")
            self._drawn, self._due = True, time.monotonic() + REDRAW_SECONDS
        elif self._logging:
            notify(f"{self._title}: {figure}")
            self._due = time.monotonic() + LOG_SECONDS
