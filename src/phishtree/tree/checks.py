"""Everything that routing takes for granted about a model's nodes. The kernels check no bounds."""

from dataclasses import dataclass

import numpy as np

from phishtree.runtime.errors import InputError
from phishtree.tree.arrays import AS_MISSING, FRACTIONAL, LEAF
from phishtree.tree.model import Model

ROUNDING = 1e-6
# Sums over any number of trees stay finite.
LARGEST_STEP = 1e100


def require(holds: bool | np.bool_, problem: str) -> None:
    if not holds:
        raise InputError(problem)


@dataclass(frozen=True)
class Nodes:
    """The arrays of every tree end to end, so that a thousand small trees are checked in one pass."""

    tree_sizes: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    first_child: np.ndarray
    n_children: np.ndarray
    missing_branch: np.ndarray
    other_branch: np.ndarray
    n_levels: np.ndarray
    levels: np.ndarray
    level_branch: np.ndarray
    weight: np.ndarray
    value: np.ndarray
    score: np.ndarray
    gain: np.ndarray

    def check(self, model: Model) -> None:
        """`model` supplies the columns, classes and algorithm; its own trees are not looked at."""
        self._check_lengths(model)
        self._check_links()
        self._check_tests(model)
        self._check_levels(model)
        self._check_weights()
        self._check_values(model)

    def _check_lengths(self, model: Model) -> None:
        sizes = self.tree_sizes
        require(len(sizes) > 0 and sizes.min() > 0, "it needs a tree, and each tree needs a node")
        require(model.is_ensemble or len(sizes) == 1, f"a {model.algorithm} model has exactly one tree")
        require(len(sizes) % (len(model.baseline) or 1) == 0, "its last round of boosting lacks trees")
        n_nodes, n_levels = sizes.sum(dtype=np.int64), self.n_levels.sum(dtype=np.int64)
        expected = {"tree_sizes": len(sizes), "levels": n_levels, "level_branch": n_levels}
        expected["value"] = n_nodes * (len(model.labels) if _holds_shares(model) else 1)
        for name, array in vars(self).items():
            length = expected.get(name, n_nodes)
            require(len(array) == length, f"{name!r} has {len(array):,} entries where {length:,} are needed")

    def _check_links(self) -> None:
        """Runs of children tile each tree after its root, and follow their parent: so no cycle, no orphan."""
        root, inner = self._root_of_each(), self.n_children != 0
        within = np.arange(len(root)) - root
        end = self.first_child.astype(np.int64) + self.n_children
        self._each(~inner | (self.n_children >= 2), "has a test with fewer than two branches")
        self._each(np.where(inner, self.first_child > within, end == 0), "has children that do not follow it")
        self._each(end <= np.repeat(self.tree_sizes, self.tree_sizes), "has children outside its tree")
        opened = np.bincount((root + self.first_child)[inner], minlength=len(root) + 1)
        closed = np.bincount((root + end)[inner], minlength=len(root) + 1)
        self._each(np.cumsum(opened - closed)[:-1] == (within > 0), "does not have exactly one parent")

    def _check_tests(self, model: Model) -> None:
        inner, column = self.n_children > 0, self.column
        known = (column >= 0) & (column < len(model.columns))
        self._each(np.where(inner, known, column == LEAF), "tests a column that the model does not have")
        categorical = inner & np.array([each.kind == "categorical" for each in model.columns])[column]
        self._each(~inner | categorical | (self.n_children == 2), "has a threshold but not two branches")
        self._each(self.threshold > -np.inf, "has a threshold that is not a number")
        self._each(
            np.where(categorical, self.n_levels > 0, self.n_levels == 0),
            "lists categories that do not suit its column's kind",
        )
        lowest = np.where(inner & (not model.is_ensemble), FRACTIONAL, 0)
        self._each(
            (self.missing_branch >= lowest) & (self.missing_branch < np.maximum(self.n_children, 1)),
            "sends gaps down a branch that it does not have",
        )
        self._each(
            (self.other_branch == AS_MISSING) | (categorical & (self.other_branch == self.n_children - 1)),
            "sends its other categories somewhere but its last branch",
        )

    def _check_levels(self, model: Model) -> None:
        node = np.repeat(np.arange(len(self.column)), self.n_levels)
        declared = np.array([len(column.categories) for column in model.columns])[self.column[node]]
        self._each((self.levels >= 0) & (self.levels < declared), "lists an unknown category", node)
        rising = (self.levels[1:] > self.levels[:-1]) | (node[1:] != node[:-1])
        self._each(rising, "lists its categories out of order", node)
        exists = (self.level_branch >= 0) & (self.level_branch < self.n_children[node])
        self._each(exists, "sends a category down a branch that it does not have", node)

    def _check_weights(self) -> None:
        inner = np.flatnonzero(self.n_children)
        self._each(np.isfinite(self.weight) & (self.weight >= 0), "has a negative or endless weight")
        self._each(self.weight[inner] > 0, "has a test but no weight", inner)
        first = self._root_of_each()[inner] + self.first_child[inner]
        starts = np.sort(np.concatenate([first, np.cumsum(self.tree_sizes) - self.tree_sizes]))
        with np.errstate(over="ignore"):
            shares = np.add.reduceat(self.weight, starts)[np.searchsorted(starts, first)] / self.weight[inner]
        mixes = self.missing_branch[inner] == FRACTIONAL
        self._each(~mixes | (abs(shares - 1) < ROUNDING), "does not weigh what its children weigh", inner)

    def _check_values(self, model: Model) -> None:
        value = self.value.reshape(len(self.column), -1)
        self._each(np.isfinite(self.score) & np.isfinite(self.gain), "has a score that is not a number")
        self._each(np.isfinite(value).all(axis=1), "has a value that is not a number")
        if _holds_shares(model):
            self._each(((value >= 0) & (value < 1 + ROUNDING)).all(axis=1), "has a share outside 0 to 1")
            self._each(abs(value.sum(axis=1) - 1) < ROUNDING, "has class shares that do not add up to 1")
        elif model.is_ensemble:
            self._each(abs(value[:, 0]) < LARGEST_STEP, "has a value too large to add up")

    def _root_of_each(self) -> np.ndarray:
        return np.repeat(np.cumsum(self.tree_sizes) - self.tree_sizes, self.tree_sizes)

    def _each(self, holds: np.ndarray | np.bool_, problem: str, nodes: np.ndarray | None = None) -> None:
        """`holds` has one entry a node, or else `nodes` says which node each entry is about."""
        if not holds.all():
            node = np.argmin(holds) if nodes is None else nodes[np.argmin(holds)]
            tree = np.searchsorted(np.cumsum(self.tree_sizes), node, side="right")
            raise InputError(f"node {node - self._root_of_each()[node]} of tree {tree} {problem}")


def _holds_shares(model: Model) -> bool:
    return model.classes is not None and model.algorithm != "boosted"
