"""The tables that fits are timed on. Each maker gives a fifth more rows than its name says, to be held out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import phishtree as pt

SHARED = Path(__file__).resolve().parents[2] / "shared"
INTEGER_RANGES = {"three": (-1, 2), "strings": (0, 6), "0-49": (0, 50), "0-99": (0, 100)}


@dataclass
class Shape:
    X: Any  # An array, or a Polars frame whose text columns are categorical.
    y: np.ndarray
    n_rows: int
    weights: np.ndarray | None = None
    max_depth: int | None = None

    @property
    def regression(self):
        return self.y.dtype.kind == "f"


def synthetic(n_rows, n_columns, cells="float64", classes=2, missing=0.0, weighted=False, max_depth=None, seed=0):
    """A noisy rule on up to twelve columns, with one interaction. `classes=0` leaves the target a number."""
    random, total = np.random.default_rng(seed), n_rows + n_rows // 5
    shape = total, n_columns
    if cells in ("float64", "float32", "sorted", "constant", "tied", "mixed", "5000 levels"):
        X = random.standard_normal(shape, np.float32 if cells == "float32" else np.float64)
    else:
        X = random.integers(*INTEGER_RANGES[cells], shape, np.int8)
    if cells == "tied":
        X = X.round(1)
    used = np.arange(n_columns)[:: max(1, n_columns // 12)][:12]
    parts = (X[:, used] - X[:, used].mean(axis=0)) / X[:, used].std(axis=0)
    score = parts @ random.normal(size=len(used)) + 2 * parts[:, 0] * parts[:, 1]
    score = score / score.std() + random.normal(size=total) * 0.5
    if cells == "5000 levels":
        level = random.integers(0, 5_000, total)
        score += random.normal(size=5_000)[level] * 0.7
        X = pl.from_numpy(X[:, 1:]).with_columns(code=pl.Series(level).cast(pl.String))
    elif cells == "sorted":
        order = np.append(X[:n_rows, 0].argsort(), np.arange(n_rows, total))
        X, score = X[order], score[order]
        X[:, 1::4] = X[:, :1] * random.normal(size=X[:, 1::4].shape[1])
    elif cells == "constant":
        X[:, 1::2] = 1.5
    elif cells == "strings":
        X = pl.from_numpy(X).select(pl.all().cast(pl.String).name.keep())
    elif cells == "mixed":
        frame = pl.from_numpy(X)
        X = frame.with_columns(
            pl.col(frame.columns[1::3]).mul(2).round().cast(pl.Int64).cast(pl.String),
            pl.col(frame.columns[2::3]).mul(5).round().cast(pl.Int64),
        )
    if missing:
        X[random.random(shape, np.float32) < missing] = np.nan
    y = score.argsort().argsort() * classes // total if classes else score
    return Shape(X, y, n_rows, random.uniform(0.1, 3, n_rows) if weighted else None, max_depth)


def categories(n_rows, n_columns, n_levels, missing=0.0):
    """Text columns, and two classes that lean on each of them."""
    random = np.random.default_rng(0)
    levels = random.integers(0, n_levels, (n_rows, n_columns))
    score = random.normal(size=(n_levels, n_columns))[levels, np.arange(n_columns)].sum(axis=1)
    texts = np.where(random.random(levels.shape) < missing, None, np.char.add("c", levels.astype(str)))
    X = pl.DataFrame({f"x{at}": texts[:, at].tolist() for at in range(n_columns)})
    return X, (score > random.normal(size=n_rows)).astype(np.int64)


def thousand_classes(n_rows, n_columns, labels):
    random = np.random.default_rng(0)
    X = random.random((n_rows, n_columns))
    if labels == "at random":
        return X, random.integers(0, 1_000, n_rows)
    if labels == "on a grid":
        return X, (X[:, :3] * 10).astype(np.int64) @ [100, 10, 1]
    from scipy.spatial import KDTree

    return X, KDTree(random.random((1_000, n_columns))).query(X)[1]


def real(path, drop=(), as_array=False, whole=False):
    """With `whole`, the fit is timed on every row and scored on those same rows."""
    X, y = pt.read_table(SHARED / "data" / path)
    X, y = X.drop(drop), y.cast(pl.String).rank("dense").to_numpy().astype(np.int64) - 1
    order = np.arange(len(y)) if whole else np.random.default_rng(0).permutation(len(y))
    X = X[order].select(pl.all().cast(pl.String).cast(pl.Float64)).to_numpy(order="c") if as_array else X[order]
    return Shape(X, y[order], len(y) if whole else len(y) * 5 // 6)


SHAPES: dict[str, Callable[..., Shape]] = {
    "150 x 5": partial(synthetic, 150, 5),
    "10,000 x 5": partial(synthetic, 10_000, 5),
    "10,000 x 30": partial(synthetic, 10_000, 30),
    "10,000 x 500": partial(synthetic, 10_000, 500),
    "10,000 x 5,000, float32, depth 8": partial(synthetic, 10_000, 5_000, "float32", max_depth=8),
    "300,000 x 28": partial(synthetic, 300_000, 28),
    "1,000,000 x 28, depth 8": partial(synthetic, 1_000_000, 28, max_depth=8),
    "100,000 x 30, depth 8": partial(synthetic, 100_000, 30, max_depth=8),
    "5,000,000 x 5, float32, depth 8": partial(synthetic, 5_000_000, 5, "float32", max_depth=8),
    "1,000,000 x 30, three values": partial(synthetic, 1_000_000, 30, "three"),
    "1,000,000 x 30, three values, depth 8": partial(synthetic, 1_000_000, 30, "three", max_depth=8),
    "100,000 x 30, integers 0-99": partial(synthetic, 100_000, 30, "0-99"),
    "100,000 x 20, strings": partial(synthetic, 100_000, 20, "strings"),
    "100,000 x 21, mixed frame": partial(synthetic, 100_000, 21, "mixed"),
    "100,000 x 10, a 5,000-level category": partial(synthetic, 100_000, 10, "5000 levels"),
    "10,000 x 20, 26 classes": partial(synthetic, 10_000, 20, classes=26),
    "20,000 x 20, 100 classes": partial(synthetic, 20_000, 20, classes=100),
    "50,000 x 20, integers 0-49, 40 classes": partial(synthetic, 50_000, 20, "0-49", classes=40),
    "100,000 x 20, 20% missing": partial(synthetic, 100_000, 20, missing=0.2),
    "10,000 x 20, weights": partial(synthetic, 10_000, 20, weighted=True),
    "100,000 x 30, three values, weights": partial(synthetic, 100_000, 30, "three", weighted=True),
    "10,000 x 20, regression": partial(synthetic, 10_000, 20, classes=0),
    "100,000 x 20, regression": partial(synthetic, 100_000, 20, classes=0),
    "100,000 x 20, sorted": partial(synthetic, 100_000, 20, "sorted"),
    "100,000 x 20, half constant": partial(synthetic, 100_000, 20, "constant"),
    "100,000 x 20, heavily tied": partial(synthetic, 100_000, 20, "tied"),
    "UCI phishing (all rows)": partial(real, "uci-phishing/phishing-websites.arff", as_array=True, whole=True),
    "adult": partial(real, "tables/adult.arff"),
    "letter": partial(real, "tables/letter.arff", as_array=True),
    "covertype": partial(real, "tables/covertype-10k.arff", as_array=True),
    "hannousse": partial(real, "tables/hannousse-features.csv.gz", ["url"], as_array=True),
}


def as_numbers(X):
    """For peers that take no text: each category's rank among its column's values."""
    if isinstance(X, np.ndarray):
        return X
    return X.select(
        (column if column.dtype.is_numeric() else column.cast(pl.String).rank("dense") - 1).cast(pl.Float64)
        for column in X
    ).to_numpy(order="c")
