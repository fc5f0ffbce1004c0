"""Work that may be done on other machines. Code that spreads its work knows only this much of a cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers(Protocol):
    def threads(self) -> int:
        """How many items can be worked on at once."""

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Like the built-in: lazy and in order. The function is sent once, and may be run twice on an item."""


_current: ContextVar[Workers | None] = ContextVar("workers", default=None)


def current_workers() -> Workers | None:
    return _current.get()


@contextmanager
def using(workers: Workers) -> Iterator[None]:
    token = _current.set(workers)
    try:
        yield
    finally:
        _current.reset(token)


def distributed_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, on the workers in use or else here. The function, items and results must pickle."""
    workers = current_workers()
    return workers.map(function, items) if workers else map(function, items)
