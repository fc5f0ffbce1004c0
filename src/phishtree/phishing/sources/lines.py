"""Formats that are read line by line: plain lists, free text, Squid logs, hosts files and adblock lists."""

import re
from collections.abc import Callable, Iterator

import polars as pl

from phishtree.phishing.sources.cells import FoundLinks, expected_links, line_blocks, links_in_prose
from phishtree.phishing.sources.found import LINK_COLUMN, LinkBatch, Section, source_frame
from phishtree.table.files.text import TextFile

# These patterns are read by both Python and Polars.
_SQUID = (
    r"^\s*(?P<time>\d{9,10}\.\d+) +-?\d+ (?P<client>\S+) (?P<result>[A-Z_]+/\d+) \d+ (?P<method>\S+) (?P<url>\S+)"
    r" (?P<user>\S+)"
)
_HOSTS_ENTRY = r"^\s*(?:0\.0\.0\.0|127\.0\.0\.1|255\.255\.255\.255|0|::1?|f[ef][0-9a-f]{2}::\S*)\s+([^#]+)"
_ANY_HOSTS_ENTRY = r"^\s*(?:[0-9.]+|[0-9a-f]*:[0-9a-f:]+\S*)\s+([^#]+)"
_ADBLOCK_RULE = r"^\s*(?:@@)?(?:\|\|(?:\*\.)?|\|(?:https?://))([\w.-]+\.[\w-]+(?:[:/][^\s^$|*]*)?)"
_ADBLOCK_HIDING_RULE = r"#[@?$%]?#"


def is_squid_log(lines: list[str]) -> bool:
    return _mostly(_SQUID, lines)


def is_hosts_file(lines: list[str]) -> bool:
    """A log may start its lines with an address too, but goes on with more than names."""
    return _mostly(_HOSTS_ENTRY.replace("[^#]+", r"[\w.\s-]+") + "(?:#|$)", lines)


def is_adblock_list(lines: list[str]) -> bool:
    return lines[0].lower().startswith("[adblock") or _mostly(r"\s*(?:@@)?\|\|[\w*]", lines)


def _mostly(pattern: str, lines: list[str]) -> bool:
    entries = [line for line in lines if line.strip() and not line.lstrip().startswith(("#", "!"))]
    return 2 * sum(bool(re.match(pattern, line)) for line in entries) > len(entries)


def read_list(text: TextFile, skip: int, header: str) -> Section:
    """Every line is a row, blank or not."""

    def find(lines: pl.Series) -> FoundLinks:
        if header:  # A table of one column quotes its cells as any CSV file does.
            lines = lines.str.extract(r'^"(.*)"$').str.replace_all('""', '"', literal=True).fill_null(lines)
        return expected_links(lines)

    return _section(text, skip, find, header or LINK_COLUMN)._replace(plain=True)


def read_free_text(text: TextFile, skip: int) -> Section:
    return _section(text, skip, links_in_prose)


def read_hosts_file(text: TextFile, skip: int) -> Section:
    """The names that are listed, but for this machine's own."""

    def find(lines: pl.Series) -> FoundLinks:
        entries = lines.str.extract(_ANY_HOSTS_ENTRY)
        names = entries.str.extract_all(r"\S+").alias("link").to_frame().with_row_index("row").explode("link")
        names = names.filter(pl.col("link").str.contains(r"\.[^\d.]"), pl.col("link") != "localhost.localdomain")
        return _with_other_lines(FoundLinks.of(names["row"], names["link"]), lines, entries, r"^\s*#")

    return _section(text, skip, find)


def read_adblock_list(text: TextFile, skip: int) -> Section:
    """The address that each rule blocks or allows. A rule that only hides part of a page names no link."""

    def find(lines: pl.Series) -> FoundLinks:
        rules = lines.str.extract(_ADBLOCK_RULE)
        found = FoundLinks.of(rules.is_not_null().arg_true(), rules.drop_nulls())
        return _with_other_lines(found, lines, rules, rf"^\s*[!#\[]|{_ADBLOCK_HIDING_RULE}")

    return _section(text, skip, find)


def read_squid_log(text: TextFile, skip: int) -> Section:
    def batches() -> Iterator[LinkBatch]:
        for lines, first in line_blocks(text, skip):
            cells = lines.str.extract_groups(_SQUID).struct.unnest()
            urls = cells[LINK_COLUMN]
            found = _with_other_lines(FoundLinks.of(urls.is_not_null().arg_true(), urls.drop_nulls()), lines, urls)
            cells = cells[found.rows].with_columns(found.links.alias(LINK_COLUMN))
            yield LinkBatch(cells, LINK_COLUMN, source_frame(len(cells), file=text.name, line=found.rows + first))

    return Section(list(re.compile(_SQUID).groupindex), ("file", "line"), batches())


def _with_other_lines(found: FoundLinks, lines: pl.Series, parsed: pl.Series, comment: str = "^$") -> FoundLinks:
    """A line that is not in the file's format, and is no comment, is searched as free text."""
    others = lines.set(parsed.is_not_null() | lines.str.contains(comment), "")
    return FoundLinks.joined(found, links_in_prose(others))


def _section(text: TextFile, skip: int, find: Callable[[pl.Series], FoundLinks], column: str = LINK_COLUMN) -> Section:
    def batches() -> Iterator[LinkBatch]:
        for lines, first in line_blocks(text, skip):
            found = find(lines)
            source = source_frame(len(found.rows), file=text.name, line=found.rows + first)
            yield LinkBatch(found.links.alias(column).to_frame(), column, source, found.evidence())

    return Section([column], ("file", "line"), batches())
