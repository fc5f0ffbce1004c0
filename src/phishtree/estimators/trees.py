"""The single trees. docs/python.md describes their parameters."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import RegressorMixin
from sklearn.utils import Bunch

from phishtree.estimators.base import Classifier, Estimator
from phishtree.tree.algorithms import Pruning

if TYPE_CHECKING:
    from phishtree.render.rules import Rule


@dataclass(repr=False, eq=False, kw_only=True)
class SingleTree(Estimator):
    pruning: Pruning = "cost"
    ccp_alpha: float | None = None
    validation_fraction: float = 0.25
    max_leaf_nodes: int | None = None
    min_weight_fraction_leaf: float = 0.0

    def rules(self) -> "list[Rule]":
        """The tree as rules with merged conditions, each with its support and confidence."""
        from phishtree.render.rules import rules

        return rules(self._model)

    def to_dict(self) -> Any:
        """The classic nested form, `{feature: {value: subtree or class}}`."""
        from phishtree.render.nested import to_dict

        return to_dict(self._model)

    def to_sql(self) -> str:
        """One SQL expression that gives the prediction."""
        from phishtree.render.sql import to_sql

        return to_sql(self._model)

    def to_python(self) -> str:
        """The source of a function `predict(row)` that needs no library."""
        from phishtree.render.python import to_python

        return to_python(self._model)

    def decision_path(self, X: Any) -> csr_matrix:
        """Rows by nodes: 1 for each node on the way to the leaf that `apply` gives."""
        nodes, parents = self.apply(X), self._model.trees[0].parents()
        shape, rows, steps = (len(nodes), len(parents)), np.arange(len(nodes)), []
        while len(rows):
            steps.append((rows, nodes))
            rows, nodes = rows[nodes > 0], parents[nodes[nodes > 0]]
        rows, nodes = np.concatenate(steps, axis=1)
        return csr_matrix((np.ones(len(rows), np.int64), (rows, nodes)), shape)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """`ccp_alphas`, at which the unpruned tree shrinks, and the `impurities` of its leaves from each on."""
        from phishtree.learn.exact.single_tree import cost_path

        alphas, impurities = cost_path(*self._read(X, y, sample_weight))
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    @property
    def ccp_alpha_(self) -> float | None:
        """The alpha that cost-complexity pruning used, or None after any other pruning."""
        return self._model.parameters.get("chosen_alpha")


@dataclass(repr=False, eq=False, kw_only=True)
class TreeClassifier(Classifier, SingleTree):
    confidence: float = 0.25


@dataclass(repr=False, eq=False, kw_only=True)
class ID3Classifier(TreeClassifier):
    """Information gain, one branch a category, and thresholds for numbers. Unpruned by default."""

    algorithm = "id3"
    pruning: Pruning = "none"


@dataclass(repr=False, eq=False, kw_only=True)
class C45Classifier(TreeClassifier):
    """Gain ratio and error-based pruning: the trees and probabilities of Weka's J48.

    `min_samples_leaf` is J48's -M and `confidence` its -C.
    """

    algorithm = "c45"
    pruning: Pruning = "error"
    min_samples_leaf: int | float = 2


@dataclass(repr=False, eq=False, kw_only=True)
class CARTClassifier(TreeClassifier):
    """Gini impurity and two-way tests, pruned by cross-validated cost-complexity.

    `multiway=True` gives each category a branch of its own.
    """

    algorithm = "cart"
    criterion: str = "gini"
    multiway: bool = False


@dataclass(repr=False, eq=False, kw_only=True)
class CARTRegressor(RegressorMixin, SingleTree):
    """Squared error and two-way tests, pruned by cross-validated cost-complexity."""

    algorithm = "cart"
    criterion: str = "squared_error"
    multiway: bool = False
