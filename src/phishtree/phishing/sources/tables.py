"""Links in tables. Every column that holds links is checked, unless one is named."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import polars as pl

from phishtree.phishing.sources import columns
from phishtree.phishing.sources.cells import EXPLICIT_LINK, FoundLinks, expected_links, links_in_prose
from phishtree.phishing.sources.found import (
    MAX_REPEATED_CELL,
    Account,
    LinkBatch,
    NoLinks,
    Section,
    column_of,
    source_frame,
    unused_name,
)
from phishtree.phishing.sources.sniffing import HEAD_CHARACTERS, first_lines, text_layout
from phishtree.phishing.urls.finding import find_links
from phishtree.runtime.errors import InputError
from phishtree.table.files.opening import as_text, open_table, read_batches
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import TableFile, with_names
from phishtree.table.files.text import TextFile
from phishtree.table.files.unpacking import InputFile, Source, open_file
from phishtree.table.matching import find_names, listed, quoted

# Added to a table in which no one column holds just the link that a row of the output is about.
CHECKED_COLUMN = "checked_url"


@dataclass
class LinkColumns:
    """Where a table's links are.

    Each cell of a `main` column should be a link. The `others` are searched as free text. A `request` is a column of
    hosts and one of paths. The table is `plain` if it has one main column, mostly of one link a cell, and no more.
    """

    main: list[str]
    others: list[str]
    request: tuple[str, str] | None = None
    plain: bool = False

    def describe(self) -> str:
        parts = [f"{quoted(self.request[0])} joined to {quoted(self.request[1])}"] if self.request else []
        return ", ".join(parts + list(map(quoted, self.main + self.others)))

    def find(self, frame: pl.DataFrame) -> FoundLinks:
        """Its frame also names each link's `column`."""
        found = {}
        if self.request:
            requests = columns.joined_requests(*(column_of(frame, name) for name in self.request))
            found[" + ".join(self.request)] = expected_links(requests)
        found |= {name: expected_links(column_of(frame, name)) for name in self.main}
        found |= {name: links_in_prose(column_of(frame, name), bare_names=False) for name in self.others}
        joined = FoundLinks.joined(
            *(FoundLinks(links.frame.with_columns(column=pl.lit(name))) for name, links in found.items())
        )
        if len(found) == 1:
            return joined
        # An empty cell is reported only where its row would otherwise be dropped.
        is_filled = joined.links.fill_null("").str.strip_chars() != ""
        is_bare_row = ~joined.rows.is_in(joined.rows.filter(is_filled).implode()) & joined.rows.is_first_distinct()
        return FoundLinks(joined.frame.filter(is_filled | is_bare_row))


def read_table_links(
    file: InputFile,
    column: str | None,
    options: ReadOptions,
    account: Account,
    sheet: str = "",
    head: Iterable[tuple[int, str]] = (),
) -> Iterator[Section]:
    """One section, which can be read until the next is asked for. `head` has the first lines or rows, numbered."""
    with open_table(file, options) as table:
        where = f"sheet {quoted(sheet)} of {file.name}" if sheet else file.name
        account.offer(table.names)
        sample = text_sample(table)
        if column:
            name = table.names[find_names([column], table.names, where)[0]]
            chosen = LinkColumns([name], [], plain=not _is_mostly_prose(column_of(sample, name)))
        else:
            chosen = choose_columns(sample, (frame for frame, _ in text_batches(table)))
        place = {"file": file.name, "sheet": sheet} if sheet else {"file": file.name}
        above = _links_above(table, head)
        if column:
            account.unexamined += [
                f"{where}, {table.unit} {number}, is above the table and has the link {link}"
                for number, link in zip(above.rows, above.links, strict=True)
            ]
        has_title = not column and len(above.rows) > 0
        if not (chosen.describe() or has_title):
            raise _no_column(where, table.names)
        places = filter(None, [chosen.describe(), "the text above the table" if has_title else ""])
        account.notes.append(f"Read {where} as {table.format}, with links in {' and '.join(places)}.")
        account.notes += [f"{where}: {note}" for note in table.notes] + unchecked_columns(sample, chosen, where)
        batches = text_batches(table) if chosen.describe() else ()
        yield table_section(table.names, batches, chosen, table.unit, place, above if has_title else None)


def _links_above(table: TableFile, head: Iterable[tuple[int, str]]) -> FoundLinks:
    """The links in titles, with the numbers of their lines. A feed's comments only name its publisher."""
    first_row = next((int(batch.lines[0]) for batch in table.filled_batches()), math.inf) if head else 0
    found = [
        (number, link)
        for number, line in head
        if number < first_row and not line.startswith("#")
        for link in find_links(line, bare_names=False)
    ]
    return FoundLinks.of([number for number, _ in found], [link for _, link in found])


