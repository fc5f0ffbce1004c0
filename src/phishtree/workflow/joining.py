"""Several files as one table, which has every column that any of them has."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.table.files.rows import with_names
from phishtree.table.matching import listed, name_key

Opened = TypeVar("Opened")
Opener = Callable[[], AbstractContextManager[Opened]]


class ColumnMapping(NamedTuple):
    """The joined table's column names, and the place among them of each of one file's columns."""

    names: list[str]
    places: list[int]

    def widened(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The file's rows under the joined columns, with gaps in those that it lacks."""
        own, gaps = dict(zip(self.places, frame, strict=True)), pl.Series(dtype=pl.Null).clear(len(frame))
        return with_names((own.get(at, gaps) for at in range(len(self.names))), self.names)

    def notes(self, file_name: str) -> list[str]:
        lacking = [self.names[at] for at in sorted(set(range(len(self.names))).difference(self.places))]
        return [f"{file_name} has no {listed(lacking)}, so its rows are empty there."] if lacking else []


def join_columns(headers: Sequence[Sequence[str]]) -> list[ColumnMapping]:
    """Columns stand in the order in which they first appear. Names match exactly, or else but for case and padding."""
    known: dict[str, int] = {}
    joined = []
    for header in headers:
        own = set(header)
        free = {name_key(name): at for name, at in reversed(known.items()) if name not in own}
        places = []
        for name in header:
            is_alias = name not in known and name_key(name) in free
            places.append(free.pop(name_key(name)) if is_alias else known.setdefault(name, len(known)))
        joined.append(places)
    names = list(known)
    return [ColumnMapping(names, places) for places in joined]


@contextmanager
def surveyed(
    paths: Sequence[str],
    open_file: Callable[[str], AbstractContextManager[Opened]],
    header_of: Callable[[Opened], list[str]],
) -> Iterator[list[tuple[Opener[Opened], ColumnMapping]]]:
    """Look at every header before any row, and give for each file a way to open it and its columns' places.

    Files are closed until their turn, so there may be any number. A pipe, which opens only once, stays open.
    """

    @contextmanager
    def reopened(path: str, header: list[str]) -> Iterator[Opened]:
        with open_file(path) as file:
            if header_of(file) != header:
                raise InputError(f"{path} changed while it was being read")
            yield file

    openers: list[Opener[Opened]] = []
    headers = []
    with ExitStack() as kept:
        for path in paths:
            if len(paths) == 1 or path == "-" or not Path(path).is_file():
                file = kept.enter_context(open_file(path))
                openers.append(_already_open(file))
            else:
                with open_file(path) as file:
                    openers.append(partial(reopened, path, header_of(file)))
            headers.append(header_of(file))
        yield list(zip(openers, join_columns(headers), strict=True))


def _already_open(file: Opened) -> Opener[Opened]:
    return lambda: nullcontext(file)
