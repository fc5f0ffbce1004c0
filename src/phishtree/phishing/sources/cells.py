"""The links in a column of lines or cells. Polars passes over the many that need no closer look."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

import polars as pl

from phishtree.phishing.sources.found import Evidence
from phishtree.phishing.urls.finding import MAY_HOLD_SEVERAL, find_links, split_links
from phishtree.table.files import rows
from phishtree.table.files.archives import MAX_WHOLE_BYTES
from phishtree.table.files.text import TextFile
from phishtree.table.files.unpacking import require_size

# Signs of a link with a scheme, "www.", defanging or a path.
EXPLICIT_LINK = r"(?i)p[\[(]?s?[\])]?\[?:\]?[/\\]|www\.|[\[({] ?(?:\.|dot) ?[\])}]|\.[a-z]{2,}/\w"
_ANY_LINK = r"(?i)\w\\?\.\w|" + EXPLICIT_LINK

_PROSE = Evidence(is_prose=True)


class FoundLinks(NamedTuple):
    """A frame of the `row` that each `link` is in, and of whether that row `is_prose` with no link."""

    frame: pl.DataFrame

    @classmethod
    def of(cls, rows: pl.Series | list[int], links: pl.Series | list[str], is_prose: bool = False) -> Self:
        frame = pl.DataFrame({"row": pl.Series(rows, dtype=pl.Int64), "link": pl.Series(links, dtype=pl.String)})
        return cls(frame.with_columns(is_prose=pl.repeat(is_prose, len(frame), dtype=pl.Boolean, eager=True)))

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        return cls(pl.concat(part.frame for part in parts).sort("row", maintain_order=True))

    @property
    def rows(self) -> pl.Series:
        return self.frame["row"]

    @property
    def links(self) -> pl.Series:
        return self.frame["link"]

    def evidence(self) -> dict[int, Evidence]:
        return dict.fromkeys(self.frame["is_prose"].arg_true().to_list(), _PROSE)


def expected_links(cells: pl.Series) -> FoundLinks:
    """For cells that should each be a link. Every cell gives at least one row, so that none is dropped."""
    is_complex = cells.str.contains(MAY_HOLD_SEVERAL).fill_null(False)
    simple = FoundLinks.of((~is_complex).arg_true(), cells.filter(~is_complex))
    if not is_complex.any():
        return simple
    split = _search(cells, is_complex, split_links)
    prose = is_complex.arg_true().cast(pl.Int64)
    prose = prose.filter(~prose.is_in(split.rows.implode()))
    return FoundLinks.joined(simple, split, FoundLinks.of(prose, cells.gather(prose), is_prose=True))


def links_in_prose(cells: pl.Series, bare_names: bool = True) -> FoundLinks:
    """For free text. A cell with no link gives no row."""
    candidates = cells.str.contains(_ANY_LINK if bare_names else EXPLICIT_LINK).fill_null(False)
    # Logs often quote JSON, which may escape its slashes.
    return _search(cells, candidates, lambda text: find_links(text.replace("\\/", "/"), bare_names))


def _search(cells: pl.Series, among: pl.Series, find: Callable[[str], list[str]]) -> FoundLinks:
    found_rows: list[int] = []
    found_links: list[str] = []
    for row, text in zip(among.arg_true().to_list(), cells.filter(among).to_list(), strict=True):
        links = find(text)
        found_rows += [row] * len(links)
        found_links += links
    return FoundLinks.of(found_rows, found_links)


def line_blocks(text: TextFile, skip: int) -> Iterator[tuple[pl.Series, int]]:
    """Blocks of whole lines, each with the number of its first line."""
    first = skip + 1
    with text.reading(skip) as reader:
        while block := reader.read(rows.BATCH_CHARACTERS):
            if not block.endswith("\n"):
                block += reader.readline(MAX_WHOLE_BYTES)
                require_size(len(block), MAX_WHOLE_BYTES, f"a line of {text.name}")
            lines = pl.Series(block.removesuffix("\n").split("\n"), dtype=pl.String)
            yield lines, first
            first += len(lines)
