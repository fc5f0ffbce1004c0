"""The grower's short cuts change no tree, and it keeps within its memory."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from random_tables import assert_same_tree, mixed_table

from phishtree.learn.exact import grower, learner, state
from phishtree.learn.exact.encoding.encoder import encode
from phishtree.learn.settings import Settings
from phishtree.learn.training import train
from phishtree.table.typed import Column, Table, Target


def numbers(X):
    return Table(tuple(Column(f"x{at}") for at in range(X.shape[1])), X)


def peak_bytes(work):
    work()  # Kernels are loaded the first time.
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture
def nodes_grown(monkeypatch):
    sizes = []

    def grow_nodes(*arguments):
        builder = grower.grow_nodes(*arguments)
        sizes.append(len(builder.nodes))
        return builder

    monkeypatch.setattr(learner, "grow_nodes", grow_nodes)
    return sizes


@pytest.mark.parametrize("most_leaves", [2, 7, 40, 300])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("settings", "n_classes", "missing"),
    [
        (Settings("cart", "none"), 2, 0.1),
        (Settings("cart", "none"), 0, 0),
        (Settings("cart", "none", multiway=True), 3, 0.1),
        (Settings("id3"), 3, 0),
        (Settings("forest", n_estimators=1), 5, 0),
    ],
)
def test_best_first_growth_gives_the_whole_tree_s_best_leaves(
    monkeypatch, nodes_grown, settings, n_classes, missing, seed, most_leaves
):
    table, target = mixed_table(seed, 1_500, n_classes, missing)
    weights = np.random.default_rng(seed).exponential(2, len(table)) if seed % 2 else None
    settings = replace(settings, max_leaf_nodes=most_leaves)
    (best_first,) = train(table, target, settings, weights).trees
    assert nodes_grown[0] < 2 * most_leaves
    monkeypatch.setattr(learner.ExactLearner, "_best_first_leaves", lambda *_: 0)
    assert_same_tree(best_first, train(table, target, settings, weights).trees[0], exactly=True)


@pytest.mark.small
@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_a_leaf_limit_is_met(algorithm):
    table, target = mixed_table(0, 260, 2, 0.1)
    model = train(table, target, Settings(algorithm, "none", max_depth=4, max_leaf_nodes=6))
    assert 1 < np.count_nonzero(model.trees[0].n_children == 0) <= 6


@pytest.mark.parametrize("histogram_bytes", [0, 30_000])
def test_leaves_may_wait_without_their_histograms(monkeypatch, histogram_bytes):
    table, target = mixed_table(0, 3_000, 3, 0.1)
    settings = Settings("cart", "none", max_leaf_nodes=100)
    (expected,) = train(table, target, settings).trees
    monkeypatch.setattr(state, "WAITING_HISTOGRAM_BYTES", histogram_bytes)
    assert_same_tree(train(table, target, settings).trees[0], expected, exactly=True)


@pytest.mark.parametrize("pruning", ["cost", "post"])
def test_many_classes_limit_the_trees_that_are_grown_to_be_pruned(monkeypatch, nodes_grown, pruning):
    monkeypatch.setattr(learner, "MOST_CLASS_VALUES", 0)
    random = np.random.default_rng(0)
    X = random.random((6_000, 3))
    labels = np.where(X[:, 0] < 0.5, X[:, 1] * 20, random.integers(0, 300, len(X))).astype(np.int64)
    table = numbers(X)
    model = train(table, Target("y", labels, np.arange(300)), Settings("cart", pruning))
    assert max(nodes_grown) * 300 <= 2 * learner.MOST_CLASS_VALUES_A_ROW * len(X)
    assert (model.scores(table).argmax(axis=1) == labels)[X[:, 0] < 0.5].mean() > 0.95


def test_subtrees_with_fractional_instances_do_not_pile_up_between_threads():
    random = np.random.default_rng(0)
    X = np.where(random.random((8_000, 4)) < 0.3, np.nan, random.integers(0, 40, (8_000, 4)))
    table = Table(tuple(Column(name, "categorical", tuple(range(40))) for name in "abcd"), X)
    target = Target("y", random.integers(0, 2, len(X)), np.arange(2))
    alone, shared = (peak_bytes(lambda n=n: train(table, target, Settings("c45", "none", n_jobs=n))) for n in (1, 2))
    assert shared < 2 * alone


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("n_classes", [2, 9])
@pytest.mark.parametrize(
    "settings",
    [
        Settings("cart", "none"),
        Settings("cart", "none", criterion="entropy", min_samples_leaf=2),
        Settings("cart", "error", multiway=True),
        Settings("forest", n_estimators=1),
    ],
)
def test_small_nodes_get_the_same_bits_without_a_histogram(monkeypatch, settings, n_classes, seed):
    table, target = mixed_table(seed, 1_000, n_classes, missing=0.15 * (seed % 2))
    trees = []
    for steps in (0, 200):
        monkeypatch.setattr(state, "STEPS_A_BIN", steps)
        trees += train(table, target, settings).trees
    assert_same_tree(*trees, exactly=True)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("settings", "n_classes"),
    [
        (Settings("id3"), 2),
        (Settings("cart", "none", criterion="entropy"), 2),
        (Settings("cart", "none", criterion="entropy", monotonic_cst={"x0": 1}), 2),
        (Settings("cart", "none"), 5),
    ],
)
def test_bounds_rule_out_no_winner(settings, n_classes, seed):
    """Drawing all the columns but one that never splits searches each in full, with no bounds."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(2_000, 6))
    labels = (X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=len(X))).argsort().argsort() * n_classes // len(X)
    X[:, 3:5] = X[:, 3:5].round()
    X[random.random(X.shape) < 0.2 * (seed % 2)] = np.nan
    X[:, 5] = 0
    table, target = numbers(X), Target("y", labels, np.arange(n_classes))
    weights, settings = random.exponential(2, len(X)), replace(settings, max_depth=4, min_samples_leaf=10)
    bounded, full = (train(table, target, replace(settings, max_features=n), weights).trees[0] for n in (None, 5))
    assert_same_tree(bounded, full)


@pytest.mark.small
@pytest.mark.parametrize("offset", [0, -1e9, 2.0**52])
def test_whole_numbers_sort_as_any_others_do(offset):
    random = np.random.default_rng(0)
    X = np.where(random.random((900, 2)) < 0.1, np.nan, random.integers(-300, 300, (900, 2)))
    whole, halves = (encode(numbers(values), 0, 1).features for values in (X + offset, X + 0.5))
    np.testing.assert_array_equal(whole.sorted_index, halves.sorted_index)
    np.testing.assert_array_equal(whole.stats[["n_values", "has_missing"]], halves.stats[["n_values", "has_missing"]])
