"""Which columns of a table hold links, by their names and their first cells."""

import re
from collections.abc import Sequence

import polars as pl

from phishtree.phishing.urls.detector import read_links
from phishtree.phishing.urls.finding import split_links

SAMPLE_ROWS = 200

# Names that a column of links goes by, the surest first.
URL_NAME, LINK_NAME, HOST_NAME, OTHER_NAME = range(4)
_NAMES = [
    re.compile(rf"\W*(?:{pattern})\W*", re.IGNORECASE)
    for pattern in (
        r"urls?|uris?|links?|url\.(?:full|original)",
        r"[\w .-]{0,40}(?:urls?|[ _-]links?)|urls?[ _-]\w+|href|web ?sites?|网址|链接",
        r"(?:\w{1,20}[._-])?(?:domains?|sites?|hosts?|hostnames?|fqdn|qname|rrname|sni)"
        r"|address|indicator|iocs?|query|server_name",
    )
]
_REQUEST_HOST = re.compile(r"(?:\w{1,20}[._-])?(?:host|hostname|domain)", re.IGNORECASE)
_REQUEST_PATH = re.compile(r"(?:\w{1,20}[._-])?(?:uri|url|path|uri[_-](?:stem|path))", re.IGNORECASE)
_VERSION_OR_EMAIL = re.compile(r"[\d.]{1,6}|[^/@]+@[^/@]+")


def name_rank(name: str) -> int:
    return next((rank for rank, names in enumerate(_NAMES) if names.fullmatch(name)), OTHER_NAME)


def link_share(cells: Sequence[str | None]) -> float:
    """The share of filled cells that are each one link. A version number or an e-mail address alone is not one."""
    filled = [cell.strip() for cell in cells if cell and cell.strip()]
    likely = [cell for cell in filled if not _VERSION_OR_EMAIL.fullmatch(cell) and split_links(cell) == [cell]]
    return len(read_links(likely)[0]) / max(len(filled), 1)


def best_link_columns(sample: pl.DataFrame) -> list[str]:
    """The likeliest column of links, or all that tie. Names decide among the columns that hold links."""
    scores = {}
    for column in sample:
        cells = column.to_list()
        share = link_share(cells)
        rank = name_rank(column.name)
        if share >= 0.5 or rank == URL_NAME or (rank != OTHER_NAME and (share or sample.is_empty())):
            scores[column.name] = (share > 0, -rank, any("/" in cell for cell in cells if cell))
    return [name for name, score in scores.items() if score == max(scores.values())]


def request_columns(names: Sequence[str]) -> tuple[str, str] | None:
    """The host's column and the path's, where a log keeps the two halves of a link apart."""
    host = next(filter(_REQUEST_HOST.fullmatch, names), None)
    path = next(filter(_REQUEST_PATH.fullmatch, names), None)
    return (host, path) if host and path else None


def joined_requests(hosts: pl.Series, paths: pl.Series) -> pl.Series:
    """A request to a proxy has a whole link where others have a path."""
    is_path = paths.str.starts_with("/").fill_null(False)
    is_whole = paths.str.contains("://", literal=True).fill_null(False)
    return (hosts + paths).zip_with(is_path, paths.zip_with(is_whole, hosts)).fill_null(paths)
