"""Files of links, checked and written as one table or JSON list."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import polars as pl

from phishtree.cli.printing import remark
from phishtree.cli.verdicts import ASSUMPTION, COLOURS, write_json_list
from phishtree.phishing.sources.batches import checked_frames, checked_records, with_printable
from phishtree.phishing.sources.reading import LinkTable
from phishtree.phishing.urls.detector import Detector
from phishtree.table.files.writing import Destination
from phishtree.workflow.joining import ColumnMapping
from phishtree.workflow.streaming import ChunkedFile, FileStream

# Rows, and the name of their column of links.
Chunk = tuple[pl.DataFrame, str]


class _Checked(NamedTuple):
    output: Any
    verdicts: Counter[str]

    @property
    def n_rows(self) -> int:
        return self.verdicts.total()


def check_files(
    paths: Sequence[str],
    open_links: Callable[[str], AbstractContextManager[LinkTable]],
    detector: Detector,
    out: str | None,
    as_json: bool,
) -> Counter[str]:
    """Write every row with its verdict, in order and in flat memory, and count the verdicts."""
    verdicts: Counter[str] = Counter()

    @contextmanager
    def open_path(path: str) -> Iterator[ChunkedFile[Chunk]]:
        with open_links(path) as links:
            first = next(links.frames)
            yield ChunkedFile(first.columns, ((frame, links.column) for frame in chain([first], links.frames)))

    def outputs(work: Callable[[Chunk, ColumnMapping], _Checked]) -> Iterator[Any]:
        for _, checked in files.map(work):
            verdicts.update(checked.verdicts)
            yield checked.output

    with FileStream(paths, open_path, "Links checked") as files:
        if as_json:
            write_json_list(chain.from_iterable(outputs(partial(_as_json, detector))), out)
        else:
            destination = Destination(out)
            destination.write(outputs(partial(_as_table, detector, destination)))
    if not as_json:
        remark(*(note for path, mapping in zip(paths, files.mappings, strict=True) for note in mapping.notes(path)))
    remark(", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in COLOURS) + f". {ASSUMPTION}")
    return verdicts


def _as_table(detector: Detector, destination: Destination, chunk: Chunk, mapping: ColumnMapping) -> _Checked:
    frame, column = chunk
    column = mapping.names[mapping.positions[frame.columns.index(column)]]
    (checked,) = checked_frames(LinkTable(iter([mapping.widened(frame)]), column), detector)
    counts = Counter(dict(checked.to_series(-3).alias("verdict").value_counts().iter_rows()))
    # Standard output may reach a terminal through any pipe.
    return _Checked(destination.encode(checked if destination.path else with_printable(checked)), counts)


def _as_json(detector: Detector, chunk: Chunk, _: ColumnMapping) -> _Checked:
    frame, column = chunk
    records = list(checked_records(LinkTable(iter([frame]), column), detector))
    return _Checked(list(map(json.dumps, records)), Counter(record["verdict"] for record in records))
