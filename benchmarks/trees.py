"""Speed and memory of the trees, as ratios to peers in one run. Prints Markdown tables.

    pip install ".[benchmark]" && python benchmarks/trees.py [SECTION...] [--shape TEXT]

With no section named, all run but `scikit-learn`. That and `targets` measure the speed targets in a few minutes.

Each time is the least of as many runs as fit in half a second, after a warm-up. Ours include input checks and
encoding; peers that take no text are given categories already numbered.
"""

import argparse
import ctypes
import gc
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from peers import PEERS, THREADS, WEKA, j48
from shapes import SHAPES, as_numbers, categories, synthetic, thousand_classes

import phishtree as pt
from phishtree.runtime.kernels import always_compile


def timed(work, seconds=0.5):
    least, deadline = np.inf, time.perf_counter() + seconds
    while least == np.inf or time.perf_counter() < deadline:
        start = time.perf_counter()
        result = work()
        least = min(least, time.perf_counter() - start)
    return least, result


def in_child(work, patience=None):
    """Keeps the peers' thread pools out of this process, and lets a slow peer be cut off."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=lambda: sender.send(work()))
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(patience) else None
    except EOFError:  # It ran out of memory, or failed and has said why.
        return None
    finally:
        child.kill()


def in_new_process(work, *arguments):
    """For work that uses Polars, whose threads do not survive a fork."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def peak_bytes(work):
    """The rise in resident memory, on Linux."""

    def resident(field):
        return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])

    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    work()
    return resident("VmHWM") - before


def quality(shape, predict, X):
    """Held-out accuracy, or R² in regression."""
    rows = slice(shape.n_rows if shape.n_rows < len(shape.y) else 0, None)
    y, predicted = shape.y[rows], predict(X[rows])
    return f"{1 - np.mean((y - predicted) ** 2) / y.var() if shape.regression else np.mean(y == predicted):.3f}"


def cart(shape, **settings):
    kind = pt.CARTRegressor if shape.regression else pt.CARTClassifier
    return kind(max_depth=shape.max_depth, n_jobs=THREADS, **{"pruning": "none"} | settings)


def fit(model, shape):
    X, y = shape.X[: shape.n_rows], shape.y[: shape.n_rows]
    model.fit(X[:300], y[:300])
    return timed(lambda: model.fit(X, y, shape.weights))


def time_peer(peer, shape, most_leaves=0, patience=None):
    X = as_numbers(shape.X)

    def work():
        seconds, (predict, n_leaves) = timed(
            PEERS[peer](X[: shape.n_rows], shape.y[: shape.n_rows], shape, most_leaves)
        )
        return seconds, n_leaves(), quality(shape, predict, X)

    return in_child(work, patience)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(title, *cells):
    print(f"\n### {title}\n")
    row(*cells)
    print("|" + "---|" * len(cells))


def times(ratio):
    return f"{ratio:.0f}x" if ratio >= 20 else f"{ratio:.1f}x"


def chosen(names, pattern):
    return ((name, SHAPES[name]()) for name in names if re.search(pattern, name))


def fits(pattern):
    header("One unpruned tree", "Table", "ms (leaves, score)", "scikit-learn", "Fastest peer", "Memory")
    ratios = []
    for name, shape in chosen(SHAPES, pattern):
        seconds, model = fit(cart(shape), shape)
        X, y = shape.X[: shape.n_rows], shape.y[: shape.n_rows]
        memory = peak_bytes(lambda: cart(shape).fit(X, y, shape.weights)) / (4 * X.shape[0] * X.shape[1])
        results = {"scikit-learn": time_peer("scikit-learn", shape)}
        for peer in ["LightGBM", "YDF", "XGBoost"]:  # A peer that is already behind another is cut off.
            patience = 1.2 * min(result[0] for result in results.values() if result) + 4
            results[peer] = time_peer(peer, shape, results["scikit-learn"][1], patience)
        fastest = min((peer for peer in results if results[peer]), key=results.get)
        beside = {
            peer: f"{times(each[0] / seconds)} ({each[1]:,}, {each[2]})" for peer, each in results.items() if each
        }
        ours = f"{seconds * 1e3:,.{2 if seconds < 0.01 else 0}f}"
        ours += f" ({model.get_n_leaves():,}, {quality(shape, model.predict, shape.X)})"
        row(name, ours, beside["scikit-learn"], f"{fastest} {beside[fastest]}", f"{memory:.1f}x")
        if len(y) > 8_000:
            ratios.append([results[peer][0] / seconds for peer in ("scikit-learn", fastest)])
    row(
        "**Geometric mean**, from 8,000 rows",
        "",
        *(f"**{times(mean)}**" for mean in np.exp(np.log(ratios).mean(axis=0))),
        "",
    )


