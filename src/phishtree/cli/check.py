"""`phishtree check`: judge links, or learn a detector from labelled ones."""

import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, TypedDict

import typer

from phishtree.cli.options import Cluster, LayoutOptions, option, require_apart, with_groups
from phishtree.cli.team import TeamOptions, team_detector
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable, replacing
from phishtree.table.files.options import ReadOptions

_MAIN = "Options"
_FILE_HELP = "Mail, a page, log, feed, table or text, or a folder or zip of them; - is standard input. Repeatable."
_FAIL_HELP = "Exit 1 on phishing, on suspicious or worse, on invalid, or on unexamined attachments. Repeatable."
_LEARNING = "Learning from your own links"


class Failure(StrEnum):
    PHISHING = "phishing"
    SUSPICIOUS = "suspicious"
    LOW_RISK = "low-risk"
    INVALID = "invalid"
    UNEXAMINED = "unexamined"


class LearningOptions(TypedDict, total=False):
    learn: Annotated[
        list[str], option(_LEARNING, "Labelled links, or a folder of such files. May be repeated.", metavar="FILE")
    ]
    label: Annotated[str, option(_LEARNING, "The column of labels.", metavar="COLUMN")]
    phishing_label: Annotated[str, option(_LEARNING, "The label that means phishing.", metavar="VALUE")]


@with_groups
def check(
    team: TeamOptions,
    learning: LearningOptions,
    reading: LayoutOptions,
    urls: Annotated[list[str] | None, typer.Argument(metavar="URL", help="Links, or text with links in it.")] = None,
    files: Annotated[
        list[str] | None,
        option(_MAIN, _FILE_HELP, "--file", "-f", metavar="FILE"),
    ] = None,
    column: Annotated[str | None, option(_MAIN, "Check only this column of a table.", metavar="NAME")] = None,
    out: Annotated[
        str | None,
        option(_MAIN, "A .csv, .tsv, .parquet, .json or .jsonl file to write.", "--out", "-o", metavar="FILE"),
    ] = None,
    as_json: Annotated[bool, option(_MAIN, "Give a JSON list.", "--json")] = False,
    as_json_lines: Annotated[bool, option(_MAIN, "Give one JSON record a line.", "--jsonl")] = False,
    by: Annotated[Literal["link", "domain", "message"], option(_MAIN, "What each row of the result is.")] = "link",
    with_source: Annotated[bool, option(_MAIN, "Add the file and line to a plain list or table.", "--source")] = False,
    fail_on: Annotated[
        list[Failure] | None,
        option(_MAIN, _FAIL_HELP, metavar="VERDICT"),
    ] = None,
    model: Annotated[str | None, option(_MAIN, "A detector made by --learn.", metavar="FILE")] = None,
    cluster: Cluster = None,
) -> None:
    """Judge links offline: phishing, suspicious, low-risk or invalid, with reasons. No link is opened.

    Example: phishtree check hxxp://paypa1-login.example/verify
    """
    if [bool(urls), bool(files), "learn" in learning].count(True) != 1:
        raise InputError("give either links to check, or --file FILE, or --learn FILE")
    if cluster is not None and not files:
        raise InputError("--cluster goes with --file")
    require_apart(
        out, *(files or ()), model or "", *learning.get("learn", ()), *team.get("allow", ()), *team.get("block", ())
    )
    _require_outside(out, files or ())
    if learning:
        if "learn" not in learning:
            raise InputError("--label and --phishing-label go with --learn")
        if out is None or out == "-" or model or fail_on or as_json or as_json_lines or team or by != "link":
            raise InputError("--learn needs -o MODEL, and takes none of the options for checking, such as --model")
        _learn(learning, column, ReadOptions(**reading), out)
        return

    from phishtree.cli.verdicts import check_arguments, refuse_file_names

    detector = team_detector(model, team)
    json_style = _json_style(as_json, as_json_lines, out)
    if urls and by == "link" and (json_style or not out):
        counts = Counter[str](result.verdict for result in check_arguments(urls, detector, json_style, out))
    else:
        from phishtree.cli.link_files import Output, check_files
        from phishtree.cluster.connection import on_cluster
        from phishtree.phishing.sources.reading import links_of, open_links

        def open_path(path: str) -> AbstractContextManager:
            return links_of(urls) if urls else open_links(path, column, ReadOptions(**reading))

        refuse_file_names(urls or ())
        with on_cluster(cluster):
            findings = check_files(files or [""], open_path, detector, Output(out, json_style, by, with_source))
        counts = findings.total.links + Counter(unexamined=sum(len(each.unexamined) for each in findings.accounts))
    if any(counts[verdict] for failure in fail_on or () for verdict in _at_least(failure)):
        raise typer.Exit(1)


def _json_style(as_json: bool, as_json_lines: bool, out: str | None) -> Literal["list", "lines"] | None:
    """None means a table."""
    suffix = Path(out or "").suffix.lower()
    if as_json_lines or suffix in (".jsonl", ".ndjson"):
        return "lines"
    return "list" if as_json or suffix == ".json" else None


def _require_outside(out: str | None, paths: Iterable[str]) -> None:
    for path in paths:
        if out and Path(out).is_file() and Path(out).resolve().is_relative_to(Path(path).resolve()):
            raise InputError(f"{out} is in the folder {path}; writing the result there would destroy an input")


def _at_least(failure: Failure) -> list[str]:
    """An invalid or unexamined link is neither better nor worse than the others."""
    by_risk = ["low-risk", "suspicious", "phishing"]
    return by_risk[by_risk.index(failure) :] if failure in by_risk else [failure]


def _learn(learning: LearningOptions, column: str | None, options: ReadOptions, out: str) -> None:
    from phishtree.phishing.urls.file import detector_to_bytes
    from phishtree.phishing.urls.learning.labelled import LabelOptions, read_labelled
    from phishtree.phishing.urls.learning.training import learn_detector

    names = LabelOptions(column, learning.get("label"), learning.get("phishing_label"))
    labelled = read_labelled(learning["learn"], names, options)
    for note in labelled.notes:
        print(printable(note), file=sys.stderr)
    with replacing(out) as file:  # A place that cannot be written should be found before the long part.
        detector, trial = learn_detector(labelled.links, labelled.phishing, labelled.source)
        file.write(detector_to_bytes(detector))
    n_phishing = int(labelled.phishing.sum())
    print(f"Learned from {n_phishing:,} phishing and {len(labelled.links) - n_phishing:,} legitimate links.")
    print(
        f"In a trial on held-out sites, which also set the thresholds, the verdict was phishing for {trial.caught:.1%} "
        f"of {trial.n_phishing:,} phishing links and {trial.false_alarms:.1%} of {trial.n_legitimate:,} legitimate."
    )
    print(printable(f"Use it with: phishtree check --model {out} URL"))
