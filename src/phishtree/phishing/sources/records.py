"""JSON and JSON lines. Each record's fields are searched, however deep they lie and whatever the other records hold."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import orjson
import polars as pl

from phishtree.phishing.sources import columns
from phishtree.phishing.sources.cells import EXPLICIT_LINK, line_blocks
from phishtree.phishing.sources.found import MAX_REPEATED_CELL, Account, LinkBatch, Section, source_frame, unused_name
from phishtree.phishing.sources.tables import CHECKED_COLUMN
from phishtree.phishing.urls.finding import find_links, split_links
from phishtree.phishing.urls.parse.domains import is_top_level_domain
from phishtree.table.files.text import TextFile
from phishtree.table.files.unpacking import TooLarge
from phishtree.table.matching import find_names

# The output has the first records' fields, up to this many. Links are found in the others too.
MAX_FIELDS = 50
MAX_DEPTH = 100
RECORDS_PER_BATCH = 20_000

# A record's values as text, by paths such as "http.url". The items of a list share a path, one a line.
Fields = dict[str, str]

_BARE_NAME = re.compile(r"(?:[\w-]+\.)+([\w-]+)")
_SCALARS = {str, int, float}
_has_explicit_link = re.compile(EXPLICIT_LINK).search


class _Roles(NamedTuple):
    """The fields of a record, by what their names say they hold."""

    request: tuple[str, str] | None
    urls: list[str]
    hosts: list[str]
    others: list[str]


def starts_like_json(head: str) -> bool:
    """A log may start with a date in brackets."""
    return bool(re.match(r'\s*(?:\{\s*["}]|\[\s*["{\[\]])', head))


def is_json_lines(lines: list[str]) -> bool:
    filled = [line for line in lines if line.strip()]
    return len(filled) > 1 and 2 * sum(isinstance(_parsed(line), dict) for line in filled) > len(filled)


def read_json_lines(text: TextFile, skip: int, head: list[str], column: str | None, account: Account) -> Section:
    def records() -> Iterator[tuple[int, Any]]:
        for lines, first in line_blocks(text, skip):
            yield from enumerate(map(_parsed, lines.to_list()), first)

    sample = [record for record in map(_parsed, head) if isinstance(record, dict)]
    return _section(text.name, "line", sample, records(), column, account)


def read_json(name: str, document: Any, column: str | None, account: Account) -> Section:
    records = list(_records(document))
    return _section(name, "row", records[: columns.SAMPLE_ROWS], enumerate(records, 1), column, account)


def _parsed(line: str) -> Any:
    """A line that is cut short is kept as text, and searched as such."""
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        return line.replace("\\/", "/")


def _records(document: Any, path: str = "", depth: int = 0) -> Iterator[Any]:
    """The items of a list. Of an object: the items of the lists in it, and then the rest as one record."""
    if isinstance(document, list):
        yield from (item if isinstance(item, dict) or not path else {path: item} for item in document)
    elif isinstance(document, dict) and depth < 3:
        rest = {}
        for key, value in document.items():
            if isinstance(value, dict) and "://" not in key and find_links(key) == [key]:  # A feed keyed by name.
                yield {"url": key, "value": value}
            elif isinstance(value, list | dict) and "://" not in key and _holds_records(value):
                yield from _records(value, key, depth + 1)
            elif "://" in key:
                yield {key: value}
            else:
                rest[key] = value
        yield rest
    else:
        yield document


def _holds_records(value: list[Any] | dict[str, Any]) -> bool:
    return isinstance(value, list) or any(isinstance(item, list | dict) for item in value.values())


def _flattened(record: Any, name: str) -> Fields:
    if isinstance(record, dict) and _SCALARS.issuperset(map(type, record.values())) and "://" not in "".join(record):
        return {key: str(value) for key, value in record.items()}  # Most records of most logs, several times quicker.
    paths: dict[str, list[str]] = {}

    def add(path: str, value: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise TooLarge(f"{name} has JSON that is nested more than {MAX_DEPTH} deep")
        if isinstance(value, dict):
            for key, item in value.items():
                if "://" in key:  # Some feeds use their links as keys.
                    add("url", key, depth + 1)
                    key = ""
                add(f"{path}.{key}" if path and key else path or key, item, depth + 1)
        elif isinstance(value, list):
            for item in value:
                add(path, item, depth + 1)
        elif value is not None:
            paths.setdefault(path or "value", []).append(value if isinstance(value, str) else _json_text(value))

    add("", record, 0)
    return {path: "\n".join(values) for path, values in paths.items()}


def _json_text(value: Any) -> str:
    return orjson.dumps(value).decode()


@lru_cache(maxsize=256)
def _roles(names: tuple[str, ...]) -> _Roles:
    ranks = {name: columns.name_rank(name) for name in names}
    return _Roles(
        request=columns.request_columns(names),
        urls=[name for name in names if ranks[name] <= columns.LINK_NAME],
        hosts=[name for name in names if ranks[name] == columns.HOST_NAME],
        others=[name for name in names if ranks[name] > columns.LINK_NAME],
    )


def _links_in(fields: Fields) -> dict[str, str]:
    """Each link with its field. A bare name counts only if the record has no link in a field named for one."""
    roles = _roles(tuple(fields))
    links: dict[str, str] = {}
    if roles.request and fields[roles.request[1]].startswith("/"):
        host, path = roles.request
        links[fields[host] + fields[path]] = f"{host} + {path}"
    for name in roles.urls:
        value = fields[name]
        if value.strip("- ") and not value.startswith("/"):
            for link in split_links(value):
                links.setdefault(link, name)
    if not links:
        links = {link: name for name in roles.hosts for link in _names_in(fields[name])}
    for name in roles.others:
        if _has_explicit_link(fields[name]):
            for link in find_links(fields[name], bare_names=False):
                links.setdefault(link, name)
    return links or {link: name for name in roles.others for link in _names_or_links_in(fields[name])}


def _names_or_links_in(value: str) -> list[str]:
    """A value that is nothing but a name counts under any top-level domain, as a line of a list does."""
    links = []
    for line in value.split("\n"):
        name = _BARE_NAME.fullmatch(line)
        links += [line] if name and is_top_level_domain(name[1]) else find_links(line)
    return links


def _names_in(value: str) -> list[str]:
    return [name for name in split_links(value) if "." in name]


def _section(
    name: str, unit: str, sample: list[Any], records: Iterable[tuple[int, Any]], column: str | None, account: Account
) -> Section:
    known = list(dict.fromkeys(path for record in sample for path in _flattened(record, name)))
    names = known[:MAX_FIELDS]
    account.offer(names)
    chosen = known[find_names([column], known, name)[0]] if column else None
    link_column = unused_name(CHECKED_COLUMN, names)

    def batch(numbered: Iterable[tuple[int, Any]]) -> LinkBatch:
        rows, links, paths, numbers = [], [], [], []
        for number, record in numbered:
            fields = _flattened(record, name)
            if chosen is None:
                found = _links_in(fields)
            else:
                found = dict.fromkeys(split_links(fields[chosen]), chosen) if chosen in fields else {}
            for link, path in found.items():
                rows.append(fields)
                links.append(link)
                paths.append(path)
                numbers.append(number)
                if len(found) > 1:
                    fields = {key: fields[key][:MAX_REPEATED_CELL] for key in names if key in fields}
        cells = {path: [fields.get(path) for fields in rows] for path in names} | {link_column: links}
        where = {unit: pl.Series(numbers, dtype=pl.Int64), "column": pl.Series(paths, dtype=pl.String)}
        frame = pl.DataFrame(cells, dict.fromkeys(cells, pl.String))
        return LinkBatch(frame, link_column, source_frame(len(frame), file=name, **where))

    def batches() -> Iterator[LinkBatch]:
        remaining = iter(records)
        while numbered := list(islice(remaining, RECORDS_PER_BATCH)):
            yield batch(numbered)

    return Section([*names, link_column], ("file", unit, "column"), batches())
