"""Verdicts on links, as text and as JSON. Nothing here needs Typer."""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext

from phishtree.phishing.urls.results import BASE_RATE, Result
from phishtree.runtime.output import printable, replacing

ASSUMPTION = f"Probabilities assume that {BASE_RATE:.0%} of the links checked are phishing. No link was opened."
# Terminal colours. Low-risk is not green, which would read as safe.
COLOURS = {"phishing": 31, "suspicious": 33, "low-risk": 36, "invalid": 35}
MAX_SHOWN = 300


def show_results(results: Iterable[Result], as_json: bool = False, out: str | None = None) -> None:
    if as_json:
        write_json_list((json.dumps(result.to_dict()) for result in results), out)
        return
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for result in results:
        print(*_lines(result, coloured), sep="\n", end="\n\n")
    print(ASSUMPTION)


def write_json_list(records: Iterable[str], out: str | None) -> None:
    """A list of one record a line. `json.dumps` gives them in ASCII, so that no control character is written raw."""
    with nullcontext(sys.stdout.buffer) if out is None or out == "-" else replacing(out) as stream:
        stream.write(b"[")
        for number, record in enumerate(records):
            stream.write((b",\n" if number else b"\n") + record.encode())
        stream.write(b"\n]\n")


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
