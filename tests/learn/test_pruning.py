"""Pruning by validation rows and by cost, against the definitions written out plainly."""

from statistics import NormalDist

import numpy as np
import pytest
from random_tables import mixed_table

from phishtree.learn.settings import Settings
from phishtree.learn.training import train
from phishtree.table.typed import Column, Table, Target
from phishtree.tree.arrays import AS_MISSING, FRACTIONAL


def children_with_rows(tree, node, X, w):
    """Each child, with the share of every row that reaches it."""
    x, listed = X[:, tree.column[node]], slice(*tree.level_start[node : node + 2])
    lookup = dict(zip(tree.levels[listed], tree.level_branch[listed], strict=True))
    other = tree.missing_branch[node] if tree.other_branch[node] == AS_MISSING else tree.other_branch[node]
    known = np.array([lookup.get(value, other) for value in x]) if lookup else x > tree.threshold[node]
    branch = np.where(np.isnan(x), tree.missing_branch[node], known)
    for each in range(tree.n_children[node]):
        child = tree.first_child[node] + each
        yield child, w * np.where(branch == FRACTIONAL, tree.weight[child] / tree.weight[node], branch == each)


def naive_prune(tree, node, X, y, w, pruning):
    """The weight that the pruned subtree gets right, and its number of nodes."""

    def right_as_leaf(at, shares):
        return shares[y == tree.value[at].argmax()].sum()

    as_leaf = right_as_leaf(node, w)
    if not tree.n_children[node]:
        return as_leaf, 1
    children = list(children_with_rows(tree, node, X, w))
    if pruning != "post" and sum(right_as_leaf(*child) for child in children) <= as_leaf + 1e-9:
        return as_leaf, 1
    right, size = np.sum([naive_prune(tree, child, X, y, shares, pruning) for child, shares in children], axis=0)
    return (as_leaf, 1) if pruning != "pre" and w.any() and right <= as_leaf + 1e-12 else (right, size + 1)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("pruning", ["pre", "post", "both"])
@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart"])
def test_validation_pruning_follows_its_definition(algorithm, pruning, seed):
    table, target = mixed_table(seed, 400, 3, missing=0.05 * (seed % 2), most_categories=5)
    learned, held = ((table.take(rows), target.take(rows)) for rows in (slice(300), slice(300, None)))
    full = train(*learned, Settings(algorithm, "none")).trees[0]
    _, size = naive_prune(full, 0, held[0].values, held[1].values, np.ones(100), pruning)
    assert len(train(*learned, Settings(algorithm, pruning), validation=held).trees[0]) == size


def least_cost(tree, node, alpha):
    as_leaf = tree.weight[node] / tree.weight[0] * (1 - tree.value[node] @ tree.value[node]) + alpha
    children = range(tree.first_child[node], tree.first_child[node] + tree.n_children[node])
    return min(as_leaf, sum(least_cost(tree, child, alpha) for child in children)) if children else as_leaf


@pytest.mark.parametrize("alpha", [1e-4, 0.002, 0.005, 0.02, 1])
@pytest.mark.parametrize("multiway", [False, True])
def test_cost_pruning_finds_the_cheapest_subtree(alpha, multiway):
    table, target = mixed_table(2, 500, 3)
    full = train(table, target, Settings(pruning="none", multiway=multiway)).trees[0]
    tree = train(table, target, Settings(ccp_alpha=alpha, multiway=multiway)).trees[0]
    leaves = tree.n_children == 0
    cost = tree.weight[leaves] @ (1 - (tree.value[leaves] ** 2).sum(axis=1)) / 500 + alpha * leaves.sum()
    assert cost == pytest.approx(least_cost(full, 0, alpha))


@pytest.mark.parametrize("n_classes", [2, 0])
@pytest.mark.parametrize("n_rows", [600, 20_000])
def test_cross_validation_keeps_the_signal_and_drops_the_noise(n_classes, n_rows):
    table, target = mixed_table(0, n_rows, n_classes)
    random = np.random.default_rng(0)
    table.values[:, :2] = random.normal(size=(n_rows, 2))
    rule = (table.values[:, 0] > 0) & (table.values[:, 1] > 0)
    target.values[:] = rule ^ (random.random(n_rows) < 0.1) if n_classes else rule + random.normal(size=n_rows) / 2
    assert train(table, target, Settings()).n_leaves == 3


def upper_limit(n_rows, n_errors, confidence):
    """C4.5's expected errors in a leaf that gets at least one row wrong."""
    z, rate = NormalDist().inv_cdf(1 - confidence), (n_errors + 0.5) / n_rows
    spread = z * np.sqrt(rate * (1 - rate) / n_rows + z**2 / (4 * n_rows**2))
    return n_rows * (rate + z**2 / (2 * n_rows) + spread) / (1 + z**2 / n_rows)


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart"])
@pytest.mark.small
def test_confidence_decides_whether_a_weak_split_survives(algorithm):
    """The split turns 9 errors in 20 rows into 2 in 5 and 6 in 15."""
    table = Table((Column("x", "categorical", ("a", "b")),), np.repeat([[0], [1]], [5, 15], axis=0))
    target = Target("y", np.repeat([1, 0, 1, 0], [3, 2, 6, 9]), np.arange(2))
    outcomes = set()
    for confidence in np.linspace(0.02, 0.5, 25):
        as_split = upper_limit(5, 2, confidence) + upper_limit(15, 6, confidence)
        n_leaves = 2 if upper_limit(20, 9, confidence) > as_split + 0.1 else 1
        assert train(table, target, Settings(algorithm, "error", confidence=confidence)).n_leaves == n_leaves
        outcomes.add(n_leaves)
    assert outcomes == {1, 2}
