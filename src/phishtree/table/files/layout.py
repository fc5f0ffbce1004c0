"""Where a table stands in a sheet or text file: below any titles, with or without a header."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.table.files.locales import Locale
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Batch, TableFile, is_blank, numbered
from phishtree.table.matching import MISSING_MARKS, NUMBER_MISSING_MARKS, listed, name_key, quoted

SAMPLE_ROWS = 1000
MAX_TITLE_ROWS = 50
_FIGURE = re.compile(r"[-+−($€£¥]*[.,]?\d[\d.,:/ '\xa0-]*+([eE][+-]?\d+|T[\d:.Z+-]+)?[ %)€]*")

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    """`start` indexes the first data row of the sample; `positions` are the columns that are in use."""

    start: int
    names: list[str]
    positions: list[int]
    named: bool
    titles: int

    def describe(self, file: TableFile, sample: Sequence[Row], options: ReadOptions) -> TableFile:
        """Complete a file's description from its layout and first rows."""
        cells = pl.Series(list({cell for row in sample[self.start :] for cell in row}), dtype=pl.String)
        file.names, file.named = self.names, self.named
        file.locale = Locale.inferred_from(file.locale, cells, options)
        if self.titles:
            file.notes.append(f"Skipped {self.titles} {file.unit}{'s' if self.titles > 1 else ''} above the table.")
        if not self.named:
            file.notes.append(f"Found no header, so the columns are x0 to {self.names[-1]}; --header overrides.")
        return file

    def crop(self, batch: Batch, file: TableFile) -> Batch:
        """Keep the columns in use, and make sure that the others hold nothing."""
        if len(self.positions) == batch.frame.width:
            return batch
        columns = batch.frame.get_columns()
        for at in sorted(set(range(len(columns))).difference(self.positions)):
            filled = (~is_blank(columns[at])).arg_true()
            if len(filled):
                row = filled[0]
                raise file.error(batch.lines[row], f"{quoted(columns[at][row])} is in a column with no name")
        return Batch(numbered(columns[at] for at in self.positions), batch.lines)


def find_layout(sample: Sequence[Row], options: ReadOptions, name: str) -> Layout:
    """Lay out a table from its first rows."""
    filled = [(at, [cell.strip() for cell in row]) for at, row in enumerate(sample) if "".join(row).strip()]
    if not filled:
        raise InputError(f"{name} is empty")
    rows = [row for _, row in filled]
    top, named = _find_top(rows, options, name)
    width = len(rows[top])
    used = [at for at in range(width) if any(at < len(row) and row[at] for row in rows[top:])]
    # Without a header, a blank column is kept, since the columns are known only by position.
    positions = used if named else list(range(used[-1] + 1))
    names = [(rows[top][at] if named else "") or f"x{number}" for number, at in enumerate(positions)]
    names = require_distinct([unicodedata.normalize("NFC", name) for name in names], name)
    return Layout(filled[top][0] + named, names, positions, named, top)


def require_distinct(names: list[str], file_name: str) -> list[str]:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"{file_name} has more than one column named {listed(repeated)}")
    return names


def _find_top(rows: list[list[str]], options: ReadOptions, name: str) -> tuple[int, bool]:
    """The table's first row, and whether it is a header."""
    candidates = rows[: MAX_TITLE_ROWS if options.skip is None else 1]
    known = {name_key(name) for name in options.known_names}
    if known and options.header is not False:
        hits = [len(known.intersection(map(name_key, row))) for row in candidates]
        # A title may hold one of the names by chance, so half of them must be there, or half the row.
        best = hits.index(max(hits))
        if hits[best] and 2 * hits[best] >= min(len(known), len(rows[best])):
            return best, True
    width = Counter(map(len, rows[::-1])).most_common(1)[0][0]
    first = next((at for at, row in enumerate(candidates) if not _is_title(row, rows[at + 1 :], width)), 0)
    named = options.header if options.header is not None else _is_header(rows[first], rows[first + 1 :])
    if named is None:
        raise InputError(
            f"cannot tell whether {name} starts with a header or with data ({listed(rows[first], 4)}); "
            "say --header or --no-header"
        )
    if not named:  # With no header to mark the start, a row of mostly missing values is data.
        first = next(at for at, row in enumerate(rows) if at == first or len(row) == width)
    return first, named


def _is_title(row: Row, below: Sequence[Row], width: int) -> bool:
    """A title, a note or a row of group names: it leaves most of the table's columns without a name."""
    filled = _filled(row)
    fullest = max(map(_filled, below[:MAX_TITLE_ROWS]), default=0)
    if filled >= fullest:
        return False
    if len(row) != width:
        return filled == 1 or any(len(other) == width and _is_names(other) for other in below[:MAX_TITLE_ROWS])
    if filled == fullest - 1 and not row[0]:  # pandas leaves its index unnamed.
        return False
    at = next(at for at, other in enumerate(below) if _filled(other) == fullest)
    return bool(_is_header(below[at], below[at + 1 :]))


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _is_names(row: Row) -> bool:
    return len(set(row)) == len(row) and not any(map(_FIGURE.fullmatch, row))


def _is_header(row: Row, below: Sequence[Row]) -> bool | None:
    """Compare each cell with the column under it, and take a vote. None where the vote is split."""
    below = [other for other in below if len(other) == len(row) and other != row]
    votes: Counter[str] = Counter()
    figures = []
    for at, cell in enumerate(row):
        if _FIGURE.fullmatch(cell):
            figures.append(cell)
        elif cell not in MISSING_MARKS:
            votes[_evidence(cell, [other[at] for other in below if other[at] not in MISSING_MARKS])] += 1
    if votes["above figures"] >= max(1, votes["recurs"]):
        return True
    if not figures:
        return votes["recurs"] == 0 or votes["recurs"] < votes["apart"] + votes["above figures"]
    if _count_up(figures) and not votes["recurs"] and (votes["apart"] or (figures[0] == "0" and figures[2:])):
        return True  # Numbered columns, or years.
    return None if votes["apart"] > votes["recurs"] and len(below) > 20 else False


def _evidence(cell: str, column: list[str]) -> str:
    """How a word relates to the column under it.

    One that "recurs" there suggests data. One "above figures", or "apart" from a few repeated words, suggests a name.
    """
    distinct = set(column)
    if cell in distinct:
        return "recurs"
    if 2 * sum(bool(_FIGURE.fullmatch(value)) for value in column[:50]) > len(column[:50]):
        return "none" if cell.lower() in NUMBER_MISSING_MARKS else "above figures"
    return "apart" if 2 * len(distinct) <= len(column) else "none"


def _count_up(figures: list[str]) -> bool:
    if len(figures) < 2 or not all(figure.isdecimal() and len(figure) < 10 for figure in figures):
        return False
    return [int(figure) - int(figures[0]) for figure in figures] == list(range(len(figures)))
