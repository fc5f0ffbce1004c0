"""What people put under a table that is not part of it: footnotes, and rows of totals."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from phishtree.table.files.locales import parse_numbers
from phishtree.table.files.rows import Batch, TableFile, counted
from phishtree.table.matching import listed, quoted

MAX_FOOTNOTE_ROWS = 50
MAX_TOTAL_ROWS = 4
_FOOTNOTE = re.compile(
    r"((data |foot)?(sources?|notes?)|quellen?|fuente|fonte|nota|bron|(资料|数据)?来源|注|出典)\s*\d*\s*[:：]"
    r"|(generated|exported|downloaded|retrieved|last updated|copyright)\b.* |[*†©#]+\s*[^\W\d].* |\(\d+ rows?\b",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"(grand |sub)?total(s|e|es)?:?|totaal|sum|summe|gesamt\w*|average|mean|итого|合计|总计|合計", re.IGNORECASE
)
_SUBTOTAL = r"(?i)(^|\s)(sub-?)?total:?\s*$|^\s*(sub-?)?total\s"


def may_be_footnote(row: Sequence[str], width: int) -> bool:
    """Whether a row is blank, or has too little in it to be one of a table that is `width` columns wide."""
    filled = [cell.strip() for cell in row if cell.strip()]
    if len(filled) <= 1:
        return width > 1 and (not filled or any(map(str.isalpha, filled[0])))
    # A comma in a footnote splits it into cells.
    return bool(_FOOTNOTE.match(filled[0])) and len(filled) != width


def count_footnotes(last_rows: Sequence[Sequence[str]], width: int, file: TableFile) -> int:
    """How many of a file's last rows are footnotes. Adds a note to the file if any are.

    A lone word might be a row that was cut short. So footnotes start with a label such as "Source:", or with a
    sentence that is set apart by a blank row or by having no separators.
    """
    first = len(last_rows)
    while first and may_be_footnote(last_rows[first - 1], width):
        first -= 1
    after_blank = False
    for at in range(first, len(last_rows)):
        text = " ".join(cell.strip() for cell in last_rows[at]).strip()
        is_sentence = len(text.split()) > 2 and (after_blank or len(last_rows[at]) == 1)
        if is_sentence or _FOOTNOTE.match(text):
            n_filled = sum(bool("".join(row).strip()) for row in last_rows[at:])
            file.note(f"Skipped {counted(n_filled, file.unit)} below the table, from {quoted(text)}.")
            return len(last_rows) - at
        after_blank = not text
    return 0


def without_totals(batches: Iterable[Batch], file: TableFile) -> Iterator[Batch]:
    """The batches, less any rows of totals or averages, which are no examples to learn from or score."""
    previous = last = None
    for batch in batches:
        if last is not None:
            yield last
        previous, last = last, batch
    if last is None:
        return
    is_total = np.zeros(len(last.lines), bool)
    if not file.typed:
        is_total[_subtotals(last.frame, file) if previous is None else []] = True
        rest = np.flatnonzero(~is_total)
        is_total[rest[_rows_above_totals(last.frame[rest] if is_total.any() else last.frame, previous, file) :]] = True
    if is_total.any():
        lines = last.lines[is_total].tolist()
        file.note(f"Left out {counted(len(lines), 'row')} of totals or averages, at {file.unit} {listed(lines)}.")
        last = last.where(pl.Series(~is_total))
    yield last


def _subtotals(frame: pl.DataFrame, file: TableFile) -> list[int]:
    """The rows headed like "North Total", if every one of them adds up its group or all the rows above it."""
    headings = [column for column in frame[:, :3] if column.dtype == pl.String]
    rows = sorted({row for column in headings for row in column.str.contains(_SUBTOTAL).fill_null(False).arg_true()})
    if len(rows) < 2:
        return []
    numbers = _numbers(frame, file)
    totals = numbers[rows]
    numbers[rows] = 0
    running = np.nancumsum(numbers, axis=0)[rows]
    by_group = np.diff(running, axis=0, prepend=0)
    adds_up = (np.isclose(totals, running, 1e-3) | np.isclose(totals, by_group, 1e-3)) & (totals != 0)
    return rows if adds_up.any(axis=1).all() else []


def _rows_above_totals(frame: pl.DataFrame, previous: Batch | None, file: TableFile) -> int:
    """Totals are headed as such, or not at all, and add up. In a file of several batches, a new heading is enough."""
    n_rows = len(frame)
    highest = max(len(frame) - MAX_TOTAL_ROWS, 0 if previous else 2)
    for row in reversed(range(highest, len(frame))):
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in frame.row(row)]
        words = [(at, cell) for at, cell in enumerate(cells) if isinstance(cell, str) and any(map(str.isalpha, cell))]
        if words:
            at, heading = words[0]
            above = [frame.to_series(at).head(row), *([previous.frame.to_series(at)] if previous else [])]
            if not _TOTAL.fullmatch(heading) or any((part.cast(pl.String) == heading).any() for part in above):
                break
            if previous or _adds_up(_numbers(frame.head(row + 1), file), is_headed=True):
                n_rows = row
        elif previous or row < 4 or cells[0] or not _adds_up(_numbers(frame.head(row + 1), file), is_headed=False):
            break
        else:
            n_rows = row
    return n_rows


def _adds_up(numbers: np.ndarray, is_headed: bool) -> bool:
    """Whether the last row sums the others. Under a heading, one sum or mean will do; otherwise all must be sums."""
    numbers = numbers[:, np.nan_to_num(numbers[-1]) != 0]
    above, last = numbers[:-1], numbers[-1]
    sums = np.nansum(above, axis=0)
    is_sum = np.isclose(sums, last, 1e-3) & (np.count_nonzero(np.nan_to_num(above), axis=0) > 1)
    is_mean = np.isclose(sums, last * np.isfinite(above).sum(axis=0), 1e-2)
    return bool((is_sum | is_mean).any() if is_headed else is_sum.size and is_sum.all())


def _numbers(frame: pl.DataFrame, file: TableFile) -> np.ndarray:
    """The cells as numbers, with NaN for any that are not."""
    decimal = "," if file.locale.decimal == "," else "."
    cells = pl.concat([column.cast(pl.String) for column in frame]).str.strip_chars()
    return parse_numbers(cells, decimal).to_numpy().reshape(frame.width, -1).T.copy()
