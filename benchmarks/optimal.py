"""`OptimalClassifier` beside greedy CART, ConTree and STreeD, on tables that it was not tuned on.

python benchmarks/optimal.py ../shared [numeric] [uci] [risk] [--quick]

The peers use one thread and we use two, so each ratio is given by the clock and by processor time.
--quick takes six of the numeric tables and stops the peers after 10 seconds.
"""

import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from accuracy import cross_validate, header, read_risk_table, show

import phishtree as pt
from phishtree.learn.folds import choose_folds
from phishtree.table.frames import to_table
from phishtree.table.targets import to_target

QUICK_TABLES = ("bank", "bidding", "page", "raisin", "segment", "wilt")
LIMIT_SECONDS, QUICK_LIMIT_SECONDS = 60, 10
# A fit shorter than this is timed three times, and the least is kept.
SHORT_SECONDS = 0.1


class Result(NamedTuple):
    errors: int
    train: float
    test: float
    seconds: float
    cpu_seconds: float


def numeric_models(limit):
    """By name, a function that makes the model."""
    from pycontree import ConTree
    from pystreed import STreeDClassifier

    def streed(depth, leaves):
        """It cuts each column at five quantiles by default, so its optimum is over those thresholds alone."""
        return lambda: STreeDClassifier(max_depth=depth, max_num_nodes=leaves - 1, cost_complexity=0, time_limit=limit)

    return {
        "greedy, 8 leaves": lambda: pt.CARTClassifier(pruning="none", max_leaf_nodes=8),
        "greedy, 16 leaves": lambda: pt.CARTClassifier(pruning="none", max_leaf_nodes=16),
        "fast, 8 leaves": lambda: pt.OptimalClassifier(max_leaf_nodes=8, n_jobs=2),
        "fast, 16 leaves": lambda: pt.OptimalClassifier(max_leaf_nodes=16, n_jobs=2),
        "exact, depth 2": lambda: pt.OptimalClassifier(search="exact", max_depth=2, time_limit=limit, n_jobs=2),
        "exact, depth 3": lambda: pt.OptimalClassifier(search="exact", max_depth=3, time_limit=limit, n_jobs=2),
        "ConTree, depth 2": lambda: ConTree(max_depth=2, time_limit=limit),
        "ConTree, depth 3": lambda: ConTree(max_depth=3, time_limit=limit),
        "STreeD, depth 3": streed(3, 8),
        "STreeD, depth 4": streed(4, 16),
    }


def measure(make, X, y):
    is_test = np.random.default_rng(0).random(len(y)) < 0.25
    X_train, y_train, timings = X[~is_test], y[~is_test], []
    while not timings or (len(timings) < 3 and timings[0][0] < SHORT_SECONDS):
        model, start, cpu_start = make(), time.perf_counter(), time.process_time()
        model.fit(X_train, y_train)
        timings.append((time.perf_counter() - start, time.process_time() - cpu_start))
    is_right = model.predict(X) == y
    return Result(int((~is_right[~is_test]).sum()), is_right[~is_test].mean(), is_right[is_test].mean(), *min(timings))


def geometric_mean(values):
    return np.exp(np.mean(np.log(values)))


def numeric(shared, quick):
    limit = QUICK_LIMIT_SECONDS if quick else LIMIT_SECONDS
    models = numeric_models(limit)
    random = np.random.default_rng(0)
    for make in models.values():  # Load or compile whatever each needs.
        make().fit(random.random((300, 2)), random.integers(0, 2, 300))

    results = {name: [] for name in models}
    shown = [f"{solver}, depth {depth}" for depth in (2, 3) for solver in ("exact", "ConTree")]
    print(f"{'errors and seconds':<20}" + "".join(f"{name:>20}" for name in shown))
    for path in sorted((shared / "data" / "numeric").glob("*.parquet")):
        if quick and path.stem not in QUICK_TABLES:
            continue
        frame = pl.read_parquet(path)
        X, y = frame.drop("target").to_numpy(order="c"), np.unique(frame["target"], return_inverse=True)[1]
        for name, make in models.items():
            results[name].append(measure(make, X, y))
        cells = [f"{results[name][-1].errors:>11}{results[name][-1].seconds:>9.3f}" for name in shown]
        print(f"{path.stem:<20}" + "".join(cells), flush=True)

    print(f"\n{'mean':<20}training    test   seconds  processor  stopped at {limit} s")
    for name, rows in results.items():
        _, train, test, seconds, cpu_seconds = np.transpose(rows)
        times = f"{geometric_mean(seconds):>10.3f}{geometric_mean(cpu_seconds):>11.3f}"
        print(f"{name:<20}{train.mean():>8.2%}{test.mean():>8.2%}{times}{(seconds >= limit).sum():>9}")

    print("\nTimes as fast as ConTree, by the clock and by processor time. A stopped fit counts as what it took.")
    for ours, depth in [("fast, 8 leaves", 3), ("fast, 16 leaves", 3), ("exact, depth 2", 2), ("exact, depth 3", 3)]:
        pairs = list(zip(results[ours], results[f"ConTree, depth {depth}"], strict=True))
        clock = geometric_mean([peer.seconds / own.seconds for own, peer in pairs])
        processor = geometric_mean([peer.cpu_seconds / own.cpu_seconds for own, peer in pairs])
        agree = [own.errors == peer.errors for own, peer in pairs if peer.seconds < limit]
        note = f"; the same errors on {sum(agree)} of the {len(agree)} that it finished" if "exact" in ours else ""
        print(f"{ours:<20}{clock:>8.1f}{processor:>8.1f}  against depth {depth}{note}")


def uci(shared, _):
    """On the study's folds, which keep equal rows together."""
    X, y = pt.read_table(shared / "data" / "uci-phishing" / "phishing-websites.arff")
    folds = choose_folds(to_table(X, None), to_target(y, False), 10, 0)
    header("UCI, unseen vectors")
    for leaves in (4, 8, 16, 32):
        greedy = pt.CARTClassifier(pruning="none", max_leaf_nodes=leaves)
        show(f"greedy, {leaves} leaves", cross_validate(greedy.fit, X, y, folds))
        show(f"fast, {leaves} leaves", cross_validate(pt.OptimalClassifier(max_leaf_nodes=leaves).fit, X, y, folds))


def risk(shared, _):
    """The tables in which at most a fifth of the rows have the rarer outcome."""
    tables = [read_risk_table(path) for path in sorted((shared / "data" / "risk").glob("*.csv.gz"))]
    tables = [(X, y, folds) for X, y, folds in tables if y.value_counts()["count"].max() >= 0.8 * len(y)]
    header(f"{len(tables)} rare outcomes")
    for name, model in {
        "default CART": pt.CARTClassifier(),
        "default CART, 8 leaves": pt.CARTClassifier(max_leaf_nodes=8),
        "fast, 8 leaves": pt.OptimalClassifier(),
        "fast, by errors alone": pt.OptimalClassifier(scoring="accuracy"),
    }.items():
        show(name, np.mean([cross_validate(model.fit, *table) for table in tables], axis=0))


if __name__ == "__main__":
    parts = [part for part in (numeric, uci, risk) if part.__name__ in sys.argv[2:]]
    for part in parts or (numeric, uci, risk):
        part(Path(sys.argv[1]), "--quick" in sys.argv)
