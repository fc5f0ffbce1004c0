"""Telling text from other bytes, and a table from a list, by a file's first lines."""

import csv
import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from phishtree.phishing.sources.columns import OTHER_NAME, SAMPLE_ROWS, URL_NAME, link_share, name_rank
from phishtree.phishing.urls.detector import read_links
from phishtree.phishing.urls.finding import find_links, split_links
from phishtree.table.files.archives import Archive
from phishtree.table.files.options import ReadOptions

HEAD_CHARACTERS = 1 << 18

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_SEPARATOR = re.compile("[,;\t|]")
_LABELLED = re.compile(r'[,;\t|] ?"?(?:phish\w*|legit\w*|benign|malicious|good|bad|-?[01])"?$', re.IGNORECASE)


class TextLayout(NamedTuple):
    """`skip` counts the lines above a list's links or a table, if that is known. `header` is a list's."""

    is_table: bool = False
    is_list: bool = False
    has_header: bool = False
    header: str = ""
    skip: int | None = None

    def applied_to(self, options: ReadOptions) -> ReadOptions:
        """The options by which to read the table."""
        skip = options.skip if self.skip is None else (options.skip or 0) + self.skip
        return replace(options, header=self.has_header if self.is_table else options.header, skip=skip)


def first_lines(head: str) -> list[str]:
    return head.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]


def is_text(head: str) -> bool:
    """Text may hold a stray control character or two. A PDF may look like text, but its links are compressed."""
    return not head.startswith("%PDF-") and len(_CONTROL.findall(head)) <= 4 + len(head) // 50


def is_office_document(archive: Archive) -> bool:
    return any(member.filename in ("[Content_Types].xml", "mimetype") for member in archive.members)


def is_workbook(archive: Archive) -> bool:
    return any(member.filename.startswith("xl/") for member in archive.members)


def text_layout(lines: list[str], column: str | None, options: ReadOptions) -> TextLayout:
    """Whether text is a table, a list or neither. `column` and `options` are what the user has said."""
    separator = options.separator
    has_header = options.header
    if (commented := _commented_header(lines)) is not None and has_header is not False:
        return TextLayout(is_table=True, has_header=True, skip=commented)
    preamble = list(takewhile(lambda line: not _has_link(line, column), lines))
    if separator or _is_table(lines, preamble):
        divided = [
            at for at, line in enumerate(preamble) if _SEPARATOR.search(line) or (separator and separator in line)
        ]
        if has_header is not None:
            return TextLayout(is_table=True, has_header=has_header)
        if len(divided) > 1:  # Titles, or rows with no link. The table's reader finds the header among them.
            return TextLayout(is_table=True, has_header=True)
        # Left to itself, that reader could take a ragged row for the header, and the rows above it for titles.
        return TextLayout(is_table=True, has_header=bool(divided), skip=divided[0] if divided else len(preamble))
    skip, header = _list_header(lines, preamble, column, has_header)
    return TextLayout(is_list=bool(header) or _is_list(lines), header=header, skip=skip)


def _commented_header(lines: list[str]) -> int | None:
    """Feeds start with comments, of which the last may name the columns."""
    comments = list(takewhile(lambda line: line.startswith("#"), lines))
    for number, line in reversed(list(enumerate(comments))):
        names = _SEPARATOR.split(line)
        if len(names) > 1 and any(name_rank(name) != OTHER_NAME for name in names):
            rows = [row for row in lines[len(comments) :] if row.strip()]
            return number if rows and len(_SEPARATOR.split(rows[0])) >= len(names) else None
    return None


def _is_list(lines: list[str]) -> bool:
    """A list may have bad lines, but few sentences. A short note may have one link on a line of its own."""
    filled = [line for line in lines if line.strip() and not line.startswith("#")]
    n_links = round(link_share(filled) * len(filled))
    n_sentences = sum(split_links(line) != [line] for line in filled)
    return n_links > n_sentences or n_links == n_sentences > 1


def _is_table(lines: list[str], preamble: list[str]) -> bool:
    """Links and sentences may hold commas and semicolons, so it takes more than those to make a table."""
    headers = [cells for line in preamble if len(cells := _SEPARATOR.split(line)) > 1]
    if any(name_rank(cell) == URL_NAME for cells in headers for cell in cells) and not _has_prose_link(preamble):
        return True
    if not (_is_regular(lines) or _is_regular(lines[len(preamble) :])) or _has_prose_link(preamble[:1]):
        return False
    rows = [line.strip() for line in lines[len(preamble) :] if line.strip(" ,;\t|")]
    if not rows:  # No cell is a link.
        return len(headers) > 2 and len(headers) == sum(map(bool, lines))
    divided = [line for line in rows if _SEPARATOR.search(line)]
    if len(divided) < 2:
        return bool(headers and divided)
    n_not_one_link = len(read_links(divided)[1]) + sum("\t" in line for line in divided)
    return bool(headers) or 3 * n_not_one_link > len(divided) or all(map(_LABELLED.search, divided))


def _is_regular(lines: list[str]) -> bool:
    """Whether some separator gives three in four of the rows the same number of cells."""
    for separator in ",;\t|":
        try:
            widths = [len(row) for row in csv.reader(lines, delimiter=separator) if "".join(row).strip()]
        except csv.Error:
            continue
        commonest = max(Counter(width for width in widths if width > 1).values(), default=0)
        if commonest and 4 * commonest >= 3 * len(widths):
            return True
    return False


def _has_prose_link(lines: list[str]) -> bool:
    """Whether the first of these lines that could be a header has a link within a sentence."""
    divided = next((line for line in lines if _SEPARATOR.search(line) and not line.startswith("#")), "")
    return bool(find_links(divided, bare_names=False))


def _has_link(line: str, column: str | None) -> bool:
    """A header may have names that pass for links, such as "source.ip"."""
    cells = _SEPARATOR.split(line)
    names_a_column = any(name_rank(cell) == URL_NAME or cell.strip(' "') == column for cell in cells)
    return link_share([line, *cells]) > 0 and ("/" in line or not names_a_column)


def _list_header(lines: list[str], preamble: list[str], column: str | None, stated: bool | None) -> tuple[int, str]:
    """How many lines come before the links, and the header if there is one."""
    if stated is not None:
        return (1, lines[0].strip(' \t"')) if stated else (0, "")
    for number, line in enumerate(preamble[:10], 1):
        if find_links(line, bare_names=False):
            break
        header = line.strip(' \t"')
        is_name = header[:1].isalpha() and len(header.split()) <= 2 and name_rank(header) != OTHER_NAME
        is_header = header.casefold() == column.casefold() if column else is_name
        if is_header:
            return number, header
    return 0, ""
