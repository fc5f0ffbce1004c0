"""What each column is for: which are identifiers, and whether the target is a class or a quantity."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

Task = Literal["classification", "regression"]

# Whole numbers are classes up to this many distinct values.
MAX_CLASSES = 20
# Consecutive numbers from 0 or 1 are classes up to this many, if each has enough rows.
MAX_NUMBERED_CLASSES = 100
MIN_ROWS_PER_NUMBERED_CLASS = 5
# A column is an identifier if this share of its values are distinct, and there are enough rows to tell.
DISTINCT_SHARE = 0.9
MIN_IDENTIFIER_ROWS = 8
# Rows that were pasted twice or oversampled have few copies. With more, a table repeats by nature.
MAX_ROWS_PER_IDENTIFIER = 3
ROW_NUMBER = "a row number"
IDENTIFIER = "an identifier"

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|no\.?|nr\.?)$|^(id[\W_].*|#|key|index|idx|serial|row.?(id|num|number|names?)?)$"
    r"|^(unnamed: [\d.]+|\.\.\.1|level_0|__index_level_\d+__)$)|[a-z](Id|ID|No)$|编号|序号|学号|工号"
    r"|(?i:(^|[\W_])(mrn|ssn)$|(^|[\W_])(account|acct|application|case|claim|client|customer|employee|encounter|invoice"
    r"|loan|member|order|patient|policy|record|reference|sample|serial|student|subject)[\W_]?(number|num|nbr|#)$)"
)
_REMARKS_NAME = re.compile(r"(?i)\b(notes?|comments?|remarks?|memo|bemerkung(en)?)$|备注")
_MISSING_CODES = (-9, -99, -999, -9999, 99, 999, 9999, 99999)


@dataclass(frozen=True)
class Roles:
    """The user's choices for the columns. `keep` learns from a column that looks like an identifier.

    The columns `group` and `time` are set aside to make folds by. `validation` is the path of held-out rows.
    """

    target: str | None = None
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    task: Task | None = None
    group: str | None = None
    time: str | None = None
    validation: str | None = None


def reason_to_leave_out(name: str, column: pl.Series) -> str | None:
    """Why a tree should not learn from this column, if it should not."""
    n_known = column.count()
    if n_known == 0:
        return "empty"
    has_id_name = bool(_IDENTIFIER_NAME.search(name))
    if n_known < (3 if has_id_name else MIN_IDENTIFIER_ROWS):
        return None
    if column.dtype.is_numeric():
        if _counts_rows(column.sort() if name == "X" else column):  # R reads an unnamed index back as X.
            return ROW_NUMBER
        if not (has_id_name and (column == column.floor()).all()):
            return None
    elif column.dtype not in (pl.String, pl.Enum, pl.Categorical):
        return None
    return IDENTIFIER if column.drop_nulls().n_unique() >= DISTINCT_SHARE * n_known else None


def identifies_repeated_rows(name: str, column: pl.Series, rows: pl.DataFrame) -> bool:
    """Whether a column with an identifier's name repeats only because whole rows do."""
    if not _IDENTIFIER_NAME.search(name) or MAX_ROWS_PER_IDENTIFIER * column.n_unique() < len(column):
        return False
    is_first_copy = rows.hash_rows().is_first_distinct()
    return reason_to_leave_out(name, column.filter(is_first_copy)) is not None


def is_remarks(name: str, column: pl.Series) -> bool:
    """Whether a column holds remarks, and so is unlikely to be the target even if it is last."""
    if column.dtype != pl.String or not _REMARKS_NAME.search(name):
        return False
    return column.has_nulls() or not 1 < column.n_unique() < DISTINCT_SHARE * len(column)


def suspected_missing_code(column: pl.Series) -> int | None:
    """A number such as 999 or -9, far from the rest of the column, which surveys use for "no answer"."""
    if not column.dtype.is_numeric():
        return None
    for extreme in (column.min(), column.max()):
        if extreme in _MISSING_CODES and len(others := column.filter(column != extreme).to_numpy()) > 10:
            code = _MISSING_CODES[_MISSING_CODES.index(extreme)]
            if others.min() >= 0 and others.max() > others.min() and (code < 0 or 5 * float(others.max()) < code):
                return code
    return None


def is_quantity(target: pl.Series) -> bool:
    """Whether the target is a number to estimate rather than a class that happens to be a number."""
    if not target.dtype.is_numeric():
        return False
    counts = target.alias("value").value_counts()
    values = counts["value"].cast(pl.Float64)
    n_values = len(counts)
    if (values != values.floor()).any():
        return True
    if n_values <= MAX_CLASSES:
        rows_per_value = len(target) / n_values
        span = values.to_numpy().max() - values.to_numpy().min()
        if span < 2 * n_values:  # Classes are usually numbered in a run, where a quantity's values are scattered.
            return n_values > 4 and rows_per_value < 1.25
        return (n_values > 4 and rows_per_value < 2) or (n_values > 8 and rows_per_value < MIN_ROWS_PER_NUMBERED_CLASS)
    numbered = values.min() in (0, 1) and (values.sort().diff().drop_nulls() == 1).all()
    well_filled = (counts["count"] >= MIN_ROWS_PER_NUMBERED_CLASS).all()
    return not (numbered and well_filled and n_values <= MAX_NUMBERED_CLASSES)


def _counts_rows(column: pl.Series) -> bool:
    if column.has_nulls() or column[0] not in (0, 1) or column[-1] != column[0] + len(column) - 1:
        return False
    return bool((column.diff().drop_nulls() == 1).all())
