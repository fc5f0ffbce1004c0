"""Links in mail and logs: what is found, the verdicts on whole messages, and speed and memory.

    python benchmarks/sources.py [mail] [mail-speed] [logs] [--lines 1000000] [--data ../shared/data]

Speed is that of whole processes, as wall-clock and CPU time. Nothing was tuned on the messages.
"""

import argparse
import html
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from email import message_from_bytes
from pathlib import Path

import polars as pl

from phishtree import check_file, check_many

CHECK = [sys.executable, "-m", "phishtree", "check"]
HREF = re.compile(r"""href\s*=\s*["']?\s*(https?://[^\s"'<>]+)""", re.IGNORECASE)
VERDICTS = ["phishing", "suspicious", "low-risk", "invalid", "no-links"]

# What an analyst would write instead. It is given the `email` package's quicker, older policy.
SCRIPT = """
import contextlib, csv, email, pathlib, re, sys
from bs4 import BeautifulSoup, ParserRejectedMarkup
from phishtree import check_many

rows = []
for path in sorted(pathlib.Path(sys.argv[1]).rglob("*.eml")):
    links = []
    for part in email.message_from_bytes(path.read_bytes()).walk():
        if part.get_content_maintype() == "text":
            text = part.get_payload(decode=True).decode(errors="replace")
            if part.get_content_subtype() == "html":
                with contextlib.suppress(ParserRejectedMarkup):
                    links += [a["href"] for a in BeautifulSoup(text, "html.parser").find_all("a", href=True)]
            else:
                links += re.findall(r"https?://\\S+", text)
    rows += [(path, link) for link in dict.fromkeys(links)]
with open(sys.argv[2], "w") as out:
    for (path, link), result in zip(rows, check_many([link for _, link in rows])):
        csv.writer(out).writerow([path, link, result.verdict, result.probability, " | ".join(result.reasons)])
"""

ZEEK_HEADER = "#separator \\x09\n#fields\tts\tuid\tid.orig_h\tmethod\thost\turi\tstatus_code\n"
LOG_LINES = {
    "list": lambda n, url: url,
    "Squid": lambda n, url: f"{1700000000 + n}.123    100 10.0.0.7 TCP_MISS/200 4512 GET {url} jane DIRECT/10.1.1.1 -",
    "Zeek": lambda n, url: "{}.1\tC{}\t10.0.0.7\tGET\t{}\t/{}\t200".format(n, n, *f"{url}/".split("/", 3)[2:]),
    "JSON lines": lambda n, url: json.dumps({"ts": n, "user": "jane", "method": "GET", "url": url, "status": 200}),
    "free text": lambda n, url: f"Jan  4 09:00:00 proxy filter[{n}]: jane asked for {url} (allowed)",
}


def save_messages(data: Path, scratch: Path) -> list[Path]:
    folders = []
    for file in sorted((data / "mail").glob("*.parquet")):
        folders.append(scratch / "mail" / file.stem)
        folders[-1].mkdir(parents=True, exist_ok=True)
        for number, message in enumerate(pl.read_parquet(file)["eml"]):
            (folders[-1] / f"{number:05}.eml").write_bytes(message)
    return folders


def href_domains(folder: Path) -> set[tuple[str, str]]:
    """Each message's domains by a plain search of its decoded parts. Wrappers are taken off, as in our results."""
    found = []
    for path in folder.iterdir():
        for part in message_from_bytes(path.read_bytes()).walk():
            text = (part.get_payload(decode=True) or b"").decode(errors="replace")
            found += [(str(path), html.unescape(link)) for link in HREF.findall(text)]
    results = check_many([link for _, link in found])
    return {(path, result.domain) for (path, _), result in zip(found, results, strict=True) if result.domain}


def mail(data: Path, scratch: Path) -> None:
    print("| Messages | Read | href domains found |", " | ".join(VERDICTS), "|")
    for folder in save_messages(data, scratch):
        with warnings.catch_warnings(action="ignore"):  # They name attachments that are not text.
            results = check_file(folder)
        expected = href_domains(folder)
        recall = len(expected & {(result.found_in["file"], result.domain) for result in results}) / len(expected)
        counts = Counter(results.messages["verdict"])
        shares = " | ".join(f"{counts[verdict] / counts.total():.1%}" for verdict in VERDICTS)
        read = f"{counts.total():,} of {len(list(folder.iterdir())):,}"
        print(f"| {folder.name} | {read} | {recall:.1%} of {len(expected):,} | {shares} |")


def measure(*command: str | Path) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def mail_speed(data: Path, scratch: Path) -> None:
    folders = save_messages(data, scratch)
    out = scratch / "out.csv"
    measure(*CHECK, "-f", folders[0], "-o", out)  # So that neither pays for compiling.
    ours = measure(*CHECK, "-f", scratch / "mail", "-o", out)
    theirs = measure(sys.executable, "-c", SCRIPT, scratch / "mail", out)
    print(f"\nAll the mail: {ours[0]:.1f} s, against {theirs[0]:.1f} s for email, BeautifulSoup and check_many")
    print(f"{theirs[0] / ours[0]:.2f}x as fast by the clock, and {theirs[1] / ours[1]:.2f}x by CPU time")


def logs(data: Path, scratch: Path, n_lines: int) -> None:
    files = sorted((data / "urls" / "test").glob("*.csv.gz"))
    urls = pl.concat(
        pl.read_csv(file, infer_schema=False)["url"].sample(50_000, with_replacement=True, seed=0) for file in files
    )
    urls = urls.filter(urls.str.contains(r"^https?://\S+$")).shuffle(seed=0).to_list()

    def run(kind: str, size: int) -> tuple[float, float, float]:
        with (scratch / "log").open("w", encoding="utf-8") as log:
            log.write(ZEEK_HEADER if kind == "Zeek" else "")
            log.writelines(LOG_LINES[kind](n, urls[n % len(urls)]) + "\n" for n in range(size))
        return measure(*CHECK, "-f", scratch / "log", "-o", scratch / "out.csv")

    run("list", 1000)
    print(f"\n| {n_lines:,} lines | Seconds | Rate, of the list's | By CPU time | Peak MB | With half the lines |")
    figures = {}
    for kind in LOG_LINES:
        seconds, cpu, memory = figures[kind] = run(kind, n_lines)
        rates = f"{figures['list'][0] / seconds:.2f} | {figures['list'][1] / cpu:.2f}"
        print(f"| {kind} | {seconds:.1f} | {rates} | {memory:.0f} | {run(kind, n_lines // 2)[2]:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["mail", "mail-speed", "logs"])
    parser.add_argument("--lines", type=int, default=1_000_000)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "data")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if "logs" in arguments.parts:  # First, since a child's peak memory starts from this process's own.
            logs(arguments.data, Path(folder), arguments.lines)
        if "mail" in arguments.parts:
            mail(arguments.data, Path(folder))
        if "mail-speed" in arguments.parts:
            mail_speed(arguments.data, Path(folder))


if __name__ == "__main__":
    main()
