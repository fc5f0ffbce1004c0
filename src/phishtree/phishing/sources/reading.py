"""Links from a file: a plain list, one link a line, or any table with a column of them."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, takewhile
from typing import NamedTuple

import polars as pl

from phishtree.phishing.urls.detector import read_links
from phishtree.runtime.errors import InputError
from phishtree.table.files.opening import read_batches
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import BATCH_CHARACTERS
from phishtree.table.files.text import TextFile
from phishtree.table.files.unpacking import InputFile, Source, open_file
from phishtree.table.matching import find_names, listed

SAMPLE = 200
LIST_COLUMN = "url"
# Names that a column of links goes by, the surest first.
_NAMES = [
    re.compile(rf"\W*(?:{pattern})\W*", re.IGNORECASE)
    for pattern in (
        r"urls?|uris?|links?|url\.(?:full|original)",
        r"[\w .-]{0,40}(?:urls?|[ _-]links?)|urls?[ _-]\w+|href|web ?sites?|网址|链接",
        "domains?|sites?|hosts?|hostnames?|address|indicator|iocs?",
    )
]
_SEPARATOR = re.compile("[,;\t|]")
_LABELLED = re.compile(r'[,;\t|] ?"?(?:phish\w*|legit\w*|benign|malicious|good|bad|-?[01])"?$', re.IGNORECASE)


class LinkTable(NamedTuple):
    """At least one frame of text, and which of their columns holds the links."""

    frames: Iterator[pl.DataFrame]
    column: str


@contextmanager
def open_links(
    source: Source, column: str | None = None, options: ReadOptions | None = None, name: str = ""
) -> Iterator[LinkTable]:
    """Open a path, "-" for standard input, or a file's bytes. A bad row never stops the reading."""
    with open_file(source, name) as file:
        yield _open(file, column, replace(options or ReadOptions(), lenient=True))


@contextmanager
def links_of(urls: Sequence[str]) -> Iterator[LinkTable]:
    texts = [url.encode(errors="replace").decode() for url in urls]
    yield LinkTable(iter([pl.DataFrame({LIST_COLUMN: texts}, {LIST_COLUMN: pl.String})]), LIST_COLUMN)


def _open(file: InputFile, column: str | None, options: ReadOptions) -> LinkTable:
    name = file.name
    if file.kind == "text":
        stream = file.rewound()
        start = stream.read(4)
        # In a list, one line of stray bytes must not sway a guess at the encoding of all the others.
        is_wide = b"\0" in start or start.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
        text = TextFile(stream, name, options if options.encoding or is_wide else replace(options, encoding="utf-8"))
        with text.reading(options.skip or 0) as reader:
            lines = reader.read(1 << 18).split("\n")[:SAMPLE]
        preamble = list(takewhile(lambda line: not _has_link(line, column), lines))
        if not (options.separator or _is_table(lines, preamble)):
            skip, header = _list_header(lines, preamble, column, options.header)
            if column and not header:
                raise InputError(f"{name} is a plain list, with no column named {column!r}")
            return LinkTable(_list_frames(text, (options.skip or 0) + skip, header), header or LIST_COLUMN)
        if options.header is None:
            options = replace(options, header=any(_SEPARATOR.search(line) for line in preamble))
    frames = read_batches(file, options)
    first = next(frames)
    chosen = first.columns[find_names([column], first.columns, name)[0]] if column else _link_column(first, name)
    return LinkTable(chain([first], frames), chosen)


def _is_table(lines: list[str], preamble: list[str]) -> bool:
    """Links may hold commas and semicolons, so it takes more than those to make a table."""
    headers = [cells for line in preamble if len(cells := _SEPARATOR.split(line)) > 1]
    if any(_name_rank(cell) == 0 for cells in headers for cell in cells):
        return True
    rows = [line.strip() for line in lines[len(preamble) :] if line.strip(" ,;\t|")]
    if not rows:  # No link at all: a table if it is as regular as one.
        return len(headers) > 2 and len(set(map(len, headers))) == 1 and len(headers) == sum(map(bool, lines))
    cut = [line for line in rows if _SEPARATOR.search(line)]
    if 4 * len(cut) < 3 * len(rows):
        return False
    if len(cut) < 2:
        return bool(headers and cut)
    not_one_link = len(read_links(cut)[1]) + sum("\t" in line for line in cut)
    return bool(headers) or 3 * not_one_link > len(cut) or all(map(_LABELLED.search, cut))


def _has_link(line: str, column: str | None) -> bool:
    """A header may have names that pass for links, such as "source.ip"."""
    cells = _SEPARATOR.split(line)
    names_a_column = any(_name_rank(cell) == 0 or cell.strip(' "') == column for cell in cells)
    return _link_share([line, *cells]) > 0 and ("/" in line or not names_a_column)


def _link_share(cells: Sequence[str | None]) -> float:
    """The share of filled cells that are links. A version number or an e-mail address alone is not one."""
    filled = [cell.strip() for cell in cells if cell and cell.strip()]
    likely = [cell for cell in filled if not re.fullmatch(r"[\d.]{1,6}|[^/@]+@[^/@]+", cell)]
    return len(read_links(likely)[0]) / max(len(filled), 1)


def _name_rank(name: str) -> int:
    return next((rank for rank, names in enumerate(_NAMES) if names.fullmatch(name)), len(_NAMES))


def _link_column(frame: pl.DataFrame, name: str) -> str:
    """Names decide among the columns that hold links. A tie is refused, since the wrong one would look fine."""
    sample = frame.head(SAMPLE)
    scores = {}
    for column in sample:
        share, rank = _link_share(column.to_list()), _name_rank(column.name)
        if share >= 0.5 or rank == 0 or (rank < len(_NAMES) and (share or sample.is_empty())):
            scores[column.name] = (share > 0, -rank, bool(column.str.contains("/", literal=True).any()))
    best = [column for column in scores if scores[column] == max(scores.values())]
    if not best:
        raise InputError(f"{name} has no column of links among {listed(sample.columns)}; name one with --column")
    if len(best) > 1:
        raise InputError(f"{name} has links in {listed(best)}; choose one with --column")
    return best[0]


def _list_header(lines: list[str], preamble: list[str], column: str | None, stated: bool | None) -> tuple[int, str]:
    """How many lines come before the links, and the header if there is one."""
    if stated is not None:
        return (1, lines[0].strip(' \t"')) if stated else (0, "")
    for number, line in enumerate(preamble[:10], 1):
        header = line.strip(' \t"')
        is_name = header[:1].isalpha() and len(header.split()) <= 2 and _name_rank(header) < len(_NAMES)
        if header.casefold() == column.casefold() if column else is_name:
            return number, header
    return 0, ""


def _list_frames(text: TextFile, skip: int, header: str) -> Iterator[pl.DataFrame]:
    """Every line is a row, blank or not. Of a line that is millions of characters long, only the start is kept."""

    def frame(lines: list[str]) -> pl.DataFrame:
        links = pl.Series(header or LIST_COLUMN, lines, pl.String)
        if header:  # A table of one column quotes its cells as any CSV file does.
            unquoted = links.str.extract(r'^"(.*)"$').str.replace_all('""', '"', literal=True)
            links = unquoted.fill_null(links)
        return links.to_frame()

    with text.reading(skip) as reader:
        rest = ""
        while block := reader.read(BATCH_CHARACTERS):
            *lines, rest = (rest[:BATCH_CHARACTERS] + block).split("\n")
            yield frame(lines)
        yield frame([rest] if rest else [])
