"""The one matcher of new data to a model: which column is which, and what each cell and label stands for.

Data in memory comes here through `frames` and `targets`, and files through `files.matched`.
"""

import datetime as dt
import math
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from phishtree.runtime.errors import InputError
from phishtree.table.categories import CategoryIndex
from phishtree.table.cells import MISSING, ColumnData, recode, seconds
from phishtree.table.typed import Category, Column, Target

# Text that stands for a missing value in a file, or where a number or a date is expected.
MISSING_MARKERS = ("", "?", "NA")
# Among numbers or dates these are missing values too; among words they may be categories.
NUMBER_MISSING_MARKERS = (
    *("na", "n/a", "n.a.", "nan", "null", "none", "<na>", "nat", "\\n", "-", "--", "–", "—", ".", ".."),
    *("#n/a", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"),
)


def match_columns(
    columns: Sequence[Column], named: bool, names: Sequence[str] | None, width: int, source: str, target: str | None
) -> Sequence[int] | None:
    """The position of each of a model's columns in data that has `width` columns, with `names` or without.

    Columns match by name where both sides have names, and otherwise by position. Data matched by position may
    also hold the model's `target`, if one is given. None means that the numbers of columns do not fit.
    """
    if names is not None:
        wanted = [column.name for column in columns]
        if named or set(wanted) <= set(names):
            return find_names(wanted, names, source)
    if width == len(columns):
        return range(width)
    if target is None:
        return None
    # A model trained on a file with no header has names such as x3, which record the positions.
    generated = {f"x{at}": at for at in range(width)}
    if not named and target in generated:
        positions = [generated[column.name] for column in columns if column.name in generated]
        return positions if len(positions) == len(columns) else None
    return range(len(columns)) if width == len(columns) + 1 else None


def match_cells(cells: ColumnData, column: Column, merge_spellings: bool = False) -> ColumnData:
    """The cells in the type of the model's column. For a categorical column they must be coded already.

    `merge_spellings` does so even for a column that does not ask for it, as reading a file always has.
    """
    if column.kind == "categorical":
        if cells.categories == column.categories:
            return cells
        # Version 0.1.0 never took y for Y, and its models keep their answers.
        index = _category_index(column.categories, merge_spellings or column.merges_spellings, column.merges_spellings)
        codes = list(map(index.find, cells.categories))
        return ColumnData("categorical", recode(cells.values, codes), column.categories)
    if cells.kind == "date" and column.kind == "numeric":
        raise InputError(f"column {column.name!r} holds dates, where numbers are expected")
    if cells.kind == "categorical":
        cells = _parsed(cells, column)
    if column.missing_words:
        is_missing = np.isin(cells.values, missing_numbers(column.missing_words, column.kind))
        cells = cells._replace(values=np.where(is_missing, np.nan, cells.values))
    return cells


def missing_numbers(words: Sequence[str], kind: str = "numeric") -> list[float]:
    """Those of the user's words for a missing value that are numbers or, in a column of dates, ISO dates."""
    numbers = []
    for word in words:
        with suppress(ValueError):
            numbers.append(_parse(word, kind))
    return [number for number in numbers if math.isfinite(number)]


def _parsed(cells: ColumnData, column: Column) -> ColumnData:
    """Coded text as the numbers or dates that the column holds."""
    numbers = np.full(len(cells.categories) + 1, np.nan)
    for code, value in enumerate(cells.categories):
        try:
            numbers[code] = _as_number(value, column)
        except ValueError:
            rows = np.flatnonzero(cells.values == code)
            if len(rows):  # A declared category that no row has does no harm.
                expected = "a date" if column.kind == "date" else "a number"
                raise InputError(
                    f"column {column.name!r} holds {quoted(value)} in row {rows[0]} (counting from 0), "
                    f"where {expected} is expected"
                ) from None
    return ColumnData(column.kind, numbers.take(cells.values))


def match_classes(name: str, labels: ColumnData, classes: np.ndarray) -> Target:
    """Coded labels as indices into a model's classes.

    Labels that the model lacks are added after its own classes, so that their rows count as wrong.
    """
    known = classes.tolist()
    codes = np.array(find_categories(labels.categories, known, merge_spellings=True))
    unseen = [label for label, code in zip(labels.categories, codes, strict=True) if code == MISSING]
    if unseen:
        codes[codes == MISSING] = len(known) + np.arange(len(unseen))
        classes = np.array(known + unseen, object)
    return Target(name, recode(labels.values, codes), classes, len(classes))


def find_categories(
    values: Sequence[Category], categories: Sequence[Category], merge_spellings: bool = False
) -> list[int]:
    """Each value's index among the categories, or MISSING."""
    return list(map(_category_index(tuple(categories), merge_spellings).find, values))


# A file is matched batch by batch, to the same categories each time.
_category_index = lru_cache(64)(CategoryIndex)


def find_names(wanted: Sequence[str], names: Sequence[str], owner: str, kind: str = "column") -> list[int]:
    """The position of each wanted name: an exact match or, failing that, one that differs in case or padding."""
    exact = defaultdict(list)
    loose = defaultdict(list)
    taken = set(wanted)
    for position, name in enumerate(names):
        exact[name].append(position)
        if name not in taken:
            loose[name_key(name)].append(position)
    found = [exact.get(name) or loose.get(name_key(name), []) for name in wanted]
    if missing := [name for name, positions in zip(wanted, found, strict=True) if not positions]:
        plural = "s" if len(missing) > 1 else ""
        raise InputError(f"{owner} has no {kind}{plural} {listed(missing)}; it has {listed(names)}")
    claimed: dict[int, str] = {}
    for name, positions in zip(wanted, found, strict=True):
        if len(positions) > 1:
            candidates = listed([names[position] for position in positions])
            raise InputError(f"{owner} has more than one column that could be {name!r}: {candidates}")
        if claimed.setdefault(positions[0], name) != name:
            raise InputError(f"{owner} has one column for both {claimed[positions[0]]!r} and {name!r}")
    return [positions[0] for positions in found]


def name_key(name: str) -> str:
    """What names share if they differ only in letter case, padding or Unicode form."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def listed(values: Sequence[object], limit: int = 8) -> str:
    """A few values for an error message."""
    shown = ", ".join(quoted(value) for value in values[:limit])
    return shown + (f" and {len(values) - limit:,} more" if len(values) > limit else "")


def quoted(value: object, limit: int = 60) -> str:
    return repr(value[:limit] + "..." if isinstance(value, str) and len(value) > limit else value)


def _as_number(value: Category, column: Column) -> float:
    """A number, or a date as seconds. Raises ValueError for other text."""
    if not isinstance(value, str):
        return float(value)
    text = value.strip()
    if text in MISSING_MARKERS or text.lower() in (*NUMBER_MISSING_MARKERS, *map(str.lower, column.missing_words)):
        return np.nan
    return _parse(text, column.kind)


def _parse(text: str, kind: str) -> float:
    return seconds(dt.datetime.fromisoformat(text)) if kind == "date" else float(text)
