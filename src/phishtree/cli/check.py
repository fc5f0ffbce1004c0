"""`phishtree check`: judge links, or learn a detector from labelled ones."""

import sys
from collections import Counter
from contextlib import AbstractContextManager
from enum import StrEnum
from typing import Annotated, TypedDict

import typer

from phishtree.cli.options import Cluster, LayoutOptions, option, require_apart, with_groups
from phishtree.cli.verdicts import show_results
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable, replacing
from phishtree.table.files.options import ReadOptions

_MAIN = "Options"
_LEARNING = "Learning from your own links"


class Failure(StrEnum):
    PHISHING = "phishing"
    SUSPICIOUS = "suspicious"
    LOW_RISK = "low-risk"
    INVALID = "invalid"


class LearningOptions(TypedDict, total=False):
    learn: Annotated[
        list[str], option(_LEARNING, "Labelled links, or a folder of such files. May be repeated.", metavar="FILE")
    ]
    label: Annotated[str, option(_LEARNING, "The column of labels.", metavar="COLUMN")]
    phishing_label: Annotated[str, option(_LEARNING, "The label that means phishing.", metavar="VALUE")]


@with_groups
def check(
    learning: LearningOptions,
    reading: LayoutOptions,
    urls: Annotated[list[str] | None, typer.Argument(metavar="URL", help="Links to judge.")] = None,
    files: Annotated[
        list[str] | None,
        option(_MAIN, "A list or table of links; - is standard input. Repeatable.", "--file", "-f", metavar="FILE"),
    ] = None,
    column: Annotated[str | None, option(_MAIN, "The table's column of links.", metavar="NAME")] = None,
    out: Annotated[str | None, option(_MAIN, "Write the result here.", "--out", "-o", metavar="FILE")] = None,
    as_json: Annotated[bool, option(_MAIN, "Give a JSON list.", "--json")] = False,
    fail_on: Annotated[
        list[Failure] | None,
        option(_MAIN, "Exit 1 on phishing, on suspicious or worse, or on invalid. May be repeated.", metavar="VERDICT"),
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
    require_apart(out, *(files or ()), model or "", *learning.get("learn", ()))
    if learning:
        if "learn" not in learning:
            raise InputError("--label and --phishing-label go with --learn")
        if out is None or out == "-" or model or fail_on or as_json:
            raise InputError("--learn needs -o MODEL, and takes none of --model, --fail-on and --json")
        _learn(learning, column, ReadOptions(**reading), out)
        return

    from phishtree.phishing.urls.checking import check_many, detector_of

    detector = detector_of(model)
    as_json = as_json or (out or "").lower().endswith(".json")
    if urls and (as_json or not out):
        results = check_many(urls, detector)
        show_results(results, as_json, out)
        verdicts = Counter[str](result.verdict for result in results)
    else:
        from phishtree.cli.link_files import check_files
        from phishtree.cluster.connection import on_cluster
        from phishtree.phishing.sources.reading import links_of, open_links

        def open_file(path: str) -> AbstractContextManager:
            return links_of(urls) if urls else open_links(path, column, ReadOptions(**reading))

        with on_cluster(cluster):
            verdicts = check_files(files or [""], open_file, detector, out, as_json)
    if any(verdicts[verdict] for failure in fail_on or () for verdict in _at_least(failure)):
        raise typer.Exit(1)


def _at_least(failure: Failure) -> list[str]:
    """An invalid link is neither better nor worse than the others."""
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
