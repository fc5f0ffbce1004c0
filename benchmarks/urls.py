"""The URL detector beside fraudurl (offline mode): accuracy on unseen domains, then speed and memory.

    python benchmarks/urls.py [accuracy] [speed] [--links 1000000] [--data ../shared/data/urls]

Accuracy uses the yardstick: registrable domains of test/ that train/ lacks, one link a domain, at most 4,000
for each source and label. Speed and memory are whole processes, on every core.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score, roc_curve

from phishtree import check_many
from phishtree.phishing.urls.results import BASE_RATE

PER_SOURCE = 4_000
PEER_LINKS = 50_000
PHISHTREE = [str(Path(sys.executable).with_name("phishtree")), "check"]
FRAUDURL = [sys.executable, "-m", "fraudurl", "--quiet", "--workers", str(len(os.sched_getaffinity(0)))]

pl.Config.set_tbl_rows(-1).set_tbl_cols(-1).set_tbl_width_chars(140).set_float_precision(3)
pl.Config.set_tbl_hide_column_data_types().set_tbl_hide_dataframe_shape().set_tbl_formatting("MARKDOWN")


def read(folder: Path) -> pl.DataFrame:
    files = sorted(folder.glob("*.csv.gz"))
    return pl.concat(
        pl.read_csv(file, infer_schema=False).with_columns(source=pl.lit(file.name.split(".")[0])) for file in files
    )


def judged(links: pl.DataFrame) -> pl.DataFrame:
    results = check_many(links["url"])
    fields = ("domain", "verdict", "probability")
    return links.with_columns(pl.Series(name, [getattr(result, name) for result in results]) for name in fields)


def yardstick(data: Path) -> pl.DataFrame:
    trained, links = judged(read(data / "train")), judged(read(data / "test"))
    print(f"{(links['verdict'] == 'invalid').sum():,} of {len(links):,} test links are invalid and have no domain")
    links = links.filter(pl.col("verdict") != "invalid", ~pl.col("domain").is_in(trained["domain"].implode()))
    links = links[np.random.default_rng(0).permutation(len(links))].unique("domain", keep="first", maintain_order=True)
    return links.group_by("source", "label", maintain_order=True).head(PER_SOURCE)


def caught_at_one_percent(phishing: np.ndarray, scores: np.ndarray) -> float:
    false_alarms, caught, _ = roc_curve(phishing, scores, drop_intermediate=False)
    return caught[false_alarms <= 0.01].max()


def accuracy(data: Path, scratch: Path) -> None:
    links = yardstick(data)
    links.select("url").write_csv(scratch / "yardstick.csv")
    subprocess.run([*FRAUDURL, scratch / "yardstick.csv", "-o", scratch / "peer.csv"], check=True)
    peer = pl.read_csv(scratch / "peer.csv", infer_schema_length=None)
    links = links.with_columns(peer=peer["fraud_probability"].fill_null(0.5), peer_verdict=peer["fraud_verdict"])

    phishing = (links["label"] == "phishing").to_numpy()
    print(f"\nYardstick: {phishing.sum():,} phishing and {(~phishing).sum():,} legitimate links")
    for name, column in (("phishtree", "probability"), ("fraudurl", "peer")):
        scores = links[column].to_numpy()
        auc, caught = roc_auc_score(phishing, scores), caught_at_one_percent(phishing, scores)
        print(f"{name:<10} ROC AUC {auc:.4f}, {caught:.1%} caught at 1% false alarms")

    shares = [
        pl.len().alias("links"),
        *((pl.col("verdict") == word).mean().alias(word) for word in ("phishing", "suspicious", "low-risk")),
        *((pl.col("peer_verdict") == word).mean().alias(f"fraudurl {word}") for word in ("FRAUD", "REVIEW")),
    ]
    both = pl.concat([links, links.with_columns(source=pl.lit("(pooled)"))])
    print(
        "\nShare of each verdict",
        both.group_by("label", "source").agg(shares).sort("label", "source"),
        sep="\n",
    )

    assumed = np.where(phishing, BASE_RATE / phishing.sum(), (1 - BASE_RATE) / (~phishing).sum())
    bands = links.with_columns(weight=assumed, band=(pl.col("probability") * 5).floor() / 5).group_by("band")
    means = {"stated": pl.col("probability"), "found": pl.col("label") == "phishing"}
    weighted = {name: (value * pl.col("weight")).sum() / pl.col("weight").sum() for name, value in means.items()}
    print("\nCalibration at the base rate", bands.agg(links=pl.len(), **weighted).sort("band"), sep="\n")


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
    urls = read(data / "train").select("url")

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

    commands = ([*PHISHTREE, "http://paypa1-login.example/verify"], [sys.executable, "-c", "import numpy"])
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
