"""One tree as flat arrays, so that no depth can overflow a stack."""

from collections import namedtuple
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, get_origin

import numpy as np

LEAF = -1
FRACTIONAL = -1
AS_MISSING = -1
# Class probabilities this close differ by rounding alone. They are a tie, which the earliest class wins.
TIE = 1e-10


class ArrayLayout(NamedTuple):
    """How one of a tree's arrays is stored.

    `per` says what it has one entry for: a node, a node and an output, a listed level, or (`offset`) each
    node and the end. An array that describes the node's split has an `at_leaf`, which is what a leaf holds.
    """

    dtype: type[np.generic]
    per: Literal["node", "output", "level", "offset"] = "node"
    at_leaf: int | None = None

    def shape(self, n_nodes: int, n_levels: int, n_outputs: int) -> tuple[int, ...]:
        if self.per == "output":
            return (n_nodes, n_outputs)
        return ({"node": n_nodes, "level": n_levels, "offset": n_nodes + 1}[self.per],)


@dataclass(frozen=True, eq=False)
class Tree:
    """Arrays with one entry a node. Node 0 is the root; siblings are adjacent and come after their parent.

    Branch `b` of a node leads to node `first_child + b`.

    A numeric or date split sends `value <= threshold` down branch 0 and larger values down branch 1.
    Its threshold is +inf where it only separates known values from missing ones.

    A categorical split lists, in rising order, the levels that training brought to the node:
    `levels[level_start[node]:level_start[node + 1]]`, each with its branch in `level_branch`.
    The column's other levels take `other_branch`. In a multiway split that is the last branch,
    a leaf of weight 0 which repeats its parent's `value` and stands for all the empty branches.

    A missing value, or a category that the column does not have, takes `missing_branch`. With FRACTIONAL the row
    takes every branch, each in proportion to its child's weight, and the leaves' values are averaged.

    The arrays are declared here alone: allocation, pruning and the model file all read `LAYOUTS`.
    """

    column: Annotated[np.ndarray, ArrayLayout(np.int32, at_leaf=LEAF)]
    threshold: Annotated[np.ndarray, ArrayLayout(np.float64, at_leaf=0)]  # Also 0 at a categorical split.
    first_child: Annotated[np.ndarray, ArrayLayout(np.int32, at_leaf=0)]
    n_children: Annotated[np.ndarray, ArrayLayout(np.int32, at_leaf=0)]
    missing_branch: Annotated[np.ndarray, ArrayLayout(np.int32, at_leaf=0)]  # A branch, or FRACTIONAL.
    other_branch: Annotated[np.ndarray, ArrayLayout(np.int32, at_leaf=AS_MISSING)]  # A branch, or AS_MISSING.
    level_start: Annotated[np.ndarray, ArrayLayout(np.int64, per="offset")]
    levels: Annotated[np.ndarray, ArrayLayout(np.int32, per="level")]
    level_branch: Annotated[np.ndarray, ArrayLayout(np.int32, per="level")]
    weight: Annotated[np.ndarray, ArrayLayout(np.float64)]  # Of the training rows that reach the node.
    value: Annotated[np.ndarray, ArrayLayout(np.float64, per="output")]  # Class probabilities, or one number.
    score: Annotated[np.ndarray, ArrayLayout(np.float64, at_leaf=0)]  # The split's `Model.score_name`.
    gain: Annotated[np.ndarray, ArrayLayout(np.float64, at_leaf=0)]  # The split's weighted impurity decrease.
    # Only a smoothed tree has this: what `value` was before, which is each node's class frequencies in training.
    unsmoothed_value: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.column)

    @classmethod
    def allocate(cls, n_nodes: int, n_levels: int, n_outputs: int) -> "Tree":
        """Room for a learner to fill in. Every node starts as a leaf of weight 0."""
        arrays = {}
        for name, layout in LAYOUTS.items():
            arrays[name] = np.zeros(layout.shape(n_nodes, n_levels, n_outputs), layout.dtype)
            if layout.at_leaf:
                arrays[name].fill(layout.at_leaf)
        return cls(**arrays)

    def for_kernel(self) -> Any:
        """The same arrays under the same names in a named tuple, which Numba accepts."""
        return TreeTuple(*(getattr(self, name) for name in LAYOUTS))

    def head(self, n_nodes: int) -> "Tree":
        """The first `n_nodes` nodes and their levels, as views: the part of an allocated tree that was filled."""
        sizes = n_nodes, self.level_start.item(n_nodes), self.value.shape[1]
        return Tree(**{name: getattr(self, name)[: layout.shape(*sizes)[0]] for name, layout in LAYOUTS.items()})

    def select(self, kept: np.ndarray, splits: np.ndarray) -> "Tree":
        """The nodes marked in `kept`, renumbered. Those marked in `splits` keep their split; the rest become leaves.

        `kept` must mark exactly the root and the children of the nodes in `splits`.
        """
        nodes = np.flatnonzero(kept)
        is_split, n_levels = splits[nodes], np.diff(self.level_start)
        kept_levels = np.repeat(splits, n_levels)
        arrays = {}
        for name, layout in LAYOUTS.items():
            array = getattr(self, name)
            if layout.per == "offset":
                arrays[name] = np.concatenate([[0], (n_levels[nodes] * is_split).cumsum()])
            elif layout.per == "level":
                arrays[name] = array[kept_levels]
            elif layout.at_leaf is None:
                arrays[name] = array[nodes]
            else:
                arrays[name] = np.where(is_split, array[nodes], layout.at_leaf)
        new_number = kept.cumsum(dtype=np.int32) - 1
        arrays["first_child"] = new_number[arrays["first_child"]]
        if self.unsmoothed_value is not None:
            arrays["unsmoothed_value"] = self.unsmoothed_value[nodes]
        return Tree(**arrays)

    def parents(self) -> np.ndarray:
        """Each node's parent; the root's is itself."""
        return np.concatenate([[0], parents_of_children(self.first_child, self.n_children)]).astype(np.int32)

    def depth(self) -> int:
        """The number of splits on the longest path."""
        ancestor = self.parents()
        distance = (np.arange(len(self)) > 0).astype(np.int64)
        while ancestor.any():  # Pointer jumping: each pass doubles the distance to `ancestor`.
            distance += distance[ancestor]
            ancestor = ancestor[ancestor]
        return int(distance.max())


def parents_of_children(first_child: np.ndarray, n_children: np.ndarray) -> np.ndarray:
    """The parent of each node that is not a root, in the order of those nodes."""
    inner = np.flatnonzero(n_children)
    inner = inner[np.argsort(first_child[inner], kind="stable")]
    return np.repeat(inner, n_children[inner])


LAYOUTS: dict[str, ArrayLayout] = {
    name: hint.__metadata__[0] for name, hint in Tree.__annotations__.items() if get_origin(hint) is Annotated
}
TreeTuple = namedtuple("TreeTuple", LAYOUTS)  # type: ignore[misc]
