"""Every split in a tree, against a splitter that tries everything."""

from itertools import combinations, permutations

import numpy as np
import pytest
from random_tables import assert_same_tree, mixed_table

from phishtree.learn.criteria import CRITERIA
from phishtree.learn.exact import learner
from phishtree.learn.settings import Settings
from phishtree.learn.training import train
from phishtree.table.typed import Column, Table, Target
from phishtree.tree.arrays import FRACTIONAL


def impurity(y, w, criterion):
    if criterion == "squared_error":
        return w @ (y - np.average(y, weights=w)) ** 2
    shares = np.bincount(y, w) / w.sum()
    shares = shares[shares > 0]
    return w.sum() * (1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares))


def gain(branch, y, w, criterion):
    parts = [branch == each for each in np.unique(branch)]
    return impurity(y, w, criterion) - sum(impurity(y[part], w[part], criterion) for part in parts)


def every_split(x, categorical, multiway):
    """Each row's branch, for every way to split the column and to place its missing values."""
    missing, values = np.isnan(x), np.unique(x[~np.isnan(x)])
    if categorical and multiway:
        yield from (np.where(missing, value, x) for value in values)
        return
    if categorical:
        lefts = [np.isin(x, some) for size in range(len(values)) for some in combinations(values, size + 1)]
    else:
        lefts = [x <= value for value in values]
    for left in lefts:
        yield left
        if missing.any():
            yield left | missing


def nodes_with_rows(tree, table, weights):
    """Each node, with its rows, their weights, and their branches (FRACTIONAL for every branch)."""
    stack = [(0, np.arange(len(table)), weights)]
    while stack:
        node, rows, w = stack.pop()
        if not tree.n_children[node]:
            yield node, rows, w, None
            continue
        x, listed = table.values[rows, tree.column[node]], slice(*tree.level_start[node : node + 2])
        lookup = dict(zip(tree.levels[listed], tree.level_branch[listed], strict=True))
        known = np.array([lookup.get(value, -9) for value in x]) if lookup else x > tree.threshold[node]
        branch = np.where(np.isnan(x), tree.missing_branch[node], known)
        yield node, rows, w, branch
        for each in np.unique(branch[branch != FRACTIONAL]):
            share, taken = w[branch == each].sum() / w[branch != FRACTIONAL].sum(), np.isin(branch, [each, FRACTIONAL])
            stack.append(
                (tree.first_child[node] + each, rows[taken], np.where(branch == FRACTIONAL, w * share, w)[taken])
            )


def some_weights(seed, n_rows):
    random = np.random.default_rng(seed)
    return [np.ones(n_rows), random.integers(1, 5, n_rows) * 1.0, random.exponential(size=n_rows) + 1e-3][seed % 3]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("n_classes", "criterion"), [(2, "gini"), (4, "gini"), (2, "entropy"), (3, "entropy"), (0, "squared_error")]
)
@pytest.mark.small
def test_cart_takes_a_best_split_at_every_node(monkeypatch, seed, n_classes, criterion):
    monkeypatch.setattr(learner, "most_histogram_bins", lambda *_: [0, 4, 64, 64, 12][seed % 5])
    table, target = mixed_table(seed, 90, n_classes, missing=0.2 * (seed % 2), most_categories=6)
    weights, multiway = some_weights(seed, len(table)), seed % 4 == 3
    tree = train(table, target, Settings(pruning="none", criterion=criterion, multiway=multiway), weights).trees[0]
    for node, rows, w, branch in nodes_with_rows(tree, table, weights):
        y = target.values[rows]
        gains = [
            gain(split, y, w, criterion)
            for x, column in zip(table.values[rows].T, table.columns, strict=True)
            for split in every_split(x, column.kind == "categorical", multiway)
            if len(np.unique(split)) > 1 and len(np.unique(y)) > 1
        ]
        expected = np.bincount(y, w, n_classes) / w.sum() if n_classes else [np.average(y, weights=w)]
        assert tree.weight[node] == pytest.approx(w.sum())
        assert tree.value[node] == pytest.approx(expected)
        assert (branch is not None) == bool(gains)
        if gains:
            assert gain(branch, y, w, criterion) == pytest.approx(max(gains), abs=1e-8)
            assert tree.gain[node] == pytest.approx(max(gains), abs=1e-8)


@pytest.mark.parametrize("seed", range(9))
@pytest.mark.small
def test_id3_takes_the_highest_gain_with_fractional_instances(seed):
    table, target = mixed_table(seed, 70, 3, missing=0.15)
    weights = some_weights(seed, len(table))
    tree = train(table, target, Settings("id3", max_depth=3), weights).trees[0]
    for node, rows, w, branch in nodes_with_rows(tree, table, weights):
        assert tree.weight[node] == pytest.approx(w.sum())
        if branch is not None and node < 4:  # Further down, fractions of rows are too small to split off.
            gains = [
                gain(split, target.values[rows][x == x], w[x == x], "entropy")
                for x, column in zip(table.values[rows].T, table.columns, strict=True)
                for split in every_split(x[x == x], column.kind == "categorical", True)
            ]
            assert tree.gain[node] == pytest.approx(max(gains), abs=1e-8)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("algorithm", "n_classes"), [("cart", 2), ("cart", 5), ("cart", 0), ("id3", 3), ("c45", 3)])
