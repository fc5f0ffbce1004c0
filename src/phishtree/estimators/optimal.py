"""The best tree of a few leaves."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from phishtree.estimators.base import Classifier
from phishtree.estimators.docstrings import documented
from phishtree.estimators.trees import SingleTree
from phishtree.learn.algorithms import TRAITS
from phishtree.learn.limits import UNLIMITED
from phishtree.learn.settings import Settings
from phishtree.tree.algorithms import Search

DEFAULTS = TRAITS["optimal"].defaults


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class OptimalClassifier(Classifier, SingleTree):
    """The most accurate tree within `max_leaf_nodes` and `max_depth`, with the fewest leaves among equals.

    Where CART takes the best split for one node at a time, this searches over whole trees. For a rare outcome that no
    small tree can pick out, it gives risk bands instead: see `scoring` and `risk_bands_`.
    Categories are parted into two sets, and each split learns a side for missing values, so neither needs encoding.
    """

    algorithm = "optimal"
    _no_limit: ClassVar[dict[str, Any]] = {"max_leaf_nodes": UNLIMITED}
    _own_meanings: ClassVar[dict[str, str]] = {
        "max_leaf_nodes": "The most leaves in the tree, up to 256. None leaves that to `max_depth`.",
        "min_samples_leaf": "The fewest rows in a leaf. A float is a share of all rows.",
        "scoring": '"accuracy" always seeks the fewest errors, and "log_loss" always risk bands. None chooses.',
        "smoothing": "Shrinks each leaf's probabilities toward its parent's, but never changes its class. None is 16, "
        "or 64 for risk bands.",
        "random_state": "Seeds the fast search. None gives a new seed for each fit.",
    }

    max_leaf_nodes: int | None = DEFAULTS["max_leaf_nodes"]
    search: Search = DEFAULTS["search"]
    time_limit: float | None = None
    min_weight_fraction_leaf: float = Settings.min_weight_fraction_leaf
    scoring: str | None = None
    smoothing: float | None = None
    # These steer greedy growth, so they are no parameters here.
    min_samples_split: int | float = field(default=Settings.min_samples_split, init=False)
    min_impurity_decrease: float = field(default=Settings.min_impurity_decrease, init=False)
    max_features: int | float | str | None = field(default=None, init=False)

    @property
    def proved_optimal_(self) -> bool:
        return self._model.parameters.get("proved_optimal", False)

    @property
    def risk_bands_(self) -> bool:
        return self._model.parameters.get("risk_bands", False)
