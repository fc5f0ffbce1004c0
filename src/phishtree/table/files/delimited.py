"""CSV and its relatives. Polars reads the regular blocks; the csv module reads the rest, as Excel would."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import TextIO

import numpy as np

from phishtree.table.files.footers import MAX_FOOTNOTE_ROWS, count_footnotes, may_be_footnote
from phishtree.table.files.layout import Layout, find_layout
from phishtree.table.files.locales import EITHER, Locale
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Batch, Chunk, TableFile, text_frame
from phishtree.table.files.separators import (
    SEPARATORS,
    csv_reader,
    find_separator,
    first_rows,
    is_space_separated,
    single_spaced,
)
from phishtree.table.files.text import MAX_LINE, TextFile, ends_with_a_row, regular_rows

# Follows the last line, to close a quote that was left open. No real line has a carriage return.
_END = '"\r'


def open_delimited(source: TextFile, head: str, options: ReadOptions) -> TableFile:
    """`head` is the start of the text, after any lines that the options skip."""
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    skip = options.skip or 0
    if hint := re.match(r'"?sep=([ -~\t])"?\n', head, re.IGNORECASE):  # Excel's way to name the separator.
        head, skip = head[hint.end() :], skip + 1
    separator = options.separator or (hint[1] if hint else find_separator(head))
    is_spaced = not (options.separator or hint) and is_space_separated(head, separator, options)
    if is_spaced:
        head, separator = single_spaced(head), " "
    sample, ends = first_rows(head, separator)
    layout = find_layout(sample, options, source.name)
    skip += [0, *ends][layout.start]

    def blocks(text: TextIO) -> Iterator[str]:
        for block in source.blocks(text):
            if not (options.lenient or is_spaced):
                block = _above_footnotes(block, source.lines(text), separator, layout, file)
            if block:
                yield single_spaced(block) if is_spaced else block

    def batches() -> Iterator[Batch]:
        with source.reading(skip) as text:
            first = skip + 1
            for block in blocks(text):
                batch, first = splitter.split(block, source.lines(text), first)
                yield batch

    def lazy_batches() -> Iterator[Chunk]:
        with source.reading(skip) as text:
            first = skip + 1
            for block in blocks(text):
                if not options.lenient and ends_with_a_row(block, separator):
                    yield partial(splitter.split_alone, block, first)
                    first += block.count("\n")
                else:
                    batch, first = splitter.split(block, source.lines(text), first)
                    yield batch

    # Where commas separate the cells, a comma inside a number is unlikely to be its decimal mark.
    # Semicolons come from countries where 5.500 is often five and a half thousand.
    locale = Locale({",": ".", ";": EITHER}.get(separator))
    kind = "text with spaces" if separator == " " else SEPARATORS.get(separator, "CSV")
    file = TableFile(source.name, kind, [], batches, locale=locale, lazy_batches=lazy_batches)
    splitter = _Splitter(file.metadata(), separator, layout.width, layout, options.lenient)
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

        reader = csv_reader(feed(), self.separator)
        while start < len(lines) and lines[start] is not _END:
            try:
                row, unclosed = next(reader), lines[end - 1] is _END
            except csv.Error:
                row, unclosed = [], True
            if self.lenient and end > start + 1 and (unclosed or not self._is_one_row(row, lines[start:end])):
                row, end = lines[start].rstrip("\n").split(self.separator), start + 1
            elif unclosed:
                raise self.file.error(first + start, "a quote is never closed")
            elif end > start + 1 and _has_stray_quote(lines[start:end], self.separator):
                raise self.file.error(
                    first + start, f"a quote is never closed, unless by that on line {first + end - 1}"
                )
            if len(row) > 1 or lines[start].strip() not in ("", "```"):
                rows.append(row if len(row) == self.width else self._fitted(row, first + start))
                numbers.append(first + start)
            start = end
        frame = text_frame(rows, self.width)
        return Batch(frame, np.array(numbers, np.int64)), first + start

    def _is_one_row(self, row: list[str], lines: list[str]) -> bool:
        return 1 < len(row) == self.width and not _has_stray_quote(lines, self.separator)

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


def _has_stray_quote(lines: list[str], separator: str) -> bool:
    """Whether a quote that seems to close a cell of several lines is followed by more of that cell."""
    padding = " *" if separator != " " else ""
    try:
        unpadded = [re.sub(f'"{padding}(?=[{re.escape(separator)}\n])', '"', line) for line in lines]
        list(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return False


def _above_footnotes(block: str, further: Iterator[str], separator: str, layout: Layout, file: TableFile) -> str:
    """The block without footnotes, if it is the last. It takes `further` lines while they may be footnotes."""

    def cells(line: str) -> list[str]:
        return next(csv_reader([line], separator), [])

    def is_doubtful(line: str) -> bool:
        # A line with an odd number of quotes may belong to a cell of several lines.
        return line.count('"') % 2 == 0 and may_be_footnote(cells(line), len(layout.positions))

    line = block[block.rfind("\n", 0, -1) + 1 :]
    for _ in range(MAX_FOOTNOTE_ROWS):
        if not is_doubtful(line):
            break
        if not (line := next(further, "")):
            lines = block[:-1].rsplit("\n", MAX_FOOTNOTE_ROWS)
            last_rows = [cells(each) for each in takewhile(is_doubtful, reversed(lines[-MAX_FOOTNOTE_ROWS:]))]
            n_kept = len(lines) - count_footnotes(last_rows[::-1], len(layout.positions), file)
            return "".join(each + "\n" for each in lines[:n_kept])
        block += line.removesuffix("\n") + "\n"
    return block
