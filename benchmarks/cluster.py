"""Time commands alone and on a local cluster, and say how much of the work stays with the client.

The client's CPU time bounds what any number of workers can gain. Usage: python benchmarks/cluster.py [ROWS]
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import polars as pl
from distributed import LocalCluster

COMMANDS = {
    "predict, one tree": "predict tree.json big.csv big.csv",
    "predict, forest": "predict forest.json big.csv big.csv",
    "check": "check -f links.txt -f links.txt",
    "train a forest": "train small.csv --algorithm forest",
}


def write_inputs(n_rows):
    random = np.random.default_rng(0)
    values = random.normal(size=(n_rows, 10)).round(4)
    table = pl.DataFrame(values).with_columns(kind=values[:, :4].sum(axis=1) + random.normal(size=n_rows) > 0)
    table.write_csv("big.csv")
    table.head(20_000).write_csv("small.csv")
    Path("links.txt").write_text("".join(f"http://shop{at}.example/login/{at % 977}\n" for at in range(n_rows)))
    timed("train small.csv --folds 0 -o tree.json")
    timed("train small.csv --folds 0 -o forest.json --algorithm forest")


def timed(command):
    """Seconds on the clock and of the process's own CPU time."""
    start, before = time.perf_counter(), os.times()
    arguments = [sys.executable, "-m", "phishtree", *command.split()]
    subprocess.run(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])


def main(n_rows):
    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(
        host="127.0.0.1", threads_per_worker=1, dashboard_address=None, scheduler_kwargs=no_dashboard
    )
    with cluster, tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs(n_rows)
        print(f"{len(cluster.workers)} workers; each figure is the cluster's run over the run alone")
        for title, command in COMMANDS.items():
            alone, spread = timed(command), timed(f"{command} --cluster {cluster.scheduler_address}")
            print(f"{title:20} clock {spread[0] / alone[0]:.2f}   client's CPU {spread[1] / alone[1]:.2f}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
