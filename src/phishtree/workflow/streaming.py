"""The one driver for many files: their rows are worked on in chunks, here or by a cluster, and come back in order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar

from phishtree.runtime.errors import InputError
from phishtree.runtime.progress import Progress
from phishtree.runtime.workers import distributed_map
from phishtree.workflow.joining import ColumnMapping, join_columns


class CountsRows(Protocol):
    @property
    def n_rows(self) -> int: ...


Chunk = TypeVar("Chunk")
Outcome = TypeVar("Outcome", bound=CountsRows)


class ChunkedFile(NamedTuple, Generic[Chunk]):
    """An open file's column names, and its rows in chunks that pickle. No chunk is read until it is asked for."""

    header: list[str]
    chunks: Iterable[Chunk]


class FileStream(Generic[Chunk]):
    """Any number of files as one table, in flat memory. Use it in a `with` block.

    Every header is read on entry, so that a bad file stops the run before any row is written. Files are then
    closed until their turn. A pipe, which opens only once, stays open.
    """

    def __init__(
        self, paths: Sequence[str], open_path: Callable[[str], AbstractContextManager[ChunkedFile[Chunk]]], title: str
    ) -> None:
        self._paths = paths
        self._open_path = open_path
        self._title = title
        self._headers: list[list[str]] = []
        self._kept_open: dict[int, ChunkedFile[Chunk]] = {}
        self.mappings: list[ColumnMapping] = []

    def __enter__(self) -> "FileStream[Chunk]":
        with ExitStack() as stack:
            for number, path in enumerate(self._paths):
                if len(self._paths) == 1 or path == "-" or not Path(path).is_file():
                    self._kept_open[number] = stack.enter_context(self._open_path(path))
                    self._headers.append(self._kept_open[number].header)
                else:
                    with self._open_path(path) as file:
                        self._headers.append(file.header)
            self.mappings = join_columns(self._headers)
            self._progress = stack.enter_context(Progress(self._title))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        self._stack.__exit__(*failure)  # type: ignore[arg-type]

    def map(self, work: Callable[[Chunk, ColumnMapping], Outcome]) -> Iterator[tuple[int, Outcome]]:
        """The outcome of `work` on each chunk, with its file's index. `work` must pickle."""
        for number, outcome in distributed_map(partial(_run_task, work), self._tasks()):
            self._progress.advance(outcome.n_rows)
            yield number, outcome

    def _tasks(self) -> Iterator[tuple[int, Chunk, ColumnMapping]]:
        for number, mapping in enumerate(self.mappings):
            for chunk in self._chunks(number):
                yield number, chunk, mapping

    def _chunks(self, number: int) -> Iterator[Chunk]:
        if number in self._kept_open:
            yield from self._kept_open[number].chunks
            return
        with self._open_path(self._paths[number]) as file:
            if file.header != self._headers[number]:
                raise InputError(f"{self._paths[number]} changed while it was being read")
            yield from file.chunks


def _run_task(
    work: Callable[[Chunk, ColumnMapping], Outcome], task: tuple[int, Chunk, ColumnMapping]
) -> tuple[int, Outcome]:
    number, chunk, mapping = task
    return number, work(chunk, mapping)
