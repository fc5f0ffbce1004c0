"""Options for reading a file whose layout or locale is ambiguous."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from phishtree.runtime.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    """An option that is None is inferred from the file.

    `missing` holds further words for a missing value: "TBD" for every column, or "age=999" for one.
    `known_names` are names that the header is expected to hold, which settles where it is.
    `lenient` reads on past short or long rows, quotes left open and bytes that do not decode.
    """

    separator: str | None = None
    header: bool | None = None
    skip: int | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    sheet: str | None = None
    missing: Sequence[str] = ()
    known_names: tuple[str, ...] = ()
    lenient: bool = False
    max_cells: int | None = None

    def __post_init__(self) -> None:
        words = [self.missing] if isinstance(self.missing, str | int | float) else self.missing or ()
        object.__setattr__(self, "missing", tuple(str(word).strip() for word in words))
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        separator = self.separator
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise InputError(f"the separator must be one ASCII character or 'tab', not {separator!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"the decimal mark must be '.' or ',', not {self.decimal!r}")
        if self.dates not in (None, "dmy", "mdy"):
            raise InputError(f"the order of dates must be 'dmy' or 'mdy', not {self.dates!r}")
        if self.skip is not None and self.skip < 0:
            raise InputError(f"the number of lines to skip cannot be {self.skip}")
        try:
            "x".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(f"there is no text encoding named {self.encoding!r}") from None
