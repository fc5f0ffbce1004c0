"""Files of links, checked and written as one table or as JSON, by link, by domain or by message."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, Literal, NamedTuple

import polars as pl

from phishtree.cli.printing import remark
from phishtree.cli.verdicts import ASSUMPTION, COLOURS, JsonStyle, write_json
from phishtree.phishing.sources.found import Account, LinkBatch
from phishtree.phishing.sources.judging import check_batch
from phishtree.phishing.sources.output import file_results, output_frame, with_printable
from phishtree.phishing.sources.reading import LinkFile
from phishtree.phishing.sources.triage import Tally, by_domain, by_message, domains_of, no_links
from phishtree.phishing.urls.detector import Detector
from phishtree.render.wording import counted
from phishtree.runtime.errors import InputError
from phishtree.table.files.writing import Destination, EncodedRows
from phishtree.workflow.joining import ColumnMapping
from phishtree.workflow.streaming import ChunkedFile, FileStream

Grouping = Literal["link", "domain", "message"]


@dataclass(frozen=True)
class Output:
    """What to write, and where. Without a `json_style` it is a table. It pickles."""

    path: str | None
    json_style: JsonStyle | None
    by: Grouping = "link"
    with_source: bool = False


class _Chunk(NamedTuple):
    """A batch, and all the columns of its file."""

    batch: LinkBatch
    header: list[str]


class _Checked(NamedTuple):
    """`rows` are encoded rows, lines of JSON, or a frame of domains or of messages."""

    rows: Any
    tally: Tally

    @property
    def n_rows(self) -> int:
        return self.tally.links.total()


@dataclass
class Findings:
    """What a run has found so far: in all, and by each file's path."""

    total: Tally = field(default_factory=Tally)
    tallies: dict[str, Tally] = field(default_factory=dict)
    files: dict[str, LinkFile] = field(default_factory=dict)

    @property
    def accounts(self) -> list[Account]:
        return [file.account for file in self.files.values()]


def check_files(
    paths: Sequence[str],
    open_links: Callable[[str], AbstractContextManager[LinkFile]],
    detector: Detector,
    output: Output,
) -> Findings:
    """Write the results in order and in flat memory, and remark on what was read."""
    destination = None if output.json_style else _destination(output.path)
    findings = Findings(tallies={path: Tally() for path in paths})

    @contextmanager
    def open_path(path: str) -> Iterator[ChunkedFile[_Chunk]]:
        with open_links(path) as file:
            findings.files[path] = replace(file, batches=iter(()))  # The batches would keep a workbook in memory.
            yield ChunkedFile(file.columns, (_Chunk(batch, file.columns) for batch in file.batches))

    def checked_rows() -> Iterator[Any]:
        is_plain = all(file.plain for file in findings.files.values()) and not output.with_source
        source_fields = set() if is_plain else set().union(*(file.source_fields for file in findings.files.values()))
        for number, checked in stream.map(partial(_check_chunk, detector, output, destination, source_fields)):
            findings.total.add(checked.tally)
            findings.tallies[paths[number]].add(checked.tally)
            if checked.n_rows or output.by == "message":
                yield checked.rows
        _require_results(findings, output.by)

    with FileStream(paths, open_path, "Links checked") as stream:
        _write(checked_rows(), output, destination)
    remark(*_remarks(findings))
    if destination and output.by == "link":
        remark(*(note for path, mapping in zip(paths, stream.mappings, strict=True) for note in mapping.notes(path)))
    remark(*_counts(findings.total))
    return findings


def _destination(path: str | None) -> Destination:
    try:
        return Destination(path)
    except InputError:
        raise InputError(f"cannot write {path}: use .csv, .tsv, .parquet, .json or .jsonl") from None


def _check_chunk(
    detector: Detector,
    output: Output,
    destination: Destination | None,
    source_fields: set[str],
    chunk: _Chunk,
    mapping: ColumnMapping,
) -> _Checked:
    checked = check_batch(chunk.batch, detector, with_results=destination is None and output.by == "link")
    rows: Any
    if output.by == "domain":
        rows = domains_of(checked)
    elif output.by == "message":
        rows = by_message(checked.messages)
    elif destination:
        rows = _encoded(output_frame(checked, chunk.header, source_fields, mapping), destination)
    else:
        rows = [json.dumps(result.to_dict()) for result in file_results(checked)]
    return _Checked(rows, Tally.of(checked))


def _encoded(frame: pl.DataFrame, destination: Destination) -> EncodedRows:
    """Standard output may reach a terminal through any pipe."""
    return destination.encode(frame if destination.path else with_printable(frame))


def _write(parts: Iterable[Any], output: Output, destination: Destination | None) -> None:
    if output.by != "link":
        frames = [by_domain(parts)] if output.by == "domain" else parts
        if destination:
            parts = (_encoded(frame, destination) for frame in frames)
        else:
            parts = (map(json.dumps, frame.iter_rows(named=True)) for frame in frames)
    if destination:
        destination.write(parts)
    else:
        write_json(chain.from_iterable(parts), output.path, output.json_style)


def _require_results(findings: Findings, by: Grouping) -> None:
    names = [file.name for file in findings.files.values()]
    subject = names[0] if len(names) == 1 else "any of the files"
    if by == "message" and not findings.total.messages:
        raise InputError(f"--by message is for mail, and no message was found in {subject}")
    if by != "message" and names[0] and not findings.total.has_links:
        raise no_links(subject, findings.accounts)


def _remarks(findings: Findings) -> Iterator[str]:
    for path, file in findings.files.items():
        yield from file.account.notes
        yield from (f"Not examined: {cause}." for cause in file.account.unexamined)
        if file.name and not findings.tallies[path].has_links:
            yield f"Found no link in {file.name}."


def _counts(tally: Tally) -> Iterator[str]:
    if tally.messages:
        verdicts = [verdict for verdict in [*COLOURS, "no-links"] if tally.messages[verdict]]
        counts = ", ".join(f"{tally.messages[verdict]:,} {verdict}" for verdict in verdicts)
        yield f"{counted(tally.messages.total(), 'message')}: {counts}. The links:"
    yield ", ".join(f"{tally.links[verdict]:,} {verdict}" for verdict in COLOURS) + f". {ASSUMPTION}"