def time_forests(shape):
    """Our seconds, scikit-learn's, and the two scores."""
    from sklearn.ensemble import RandomForestClassifier

    X = as_numbers(shape.X)
    seconds, ours = fit(pt.ForestClassifier(n_jobs=THREADS), shape)
    slower, theirs = timed(
        lambda: RandomForestClassifier(n_jobs=THREADS).fit(X[: shape.n_rows], shape.y[: shape.n_rows])
    )
    return seconds, slower, (quality(shape, ours.predict, shape.X), quality(shape, theirs.predict, X))


def algorithms(pattern):
    header(
        "The other algorithms",
        "Table",
        "ID3 / CART time",
        "Unpruned C4.5 / CART time",
        "Default CART",
        "100-tree forest",
    )
    names = ["UCI phishing (all rows)", "1,000,000 x 30, three values", "10,000 x 30", "10,000 x 20, 26 classes"]
    for name, shape in chosen([*names, "100,000 x 20, 20% missing", "letter", "adult", "covertype"], pattern):
        unpruned, _ = fit(cart(shape), shape)
        others = [
            fit(kind(pruning="none", n_jobs=THREADS), shape)[0] / unpruned
            for kind in (pt.ID3Classifier, pt.C45Classifier)
        ]
        default = time_peer("scikit-learn", shape)[0] / fit(cart(shape, pruning="cost"), shape)[0]
        forest = ""
        if shape.n_rows < 100_000:
            seconds, slower, scores = time_forests(shape)
            forest = f"{times(slower / seconds)} ({scores[0]} against {scores[1]})"
        row(name, *(f"{ratio:.1f}" for ratio in others), times(default), forest)


def against_j48(pattern):
    if not WEKA.exists():
        print("\nJ48 is left out: it needs Debian's weka package and a JDK.")
        return
    header("C4.5 against J48, both pruned", "Table", "ms (leaves)", "J48 (leaves)")
    names = [
        "UCI phishing (all rows)",
        "adult",
        "letter",
        "covertype",
        "hannousse",
        "10,000 x 30",
        "100,000 x 20, strings",
    ]
    for name, shape in chosen(names, pattern):
        seconds, model = fit(pt.C45Classifier(n_jobs=THREADS), shape)
        slower, leaves = j48(pl.DataFrame(shape.X[: shape.n_rows]), shape.y[: shape.n_rows])
        row(name, f"{seconds * 1e3:.1f} ({model.get_n_leaves():,})", f"{times(slower / seconds)} ({leaves:,})")


def predictions(_):
    header("Prediction against scikit-learn, by a tree of 100,000 rows", "Table", "1,000,000 rows", "One row")
    kinds = {
        "float64": {},
        "float32": {"cells": "float32"},
        "depth 8": {"max_depth": 8},
        "three values": {"cells": "three"},
    }
    for name, settings in (
        kinds | {"26 classes": {"classes": 26}, "20% missing": {"missing": 0.2}, "regression": {"classes": 0}}
    ).items():
        shape = synthetic(1_000_000, 28, **settings)
        X, y = shape.X[:100_000], shape.y[:100_000]
        ours, (theirs, _) = cart(shape).fit(X, y).predict, PEERS["scikit-learn"](X, y, shape, 0)()
        with always_compile():
            ours(shape.X[:1])
        batches = shape.X[:1_000_000], shape.X[:1]
        row(name, *(times(timed(lambda: theirs(rows), 0.4)[0] / timed(lambda: ours(rows), 0.4)[0]) for rows in batches))


def scaling(_):
    header("From 100,000 rows to 1,000,000", "Table", "Time", "Memory")
    for name, settings in {"float64": {}, "depth 8": {"max_depth": 8}, "three values": {"cells": "three"}}.items():
        costs = []
        for shape in (synthetic(n_rows, 28, **settings) for n_rows in (100_000, 1_000_000)):
            X, y = shape.X[: shape.n_rows], shape.y[: shape.n_rows]
            costs.append((fit(cart(shape), shape)[0], peak_bytes(lambda: cart(shape).fit(X, y))))
        row(name, *map(times, np.divide(costs[1], costs[0])))


