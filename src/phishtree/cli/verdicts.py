"""Verdicts on links, as text and as JSON. Nothing here needs Typer."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Literal

from phishtree.phishing.urls.checking import check_each_link
from phishtree.phishing.urls.detector import Detector
from phishtree.phishing.urls.results import BASE_RATE, Result
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable, replacing

ASSUMPTION = f"Probabilities assume that {BASE_RATE:.0%} of the links checked are phishing. No link was opened."
# Terminal colours. Low-risk is not green, which would read as safe.
COLOURS = {"phishing": 31, "suspicious": 33, "low-risk": 36, "invalid": 35}
MAX_SHOWN = 300
JsonStyle = Literal["list", "lines"]
# No top-level domain is one of these, so such an argument is a file's name even if there is no such file.
_FILE_NAME = re.compile(r"[^/\\:\s]+\.(?:txt|[ct]sv|log|eml|mbox|jsonl?|xlsx?|parquet|gz|html?)", re.IGNORECASE)
_PLAIN_PATH = re.compile(r"(?:[A-Za-z]:)?(?!\s*[/\\]{2})[^:?]+")


def check_arguments(
    arguments: Sequence[str], detector: Detector, json_style: JsonStyle | None = None, out: str | None = None
) -> list[Result]:
    """Judge and show each link in each argument."""
    refuse_file_names(arguments)
    results = [result for found in check_each_link(detector, arguments) for result in found]
    if json_style:
        write_json((json.dumps(result.to_dict()) for result in results), out, json_style)
    else:
        _print_results(results)
    return results


def refuse_file_names(arguments: Sequence[str]) -> None:
    """With --file forgotten, a file's name would be judged in the place of its links."""
    for argument in arguments:
        if _FILE_NAME.fullmatch(argument) or _is_local_path(argument):
            raise InputError(f"{argument} names a file; use --file to check its links, or put http:// before a link")


def _is_local_path(argument: str) -> bool:
    """Asked about //host/x, Windows would contact that host, so only a plain path is ever looked for."""
    return bool(_PLAIN_PATH.fullmatch(argument)) and os.path.exists(argument)  # noqa: PTH110 - Path fails on long text.


def _print_results(results: Iterable[Result]) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for result in results:
        print(*_lines(result, coloured), sep="\n", end="\n\n")
    print(ASSUMPTION)


def write_json(records: Iterable[str], out: str | None, style: JsonStyle | None) -> None:
    """One record a line. `json.dumps` gives them in ASCII, so that no control character is written raw."""
    with nullcontext(sys.stdout.buffer) if out is None or out == "-" else replacing(out) as stream:
        if style == "lines":
            stream.writelines(record.encode() + b"\n" for record in records)
            return
        opening = b"[\n"
        for record in records:
            stream.write(opening + record.encode())
            opening = b",\n"
        stream.write(b"\n]\n" if opening == b",\n" else b"[]\n")


def _lines(result: Result, coloured: bool) -> list[str]:
    verdict = f"{result.verdict:<10}"
    if coloured:
        verdict = f"\x1b[1;{COLOURS[result.verdict]}m{verdict}\x1b[0m"
    probability = "" if result.probability is None else f"{min(max(result.probability, 0.001), 0.999):.1%}"
    lines = [f"{verdict} {probability:>5}  {_clipped(result.url)}"]
    if result.link and not result.link.rstrip("/").endswith(result.url.rstrip("/")):
        lines.append(f"  judged as: {_clipped(result.link)}")
    if result.domain:
        lines.append(f"  domain: {result.domain}")
    return lines + [f"  - {reason}" for reason in result.reasons]


def _clipped(text: str) -> str:
    return printable(text if len(text) <= MAX_SHOWN else text[:MAX_SHOWN] + "...")
