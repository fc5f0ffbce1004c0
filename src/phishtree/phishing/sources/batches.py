"""Frames of links in, the same frames with verdicts out."""

from collections.abc import Container, Iterator
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import polars as pl

from phishtree.phishing.sources.reading import LinkTable
from phishtree.phishing.urls.checking import BATCH_SIZE
from phishtree.phishing.urls.detector import Detector, grouped, read_links
from phishtree.runtime.output import printable
from phishtree.runtime.threads import parallel_map, thread_count

BETWEEN_REASONS = " | "


def check_frame(frame: pl.DataFrame, column: str, detector: Detector) -> pl.DataFrame:
    """All the work of one batch: `frame` with `verdict`, `probability` and `reasons` as its last columns."""
    links, causes = read_links(frame.get_column(column).to_list())
    judged = detector.judge(links)
    reasons = map(BETWEEN_REASONS.join, grouped(judged.reasons, judged.n_reasons))
    added = pl.DataFrame(
        {
            "verdict": pl.Series(judged.verdicts + ["invalid"] * len(causes), dtype=pl.String),
            "probability": pl.Series(judged.probabilities + [None] * len(causes), dtype=pl.Float64),
            "reasons": pl.Series([*reasons, *causes.values()], dtype=pl.String),
        }
    )
    if causes:
        invalid = np.isin(np.arange(len(frame)), list(causes))
        added = added[np.argsort(np.argsort(invalid, kind="stable"))]
    return frame.hstack([series.alias(_unused(series.name, frame.columns)) for series in added])


def checked_frames(links: LinkTable, detector: Detector, n_jobs: int | None = None) -> Iterator[pl.DataFrame]:
    check = partial(check_frame, column=links.column, detector=detector)
    for frame in links.frames:
        batches = list(frame.iter_slices(BATCH_SIZE)) or [frame]
        yield pl.concat(parallel_map(check, batches, thread_count(n_jobs)))


def checked_records(links: LinkTable, detector: Detector) -> Iterator[dict[str, Any]]:
    """Each result as `Result.to_dict` gives it, with the row's other cells."""
    for frame in links.frames:
        for batch in frame.iter_slices(BATCH_SIZE):
            results = detector.check_batch(batch.get_column(links.column).to_list())
            for result, row in zip(results, batch.iter_rows(named=True), strict=True):
                record = result.to_dict()
                for name, cell in row.items():
                    if name != links.column:
                        record[_unused(name, record)] = cell
                yield record


def with_printable(frame: pl.DataFrame) -> pl.DataFrame:
    """Spell out the control characters in every cell of text."""

    def spelt(column: pl.Series) -> pl.Series:
        if column.dtype != pl.String or not (hidden := column.str.contains(r"\p{C}").arg_true()).len():
            return column
        return column.clone().scatter(hidden, [printable(text) for text in column.gather(hidden)])

    return pl.DataFrame([spelt(column) for column in frame])


def _unused(name: str, taken: Container[str]) -> str:
    """A file may already have a column of this name, as one that was checked before does."""
    return name if name not in taken else next(f"{name}_{n}" for n in count(2) if f"{name}_{n}" not in taken)
