"""One tree as flat arrays, so that no depth can overflow a stack."""

from dataclasses import dataclass

import numpy as np

LEAF = -1
FRACTIONAL = -1
AS_MISSING = -1
# Class shares this close differ by rounding alone. They are a tie, which the earliest class wins.
TIE = 1e-10


@dataclass(frozen=True, eq=False)
class Tree:
    """Arrays with one entry a node. Node 0 is the root; siblings are adjacent and come after their parent.

    Branch `b` of a node leads to node `first_child + b`.

    A numeric or date test sends `value <= threshold` down branch 0 and larger values down branch 1.
    Its threshold is +inf where the test only parts known values from gaps.

    A categorical test lists, in rising order, the categories that training brought to the node:
    `levels[level_start[node]:level_start[node + 1]]`, each with its branch in `level_branch`.
    The column's other categories take `other_branch`. In a one-branch-a-value test that is the last branch,
    a leaf of weight 0 which repeats its parent's `value` and stands for all the empty branches.

    A gap, or a category that the column does not have, takes `missing_branch`. With SPREAD it takes every
    branch, each in proportion to its child's weight, and the leaves' values are mixed.
    """

    column: np.ndarray  # int32; LEAF at a leaf
    threshold: np.ndarray  # float64; 0 where there is no numeric test
    first_child: np.ndarray  # int32; 0 at a leaf
    n_children: np.ndarray  # int32
    missing_branch: np.ndarray  # int32, or SPREAD; 0 at a leaf
    other_branch: np.ndarray  # int32, or AS_MISSING
    level_start: np.ndarray  # int64, one entry more than there are nodes
    levels: np.ndarray  # int32
    level_branch: np.ndarray  # int32
    weight: np.ndarray  # float64: the weight of the training rows that reach the node
    value: np.ndarray  # float64, nodes by outputs: class shares, a mean, or a boosting step
    score: np.ndarray  # float64: the test's merit, as `Model.score_name` says; 0 at a leaf
    gain: np.ndarray  # float64: the weighted impurity that the test removes; 0 at a leaf

    def __len__(self) -> int:
        return len(self.column)

    def parents(self) -> np.ndarray:
        """Each node's parent; the root's is itself."""
        inner = np.flatnonzero(self.n_children)
        inner = inner[np.argsort(self.first_child[inner], kind="stable")]
        return np.concatenate([[0], np.repeat(inner, self.n_children[inner])]).astype(np.int32)

    def depth(self) -> int:
        """The number of tests on the longest path."""
        ancestor, steps = self.parents(), (np.arange(len(self)) > 0).astype(np.int64)
        while ancestor.any():  # Each pass doubles the distance jumped.
            steps, ancestor = steps + steps[ancestor], ancestor[ancestor]
        return int(steps.max())
