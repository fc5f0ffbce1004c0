"""The single trees."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import RegressorMixin
from sklearn.utils import Bunch

from phishtree.estimators.base import Classifier, Estimator
from phishtree.estimators.docstrings import documented
from phishtree.learn.algorithms import TRAITS
from phishtree.learn.settings import Settings
from phishtree.runtime.errors import InputError
from phishtree.table.targets import match_target, to_target
from phishtree.tree.algorithms import Pruning

if TYPE_CHECKING:
    from phishtree.learn.tracing.replay import Replay
    from phishtree.render.drawing import Exploration
    from phishtree.render.rules import Rule
    from phishtree.render.trace import Candidates, TraceReport


@dataclass(repr=False, eq=False, kw_only=True)
class SingleTree(Estimator):
    """What any one tree offers, however it was found."""

    def rules(self) -> "list[Rule]":
        """The tree as rules with merged conditions, each with its support and confidence."""
        from phishtree.render.rules import rules

        return rules(self._model)

    def to_dict(self) -> Any:
        """The classic nested form, `{feature: {value: subtree or class}}`."""
        from phishtree.render.nested import to_dict

        return to_dict(self._model)

    def to_python(self) -> str:
        """The source of a function `predict(row)` that needs no library."""
        from phishtree.render.python import to_python

        return to_python(self._model)

    def decision_path(self, X: Any) -> csr_matrix:
        """Rows by nodes: 1 for each node on the way to the leaf that `apply` gives."""
        nodes = self.apply(X)
        parents = self._model.trees[0].parents()
        shape = len(nodes), len(parents)
        rows = np.arange(len(nodes))
        visited = []
        while len(rows):  # Every row climbs from its leaf to the root.
            visited.append((rows, nodes))
            below_root = nodes > 0
            rows, nodes = rows[below_root], parents[nodes[below_root]]
        rows, nodes = np.concatenate(visited, axis=1)
        return csr_matrix((np.ones(len(rows), np.int64), (rows, nodes)), shape)


@dataclass(repr=False, eq=False, kw_only=True)
class GreedyTree(SingleTree):
    pruning: Pruning = TRAITS["cart"].defaults["pruning"]
    ccp_alpha: float | None = None
    scoring: str | None = None
    cv: Any = None
    validation_fraction: float = TRAITS["cart"].validation_fraction
    keep_on_tie: bool = Settings.keep_on_tie
    max_leaf_nodes: int | None = None
    min_weight_fraction_leaf: float = Settings.min_weight_fraction_leaf

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """`ccp_alphas`, at which the unpruned tree shrinks, and the `impurities` of its leaves from each on."""
        from phishtree.learn.exact.single_tree import cost_path

        alphas, impurities = cost_path(*self._read(X, y, sample_weight))
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def candidates(
        self, X: Any, y: Any, node: int = 0, sample_weight: Any = None, *, groups: Any = None
    ) -> "Candidates":
        """Every column's best split at a node, the chosen one first. The other arguments are what `fit` was given."""
        from phishtree.render.trace import Candidates

        return Candidates(self._model, self._replay(X, y, sample_weight, groups).ranking(node))

    def trace(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None, groups: Any = None
    ) -> "TraceReport":
        """The candidates at every split as it was grown, then each pruning decision. Pass what `fit` was given."""
        from phishtree.render.trace import TraceReport

        model = self._model
        validation = self._read_validation(X_val, y_val, model.columns, model.named, model.classes)
        return TraceReport(**vars(self._replay(X, y, sample_weight, groups).trace(validation)))

    def explore(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> "Exploration":
        """The explorer with each node's runners-up, for a notebook to show or to `save`. Pass what `fit` was given."""
        from phishtree.render.drawing import Exploration

        return Exploration(self._model, self._replay(X, y, sample_weight, groups).main_rankings())

    def _replay(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> "Replay":
        from phishtree.estimators.splitting import read_folds, read_groups
        from phishtree.learn.folds import RowStructure
        from phishtree.learn.tracing.replay import Replay

        model, table = self._model, self._match(X)
        target = match_target(y, model.classes)
        if model.classes is not None and target.values.max() >= len(model.classes):
            raise InputError("y has a class that the tree never saw; pass what `fit` was given")
        # C4.5's smallest branch depends on how many classes y declares.
        target = replace(target, n_declared=to_target(y, model.classes is None).n_declared)
        structure = RowStructure(read_groups(groups, len(table)), None, read_folds(self.cv, X, y, groups, len(table)))
        return Replay(model, table, target, self._weigh(target, sample_weight), structure)

    @property
    def ccp_alpha_(self) -> float | None:
        return self._model.parameters.get("chosen_alpha")

    @property
    def min_samples_leaf_(self) -> int | float:
        return self._model.parameters.get("chosen_min_samples_leaf", self.min_samples_leaf)


@dataclass(repr=False, eq=False, kw_only=True)
class TreeClassifier(Classifier, GreedyTree):
    confidence: float = Settings.confidence
    smoothing: float | None = None

    @property
    def smoothing_(self) -> float:
        return self._model.parameters.get("chosen_smoothing", self._model.parameters.get("smoothing", 0.0))


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class ID3Classifier(TreeClassifier):
    """Quinlan's ID3 decision tree, which splits by information gain.

    Each category gets a branch of its own, and numbers get a threshold. A row with a missing value goes down every
    branch in part. The tree is not pruned unless you ask.
    """

    algorithm = "id3"
    pruning: Pruning = TRAITS["id3"].defaults["pruning"]


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class C45Classifier(TreeClassifier):
    """Quinlan's C4.5 decision tree, which splits by gain ratio and prunes by estimated errors.

    It gives the trees and probabilities of Weka's J48. Each category gets a branch of its own, and a row with a
    missing value goes down every branch in part.
    """

    algorithm = "c45"
    pruning: Pruning = TRAITS["c45"].defaults["pruning"]
    min_samples_leaf: int | float = TRAITS["c45"].defaults["min_samples_leaf"]


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class CARTClassifier(TreeClassifier):
    """A CART decision tree: two-way splits by Gini impurity, with its size chosen by cross-validation.

    By default it is tuned for its probabilities, so it keeps the risk bands of a rare outcome.
    Categories are parted into two sets, and each split learns a side for missing values, so neither needs encoding.
    With `pruning="none"` it is scikit-learn's `DecisionTreeClassifier`.
    """

    algorithm = "cart"
    criterion: str = "gini"
    multiway: bool = Settings.multiway
    monotonic_cst: Any = None


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class CARTRegressor(RegressorMixin, GreedyTree):
    """A CART regression tree: two-way splits by squared error or another `criterion`, pruned by cross-validation.

    Categories are parted into two sets, and each split learns a side for missing values, so neither needs encoding.
    With `pruning="none"` it is scikit-learn's `DecisionTreeRegressor`.
    """

    algorithm = "cart"
    criterion: str = "squared_error"
    multiway: bool = Settings.multiway
    monotonic_cst: Any = None
