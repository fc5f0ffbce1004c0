"""Finding a model's columns and categories in new data."""

import datetime as dt
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from phishtree.runtime.errors import InputError
from phishtree.table.cells import MISSING, ColumnData, recode, seconds
from phishtree.table.typed import Category, Column

# Text that stands for a gap in a file, or where a number or a date is due.
MISSING_MARKS = ("", "?", "NA")
# Among numbers or dates these are gaps too; among words they may be meant.
NUMBER_MISSING_MARKS = ("na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat", "-", "--", "\\n")

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_CODE = re.compile(r"0\d")


def find_names(wanted: Sequence[str], names: Sequence[str], owner: str, kind: str = "column") -> list[int]:
    """Where each wanted name stands: spelt exactly or, failing that, but for letter case and padding."""
    exact, loose = defaultdict(list), defaultdict(list)
    taken = set(wanted)
    for position, name in enumerate(names):
        exact[name].append(position)
        if name not in taken:
            loose[name_key(name)].append(position)
    found = [exact.get(name) or loose.get(name_key(name), []) for name in wanted]
    if missing := [name for name, positions in zip(wanted, found, strict=True) if not positions]:
        plural = "s" * (len(missing) > 1)
        raise InputError(f"{owner} has no {kind}{plural} {listed(missing)}; it has {listed(names)}")
    claimed: dict[int, str] = {}
    for name, positions in zip(wanted, found, strict=True):
        if len(positions) > 1:
            twins = listed([names[position] for position in positions])
            raise InputError(f"{owner} has more than one column that could be {name!r}: {twins}")
        if claimed.setdefault(positions[0], name) != name:
            raise InputError(f"{owner} has one column for both {claimed[positions[0]]!r} and {name!r}")
    return [positions[0] for positions in found]


def name_key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def listed(values: Sequence[object], limit: int = 8) -> str:
    """A few values for an error message."""
    shown = ", ".join(quoted(value) for value in values[:limit])
    return shown + (f" and {len(values) - limit:,} more" if len(values) > limit else "")


def quoted(value: object, limit: int = 60) -> str:
    return repr(value[:limit] + "..." if isinstance(value, str) and len(value) > limit else value)


def find_categories(values: Sequence[Category], categories: Sequence[Category]) -> list[int]:
    """Each value's index among the categories, or GAP. 1, 1.0 and "1" are one unless that is ambiguous."""
    exact = {category: code for code, category in enumerate(categories)}
    codes = [exact.get(value, MISSING) for value in values]
    if MISSING not in codes:
        return codes
    by_meaning: dict[Category, int] = {}
    for code, category in enumerate(categories):
        meaning = _meaning(category)
        by_meaning[meaning] = MISSING if meaning in by_meaning else code
    for at, value in enumerate(values):
        code = by_meaning.get(_meaning(value), MISSING) if codes[at] == MISSING else MISSING
        if code != MISSING and not _different_codes(value, categories[code]):
            codes[at] = code
    return codes


def match_cells(cells: ColumnData, column: Column) -> ColumnData:
    """The cells as the model's column has them. For a categorical column they must be coded already."""
    if column.kind == "categorical":
        if cells.categories == column.categories:
            return cells
        codes = recode(cells.values, find_categories(cells.categories, column.categories))
        return ColumnData("categorical", codes, column.categories)
    if cells.kind == "date" and column.kind == "numeric":
        raise InputError(f"column {column.name!r} holds dates, where numbers are expected")
    if cells.kind != "categorical":
        return cells
    numbers = np.full(len(cells.categories) + 1, np.nan)
    for code, value in enumerate(cells.categories):
        try:
            numbers[code] = _measure(value, column)
        except ValueError:
            for row in np.flatnonzero(cells.values == code)[:1]:
                due = "a date" if column.kind == "date" else "a number"
                raise InputError(
                    f"column {column.name!r} holds {quoted(value)} in row {row} (counting from 0), "
                    f"where {due} is expected"
                ) from None
    return ColumnData(column.kind, numbers.take(cells.values))


def _measure(value: Category, column: Column) -> float:
    if not isinstance(value, str):
        return float(value)
    text = value.strip()
    if text in MISSING_MARKS or text.lower() in NUMBER_MISSING_MARKS:
        return np.nan
    return seconds(dt.datetime.fromisoformat(text)) if column.kind == "date" else float(text)


def _meaning(value: Category) -> Category:
    if not isinstance(value, str):
        return value
    text = value.strip()
    if len(text) <= 40 and _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _different_codes(one: Category, other: Category) -> bool:
    """ "007" and "7" are two codes, though the number 7 may stand for either."""
    if not (isinstance(one, str) and isinstance(other, str)) or one.strip() == other.strip():
        return False
    return bool(_CODE.match(one.strip()) or _CODE.match(other.strip()))
