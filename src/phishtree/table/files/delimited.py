"""CSV and its relatives. Polars reads the regular blocks; the csv module reads the rest, as Excel would."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from phishtree.runtime.errors import InputError
from phishtree.table.files.layout import SAMPLE_ROWS, Layout, find_layout
from phishtree.table.files.locales import EITHER, Locale
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Batch, Chunk, TableFile, text_frame
from phishtree.table.files.text import MAX_LINE, TextFile, ends_with_a_row, regular_rows

ONE_COLUMN = "\x1f"
# In order of preference: a comma in a file of semicolons is likelier than the reverse.
_SEPARATORS = {"\t": "TSV", ";": "CSV with semicolons", "|": "CSV with bars", ",": "CSV"}
# Follows the last line, to close a quote that was left open. No real line has a carriage return.
_END = '"\r'


def open_delimited(source: TextFile, head: str, options: ReadOptions) -> TableFile:
    """`head` is the start of the text, after any lines that the options skip."""
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    skip = options.skip or 0
    if hint := re.match(r'"?sep=([ -~\t])"?\n', head, re.IGNORECASE):  # Excel's way to name the separator.
        head, skip = head[hint.end() :], skip + 1
    separator = options.separator or (hint[1] if hint else _find_separator(head))
    sample, ends = _first_rows(head, separator)
    layout = find_layout(sample, options, source.name)
    skip += [0, *ends][layout.start]
    width = len(sample[layout.start - layout.named])

    def batches() -> Iterator[Batch]:
        with source.reading(skip) as text:
            first = skip + 1
            for block in source.blocks(text):
                batch, first = splitter.split(block, source.lines(text), first)
                yield batch

    def lazy_batches() -> Iterator[Chunk]:
        with source.reading(skip) as text:
            first = skip + 1
            for block in source.blocks(text):
                if not options.lenient and ends_with_a_row(block, separator):
                    yield partial(splitter.split_alone, block, first)
                    first += block.count("\n")
                else:
                    batch, first = splitter.split(block, source.lines(text), first)
                    yield batch

    # Where commas separate the cells, a comma inside a number is unlikely to be its decimal mark.
    # Semicolons come from countries where 5.500 is often five and a half thousand.
    locale = Locale({",": ".", ";": EITHER}.get(separator))
    file = TableFile(
        source.name, _SEPARATORS.get(separator, "CSV"), [], batches, locale=locale, lazy_batches=lazy_batches
    )
    splitter = _Splitter(file.metadata(), separator, width, layout, options.lenient)
    return layout.describe(file, sample, options)


@dataclass
class _Splitter:
    """Splits blocks of text into rows. It pickles."""

    file: TableFile
    separator: str
    width: int
    layout: Layout
    lenient: bool

    def split(self, block: str, further: Iterator[str], first: int) -> tuple[Batch, int]:
        """The rows, and the next line's number. A cell that runs past the block takes `further` lines."""
        expected = {self.layout.positions[at]: dtype for at, dtype in self.file.expected.items()}
        if (frame := regular_rows(block, self.separator, self.width, expected)) is not None:
            batch = Batch(frame, np.arange(first, first + len(frame)))
            first += block.count("\n") if block.endswith("\n\n") else len(frame)
        else:
            batch, first = self._split_irregular(block, further, first)
        return self.layout.crop(batch, self.file), first

    def split_alone(self, block: str, first: int) -> Batch:
        return self.split(block, iter(()), first)[0]

    def _split_irregular(self, block: str, further: Iterator[str], first: int) -> tuple[Batch, int]:
        """For blank lines, line breaks in cells, stray quotes or rows of the wrong length."""
        lines = io.StringIO(block).readlines()
        rows = []
        numbers = []
        start = end = 0  # The current row spans lines[start:end].

        def feed() -> Iterator[str]:
            nonlocal end
            while True:
                if end == len(lines):
                    lines.append(next(further, _END))
                end += 1
                yield lines[end - 1]

        reader = _reader(feed(), self.separator)
        while start < len(lines) and lines[start] is not _END:
            try:
                row, unclosed = next(reader), lines[end - 1] is _END
            except csv.Error:
                row, unclosed = [], True
            if self.lenient and end > start + 1 and (unclosed or not 1 < len(row) == self.width):
                row, end = lines[start].rstrip("\n").split(self.separator), start + 1
            elif unclosed:
                raise self.file.error(first + start, "a quote is never closed")
            if len(row) > 1 or lines[start].strip() not in ("", "```"):
                rows.append(row if len(row) == self.width else self._fitted(row, first + start))
                numbers.append(first + start)
            start = end
        frame = text_frame(rows, self.width)
        return Batch(frame, np.array(numbers, np.int64)), first + start

    def _fitted(self, row: list[str], line: int) -> list[str]:
        needed = self.layout.positions[-1] + 1
        short = len(row) < needed and any(map(str.strip, row))
        long = any(map(str.strip, row[self.width :]))
        if (short or long) and not self.lenient:
            raise self.file.error(
                line,
                f"{len(row)} cell{'s' if len(row) > 1 else ''}, but the table has {needed} columns "
                "(if it was misread, see --separator and --skip)",
            )
        if long:
            return [*row[: self.width - 1], self.separator.join(row[self.width - 1 :])]
        return (row + [""] * self.width)[: self.width]


def _reader(lines: Iterable[str], separator: str) -> "csv.Reader":  # type: ignore[name-defined]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _first_rows(head: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each ends."""
    reader = _reader(io.StringIO(head), separator)
    try:
        pairs = [(row, reader.line_num) for row in islice(reader, SAMPLE_ROWS)]
    except csv.Error as error:
        raise InputError(f"this is not a table: {error}") from None
    return [row for row, _ in pairs], [end for _, end in pairs]


def _find_separator(head: str) -> str:
    """The one that splits the most rows into the same number of cells."""

    def agreeing_rows(separator: str) -> int:
        rows = _first_rows(head, separator)[0] if separator in head else []
        widths = [len(row) for row in rows if len(row) > 1 or "".join(row).strip()]
        agreeing = max(Counter(width for width in widths if width > 1).values(), default=0)
        first_is_split = bool(widths) and widths[0] > 1
        return agreeing if 2 * agreeing > len(widths) or (first_is_split and agreeing > 1) or widths[1:] == [] else 0

    scores = {separator: agreeing_rows(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else ONE_COLUMN