def read_link_table(source: Source, column: str | None, options: ReadOptions | None) -> tuple[pl.DataFrame, str]:
    """A whole table as text, and its one column of links. This is for labelled links, where each row is one."""
    options = replace(options or ReadOptions(), lenient=True)
    with open_file(source) as file:
        if file.kind == "text":
            text = TextFile(file.rewound(), file.name, options)
            with text.reading(options.skip or 0) as reader:
                layout = text_layout(first_lines(reader.read(HEAD_CHARACTERS)), column, options)
            options = layout.applied_to(options)
        frame = pl.concat(read_batches(file, options))
    if column:
        return frame, frame.columns[find_names([column], frame.columns, file.name)[0]]
    best = columns.best_link_columns(frame.head(columns.SAMPLE_ROWS))
    if len(best) > 1:
        raise InputError(f"{file.name} has links in {listed(best)}; choose one with --column")
    if not best:
        raise _no_column(file.name, frame.columns)
    return frame, best[0]


def _no_column(name: str, names: list[str]) -> NoLinks:
    return NoLinks(f"{name} has no column of links among {listed(names)}; name one with --column")


def text_batches(table: TableFile) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
    """Frames of text, each with the numbers of its lines or rows."""
    for batch in table.filled_batches():
        yield with_names(map(as_text, batch.frame), table.names), pl.Series(batch.lines, dtype=pl.Int64)


def text_sample(table: TableFile) -> pl.DataFrame:
    for frame, _ in text_batches(table):
        return frame.head(columns.SAMPLE_ROWS)
    return pl.DataFrame(schema=dict.fromkeys(table.names, pl.String))


def choose_columns(sample: pl.DataFrame, frames: Iterable[pl.DataFrame]) -> LinkColumns:
    """All the `frames` are looked through, since a column of notes may have its first link anywhere."""
    request = columns.request_columns(sample.columns)
    if request and not column_of(sample, request[1]).str.starts_with("/").any():
        request = None
    main = [] if request else columns.best_link_columns(sample)
    rest = [name for name in sample.columns if name not in [*main, *(request or ())]]
    main += [name for name in rest if _is_column_of_urls(name, column_of(sample, name))]
    unseen = [name for name in rest if name not in main]
    for frame in frames if unseen else ():
        unseen = [name for name in unseen if not _has_explicit_link(column_of(frame, name))]
    others = [name for name in rest if name not in main and name not in unseen]
    if not (main or others or request):  # Sentences that name sites with no scheme are all that is left.
        main = [name for name in rest if len(links_in_prose(column_of(sample, name)).rows)]
    plain = len(main) == 1 and not others and not request and not _is_mostly_prose(column_of(sample, main[0]))
    return LinkColumns(main, others, request, plain)


def _is_column_of_urls(name: str, cells: pl.Series) -> bool:
    return columns.name_rank(name) <= columns.LINK_NAME and columns.link_share(cells.to_list()) >= 0.5


def _has_explicit_link(cells: pl.Series) -> bool:
    candidates = cells.filter(cells.str.contains(EXPLICIT_LINK))
    parts = candidates.to_frame().iter_slices(columns.SAMPLE_ROWS)
    return any(len(links_in_prose(part.to_series(), bare_names=False).rows) for part in parts)


def _is_mostly_prose(cells: pl.Series) -> bool:
    found = expected_links(cells)
    return 2 * found.rows.filter(found.links != cells.gather(found.rows)).n_unique() > len(cells)


def unchecked_columns(sample: pl.DataFrame, chosen: LinkColumns, where: str) -> list[str]:
    """A note on the columns that could be checked but are not, such as one of clients' addresses."""
    checked = [*chosen.main, *chosen.others, *(chosen.request or ())]
    rest = (cells for cells in sample if cells.name not in checked)
    names = [cells.name for cells in rest if columns.link_share(cells.to_list()[:20]) >= 0.5]
    return [f"Did not check {listed(names)} in {where}; --column chooses a column."] if names else []


def table_section(
    names: list[str],
    batches: Iterable[tuple[pl.DataFrame, pl.Series]],
    chosen: LinkColumns,
    unit: str,
    place: dict[str, str],
    above: FoundLinks | None = None,
) -> Section:
    """A row is repeated for each link in it. Each link `above` the table gets a row whose other cells are empty.

    `unit` is "line" or "row", and `place` names the file and sheet.
    """
    column = chosen.main[0] if chosen.plain else unused_name(CHECKED_COLUMN, names)

    def link_batches() -> Iterator[LinkBatch]:
        if above is not None:
            empty = pl.Series([None] * len(above.rows), dtype=pl.String)
            titles = pl.DataFrame(dict.fromkeys(names, empty) | {column: above.links})
            yield LinkBatch(titles, column, source_frame(len(titles), **place, **{unit: above.rows}, column=empty))
        for frame, numbers in batches:
            found = chosen.find(frame)
            cells = pl.DataFrame(_repeated(frame, found.rows) | {column: found.links})
            where: dict[str, Any] = {**place, unit: numbers.gather(found.rows), "column": found.frame["column"]}
            yield LinkBatch(cells, column, source_frame(len(cells), **where), found.evidence())

    header = list(dict.fromkeys(chain(names, [column])))
    return Section(header, (*place, unit, "column"), link_batches(), chosen.plain)


def _repeated(frame: pl.DataFrame, rows: pl.Series) -> dict[str, pl.Series]:
    is_first = rows.is_first_distinct()
    repeated = {}
    for name in frame.columns:
        cells = column_of(frame, name)
        repeated[name] = cells.gather(rows).zip_with(is_first, cells.str.head(MAX_REPEATED_CELL).gather(rows))
    return repeated
