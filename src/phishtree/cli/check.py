"""`phishtree check`: judge links, or learn a detector from labelled ones."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from phishtree.phishing.urls.results import BASE_RATE, Result
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable, replacing
from phishtree.runtime.progress import Progress
from phishtree.table.files.options import ReadOptions

if TYPE_CHECKING:
    import polars as pl

    from phishtree.phishing.urls.detector import Detector
    from phishtree.phishing.urls.learning.labelled import LabelOptions
    from phishtree.phishing.urls.sources import Links

COLOURS = {"phishing": "red", "suspicious": "yellow", "low-risk": "cyan", "invalid": "magenta"}
ASSUMPTION = (
    f"Probabilities assume that {BASE_RATE:.0%} of the links checked are phishing. No link was opened."
)
MAX_SHOWN = 300
READING, LEARNING = "Reading a file", "Learning from your own links"


class Failure(StrEnum):
    PHISHING = "phishing"
    SUSPICIOUS = "suspicious"
    LOW_RISK = "low-risk"
    INVALID = "invalid"


def _option(*names: str, help: str, metavar: str | None = None, panel: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


def check(
    urls: Annotated[list[str] | None, typer.Argument(metavar="[URL]...", help="Links to judge.")] = None,
    file: Annotated[
        str | None,
        _option("--file", "-f", metavar="FILE", help="A list or table of links; - is standard input."),
    ] = None,
    out: Annotated[str | None, _option("--out", "-o", metavar="FILE", help="Write the results here.")] = None,
    as_json: Annotated[bool, _option("--json", help="Give a JSON list.")] = False,
    fail_on: Annotated[
        list[Failure] | None, _option(help="Exit 1 on this verdict or a worse one. May be repeated.")
    ] = None,
    model: Annotated[str | None, _option(metavar="FILE", help="A detector made by --learn.")] = None,
    column: Annotated[str | None, _option(help="The column of links.", panel=READING)] = None,
    separator: Annotated[str | None, _option(help="One character, or 'tab'.", panel=READING)] = None,
    header: Annotated[bool | None, _option(help="Whether the first row holds names.", panel=READING)] = None,
    skip: Annotated[int | None, _option(help="Lines to skip at the top.", panel=READING)] = None,
    encoding: Annotated[str | None, _option(help="Such as utf-8 or gbk.", panel=READING)] = None,
    sheet: Annotated[str | None, _option(help="The sheet of a workbook.", panel=READING)] = None,
    learn: Annotated[
        list[str] | None,
        _option(
            metavar="FILE", help="Labelled links, or a folder of such files. May be repeated.", panel=LEARNING
        ),
    ] = None,
    label: Annotated[str | None, _option(help="The column of labels.", panel=LEARNING)] = None,
    phishing_label: Annotated[
        str | None, _option(help="The label that means phishing.", panel=LEARNING)
    ] = None,
) -> None:
    """Judge links by their text alone: phishing, suspicious, low-risk or invalid, with reasons.

    Needs no network, and never opens a link.

    Example: phishtree check hxxp://paypa1-login.example/verify
    """
    from phishtree.phishing.urls.checking import detector_of

    if [bool(urls), file is not None, bool(learn)].count(True) != 1:
        raise InputError("give either links to check, or --file FILE, or --learn FILE")
    options = ReadOptions(separator=separator, header=header, skip=skip, encoding=encoding, sheet=sheet)
    if learn:
        from phishtree.phishing.urls.learning.labelled import LabelOptions

        if out in (None, "-") or model or fail_on or as_json:
            raise InputError("--learn needs -o MODEL, and takes none of --model, --fail-on and --json")
        _learn(learn, LabelOptions(column, label, phishing_label), options, str(out))
        return

    detector = detector_of(model)
    as_json = as_json or (out or "").lower().endswith(".json")
    if file is None:
        verdicts = _check_arguments(urls or [], detector, out, as_json)
    else:
        from phishtree.phishing.urls.sources import open_links

        with open_links(file, column, options) as links:
            verdicts = _check_file(links, detector, out, as_json)
    if any(verdicts[verdict] for failure in fail_on or () for verdict in _at_least(failure)):
        raise typer.Exit(1)


def _at_least(failure: Failure) -> list[str]:
    """An invalid link is neither better nor worse than the others."""
    rising = ["low-risk", "suspicious", "phishing"]
    return rising[rising.index(failure) :] if failure in rising else [failure]


def _check_arguments(urls: list[str], detector: "Detector", out: str | None, as_json: bool) -> Counter[str]:
    from phishtree.phishing.urls.checking import check_many

    if out and not as_json:
        from phishtree.phishing.urls.sources import links_of

        return _check_file(links_of(urls), detector, out, as_json)
    results = check_many(urls, detector)
    if as_json:
        _write_json((result.to_dict() for result in results), out)
    else:
        for result in results:
            _show(result)
        typer.secho(ASSUMPTION, dim=True)
    return Counter(result.verdict for result in results)


def _show(result: Result) -> None:
    def clipped(text: str) -> str:
        return printable(text[:MAX_SHOWN]) + "..." * (len(text) > MAX_SHOWN)

    chance = "" if result.probability is None else f"{min(max(result.probability, 0.001), 0.999):.1%}"
    verdict = typer.style(f"{result.verdict:<10}", fg=COLOURS[result.verdict], bold=True)
    lines = [f"{verdict} {chance:>5}  {clipped(result.url)}"]
    if result.link and not result.link.rstrip("/").endswith(result.url.rstrip("/")):
        lines.append(f"  judged as: {clipped(result.link)}")
    if result.domain:
        lines.append(f"  domain: {result.domain}")
    typer.echo("\n".join([*lines, *(f"  - {reason}" for reason in result.reasons), ""]))


def _check_file(links: "Links", detector: "Detector", out: str | None, as_json: bool) -> Counter[str]:
    from phishtree.phishing.urls.batches import checked_frames, checked_records, with_printable
    from phishtree.table.files.writing import write_batches

    verdicts: Counter[str] = Counter()

    def frames() -> Iterator["pl.DataFrame"]:
        for frame in checked_frames(links, detector):
            verdicts.update(dict(frame.to_series(-3).value_counts().iter_rows()))
            job.advance(len(frame))
            # Standard output may reach a terminal through any pipe.
            yield with_printable(frame) if out in (None, "-") else frame

    def records() -> Iterator[dict[str, Any]]:
        for record in checked_records(links, detector):
            verdicts[record["verdict"]] += 1
            job.advance()
            yield record

    with Progress("Links checked") as job:
        if as_json:
            _write_json(records(), out)
        else:
            write_batches(frames(), out)
    counts = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in COLOURS)
    print(f"{counts}. {ASSUMPTION}", file=sys.stderr)
    return verdicts


def _write_json(records: Iterable[dict[str, Any]], out: str | None) -> None:
    """One record a line, in ASCII, so that no control character is written raw."""
    with nullcontext(sys.stdout.buffer) if out is None or out == "-" else replacing(out) as stream:
        stream.write(b"[")
        for number, record in enumerate(records):
            stream.write((",\n" if number else "\n").encode() + json.dumps(record).encode())
        stream.write(b"\n]\n")


def _learn(paths: list[str], names: "LabelOptions", options: ReadOptions, out: str) -> None:
    from phishtree.phishing.urls.file import detector_to_bytes
    from phishtree.phishing.urls.learning.labelled import read_labelled
    from phishtree.phishing.urls.learning.training import learn_detector

    labelled = read_labelled(paths, names, options)
    for note in labelled.notes:
        print(printable(note), file=sys.stderr)
    with replacing(out) as file:  # A place that cannot be written should be found before the long part.
        detector, trial = learn_detector(labelled.links, labelled.phishing, labelled.source)
        file.write(detector_to_bytes(detector))
    n_phishing = int(labelled.phishing.sum())
    print(f"Learned from {n_phishing:,} phishing and {len(labelled.links) - n_phishing:,} legitimate links.")
    print(
        f"On held-out sites, which also set the thresholds, it called {trial.caught:.1%} of "
        f"{trial.n_phishing:,} phishing and {trial.false_alarms:.1%} of {trial.n_legitimate:,} legitimate "
        "links phishing."
    )
    print(printable(f"Use it with: phishtree check --model {out} URL"))
