"""Links in Excel workbooks: in every sheet, and behind cells."""

import html
import re
from dataclasses import replace

import polars as pl

from phishtree.phishing.sources.columns import SAMPLE_ROWS
from phishtree.phishing.sources.found import (
    LINK_COLUMN,
    Account,
    LinkBatch,
    NoLinks,
    Section,
    source_frame,
)
from phishtree.phishing.sources.tables import read_table_links, text_batches
from phishtree.phishing.urls.finding import find_links
from phishtree.runtime.errors import InputError
from phishtree.table.files.archives import Archive
from phishtree.table.files.opening import open_table
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.unpacking import InputFile, TooLarge
from phishtree.table.matching import find_names, quoted

_HYPERLINK = re.compile(r'<Relationship\b(?=[^<>]*/hyperlink")[^<>]*\bTarget="((?i:https?|ftp):[^"]*)"')
_HYPERLINK_FORMULA = re.compile(r'HYPERLINK\((?:"|&quot;)((?i:https?|ftp):[^"<]*?)(?:"|&quot;)')


def read_workbook_links(
    file: InputFile, archive: Archive | None, column: str | None, options: ReadOptions, account: Account
) -> list[Section]:
    """Every sheet that has links, hidden or not, and the hyperlinks that lie behind cells."""
    sheets = _sheet_names(file, options)
    account.offer(sheets=sheets)
    if options.sheet:
        sheets = [sheets[find_names([options.sheet], sheets, file.name, "sheet")[0]]]
    sections: list[Section] = []
    problems = []
    for sheet in sheets:
        try:
            head = _first_rows(file, sheet, options)
            for section in read_table_links(file, column, _sheet_options(file, sheet, options), account, sheet, head):
                sections.append(section._replace(content=list(section.content)))
        except TooLarge:
            raise
        except InputError as problem:
            problems.append(problem)
            if isinstance(problem, NoLinks) or str(problem).endswith("is empty"):
                account.notes.append(f"Found no link in sheet {quoted(sheet)} of {file.name}.")
            else:
                account.unexamined.append(str(problem))
    if archive and not (column or options.sheet):
        sections += _hyperlinks(file, archive, sections, account)
    if not sections:
        raise problems[0] if problems else NoLinks(f"{file.name} has no sheets")
    return sections if len(sections) == 1 else [section._replace(plain=False) for section in sections]


def _first_rows(file: InputFile, sheet: str, options: ReadOptions) -> list[tuple[int, str]]:
    """Each as a line of text, with the titles that the table's reader would skip."""
    with open_table(file, replace(options, sheet=sheet, header=False, skip=options.skip or 0)) as table:
        for frame, numbers in text_batches(table):
            lines = ("\t".join(filter(None, row)) for row in frame.head(SAMPLE_ROWS).rows())
            return list(zip(numbers, lines, strict=False))
    return []


def _sheet_options(file: InputFile, sheet: str, options: ReadOptions) -> ReadOptions:
    """A row with a link in it is no header, though the table's reader could not tell."""
    options = replace(options, sheet=sheet)
    if options.header is None:
        with open_table(file, replace(options, header=True)) as table:
            return replace(options, header=not any(map(find_links, table.names)))
    return options


def _sheet_names(file: InputFile, options: ReadOptions) -> list[str]:
    import fastexcel

    try:
        return fastexcel.read_excel(file.rewound().read()).sheet_names
    except fastexcel.FastExcelError:
        with open_table(file, options):  # This fails too, and names the cause.
            raise


def _hyperlinks(file: InputFile, archive: Archive, sections: list[Section], account: Account) -> list[Section]:
    """A cell may show "Click here", or another address than the one that it opens."""
    targets = []
    for member in archive.members:
        if member.filename.startswith("xl/worksheets/") and member.filename.endswith((".xml", ".rels")):
            with archive.open(member, file.name) as part:
                pattern = _HYPERLINK if member.filename.endswith(".rels") else _HYPERLINK_FORMULA
                targets += pattern.findall(part.rewound().read().decode(errors="replace"))
    batches = [batch for section in sections for batch in section.content if isinstance(batch, LinkBatch)]
    shown = {_without_trimmings(link) for batch in batches for link in batch.links.drop_nulls()} if targets else set()
    hidden = [link for link in dict.fromkeys(map(html.unescape, targets)) if _without_trimmings(link) not in shown]
    if not hidden:
        return []
    account.notes.append(f"Read the hyperlinks behind the cells of {file.name}.")
    source = source_frame(len(hidden), file=file.name, part="hyperlink")
    return [
        Section([LINK_COLUMN], ("file", "part"), [LinkBatch(pl.DataFrame({LINK_COLUMN: hidden}), LINK_COLUMN, source)])
    ]


def _without_trimmings(link: str) -> str:
    """Excel stores a hyperlink with a scheme and a closing slash, and keeps its fragment elsewhere."""
    return link.strip().split("://", 1)[-1].partition("#")[0].rstrip("/")
