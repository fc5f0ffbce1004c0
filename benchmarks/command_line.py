"""`phishtree train` and `predict`, whole process, beside a pandas and scikit-learn script that does the same.

Both sides grow a full Gini tree with no cross-validation, and both write the input's columns with a
prediction and a probability. Run: python benchmarks/command_line.py [--rows N] [--repeats N]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

PEER_TRAIN = """
import pickle, sys
import pandas as pd
from sklearn.tree import DecisionTreeClassifier
frame = pd.read_csv(sys.argv[1])
model = DecisionTreeClassifier(random_state=0).fit(frame.iloc[:, :-1], frame.iloc[:, -1])
with open(sys.argv[2], "wb") as file:
    pickle.dump(model, file)
"""
PEER_PREDICT = """
import pickle, sys
import pandas as pd
with open(sys.argv[1], "rb") as file:
    model = pickle.load(file)
frame = pd.read_csv(sys.argv[2])
shares = model.predict_proba(frame[model.feature_names_in_])
frame["prediction"], frame["probability"] = model.classes_[shares.argmax(axis=1)], shares.max(axis=1)
frame.to_csv(sys.argv[3], index=False)
"""
N_COLUMNS = 30
SMALL_ROWS = 100


def write_table(path: Path, n_rows: int, kind: str) -> None:
    rng = np.random.default_rng(0)
    shape = (n_rows, N_COLUMNS)
    X = rng.integers(-1, 2, shape) if kind == "three-valued" else rng.normal(size=shape).round(4)
    signal = X[:, 0] + X[:, 1] * X[:, 2] - X[:, 3] + rng.normal(scale=0.5, size=n_rows)
    labels = pl.Series(["no", "yes"]).gather((signal > 0).astype(int))
    pl.DataFrame(X).with_columns(label=labels).write_csv(path)


def best_times(commands: list[list[str]], repeats: int, folder: Path) -> list[float]:
    """The commands take turns, so that a change in the machine's load falls on all of them."""

    def seconds(command: list[str]) -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, *command], cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - start

    return np.min([[seconds(command) for command in commands] for _ in range(repeats)], axis=0).tolist()


def compare(folder: Path, n_rows: int, kind: str, repeats: int) -> None:
    write_table(folder / "in.csv", n_rows, kind)
    jobs = {
        "train": (
            ["train", "in.csv", "-o", "model.json", "--pruning", "none", "--folds", "0"],
            ["-c", PEER_TRAIN, "in.csv", "model.pickle"],
        ),
        "predict": (
            ["predict", "model.json", "in.csv", "-o", "ours.csv"],
            ["-c", PEER_PREDICT, "model.pickle", "in.csv", "peer.csv"],
        ),
    }
    for job, (arguments, peer) in jobs.items():
        ours = ["-m", "phishtree", *arguments]
        best_times([ours], 1, folder)  # Compiles any kernel that this machine has not yet cached.
        our_time, peer_time = best_times([ours, peer], repeats, folder)
        figures = f"{our_time:8.2f} s{peer_time:8.2f} s{peer_time / our_time:7.1f}x"
        print(f"{job:<9}{n_rows:>10,}  {kind:<14}{figures}", flush=True)
    ours, peer = (pl.read_csv(folder / name)["prediction"] for name in ("ours.csv", "peer.csv"))
    print(f"{'':21}the two agree on {(ours == peer).mean():.2%} of the rows")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=1, help="for the large tables; the small get five")
    options = parser.parse_args()
    print(f"{'job':<9}{'rows':>10}  {'columns':<14}{'phishtree':>10}{'peer':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for n_rows, repeats in ((SMALL_ROWS, 5), (options.rows, options.repeats)):
            for kind in ("three-valued", "continuous"):
                compare(Path(folder), n_rows, kind, repeats)


if __name__ == "__main__":
    main()
