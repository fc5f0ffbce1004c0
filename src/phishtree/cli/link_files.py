"""Files of links, checked chunk by chunk here or by a cluster, and written as one table or JSON list."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from phishtree.cli.printing import remark
from phishtree.cli.verdicts import ASSUMPTION, COLOURS, write_json_lines
from phishtree.phishing.urls.batches import checked_frames, checked_records, with_printable
from phishtree.phishing.urls.detector import Detector
from phishtree.phishing.urls.sources import Links
from phishtree.runtime.progress import Progress
from phishtree.runtime.workers import spread
from phishtree.table.files.writing import Destination, EncodedRows
from phishtree.workflow.joining import ColumnMapping, surveyed

# Rows, the name of their column of links, and their columns' places in the output.
Task = tuple[pl.DataFrame, str, ColumnMapping]


def check_files(
    paths: Sequence[str],
    open_file: Callable[[str], AbstractContextManager[Links]],
    detector: Detector,
    out: str | None,
    as_json: bool,
) -> Counter[str]:
    """Write every row with its verdict, in order and in flat memory, and count the verdicts."""
    verdicts: Counter[str] = Counter()

    @contextmanager
    def with_header(path: str) -> Iterator[tuple[Links, list[str]]]:
        with open_file(path) as links:
            first = next(links.frames)
            yield links._replace(frames=chain([first], links.frames)), first.columns

    def tasks() -> Iterator[Task]:
        for opener, placing in files:
            with opener() as (links, _):
                yield from ((frame, links.column, placing) for frame in links.frames)

    def parts(work: Callable[[Task], tuple[Any, Counter[str]]]) -> Iterator[Any]:
        for part, counts in spread(work, tasks()):
            verdicts.update(counts)
            job.advance(counts.total())
            yield part

    with surveyed(paths, with_header, lambda opened: opened[1]) as files, Progress("Links checked") as job:
        if as_json:
            write_json_lines(chain.from_iterable(parts(partial(_as_json, detector))), out)
        else:
            destination = Destination(out)
            destination.write(parts(partial(_as_table, detector, destination)))
    if not as_json:
        remark(*(note for path, (_, placing) in zip(paths, files, strict=True) for note in placing.notes(path)))
    remark(", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in COLOURS) + f". {ASSUMPTION}")
    return verdicts


def _as_table(detector: Detector, destination: Destination, task: Task) -> tuple[EncodedRows, Counter[str]]:
    frame, column, placing = task
    column = placing.names[placing.places[frame.columns.index(column)]]
    (checked,) = checked_frames(Links(iter([placing.widened(frame)]), column), detector)
    counts = Counter(dict(checked.to_series(-3).alias("verdict").value_counts().iter_rows()))
    # Standard output may reach a terminal through any pipe.
    return destination.encode(checked if destination.path else with_printable(checked)), counts


def _as_json(detector: Detector, task: Task) -> tuple[list[str], Counter[str]]:
    frame, column, _ = task
    lines, counts = [], Counter[str]()
    for record in checked_records(Links(iter([frame]), column), detector):
        lines.append(json.dumps(record))
        counts[record["verdict"]] += 1
    return lines, counts
