"""Boosting against LightGBM and XGBoost, as ratios in one run. Prints Markdown tables.

    pip install ".[benchmark]" && python benchmarks/boosting.py [SECTION...] [--shape TEXT]

`speed` gives all three the same rounds, leaves, columns, bins and regularisation. Times include binning. The peers
get categories already numbered, and split them as categories.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from shapes import SHAPES, SHARED, Shape, as_numbers, synthetic
from sklearn.metrics import log_loss, mean_squared_error, r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold
from trees import header, in_child, row, times

import phishtree as pt

ROUNDS, LEAVES = 100, 31
PREDICTED_ROWS = 100_000
STREAMED_COLUMNS = 30


def diamonds():
    X, y = pt.read_table(SHARED / "data" / "regression" / "diamonds.csv.gz", target="target")
    order = np.random.default_rng(0).permutation(len(y))
    return Shape(X[order], y.to_numpy().astype(float)[order], len(y) * 5 // 6)


SPEED_SHAPES = {
    "1,000,000 x 28": partial(synthetic, 1_000_000, 28),
    "1,000,000 x 5": partial(synthetic, 1_000_000, 5, "float32"),
    "100,000 x 30": partial(synthetic, 100_000, 30),
    **{
        name: SHAPES[name]
        for name in (
            "10,000 x 30",
            "10,000 x 500",
            "100,000 x 20, strings",
            "100,000 x 10, a 5,000-level category",
            "100,000 x 20, 20% missing",
            "100,000 x 20, regression",
            "UCI phishing (all rows)",
            "adult",
            "letter",
            "covertype",
            "hannousse",
        )
    },
    "diamonds": diamonds,
}


def categorical_columns(X):
    return [] if isinstance(X, np.ndarray) else [at for at, kind in enumerate(X.dtypes) if not kind.is_numeric()]


def ours(shape, threads):
    kind = pt.BoostedRegressor if shape.regression else pt.BoostedClassifier
    model = kind(n_estimators=ROUNDS, max_leaf_nodes=LEAVES, max_depth=None, max_features=None, n_jobs=threads)
    model.set_params(min_samples_leaf=1, l2_regularization=1.0, learning_rate=0.1, subsample=1.0, early_stopping=False)
    return shape.X, lambda X, y: model.fit(X, y).predict if shape.regression else model.fit(X, y).predict_proba


def lightgbm(shape, threads):
    import lightgbm

    kind = lightgbm.LGBMRegressor if shape.regression else lightgbm.LGBMClassifier
    model = kind(n_estimators=ROUNDS, num_leaves=LEAVES, n_jobs=threads, verbose=-1)
    model.set_params(min_child_samples=1, min_child_weight=0.1, reg_lambda=1.0)
    categorical = categorical_columns(shape.X)
    return as_numbers(shape.X), lambda X, y: model.fit(X, y, categorical_feature=categorical).booster_.predict


def xgboost(shape, threads):
    import xgboost

    kind = xgboost.XGBRegressor if shape.regression else xgboost.XGBClassifier
    model = kind(n_estimators=ROUNDS, max_leaves=LEAVES, max_depth=0, grow_policy="lossguide", learning_rate=0.1)
    kinds = ["c" if at in categorical_columns(shape.X) else "q" for at in range(shape.X.shape[1])]
    model.set_params(
        tree_method="hist", min_child_weight=0.1, n_jobs=threads, enable_categorical=True, feature_types=kinds
    )
    return as_numbers(shape.X), lambda X, y: model.fit(X, y).get_booster().inplace_predict


CONTENDERS = ours, lightgbm, xgboost


def timed(work, clock):
    """The least time of as many runs as start within 0.3 s, and the last result."""
    least, deadline = np.inf, clock() + 0.3
    while least == np.inf or clock() < deadline:
        start = clock()
        result = work()
        least = min(least, clock() - start)
    return least, result


def measure(X, fit, shape, arguments):
    """Seconds to fit, seconds to predict, and the held-out loss."""
    y, n_rows = shape.y, shape.n_rows
    if n_rows == len(y):
        n_rows = len(y) * 5 // 6
    fit(X[:1000], y[:1000])(X[:1000])
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    fit_seconds, predict = timed(lambda: fit(X[:n_rows], y[:n_rows]), clock)
    predict_seconds, _ = timed(lambda: predict(X[:PREDICTED_ROWS]), clock)
    loss = (mean_squared_error if shape.regression else log_loss)(y[n_rows:], predict(X[n_rows:]))
    return fit_seconds, predict_seconds, loss


def speed(arguments):
    speeds = "Fit, s", "Fit speed, to LightGBM", "To XGBoost", "Prediction speed, to the faster"
    header("Speed, and held-out loss", "Table", *speeds, "Held-out loss, to LightGBM", "To XGBoost")
    ratios = []
    for name, make in SPEED_SHAPES.items():
        if re.search(arguments.shape, name):
            shape = make()
            jobs = [partial(measure, *each(shape, arguments.threads), shape, arguments) for each in CONTENDERS]
            own, peers = np.array(jobs[0]()), np.array([in_child(job) for job in jobs[1:]])
            ratios.append((peers.min(axis=0) / own)[:2])
            losses = (f"{own[2] / loss - 1:+.1%}" for loss in peers[:, 2])
            row(name, f"{own[0]:.2f}", *map(times, peers[:, 0] / own[0]), times(ratios[-1][1]), *losses)
    fit, predict = np.exp(np.log(ratios).mean(axis=0))
    print(f"\nAgainst the faster peer, on the geometric mean: fit {times(fit)}, predict {times(predict)}.")


def cross_validate(path, is_regression):
    """Ours and LightGBM's scores over five folds: R², or log loss and AUC."""
    import lightgbm

    X, y = pt.read_table(path, target="target")
    y = y.to_numpy().astype(float) if is_regression else np.unique(y.to_numpy(), return_inverse=True)[1]
    peer = (lightgbm.LGBMRegressor if is_regression else lightgbm.LGBMClassifier)(verbose=-1, n_jobs=1)
    fits = [
        (X, (pt.BoostedRegressor if is_regression else pt.BoostedClassifier)().fit),
        (as_numbers(X), partial(peer.fit, categorical_feature=categorical_columns(X))),
    ]
    folds = list((KFold if is_regression else StratifiedKFold)(5, shuffle=True, random_state=0).split(y, y))

    def scores(model, table, truth):
        if is_regression:
            return [r2_score(truth, model.predict(table))]
        risk = model.predict_proba(table)[:, 1]
        return [log_loss(truth, risk), roc_auc_score(truth, risk)]

    by_fold = [[scores(fit(table[on], y[on]), table[off], y[off]) for table, fit in fits] for on, off in folds]
    return np.mean(by_fold, axis=0).T.ravel()


