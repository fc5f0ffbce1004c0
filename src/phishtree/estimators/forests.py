"""Random forests."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin

from phishtree.estimators.base import Classifier, Estimator
from phishtree.estimators.docstrings import documented
from phishtree.learn import metrics
from phishtree.learn.algorithms import TRAITS
from phishtree.learn.settings import Settings
from phishtree.runtime.errors import InputError
from phishtree.table.typed import Table, Target


@dataclass(repr=False, eq=False, kw_only=True)
class Forest(Estimator):
    algorithm = "forest"
    _no_limit: ClassVar = {"max_features": 1.0}
    n_estimators: int = TRAITS["forest"].defaults["n_estimators"]
    bootstrap: bool = Settings.bootstrap
    oob_score: bool = False
    max_leaf_nodes: int | None = None
    min_weight_fraction_leaf: float = Settings.min_weight_fraction_leaf
    monotonic_cst: Any = None

    @property
    def oob_score_(self) -> float:
        return self._out_of_bag[0]

    @property
    def _out_of_bag(self) -> tuple[float, np.ndarray]:
        if (found := vars(self).get("_scored_out_of_bag")) is None:
            raise AttributeError("out-of-bag results need a fit with oob_score=True")
        return found

    def _after_fit(self, table: Table, target: Target, settings: Settings, weights: np.ndarray | None) -> None:
        from phishtree.learn.exact.out_of_bag import predict_out_of_bag

        self._scored_out_of_bag = None
        if not self.oob_score:
            return
        predictions = predict_out_of_bag(self.model_, table, target, settings, weights)
        scored = ~np.isnan(predictions[:, 0])
        if not scored.any():
            raise InputError("every tree drew every row, so there is no out-of-bag score; grow more trees")
        actual, predicted = target.values[scored], predictions[scored]
        if target.classes is None:
            self._scored_out_of_bag = metrics.r2(actual, predicted[:, 0]), predictions
        else:
            self._scored_out_of_bag = float(metrics.is_right(actual, predicted).mean()), predictions

    def _chosen_settings(self) -> dict[str, Any]:
        if self.oob_score and not self.bootstrap:
            raise InputError("oob_score=True needs bootstrap=True, which leaves rows out of each tree")
        return super()._chosen_settings()


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class ForestClassifier(Forest, Classifier):
    """A random forest: the mean of unpruned CART trees' class frequencies.

    Each tree grows on a bootstrap sample of the rows, and each split is the best among a few random columns.
    """

    criterion: str = "gini"
    max_features: int | float | str | None = "sqrt"

    @property
    def oob_decision_function_(self) -> np.ndarray:
        return self._out_of_bag[1]


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class ForestRegressor(RegressorMixin, Forest):
    """A random forest for numbers: the mean of unpruned regression trees, each grown on a bootstrap sample."""

    criterion: str = "squared_error"

    @property
    def oob_prediction_(self) -> np.ndarray:
        return self._out_of_bag[1][:, 0]
