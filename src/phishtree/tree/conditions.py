"""What a branch, or a whole path, asks of one column, and how that reads."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum

from phishtree.table.typed import Category, Column

EPOCH = datetime(1970, 1, 1)
FIRST_SECOND = (datetime(1, 1, 2) - EPOCH).total_seconds()
LAST_SECOND = (datetime(9999, 12, 31) - EPOCH).total_seconds()


class MissingRule(IntEnum):
    """How much of a row goes this way when its value is missing, or is a category the model never saw."""

    NONE = 0
    SHARE = 1
    ALL = 2


@dataclass(frozen=True, slots=True)
class Condition:
    """`low < value <= high` for numbers and dates; `codes` index the categories of any other column."""

    column: Column
    missing: MissingRule
    low: float = -math.inf
    high: float = math.inf
    codes: frozenset[int] | None = None

    def __and__(self, other: "Condition") -> "Condition":
        codes = None if self.codes is None or other.codes is None else self.codes & other.codes
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Condition(self.column, min(self.missing, other.missing), low, high, codes)

    def __str__(self) -> str:
        return self.sentence()

    @property
    def categories(self) -> list[Category]:
        return [self.column.categories[code] for code in sorted(self.codes or ())]

    @property
    def has_values(self) -> bool:
        return self.low < self.high if self.codes is None else bool(self.codes)

    @property
    def is_possible(self) -> bool:
        """Whether some whole row meets this."""
        return self.has_values or self.missing is MissingRule.ALL

    @property
    def or_missing(self) -> bool:
        return self.has_values and self.missing is MissingRule.ALL

    def comparison(self, most: int | None = None) -> str:
        """Such as "<= 2.5" or "in {a, b}", naming at most `most` categories. It leaves out "or missing"."""
        if not self.has_values:
            return "is missing" if self.missing else "never comes here"
        if self.codes is not None:
            names = [listed(self.column.categories[code]) for code in sorted(self.codes)[:most]]
            if len(names) < len(self.codes):
                names.append(f"and {len(self.codes) - len(names):,} more")
            return f"= {names[0]}" if len(names) == 1 else f"in {{{', '.join(names)}}}"
        bounds = [
            f"{sign} {value_text(self.column, bound)}"
            for sign, bound in ((">", self.low), ("<=", self.high))
            if math.isfinite(bound)
        ]
        return " and ".join(bounds) or "is known"

    def sentence(self, most: int | None = None) -> str:
        """Such as "2 < size <= 2.5 or missing"."""
        if self.has_values and math.isfinite(self.low) and math.isfinite(self.high):
            low, high = value_text(self.column, self.low), value_text(self.column, self.high)
            text = f"{low} < {self.column.name} <= {high}"
        else:
            text = f"{self.column.name} {self.comparison(most)}"
        return f"{text} or missing" if self.or_missing else text

    def meaning(self) -> str:
        """The categories in the column's own plain words, where it has any."""
        meanings = self.column.meanings
        return ", or ".join(meanings[code] for code in sorted(self.codes or ())) if meanings else ""


def listed(category: Category) -> str:
    """Quoted where it would otherwise vanish, or read as two."""
    text = str(category)
    return f'"{text}"' if not text or "," in text or text != text.strip() else text


def value_text(column: Column, value: float) -> str:
    """A number or date with just the digits needed to read it back exactly."""
    if column.kind == "date":
        return moment(value).isoformat(" ").removesuffix(" 00:00:00")
    return repr(value).removesuffix(".0")


def moment(seconds: float) -> datetime:
    """The last microsecond that is not after `seconds`, so that the printed date takes the same branch."""
    seconds = min(max(seconds, FIRST_SECOND), LAST_SECOND)
    nearest = EPOCH + timedelta(seconds=seconds)
    return nearest - timedelta(microseconds=(nearest - EPOCH).total_seconds() > seconds)
