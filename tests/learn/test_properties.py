"""What must hold for any table."""

from dataclasses import replace

import numpy as np
import pytest
from random_tables import assert_same_tree, mixed_table

from phishtree.learn.settings import PRUNINGS, Settings
from phishtree.learn.training import train
from phishtree.table.typed import Column, Table, Target
from phishtree.tree.file import model_from_bytes, model_to_bytes

TREES = ["id3", "c45", "cart"]


@pytest.mark.parametrize("missing", [0, 0.05])
@pytest.mark.parametrize(
    ("settings", "n_classes"),
    [
        (Settings("id3"), 3),
        (Settings("c45"), 2),
        (Settings("cart"), 2),
        (Settings("cart", "none", max_features=2), 0),
        (Settings("forest", n_estimators=3), 3),
        (Settings("boosted", n_estimators=3), 2),
    ],
)
def test_any_number_of_threads_gives_the_same_bits(settings, n_classes, missing):
    table, target = mixed_table(4, 40_000, n_classes, missing)
    weights = np.random.default_rng(0).exponential(2, len(table))
    alone, shared = (train(table, target, replace(settings, n_jobs=n_jobs), weights) for n_jobs in (1, 5))
    for first, second in zip(alone.trees, shared.trees, strict=True):
        assert_same_tree(first, second, exactly=True)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("pruning", PRUNINGS)
@pytest.mark.parametrize("algorithm", TREES)
def test_row_order_changes_nothing(algorithm, pruning, seed):
    table, target = mixed_table(seed, 300, 3, missing=0.1 * (seed % 2))
    order, settings = np.random.default_rng(seed).permutation(300), Settings(algorithm, pruning)
    shuffled = train(table.take(order), target.take(order), settings)
    np.testing.assert_allclose(train(table, target, settings).scores(table), shuffled.scores(table), atol=1e-9)


@pytest.mark.parametrize("algorithm", TREES)
def test_renaming_categories_changes_nothing(algorithm):
    random = np.random.default_rng(0)
    X = random.integers(0, 6, (3_000, 3))
    target = Target(
        "y", (random.normal(size=(6, 3))[X, [0, 1, 2]].sum(axis=1) > random.normal(size=3_000)) * 1, np.arange(2)
    )
    columns = tuple(Column(name, "categorical", tuple("uvwxyz")) for name in "abc")
    tables = Table(columns, X), Table(columns, random.permutation(6)[X])
    first, second = (train(table, target, Settings(algorithm)).scores(table) for table in tables)
    np.testing.assert_allclose(first, second)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("settings", "n_classes"),
    [
        (Settings("id3"), 3),
        (Settings("c45"), 3),
        (Settings("cart", "none"), 2),
        (Settings("cart", ccp_alpha=0.01), 0),
    ],
)
def test_a_whole_weight_equals_repeated_rows(settings, n_classes, seed):
    table, target = mixed_table(seed, 200, n_classes, missing=0.1 * (seed % 2))
    times = np.random.default_rng(seed).integers(0, 4, 200) + (2 if seed > 5 else 0)
    repeated = np.repeat(np.arange(200), times)
    weighted = train(table, target, settings, times.astype(float))
    assert_same_tree(weighted.trees[0], train(table.take(repeated), target.take(repeated), settings).trees[0])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("pruning", PRUNINGS)
@pytest.mark.parametrize("algorithm", TREES)
def test_pruning_gives_a_sound_tree_with_no_more_nodes(algorithm, pruning, seed):
    # With more categories, pruned CART discounts them, and so starts from another tree than unpruned CART.
    most_categories = 5 if algorithm == "cart" else 15
    table, target = mixed_table(seed, 400, 2 + seed % 3, 0.15 * (seed % 2), most_categories)
    learned, held = (
        (table.take(slice(300)), target.take(slice(300))),
        (table.take(slice(300, None)), target.take(slice(300, None))),
    )
    settings = Settings(algorithm, pruning, multiway=seed == 5)
    pruned = train(*learned, settings, validation=held if settings.uses_validation else None)
    assert pruned.n_nodes <= train(*learned, replace(settings, pruning="none")).n_nodes
    np.testing.assert_allclose(pruned.scores(table).sum(axis=1), 1)
    assert_same_tree(model_from_bytes(model_to_bytes(pruned)).trees[0], pruned.trees[0], exactly=True)


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "i4", "i2", "i1", "u1", "u8", ">f8"])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, lambda X: X[::-1].repeat(2, 1)[::-1, ::2]])
def test_array_type_and_layout_change_nothing(dtype, layout):
    random = np.random.default_rng(0)
    X, target = random.integers(0, [2, 3, 9, 120] * 3, (501, 12)), Target("y", random.integers(0, 2, 501), np.arange(2))
    columns, settings = tuple(Column(f"x{at}") for at in range(12)), Settings(pruning="none")
    expected = train(Table(columns, X.astype(float)), target, settings).trees[0]
    assert_same_tree(train(Table(columns, layout(X.astype(dtype))), target, settings).trees[0], expected, exactly=True)


@pytest.mark.parametrize("n_rows", [1, 2, 3, 7, 8, 9])
@pytest.mark.parametrize(
    "settings",
    [*(Settings(name, pruning) for name in TREES for pruning in PRUNINGS), Settings("forest"), Settings("boosted")],
)
@pytest.mark.small
def test_tiny_tables_fit(settings, n_rows):
    table, target = mixed_table(n_rows, n_rows, min(n_rows, 2), missing=0.3)
    np.testing.assert_allclose(train(table, target, settings).predict_proba(table).sum(axis=1), 1)
