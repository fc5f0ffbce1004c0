"""Zeek's tab-separated logs. Those that it writes as JSON are read as any other records."""

from collections.abc import Iterator

import polars as pl

from phishtree.phishing.sources import columns
from phishtree.phishing.sources.cells import line_blocks
from phishtree.phishing.sources.found import Account, NoLinks, Section, unused_name
from phishtree.phishing.sources.tables import LinkColumns, table_section, unchecked_columns
from phishtree.runtime.errors import InputError
from phishtree.table.files.text import TextFile
from phishtree.table.matching import find_names, listed

_FIELDS = "#fields\t"
_UNSET = ["-", "(empty)"]


def is_zeek_log(lines: list[str]) -> bool:
    return any(line.startswith(_FIELDS) for line in lines[:20])


def read_zeek_log(text: TextFile, skip: int, head: list[str], column: str | None, account: Account) -> Section:
    """A referrer is checked too: a page that was visited over HTTPS has no line of its own."""
    header = next(line for line in head if line.startswith(_FIELDS))
    names: list[str] = []
    for name in header.split("\t")[1:]:
        names.append(unused_name(name, names))

    def split(lines: pl.Series) -> pl.DataFrame:
        frame = lines.str.splitn("\t", len(names)).struct.unnest()
        return pl.DataFrame({name: cells.replace(_UNSET, None) for name, cells in zip(names, frame, strict=True)})

    def batches() -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        for lines, first in line_blocks(text, skip):
            changes = (lines.str.starts_with(_FIELDS) & (lines != header)).arg_true()
            if len(changes):
                raise InputError(f"{text.name}, line {first + changes[0]}: another log starts here; check it apart")
            is_entry = ~lines.str.starts_with("#") & (lines != "")
            yield split(lines.filter(is_entry)), is_entry.arg_true().cast(pl.Int64) + first

    sample = split(pl.Series([line for line in head if line and not line.startswith("#")], dtype=pl.String))
    account.offer(names)
    if column:
        chosen = LinkColumns([names[find_names([column], names, text.name)[0]]], [])
    elif request := columns.request_columns(names):
        chosen = LinkColumns([name for name in names if name == "referrer"], [], request)
    elif named := [name for name in names if columns.name_rank(name) != columns.OTHER_NAME]:
        chosen = LinkColumns(named, [])
    else:
        raise NoLinks(f"{text.name} has no column of links among {listed(names)}; name one with --column")
    account.notes.append(f"Read {text.name} as a Zeek log, with links in {chosen.describe()}.")
    account.notes += unchecked_columns(sample, chosen, text.name)
    return table_section(names, batches(), chosen, "line", {"file": text.name})
