"""Both searches against brute force and greedy CART, on seeded tables with every kind of column."""

import itertools
import math
import signal
import subprocess
import sys
import time
from functools import cache

import numpy as np
import pandas as pd
import pytest

import phishtree as pt
from phishtree.learn.optimal.fast import search
from phishtree.learn.optimal.orderings import CodedColumn, subset_orderings
from phishtree.tree.file import model_to_bytes


def random_table(seed, n_rows, n_levels=4):
    random = np.random.default_rng(seed)
    columns = {
        "number": lambda: random.normal(size=n_rows).round(1),
        "count": lambda: random.integers(0, 4, n_rows).astype(float),
        "flag": lambda: random.integers(0, 2, n_rows).astype(float),
        "category": lambda: pd.Categorical(random.integers(0, n_levels, n_rows)),
        "grade": lambda: pd.Categorical(random.integers(0, 4, n_rows), ordered=True),
    }
    X = pd.DataFrame({name: columns[name]() for name in random.choice(list(columns), 3, replace=False).tolist()})
    X = X.mask(random.random(X.shape) < random.choice([0, 0.2]))
    y = random.integers(0, random.integers(2, 5), n_rows)
    weights = [None, random.integers(1, 4, n_rows), random.exponential(size=n_rows)][seed % 3]
    return X, y, weights


def every_split(column):
    """For each split, which rows go left."""
    missing = column.isna().to_numpy()
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    values = (column.cat.codes if is_category else column).to_numpy()
    distinct = np.unique(values[~missing])
    if is_category and not column.cat.ordered:
        sets = [each for size in range(len(distinct) + 1) for each in itertools.combinations(distinct, size)]
    else:
        sets = [distinct[:size] for size in range(len(distinct) + 1)]
    return [np.isin(values, each) | (missing & goes_left) for each in sets for goes_left in (False, True)]


def brute_force(X, y, weights, max_depth, max_leaves, min_rows):
    """The least weight of errors, and the fewest leaves that reach it. A set of rows is the bits of an integer."""
    splits = {sum(1 << int(row) for row in np.flatnonzero(left)) for name in X for left in every_split(X[name])}

    @cache
    def best(rows, depth, leaves):
        listed = [row for row in range(len(y)) if rows >> row & 1]
        by_class = np.bincount(y[listed], None if weights is None else weights[listed])
        found = [(by_class.sum() - by_class.max(), 1)]
        for left in {rows & split for split in splits} if depth and leaves > 1 else ():
            if min(left.bit_count(), (rows ^ left).bit_count()) >= min_rows:
                for n_left in range(1, leaves):
                    sides = best(left, depth - 1, n_left), best(rows ^ left, depth - 1, leaves - n_left)
                    found.append((sides[0][0] + sides[1][0], sides[0][1] + sides[1][1]))
        return min(found, key=lambda each: (round(each[0], 9), each[1]))

    return best(2 ** len(y) - 1, max_depth, max_leaves)


def errors(model, X, y, weights=None):
    return np.sum((model.predict(X) != y) * (1 if weights is None else weights))


def assert_within_limits(model, X):
    assert model.get_n_leaves() <= model.max_leaf_nodes
    assert model.get_depth() <= (model.max_depth or math.inf)
    rows_by_leaf = np.unique(model.apply(X), return_counts=True)[1]
    assert len(rows_by_leaf) == model.get_n_leaves()
    assert rows_by_leaf.min() >= model.min_samples_leaf


@pytest.mark.parametrize("min_rows", [1, 3])
@pytest.mark.parametrize(
    ("depth", "leaves", "n_rows"), [(1, 2, 60), (2, 3, 60), (2, 4, 60), (3, 5, 24), (3, 8, 20), (4, 6, 14)]
)
def test_exact_search_equals_brute_force(depth, leaves, n_rows, min_rows, monkeypatch):
    monkeypatch.setattr("phishtree.learn.optimal.learner._lower_errors", lambda problem, start, *_: None)
    for seed in range(12):  # With no warm start, the proof must find each tree itself.
        X, y, weights = random_table(seed + 100 * leaves, n_rows)
        model = pt.OptimalClassifier(search="exact", max_depth=depth, max_leaf_nodes=leaves, min_samples_leaf=min_rows)
        model.fit(X, y, weights)
        least, fewest_leaves = brute_force(X, y, weights, depth, leaves, min_rows)
        assert (errors(model, X, y, weights), model.get_n_leaves()) == (pytest.approx(least), fewest_leaves), seed
        assert model.proved_optimal_
        assert_within_limits(model, X)


