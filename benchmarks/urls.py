"""The URL detector beside release 0.1.0 and fraudurl (offline mode): accuracy, then speed and memory.

    python benchmarks/urls.py [accuracy] [speed] [--links 1000000] [--data ../shared/data/urls]

Accuracy counts every row of five test files, and then unseen domains: the registrable domains of six
test files that train/ lacks, one link a domain, at most 4,000 for each source and label. The release is taken from
git history and run as it was. Speed and memory are whole processes, on every core.
"""

import argparse
import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score, roc_curve

from phishtree import check_many
from phishtree.phishing.urls.results import BASE_RATE

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "a96f0bb"
WHOLE_FILES = ("dns_hosts", "developer_portfolios", "phishtank", "scamsniffer")
UNSEEN_SOURCES = ("citizenlab", "jpcert", "phishtank", "phreshphish_sample", "sahingoz", "this_week_in_rust")
FRAUDURL_VERDICTS = {"FRAUD": "phishing", "REVIEW": "suspicious", "LEGITIMATE": "low-risk"}
PER_SOURCE = 4_000
PEER_LINKS = 50_000
PHISHTREE = [str(Path(sys.executable).with_name("phishtree")), "check"]
FRAUDURL = [sys.executable, "-m", "fraudurl", "--quiet", "--workers", str(len(os.sched_getaffinity(0)))]

pl.Config.set_tbl_rows(-1).set_tbl_cols(-1).set_tbl_width_chars(140).set_float_precision(2)
pl.Config.set_tbl_hide_column_data_types().set_tbl_hide_dataframe_shape().set_tbl_formatting("MARKDOWN")


def read(files: Iterable[Path]) -> pl.DataFrame:
    return pl.concat(
        pl.read_csv(file, infer_schema=False).select("url", "label", source=pl.lit(file.name.split(".")[0]))
        for file in files
    )


def with_domains(links: pl.DataFrame) -> pl.DataFrame:
    """An invalid link's domain is empty."""
    return links.with_columns(domain=pl.Series([result.domain for result in check_many(links["url"])]))


def unseen_domains(data: Path) -> pl.DataFrame:
    trained = with_domains(read(sorted((data / "train").glob("*.csv.gz"))))
    links = with_domains(read(data / "test" / f"{name}.csv.gz" for name in UNSEEN_SOURCES))
    links = links.filter(pl.col("domain") != "", ~pl.col("domain").is_in(trained["domain"].implode()))
    links = links[np.random.default_rng(0).permutation(len(links))].unique("domain", keep="first", maintain_order=True)
    return links.group_by("source", "label", maintain_order=True).head(PER_SOURCE).select("url", "label", "source")


def phishtree_answers(urls: list[str], source_folder: Path) -> pl.DataFrame:
    """Each link's verdict and probability by the phishtree in that folder."""
    code = (
        "import json, sys; from phishtree import check_many; "
        "json.dump([[r.verdict, r.probability] for r in check_many(json.load(sys.stdin))], sys.stdout)"
    )
    environment = os.environ | {"PYTHONPATH": str(source_folder)}
    output = subprocess.check_output([sys.executable, "-c", code], input=json.dumps(urls).encode(), env=environment)
    return pl.DataFrame(json.loads(output), {"verdict": pl.String, "probability": pl.Float64}, orient="row")


def fraudurl_answers(urls: list[str], scratch: Path) -> pl.DataFrame:
    pl.DataFrame({"url": urls}).write_csv(scratch / "links.csv")
    subprocess.run([*FRAUDURL, scratch / "links.csv", "-o", scratch / "peer.csv"], check=True)
    peer = pl.read_csv(scratch / "peer.csv", infer_schema_length=None)
    verdict = pl.col("fraud_verdict").replace_strict(FRAUDURL_VERDICTS, default="invalid")
    return peer.select(verdict=verdict, probability=pl.col("fraud_probability").fill_null(0.5))


def released_source(scratch: Path) -> Path:
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE, "src"])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(scratch / "release", filter="data")
    return scratch / "release" / "src"