def defaults(arguments):
    for folder, measures in {"risk": ["Log loss", "AUC"], "regression": ["R²"]}.items():
        header(f"Defaults on {folder}", "Table", *(cell for name in measures for cell in (name, "LightGBM")))
        results = []
        for path in sorted((SHARED / "data" / folder).glob("*.csv.gz")):
            results.append(cross_validate(path, folder == "regression"))
            row(path.name.split(".")[0], *(f"{score:.4f}" for score in results[-1]))
        row("**Mean**", *(f"{score:.4f}" for score in np.mean(results, axis=0)))


def write_rows(path, n_rows):
    with path.open("wb") as file:
        for start in range(0, n_rows, 100_000):
            random = np.random.default_rng(start)
            X = random.standard_normal((min(100_000, n_rows - start), STREAMED_COLUMNS), np.float32)
            label = X[:, :8].sum(axis=1) + 2 * X[:, 0] * X[:, 1] + 2 * random.normal(size=len(X)) > 0
            frame = pl.from_numpy(X).with_columns(label=label)
            frame.write_csv(file, include_header=start == 0, float_precision=3)


def memory(arguments):
    """The same command on a fifth of the rows tells the cost of each further cell from the fixed base."""
    header("Training from a file", "Rows", "Peak, MB", "Bytes for each further cell")
    sizes, peaks = [arguments.rows // 5, arguments.rows], []
    report_peak = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    run = f"{report_peak}; import runpy; runpy.run_module('phishtree', run_name='__main__')"
    for n_rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            write_rows(path := Path(folder, "rows.csv"), n_rows)
            command = [sys.executable, "-c", run, "train", path, "--algorithm", "boosted", "--trees", "5"]
            status = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        peaks.append(1024 * int(re.search(r"VmHWM:\s+(\d+)", status)[1]))
        further = (peaks[-1] - peaks[0]) / ((n_rows - sizes[0]) * STREAMED_COLUMNS) if peaks[1:] else None
        row(f"{n_rows:,}", f"{peaks[-1] / 1e6:.0f}", f"{further:.2f}" if further else "")


SECTIONS = {"speed": speed, "memory": memory, "defaults": defaults}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--shape", default="", metavar="TEXT", help="only tables whose name matches this pattern")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, with --threads 1")
    parser.add_argument("--rows", type=int, default=10_000_000, help="in the file that `memory` trains from")
    arguments = parser.parse_args()
    for section in arguments.sections or SECTIONS:
        SECTIONS[section](arguments)
