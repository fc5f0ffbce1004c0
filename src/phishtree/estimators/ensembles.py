"""Many trees as one classifier."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from phishtree.estimators.base import Classifier
from phishtree.estimators.docstrings import documented
from phishtree.learn.algorithms import TRAITS
from phishtree.learn.settings import Settings

FOREST, BOOSTED = TRAITS["forest"], TRAITS["boosted"]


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


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class BoostedClassifier(Classifier):
    """Gradient-boosted trees with exact splits, which stop when held-out log loss no longer falls."""

    algorithm = "boosted"
    _no_limit: ClassVar = {"max_depth": 2**30, "max_features": 1.0}
    n_estimators: int = BOOSTED.defaults["n_estimators"]
    learning_rate: float = Settings.learning_rate
    max_depth: int | None = BOOSTED.defaults["max_depth"]
    max_features: int | float | str | None = BOOSTED.defaults["max_features"]
    l2_regularization: float = Settings.l2_regularization
    early_stopping: bool = Settings.early_stopping
    n_iter_no_change: int = Settings.n_iter_no_change
    validation_fraction: float = BOOSTED.validation_fraction

    def decision_function(self, X: Any) -> np.ndarray:
        """Log-odds: of the second class where there are two, and otherwise one a class."""
        scores = self._model.scores(self._match(X), self.n_jobs)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @property
    def n_estimators_(self) -> int:
        """The number of rounds kept."""
        return len(self._model.trees) // len(self._model.baseline)
