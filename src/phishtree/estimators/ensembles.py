"""Many trees as one classifier. docs/python.md describes their parameters."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from phishtree.estimators.base import Classifier


@dataclass(repr=False, eq=False, kw_only=True)
class ForestClassifier(Classifier):
    """The mean of unpruned CART trees, each grown on a bootstrap sample with a few columns to pick from."""

    algorithm = "forest"
    _no_limit: ClassVar = {"max_features": 1.0}
    n_estimators: int = 100
    max_features: int | float | str | None = "sqrt"
    criterion: str = "gini"
    bootstrap: bool = True
    max_leaf_nodes: int | None = None
    min_weight_fraction_leaf: float = 0.0


@dataclass(repr=False, eq=False, kw_only=True)
class BoostedClassifier(Classifier):
    """Gradient-boosted trees with exact splits, which stop when held-out log loss no longer falls."""

    algorithm = "boosted"
    _no_limit: ClassVar = {"max_depth": 2**30, "max_features": 1.0}
    n_estimators: int = 1000
    learning_rate: float = 0.1
    max_depth: int | None = 8
    max_features: int | float | str | None = 0.33
    l2_regularization: float = 1.0
    early_stopping: bool = True
    n_iter_no_change: int = 20
    validation_fraction: float = 0.1

    def decision_function(self, X: Any) -> np.ndarray:
        """Log-odds: of the second class where there are two, and otherwise one a class."""
        scores = self._model.scores(self._match(X), self.n_jobs)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @property
    def n_estimators_(self) -> int:
        """The number of rounds kept."""
        return len(self._model.trees) // len(self._model.baseline)
