"""What every reader of links gives: batches of links with their cells and sources, and an account of the reading."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Literal, NamedTuple, Self

import polars as pl

from phishtree.runtime.errors import InputError

LINK_COLUMN = "url"
MESSAGE_VERDICT = "message_verdict"
# What may be said of where a link came from, in the order in which it is written.
SOURCE_FIELDS = ("file", "message", "part", "sheet", "line", "row", "column")
# A row is repeated for each link in it. After the first, its cells are cut to this, or output could grow as a square.
MAX_REPEATED_CELL = 1_000


class NoLinks(InputError):
    """A file that was read, but has no link in it."""


class Evidence(NamedTuple):
    """What the surroundings of a link show, and its own text does not.

    `shown` holds the addresses that are displayed in its place. `password_form` says what holds a form that sends a
    password to it. A line or cell that `is_prose` was expected to be a link, but has none in it.
    """

    shown: tuple[str, ...] = ()
    password_form: Literal["", "message", "attachment"] = ""
    is_prose: bool = False

    def merged(self, other: Self) -> Self:
        shown = tuple(dict.fromkeys(self.shown + other.shown))
        return self._replace(shown=shown, password_form=self.password_form or other.password_form)


@dataclass
class Message:
    """A mail message, with all that is attached to it. `links` gives each link's first part, and its evidence."""

    file: str
    number: int
    sender: str
    subject: str
    date: str
    links: dict[str, tuple[str, Evidence]] = field(default_factory=dict)
    unexamined: list[str] = field(default_factory=list)


@dataclass
class LinkBatch:
    """One row for each link: its `cells`, of which `column` is the link, and its `source`.

    `evidence` is by row. In a batch of mail, the rows are the links of `messages`, in order.
    """

    cells: pl.DataFrame
    column: str
    source: pl.DataFrame
    evidence: dict[int, Evidence] = field(default_factory=dict)
    messages: Sequence[Message] = ()

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def links(self) -> pl.Series:
        return column_of(self.cells, self.column)


class Section(NamedTuple):
    """A part of the input whose rows share their columns: a list, a sheet, a log or a mailbox.

    Nothing beyond its start is read until `content` is. In a `plain` list or table, each row of the output stands for
    the same row of the input, so its source goes without saying.
    """

    columns: list[str]
    source_fields: tuple[str, ...]
    content: Iterable[LinkBatch | Message]
    plain: bool = False


@dataclass
class Account:
    """What was read, and what was not. `columns` and `sheets` are those that the user could choose from."""

    notes: list[str] = field(default_factory=list)
    unexamined: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)

    def offer(self, columns: Sequence[str] = (), sheets: Sequence[str] = ()) -> None:
        self.columns[:] = dict.fromkeys([*self.columns, *columns])
        self.sheets[:] = dict.fromkeys([*self.sheets, *sheets])


def column_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """The column without its name, since Polars would take a name such as "*" or "^a$" for a pattern."""
    return frame.get_column(name).alias("")


def source_frame(n_rows: int, **fields: str | pl.Series) -> pl.DataFrame:
    """A text stands for the same value in every row."""
    return pl.DataFrame(
        {
            name: pl.repeat(value, n_rows, dtype=pl.String, eager=True) if isinstance(value, str) else value
            for name, value in fields.items()
        }
    )


def unused_name(name: str, taken: Container[str]) -> str:
    """A file may already have a column of this name, as one that was checked before does."""
    return name if name not in taken else next(f"{name}_{n}" for n in count(2) if f"{name}_{n}" not in taken)
