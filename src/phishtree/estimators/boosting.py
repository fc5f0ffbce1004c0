"""Gradient-boosted trees."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import RegressorMixin

from phishtree.estimators.base import Classifier, Estimator
from phishtree.estimators.docstrings import documented
from phishtree.learn.algorithms import TRAITS
from phishtree.learn.limits import UNLIMITED
from phishtree.learn.settings import Settings
from phishtree.tree.algorithms import RegressionLoss

BOOSTED = TRAITS["boosted"]


@dataclass(repr=False, eq=False, kw_only=True)
class BoostedEstimator(Estimator):
    algorithm = "boosted"
    _no_limit: ClassVar = {"max_depth": UNLIMITED, "max_leaf_nodes": UNLIMITED, "max_features": 1.0}
    n_estimators: int | None = None
    learning_rate: float = Settings.learning_rate
    max_depth: int | None = BOOSTED.defaults["max_depth"]
    max_leaf_nodes: int | Literal["auto"] | None = "auto"
    min_samples_leaf: int | float = BOOSTED.defaults["min_samples_leaf"]
    max_features: int | float | str | None = BOOSTED.defaults["max_features"]
    max_bins: int = Settings.max_bins
    subsample: float = Settings.subsample
    l2_regularization: float = Settings.l2_regularization
    monotonic_cst: Any = None
    early_stopping: bool | Literal["auto"] = Settings.early_stopping
    n_iter_no_change: int = Settings.n_iter_no_change
    validation_fraction: float = BOOSTED.validation_fraction

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None, groups: Any = None
    ) -> Self:
        """Learn from `X` and `y`. `X_val` and `y_val`, if given, say when to stop.

        Otherwise rows are held out of `X` for that, and those with the same label in `groups` stay together.
        """
        super().fit(X, y, sample_weight, X_val=X_val, y_val=y_val, groups=groups)
        if self.early_stopping == "auto" and self.n_estimators_ < (self.n_estimators or 0):
            warnings.warn(
                f"Early stopping kept {self.n_estimators_} of the {self.n_estimators} rounds asked for. "
                "early_stopping=False keeps them all, and early_stopping=True stops without this warning.",
                stacklevel=2,
            )
        return self

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """What `predict` would give after each round."""
        return (self._model.decide(self._model.from_scores(scores)) for scores in self._staged_scores(X))

    @property
    def n_estimators_(self) -> int:
        """The number of rounds kept."""
        return self._model.n_rounds

    def _chosen_settings(self) -> dict[str, Any]:
        chosen = super()._chosen_settings()
        return chosen | {"max_leaf_nodes": None} if self.max_leaf_nodes == "auto" else chosen

    def _staged_scores(self, X: Any) -> Iterator[np.ndarray]:
        return self._model.staged_scores(self._match(X), self.n_jobs)


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class BoostedClassifier(BoostedEstimator, Classifier):
    """Gradient-boosted trees on binned columns, which stop when held-out log loss no longer falls."""

    def decision_function(self, X: Any) -> np.ndarray:
        """Log-odds: of the second class where there are two, and otherwise one a class."""
        return _flat_if_single(self._model.scores(self._match(X), self.n_jobs))

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """What `decision_function` would give after each round."""
        return map(_flat_if_single, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """What `predict_proba` would give after each round."""
        return map(self._model.from_scores, self._staged_scores(X))


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class BoostedRegressor(RegressorMixin, BoostedEstimator):
    """Gradient-boosted trees on binned columns, which stop when the held-out loss no longer falls."""

    loss: RegressionLoss = "squared_error"
    quantile: float = Settings.quantile


def _flat_if_single(scores: np.ndarray) -> np.ndarray:
    return scores[:, 0] if scores.shape[1] == 1 else scores