def memory(pattern):
    """Small tables that could each take gigabytes."""
    header("Memory on awkward tables", "Case", "MB on one thread", "MB on two", "Nodes")
    for name, (make_table, use) in MEMORY_CASES.items():
        if re.search(pattern, name):
            (alone, n_nodes), (shared, _) = (in_new_process(measure_memory, make_table, use, n) for n in (1, 2))
            row(name, f"{alone / 1e6:,.0f}", f"{shared / 1e6:,.0f}", f"{n_nodes:,}")


def measure_memory(make_table, use, threads):
    X, y = make_table()
    use(X[:1_000], y[:1_000], threads)
    models = []
    return peak_bytes(lambda: models.append(use(X, y, threads))), len(models[0].model_.trees[0])


def fit_default(kind, X, y, threads):
    return kind(n_jobs=threads).fit(X, y)


def fit_and_print_id3(X, y, threads):
    model = fit_default(pt.ID3Classifier, X, y, threads)
    model.to_text()
    model.explain(X[0])
    return model


MEMORY_CASES = {
    "C4.5, 100,000 x 10 of 100 categories, 30% missing": (
        partial(categories, 100_000, 10, 100, missing=0.3),
        partial(fit_default, pt.C45Classifier),
    ),
    "ID3, printed and explained, 100,000 x 3 of 20,000 categories": (
        partial(categories, 100_000, 3, 20_000),
        fit_and_print_id3,
    ),
    **{
        f"Default CART, 200,000 x 10, 1,000 classes {labels}": (
            partial(thousand_classes, 200_000, 10, labels),
            partial(fit_default, pt.CARTClassifier),
        )
        for labels in ("at random", "on a grid", "by nearest centre")
    },
}


def targets(_):
    """The slowest shapes beside their targets. The mean over all tables is the last line of `scikit-learn`."""
    header("The slowest shapes", "Case", "ms", "Measured", "Target")

    def report(case, seconds, ratio, target):
        row(case, f"{seconds * 1e3:,.1f}", times(ratio), target)

    for name in ["adult", "covertype", "100,000 x 20, strings", "50,000 x 20, integers 0-49, 40 classes"]:
        shape = SHAPES[name]()
        seconds, _ = fit(cart(shape), shape)
        report(f"Unpruned CART, {name}", seconds, time_peer("scikit-learn", shape)[0] / seconds, "15x scikit-learn")
    for name in ["adult", "covertype"]:
        seconds, slower, _ = time_forests(SHAPES[name]())
        report(f"Forest, {name}", seconds, slower / seconds, "5x scikit-learn")
    if WEKA.exists():
        shape = SHAPES["100,000 x 20, strings"]()
        seconds, _ = fit(pt.C45Classifier(n_jobs=THREADS), shape)
        slower, _ = j48(shape.X[: shape.n_rows], shape.y[: shape.n_rows])
        report("C4.5, 100,000 x 20, strings", seconds, slower / seconds, "20x J48")
    shape = SHAPES["100,000 x 20, 20% missing"]()
    seconds, _ = fit(pt.ID3Classifier(pruning="none", n_jobs=THREADS), shape)
    report("ID3, 100,000 x 20, 20% missing", seconds, seconds / fit(cart(shape), shape)[0], "At most 5x CART's time")


def against_scikit_learn(pattern):
    """`fit` without the other peers, which take most of its time."""
    header("One unpruned tree against scikit-learn", "Table", "ms", "scikit-learn")
    ratios = []
    for name, shape in chosen(SHAPES, pattern):
        if shape.n_rows > 8_000:
            seconds, _ = fit(cart(shape), shape)
            ratios.append(time_peer("scikit-learn", shape)[0] / seconds)
            row(name, f"{seconds * 1e3:,.1f}", times(ratios[-1]))
    row("**Least, and geometric mean**", "", f"**{times(min(ratios))}, {times(np.exp(np.log(ratios).mean()))}**")


SECTIONS = {
    "fit": fits,
    "algorithms": algorithms,
    "j48": against_j48,
    "predict": predictions,
    "scaling": scaling,
    "memory": memory,
    "targets": targets,
}
# This repeats part of `fit`, so it runs only when named.
EXTRA_SECTIONS = {"scikit-learn": against_scikit_learn}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS | EXTRA_SECTIONS)}")
    parser.add_argument("--shape", default="", metavar="TEXT", help="only tables whose name matches this pattern")
    arguments = parser.parse_args()
    for section in arguments.sections or SECTIONS:
        (SECTIONS | EXTRA_SECTIONS)[section](arguments.shape)