def test_histograms_and_presorting_give_the_same_tree(monkeypatch, seed, algorithm, n_classes):
    table, target = mixed_table(seed, 700, n_classes, missing=0.1 * (seed % 2), most_categories=9)
    settings = Settings(algorithm, "error" if algorithm == "c45" else "none", min_samples_leaf=1 + seed // 4)
    trees = []
    for most_bins in (0, 254):
        monkeypatch.setattr(learner, "most_histogram_bins", lambda *_, most=most_bins: most)
        trees.append(train(table, target, settings, some_weights(seed, len(table))).trees[0])
    assert_same_tree(*trees)


@pytest.mark.parametrize("n_classes", [2, 0])
def test_subsets_of_many_categories_are_optimal(n_classes):
    random = np.random.default_rng(1)
    x = random.integers(0, 12, 400).astype(float)
    y = random.random(12)[x.astype(int)] + random.normal(size=400) * 0.3
    target = Target("y", (y > 0.5) * 1, np.arange(2)) if n_classes else Target("y", y)
    table = Table((Column("c", "categorical", tuple(range(12))),), x[:, None])
    tree = train(table, target, Settings(pruning="none", max_depth=1)).trees[0]
    criterion = "gini" if n_classes else "squared_error"
    best = max(gain(split, target.values, np.ones(400), criterion) for split in every_split(x, True, False))
    assert tree.gain[0] == pytest.approx(best)


def test_five_thousand_categories_of_many_classes_are_told_apart():
    x = np.arange(20_000) % 5_000
    table, target = (
        Table((Column("c", "categorical", tuple(range(5_000))),), x[:, None]),
        Target("y", x % 7, np.arange(7)),
    )
    model = train(table, target, Settings(pruning="none"))
    assert model.n_leaves == 7
    assert (model.predict(table) == target.values).all()


@pytest.mark.parametrize(
    "pair", [(0, 1e-7), (1_700_000_000, 1_700_000_030), (1.0, np.nextafter(1.0, 2)), (-1e308, 1e308), (-5e-324, 0)]
)
@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart"])
@pytest.mark.parametrize("n_others", [0, 400])
def test_any_two_different_values_can_be_parted(pair, algorithm, n_others):
    others = -1.5e308 + np.arange(n_others) * 1e300
    table = Table((Column("x"),), np.append(np.tile(pair, 30), others)[:, None])
    target = Target("y", np.append(np.tile([0, 1], 30), np.zeros(n_others, int)), np.arange(2))
    assert (train(table, target, Settings(algorithm)).predict(table) == target.values).all()


def test_one_huge_target_does_not_blur_the_rest():
    X = np.random.default_rng(0).integers(0, 3, (2_000, 6)).astype(float)
    y = X[:, 4] * 1e-6
    X[0], y[0] = 3, 1e12
    tree = train(Table(tuple(Column(f"x{at}") for at in range(6)), X), Target("y", y), Settings(pruning="none")).trees[
        0
    ]
    assert tree.column[tree.column >= 0].tolist()[1:] == [4, 4]


def root_column(columns, values, labels, **settings):
    table, target = Table(columns, np.column_stack(values).astype(float)), Target("y", labels, np.arange(2))
    return columns[train(table, target, Settings(pruning="none", **settings)).trees[0].column[0]].name


@pytest.mark.parametrize("n_copies", [1, 100], ids=["presorted", "histograms"])
@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_cart_breaks_a_tie_by_the_widest_margin_for_the_column_s_range(order, n_copies):
    """All three part the classes perfectly. `large` has the widest margin in its own units, but not as a share."""
    columns = {"narrow": [0, 4, 5, 10], "wide": [0, 1, 9, 10], "large": [0, 400, 600, 1000]}
    names = [list(columns)[at] for at in order]
    arguments = tuple(map(Column, names)), [np.tile(columns[name], n_copies) for name in names]
    labels = np.tile([0, 0, 1, 1], n_copies)
    assert root_column(*arguments, labels) == "wide"
    assert root_column(*arguments, labels, algorithm="id3") == names[0]


@pytest.mark.parametrize(("n_levels", "winner"), [(2, "category"), (4, "number")])
def test_in_a_tie_a_column_of_k_categories_has_a_margin_of_one_in_k_less_one(n_levels, winner):
    labels = np.tile([0, 0, 1, 1], 50)
    columns = Column("number"), Column("category", "categorical", tuple(range(n_levels)))
    values = [np.tile([0, 1, 3, 4], 50), np.tile([0, 1, 2, 3], 50) * n_levels // 4]
    assert root_column(columns, values, labels) == root_column(columns[::-1], values[::-1], labels) == winner


def test_equal_margins_go_to_the_earliest_column():
    values, labels = [np.arange(4), np.arange(4) * 2], np.array([0, 0, 1, 1])
    assert root_column((Column("a"), Column("b")), values, labels) == "a"
    assert root_column((Column("b"), Column("a")), values[::-1], labels) == "b"


@pytest.mark.parametrize("most_bins", [0, 64])
@pytest.mark.parametrize("name", CRITERIA)
def test_each_criterion_s_kernel_formulas_agree_with_its_definition(monkeypatch, name, most_bins):
    monkeypatch.setattr(learner, "most_histogram_bins", lambda *_: most_bins)
    criterion = CRITERIA[name]
    table, target = mixed_table(1, 200, 0 if criterion.is_regression else 3)
    tree = train(table, target, Settings(pruning="none", criterion=name, max_depth=1)).trees[0]
    _, _, _, branch = next(nodes_with_rows(tree, table, np.ones(200)))
    node, left, right = (target.values[rows] for rows in (slice(None), branch == 0, branch == 1))
    totals = [len(part) * criterion.impurity(part, None) for part in (node, left, right)]
    assert tree.gain[0] == pytest.approx(totals[0] - totals[1] - totals[2])
