"""Many trees as one classifier."""

from dataclasses import dataclass
from typing import ClassVar

from phishtree.estimators.base import Classifier
from phishtree.estimators.docstrings import documented
from phishtree.learn.algorithms import TRAITS
from phishtree.learn.settings import Settings

FOREST = TRAITS["forest"]


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class ForestClassifier(Classifier):
    """A random forest: the mean of unpruned CART trees.

    Each tree grows on a bootstrap sample of the rows, and each split is the best among a few random columns.
    """

    algorithm = "forest"
    _no_limit: ClassVar = {"max_features": 1.0}
    n_estimators: int = FOREST.defaults["n_estimators"]
    max_features: int | float | str | None = FOREST.defaults["max_features"]
    criterion: str = "gini"
    bootstrap: bool = Settings.bootstrap
    max_leaf_nodes: int | None = None
    min_weight_fraction_leaf: float = Settings.min_weight_fraction_leaf