def accuracy(data: Path, scratch: Path) -> None:
    whole = read([*(data / "test" / f"{name}.csv.gz" for name in WHOLE_FILES), data / "everyday.csv"])
    links = pl.concat([whole.with_columns(unseen=False), unseen_domains(data).with_columns(unseen=True)])
    urls = links["url"].to_list()
    answers = {
        "phishtree": phishtree_answers(urls, ROOT / "src"),
        "released": phishtree_answers(urls, released_source(scratch)),
        "fraudurl": fraudurl_answers(urls, scratch),
    }
    judged = pl.concat(links.hstack(frame).with_columns(detector=pl.lit(name)) for name, frame in answers.items())
    print("Whole files", verdict_shares(judged.filter(~pl.col("unseen"))), sep="\n")

    unseen = judged.filter("unseen")
    pooled = pl.concat([unseen, unseen.with_columns(source=pl.lit("(pooled)"))])
    print("\nUnseen domains", verdict_shares(pooled), sep="\n")
    for (name,), rows in unseen.group_by("detector", maintain_order=True):
        phishing = (rows["label"] == "phishing").to_numpy()
        scores = rows["probability"].fill_null(0.5).to_numpy()
        false_alarms, caught, _ = roc_curve(phishing, scores, drop_intermediate=False)
        print(
            f"\n{name}: ROC AUC {roc_auc_score(phishing, scores):.4f}, "
            f"{caught[false_alarms <= 0.01].max():.1%} caught at 1% false alarms"
        )
        if name != "fraudurl":  # Its probabilities assume another base rate.
            print(calibration(phishing, scores))


def verdict_shares(judged: pl.DataFrame) -> pl.DataFrame:
    """In per cent, with counts of the two wrong answers."""
    verdict = pl.col("verdict")
    shares = {word: 100 * (verdict == word).mean() for word in ("phishing", "suspicious", "low-risk", "invalid")}
    wrong = pl.when(pl.col("label") == "phishing").then(verdict == "low-risk").otherwise(verdict == "phishing")
    groups = judged.group_by("label", "source", "detector", maintain_order=True)
    return groups.agg(links=pl.len(), **shares, wrong=wrong.sum()).sort("label", "source", maintain_order=True)


def calibration(phishing: np.ndarray, scores: np.ndarray) -> pl.DataFrame:
    """In per cent, by bands of 20 points, with the classes weighted to the base rate."""
    weight = np.where(phishing, BASE_RATE / phishing.sum(), (1 - BASE_RATE) / (~phishing).sum())
    rows = pl.DataFrame({"band": scores // 0.2 * 20, "stated": scores, "found": phishing, "weight": weight})
    total = pl.col("weight").sum()
    means = {name: 100 * (pl.col(name) * pl.col("weight")).sum() / total for name in ("stated", "found")}
    return rows.group_by("band").agg(links=pl.len(), **means).sort("band")


def timed(command: list) -> tuple[float, float]:
    """Seconds, and peak memory in MB. A fresh parent measures, since a child starts with its parent's peak."""
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); "
        "subprocess.run(sys.argv[1:], check=True, capture_output=True); "
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    seconds, megabytes = subprocess.check_output([sys.executable, "-c", measure, *command]).split()
    return float(seconds), float(megabytes)


def speed(data: Path, scratch: Path, n_links: int) -> None:
    urls = read(sorted((data / "train").glob("*.csv.gz"))).select("url")

    def rate(program: list, count: int) -> tuple[float, float]:
        urls.sample(count, with_replacement=True, seed=0).write_csv(scratch / "links.csv")
        seconds, megabytes = timed([*program, scratch / "links.csv", "-o", scratch / "checked.csv"])
        return count / seconds, megabytes

    ours = [*PHISHTREE, "--file"]
    rate(ours, 1_000)  # Compiles, the first time.
    (full, full_memory), (_, part_memory) = rate(ours, n_links), rate(ours, n_links // 4)
    peer, _ = rate(FRAUDURL, PEER_LINKS)
    print(f"\nFile to file: {full:,.0f} links a second on {n_links:,}; fraudurl {peer:,.0f} on {PEER_LINKS:,}")
    print(f"Ratio: {full / peer:.1f}x")
    print(f"Peak memory: {full_memory:.0f} MB, {full_memory / part_memory:.2f}x that for a quarter of the links")

    commands = ([*PHISHTREE, "http://paypa1-login.top/verify"], [sys.executable, "-c", "import numpy"])
    one, numpy = map(statistics.median, zip(*([timed(c)[0] for c in commands] for _ in range(11)), strict=True))
    print(f"One link, whole process: {one / numpy:.2f}x the time of importing NumPy")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["accuracy", "speed"])
    parser.add_argument("--links", type=int, default=1_000_000)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data" / "urls")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "accuracy" in arguments.parts:
            accuracy(arguments.data, Path(scratch))
        if "speed" in arguments.parts:
            speed(arguments.data, Path(scratch), arguments.links)


if __name__ == "__main__":
    main()
