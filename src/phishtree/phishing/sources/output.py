"""Checked batches as rows of a table, or as results that know where they were found."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from phishtree.phishing.sources.found import SOURCE_FIELDS, column_of, unused_name
from phishtree.phishing.sources.judging import CheckedBatch
from phishtree.phishing.urls.results import Result
from phishtree.runtime.output import printable
from phishtree.table.files.rows import with_names
from phishtree.workflow.joining import ColumnMapping


@dataclass(slots=True)
class FileResult(Result):
    """A `Result` with the `file`, `message`, `line` and so on that it was `found_in`, and its row's other `cells`."""

    found_in: dict[str, str | int] = field(default_factory=dict)
    cells: dict[str, str | None] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        record = Result.to_dict(self)
        record["found_in"] = self.found_in
        for name, cell in self.cells.items():
            record[unused_name(name, record)] = cell
        return record


def file_results(checked: CheckedBatch) -> Iterator[FileResult]:
    batch = checked.batch
    rows = zip(checked.results, batch.cells.iter_rows(named=True), batch.source.iter_rows(named=True), strict=True)
    for result, cells, source in rows:
        del cells[batch.column]
        yield FileResult(
            url=result.url,
            verdict=result.verdict,
            probability=result.probability,
            reasons=result.reasons,
            link=result.link,
            domain=result.domain,
            domain_start=result.domain_start,
            found_in={name: value for name, value in source.items() if value is not None},
            cells=cells,
        )


def output_frame(
    checked: CheckedBatch, header: list[str], source_fields: Collection[str], mapping: ColumnMapping | None = None
) -> pl.DataFrame:
    """The source, the cells under their file's `header` as `mapping` places them, and then the verdict."""
    batch = checked.batch
    missing = pl.Series(dtype=pl.String).clear(len(batch))
    cells = with_names((batch.cells.get_column(name, default=missing) for name in header), header)
    if mapping:
        cells = mapping.widened(cells)
    source = {name: batch.source.get_column(name, default=None) for name in SOURCE_FIELDS if name in source_fields}
    before = {unused_name(name, cells.columns): _or_missing(column, len(batch)) for name, column in source.items()}
    after = {unused_name(column.name, cells.columns): column for column in checked.verdicts.drop("domain")}
    return pl.DataFrame(before | cells.to_dict() | after)


def _or_missing(column: pl.Series | None, n_rows: int) -> pl.Series:
    return pl.Series(dtype=pl.Null).clear(n_rows) if column is None else column


def with_printable(frame: pl.DataFrame) -> pl.DataFrame:
    """Spell out the control characters in every cell of text."""

    def spelt(column: pl.Series) -> pl.Series:
        if column.dtype != pl.String or not (hidden := column.str.contains(r"\p{C}").arg_true()).len():
            return column
        return column.clone().scatter(hidden, [printable(text) for text in column.gather(hidden)])

    return pl.DataFrame({printable(name): spelt(column_of(frame, name)) for name in frame.columns})
