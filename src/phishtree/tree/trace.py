"""The working behind a tree: the splits that competed at each node, and what pruning weighed."""

from dataclasses import dataclass
from typing import Literal

from phishtree.tree.model import Model

Outcome = Literal["kept", "pruned", "raised"]
Method = Literal["collapse", "error", "pre", "post", "cost", "deviance"]


@dataclass(frozen=True)
class CandidateSplit:
    """One column's best split at a node. Its figures are None where the column offers no split.

    `gain` is the impurity that the split removes, for each unit of the node's weight. `penalty` is taken off it: C4.5's
    charge for a threshold, or the discount for many categories. `score` is what columns are compared by: the gain
    that is left or, in C4.5, the `gain_ratio`. `note` says why a column lost, where its score does not.
    """

    column: str
    split: str | None = None
    score: float | None = None
    gain: float | None = None
    penalty: float | None = None
    gain_ratio: float | None = None
    gini_index: float | None = None
    chosen: bool = False
    note: str = ""


@dataclass(frozen=True)
class SplitRanking:
    """Every column's candidate at a node: the chosen one, then the rest by falling score.

    `impurity` is the node's own. Only C4.5 has an `average_gain`, which a candidate must reach.
    A split that `was_raised` by pruning was chosen further down, and these are the figures from there.
    """

    node: int
    weight: float
    impurity: float
    candidates: list[CandidateSplit]
    average_gain: float | None = None
    was_raised: bool = False


@dataclass(frozen=True)
class Decision:
    """The loss of a node as a leaf, with its subtree, and with its heaviest branch raised in its place.

    `n_leaves` counts the subtree's leaves, where they have a price. `weight` is that of the validation rows, if any.
    """

    node: int
    outcome: Outcome
    as_leaf: float
    as_subtree: float
    as_raised: float | None = None
    n_leaves: int | None = None
    weight: float | None = None


@dataclass(frozen=True)
class PruningPass:
    """One pruning's decisions, in the order made. `price` is that of a leaf, and `loss` names the validation loss."""

    method: Method
    decisions: list[Decision]
    price: float | None = None
    loss: str | None = None


@dataclass(frozen=True)
class Trace:
    """Nodes are numbered as in `grown`, the tree before pruning. `rankings` may stop short of its last splits."""

    grown: Model
    rankings: list[SplitRanking]
    passes: list[PruningPass]
