"""Where a table stands in a sheet or text file: below any titles, with or without a header."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from phishtree.table.files.header import Header, Row, find_header
from phishtree.table.files.locales import Locale
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Batch, TableFile, counted, is_blank, numbered
from phishtree.table.matching import listed, quoted

SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Layout:
    """A table's header, and the `positions` of the columns that are in use. Lenient reading ignores the others."""

    header: Header
    positions: list[int]
    lenient: bool

    @property
    def start(self) -> int:
        """The index in the sample of the first row of data."""
        return self.header.start

    @property
    def width(self) -> int:
        """The number of cells in a row, used or not."""
        return len(self.header.cells)

    def describe(self, file: TableFile, sample: Sequence[Row], options: ReadOptions) -> TableFile:
        """Complete a file's description from its layout and first rows."""
        header = self.header
        body = sample[self.start :]
        cells = pl.Series(list({cell for row in body for cell in row}), dtype=pl.String)
        file.locale = Locale.inferred_from(file.locale, cells, options)
        if header.n_titles:
            file.note(f"Skipped {counted(header.n_titles, file.unit)} above the table.")
        if header.note:
            file.note(header.note)
        file.named = header.named
        file.names = distinct_names([header.cells[at] for at in self.positions], file.notes)
        first = self.positions[0]
        if not header.named:
            file.note(f"Found no header, so the columns are x0 to {file.names[-1]}; --header overrides.")
        elif not header.cells[first] and _is_index([row[first].strip() for row in body if row[first + 1 :]]):
            file.not_features[file.names[0]] = "an unnamed index"
        if header.roles:
            self._declare_roles(file)
        return file

    def _declare_roles(self, file: TableFile) -> None:
        for name, at in zip(file.names, self.positions, strict=True):
            kind, role = self.header.types[at], self.header.roles[at]
            if role == "class":
                file.target = file.target or name
            elif role:
                file.not_features[name] = f"marked as {role} in the file"
            if role in ("", "class") and (kind in ("d", "discrete") or " " in kind):
                file.categorical.append(name)

    def crop(self, batch: Batch, file: TableFile) -> Batch:
        """Keep the columns in use, and make sure that the others hold nothing."""
        if len(self.positions) == batch.frame.width:
            return batch
        columns = batch.frame.get_columns()
        for at in sorted(set(range(len(columns))).difference(self.positions)):
            filled = (~is_blank(columns[at])).arg_true()
            if len(filled) and not self.lenient:
                row = filled[0]
                raise file.error(batch.lines[row], f"{quoted(columns[at][row])} is in a column with no name")
        return Batch(numbered(columns[at] for at in self.positions), batch.lines)


def find_layout(sample: Sequence[Row], options: ReadOptions, name: str) -> Layout:
    """Lay out a table from its first rows."""
    header = find_header(sample, options, name)
    body = sample[header.start :]
    width = len(header.cells)
    used = [at for at in range(width) if header.cells[at] or any(at < len(row) and row[at].strip() for row in body)]
    if options.lenient and len(sample) == SAMPLE_ROWS:  # A column that is blank so far may have links further down.
        used = list(range(width))
    # Without a header, a blank column is kept, since the columns are known only by position.
    positions = used if header.named else list(range(used[-1] + 1))
    return Layout(header, positions, options.lenient)


def distinct_names(given: Sequence[str], notes: list[str]) -> list[str]:
    """A column with no name is x0, x1..., by position. A name that is taken gets _2, _3..., and a note says so."""
    given = [unicodedata.normalize("NFC", name) for name in given]
    taken = set(given)
    times: Counter[str] = Counter()
    names = []
    for at, name in enumerate(given):
        stem = name or f"x{at}"
        times[stem] += bool(name)
        if name and times[stem] == 1:
            names.append(name)
            continue
        number = max(times[stem], 1)
        while (new := stem if number == 1 else f"{stem}_{number}") in taken:
            number += 1
        taken.add(new)
        names.append(new)
    if renamed := [new for name, new in zip(given, names, strict=True) if name and new != name]:
        notes.append(f"More than one column has the same name; the later ones are called {listed(renamed)}.")
    return names


def _is_index(cells: list[str]) -> bool:
    """Whether an unnamed first column labels the rows: with whole numbers, or with text that does not repeat."""
    cells = [cell for cell in cells if cell]
    if all(cell.isdecimal() for cell in cells):
        return True
    return len(set(cells)) == len(cells) and not any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in cells)