@pytest.mark.parametrize("seed", range(6))
def test_depth_two_equals_brute_force_with_many_thresholds(seed):
    """Enough thresholds that intervals are divided several times, and some orderings dropped."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(300, 4)).round(2)
    y = np.digitize(X[:, 0] * X[:, 1] + X[:, 2] + random.normal(size=300), [0, 1][: 1 + seed % 2])
    one_hot, orders = np.eye(3)[y], X.argsort(axis=0).T

    def most_right(rows):
        most = 0
        for column, order in enumerate(orders):
            order = order[rows[order]]
            left = one_hot[order].cumsum(axis=0)[np.append(np.diff(X[order, column]) > 0, True)]
            most = max(most, (left.max(axis=1) + (left[-1] - left).max(axis=1)).max())
        return most

    splits = [column <= threshold for column in X.T for threshold in np.unique(column)[:-1]]
    model = pt.OptimalClassifier(search="exact", max_depth=2).fit(X, y)
    assert 300 - errors(model, X, y) == max(most_right(left) + most_right(~left) for left in splits)


@pytest.mark.parametrize("n_levels", range(1, 9))
def test_subset_orderings_make_every_split_of_the_levels(n_levels):
    orderings = subset_orderings(CodedColumn(np.arange(n_levels), n_levels, False))
    sides = [ranks <= threshold for ranks in orderings for threshold in range(n_levels - 1)]
    assert len({tuple(side == side[-1]) for side in sides}) == 2 ** (n_levels - 1) - 1
    assert len(orderings) == math.comb(n_levels - 1, (n_levels - 1) // 2)


@pytest.mark.parametrize(("n_levels", "is_proved"), [(8, True), (9, False)])
def test_nothing_is_proved_with_too_many_levels_to_try_every_set(n_levels, is_proved):
    X = pd.DataFrame({"category": pd.Categorical(np.arange(90) % n_levels)})
    y = np.random.default_rng(0).integers(0, 3, 90)
    assert pt.OptimalClassifier(search="exact", max_depth=2).fit(X, y).proved_optimal_ == is_proved


@pytest.mark.parametrize("seed", range(60))
def test_fast_search_is_never_worse_than_greedy_cart(seed, monkeypatch):
    monkeypatch.setattr(search, "LEAST_WORK", 0)
    monkeypatch.setattr(search, "WORK_PER_CELL_AND_LEAF", [0, 100][seed % 2])
    monkeypatch.setattr(search, "MOST_SAMPLE_ROWS", [100, 1000][seed // 2 % 2])
    monkeypatch.setattr(search, "FINE_BINS", [8, 1000][seed // 4 % 2])
    random = np.random.default_rng(seed)
    X, y, weights = random_table(seed, 400, n_levels=random.choice([3, 12, 30]))
    if seed % 5 == 0:
        y = y * (random.random(400) < 0.15)  # A rare outcome.
    limits = {
        "max_leaf_nodes": random.choice([2, 5, 16, 40]),
        "max_depth": random.choice([None, 3]),
        "min_samples_leaf": random.choice([1, 12]),
    }
    model = pt.OptimalClassifier(**limits).fit(X, y, weights)
    greedy = pt.CARTClassifier(pruning="none", **limits).fit(X, y, weights)
    assert errors(model, X, y, weights) <= errors(greedy, X, y, weights) + 1e-9
    assert not model.proved_optimal_
    assert_within_limits(model, X)


def test_fast_search_nearly_always_finds_the_optimum_of_a_small_table():
    def outcome(seed, how):
        X, y, weights = random_table(seed, 50)
        model = pt.OptimalClassifier(max_leaf_nodes=5, search=how).fit(X, y, weights)
        return round(errors(model, X, y, weights), 9), model.get_n_leaves()

    assert sum(outcome(seed, "fast") == outcome(seed, "exact") for seed in range(20)) >= 18


@pytest.mark.parametrize("how", ["fast", "exact"])
def test_a_rule_that_misleads_greedy_growth_is_found_in_its_fewest_leaves(how):
    X = np.random.default_rng(0).normal(size=(300, 5))
    y = (X[:, 1] > 0) ^ (X[:, 3] > 0)
    model = pt.OptimalClassifier(search=how).fit(X, y)
    assert (errors(model, X, y), model.get_n_leaves()) == (0, 4)
    assert errors(pt.CARTClassifier(pruning="none", max_leaf_nodes=4).fit(X, y), X, y) > 0


@pytest.mark.parametrize("options", [{}, {"search": "exact", "max_depth": 2}, {"search": "exact", "max_depth": 3}])
def test_the_tree_depends_on_neither_threads_nor_the_order_of_rows(options):
    for seed in range(0, 24, 3):
        X, y, _ = random_table(seed, 120)
        orders = np.arange(120), np.random.default_rng(seed).permutation(120)
        files = {
            model_to_bytes(pt.OptimalClassifier(n_jobs=n_jobs, **options).fit(X.iloc[order], y[order]).model_)
            for n_jobs in (1, 2, 5)
            for order in orders
        }
        assert len(files) == 1


def test_at_the_time_limit_the_best_tree_so_far_is_returned_unproved():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(500, 8)), random.integers(0, 2, 500)
    model = pt.OptimalClassifier(search="exact", time_limit=0.2).fit(X, y)
    assert not model.proved_optimal_
    assert errors(model, X, y) <= errors(pt.OptimalClassifier().fit(X, y), X, y)


@pytest.mark.small
@pytest.mark.parametrize("options", [{}, {"scoring": "log_loss"}, {"search": "exact", "max_depth": 3}])
@pytest.mark.parametrize("min_rows", [1, 2])
def test_a_tiny_search_stays_within_its_limits(options, min_rows, monkeypatch):
    monkeypatch.setattr(search, "LEAST_WORK", 0)
    X, y, weights = random_table(2, 12)
    model = pt.OptimalClassifier(max_leaf_nodes=4, min_samples_leaf=min_rows, **options).fit(X, y, weights)
    assert model.get_n_leaves() > 1
    assert_within_limits(model, X)


ENDLESS_SEARCH = """
import numpy as np, phishtree as pt
from phishtree.runtime import progress

progress.QUIET_SECONDS = 0
progress.log_progress()
random = np.random.default_rng(0)
pt.OptimalClassifier(search="exact", n_jobs=2).fit(random.normal(size=(2000, 10)), random.integers(0, 2, 2000))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_exact_search_shows_progress_and_stops_at_ctrl_c():
    def listen():  # A shell's background jobs ignore the signal.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, "-c", ENDLESS_SEARCH]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=listen) as process:
        try:
            assert any(line.startswith("Searching for the optimal tree: ") for line in process.stderr)
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
