"""What a branch, or a whole path, asks of one column, and how that reads."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import IntEnum

from phishtree.table.typed import Category, Column

EPOCH = datetime(1970, 1, 1)
FIRST_SECOND = (datetime(1, 1, 2) - EPOCH).total_seconds()
LAST_SECOND = (datetime(9999, 12, 31) - EPOCH).total_seconds()
# A list of categories within both limits stands in its line. A longer one goes in a key.
MOST_INLINE = 12
INLINE_CHARACTERS = 60

# Gives the words that stand for a long list of a column's categories.
ListNamer = Callable[[Column, list[int]], str]


class MissingRule(IntEnum):
    """How much of a row goes this way when its value is missing, or is a category the model never saw."""

    NONE = 0
    SHARE = 1
    ALL = 2


@dataclass(frozen=True, slots=True)
class Condition:
    """`low < value <= high` for numbers and dates; `codes` index the categories of any other column.

    With `excludes`, the condition is met by every category but those in `codes`. So its size follows what the tree
    lists, not how many categories the column has.

    `states_missing` is false where missing values follow the general rule, which is then stated once for the tree.
    """

    column: Column
    missing: MissingRule
    low: float = -math.inf
    high: float = math.inf
    codes: frozenset[int] | None = None
    excludes: bool = False
    states_missing: bool = True

    def __and__(self, other: "Condition") -> "Condition":
        if self.codes is None or other.codes is None:
            codes = None
        elif self.excludes:
            codes = self.codes | other.codes if other.excludes else other.codes - self.codes
        else:
            codes = self.codes - other.codes if other.excludes else self.codes & other.codes
        return Condition(
            self.column,
            min(self.missing, other.missing),
            max(self.low, other.low),
            min(self.high, other.high),
            codes,
            self.excludes and other.excludes,
            self.states_missing or other.states_missing,
        )

    def __str__(self) -> str:
        return self.sentence()

    @property
    def n_categories(self) -> int:
        n_codes = len(self.codes or ())
        return len(self.column.categories) - n_codes if self.excludes else n_codes

    @property
    def included_codes(self) -> list[int]:
        codes = self.codes or frozenset()
        if self.excludes:
            return [code for code in range(len(self.column.categories)) if code not in codes]
        return sorted(codes)

    @property
    def categories(self) -> list[Category]:
        return [self.column.categories[code] for code in self.included_codes]

    @property
    def has_values(self) -> bool:
        return self.low < self.high if self.codes is None else self.n_categories > 0

    @property
    def is_possible(self) -> bool:
        """Whether some whole row meets this."""
        return self.has_values or self.missing is MissingRule.ALL

    @property
    def or_missing(self) -> bool:
        return self.has_values and self.missing is MissingRule.ALL and self.states_missing

    @property
    def is_short(self) -> bool:
        """Whether all that it takes in can be named within a line."""
        return self.n_categories <= MOST_INLINE and _fits_a_line(self.column, self.included_codes)

    def comparison(self, name_list: ListNamer | None = None) -> str:
        """Such as "<= 2.5", "in {a, b}" or "not in {c}". It leaves out "or missing".

        A list too long for a line is given to `name_list`, or without one is written out.
        """
        if not self.has_values:
            return "is missing" if self.missing else "never comes here"
        if self.codes is None:
            bounds = [
                f"{sign} {value_text(self.column, bound)}"
                for sign, bound in ((">", self.low), ("<=", self.high))
                if math.isfinite(bound)
            ]
            return " and ".join(bounds) or "is known"
        if self.n_categories == 1:
            return f"= {listed(self.categories[0])}"
        if not self.codes:
            return "is known"
        if self.excludes and not self.is_short:
            operator, codes = "not in", sorted(self.codes)
        else:
            operator, codes = "in", self.included_codes
        if name_list is None or _fits_a_line(self.column, codes):
            return f"{operator} {{{', '.join(category_names(self.column, codes))}}}"
        return f"{operator} {name_list(self.column, codes)}"

    def sentence(self, name_list: ListNamer | None = None) -> str:
        """Such as "2 < size <= 2.5 or missing"."""
        if self.has_values and math.isfinite(self.low) and math.isfinite(self.high):
            low, high = value_text(self.column, self.low), value_text(self.column, self.high)
            text = f"{low} < {self.column.name} <= {high}"
        else:
            text = f"{self.column.name} {self.comparison(name_list)}"
        return f"{text} or missing" if self.or_missing else text

    def meaning(self) -> str:
        """The categories in the column's own plain words, where it has any and they are few."""
        meanings = self.column.meanings
        return ", or ".join(meanings[code] for code in self.included_codes) if meanings and self.is_short else ""


def either(conditions: Sequence[Condition]) -> Condition:
    """The union of conditions on one categorical column. They are siblings, so at most one `excludes`."""
    included = frozenset[int]().union(*(each.codes or () for each in conditions if not each.excludes))
    excluded = next((each.codes for each in conditions if each.excludes), None)
    return replace(
        conditions[0],
        missing=max(each.missing for each in conditions),
        codes=included if excluded is None else excluded - included,
        excludes=excluded is not None,
    )


def category_names(column: Column, codes: Sequence[int]) -> list[str]:
    return [listed(column.categories[code]) for code in codes]


def _fits_a_line(column: Column, codes: Sequence[int]) -> bool:
    if len(codes) > MOST_INLINE:
        return False
    return len(codes) <= 1 or len(", ".join(category_names(column, codes))) <= INLINE_CHARACTERS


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
