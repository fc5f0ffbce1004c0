"""What every estimator shares: fitting, predicting, explaining and saving.

Estimators are dataclasses, which writes the `__init__` that scikit-learn inspects without repeating parameters.
"""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.utils import Tags, check_random_state

from phishtree.learn.settings import Settings
from phishtree.learn.weights import check_weights, weigh_classes
from phishtree.render.choices import SqlDialect, SqlOutput
from phishtree.runtime.errors import InputError
from phishtree.runtime.threads import default_n_jobs
from phishtree.table.frames import match_row, match_table, to_table
from phishtree.table.targets import match_target, to_target
from phishtree.table.typed import Column, Table, Target
from phishtree.tree.algorithms import Algorithm
from phishtree.tree.model import Model

if TYPE_CHECKING:
    from onnx import ModelProto

    from phishtree.render.explanation import Explanation

_SETTINGS = frozenset(field.name for field in fields(Settings))
_SCIKIT_LEARN_SCORERS = {
    "neg_brier_score": "brier",
    "neg_log_loss": "log_loss",
    "roc_auc_ovr": "roc_auc",
    "neg_mean_squared_error": "squared_error",
    "r2": "squared_error",
}


@dataclass(repr=False, eq=False, kw_only=True)
class Estimator(BaseEstimator):
    """The fitted model is `model_`; everything else about a fit is read from it."""

    algorithm: ClassVar[Algorithm]
    # Here None means no limit, as in scikit-learn; to `Settings` it would mean the algorithm's default.
    _no_limit: ClassVar[dict[str, Any]] = {}

    max_depth: int | None = None
    min_samples_split: int | float = Settings.min_samples_split
    min_samples_leaf: int | float = 1
    min_impurity_decrease: float = Settings.min_impurity_decrease
    max_features: int | float | str | None = None
    categorical_features: Any = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = Settings.random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None, groups: Any = None
    ) -> Self:
        """Learn from `X` and `y`. `X_val` and `y_val`, if given, steer pruning or early stopping.

        Otherwise rows are held out of `X` for that, and those with the same label in `groups` stay together.
        """
        # Loading a model and predicting need neither of these.
        from phishtree.estimators.splitting import read_folds, read_groups
        from phishtree.learn.training import train

        table, target, settings, weights = self._read(X, y, sample_weight)
        validation = self._read_validation(X_val, y_val, table.columns, table.named, target.classes)
        folds = read_folds(getattr(self, "cv", None), X, y, groups, len(table))
        self.model_ = train(table, target, settings, weights, validation, read_groups(groups, len(table)), folds=folds)
        self._after_fit(table, target, settings, weights)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class, in the type of the training labels, or its number."""
        return self._model.predict(self._match(X), self.n_jobs)

    def apply(self, X: Any) -> np.ndarray:
        """Each row's leaf in each tree. In ID3 and C4.5, a missing value takes the heaviest branch."""
        leaves = self._model.apply(self._match(X), self.n_jobs)
        return leaves if self._model.is_ensemble else leaves[:, 0]

    def get_n_nodes(self) -> int:
        return self._model.n_nodes

    def get_n_leaves(self) -> int:
        return self._model.n_leaves

    def get_depth(self) -> int:
        return max(tree.depth() for tree in self._model.trees)

    def explain(self, row: Any) -> "Explanation":
        """One row's path in words; for an ensemble, what each column adds to the score."""
        from phishtree.render.explanation import explain

        model = self._model
        return explain(model, match_row(row, model.columns, model.named, type(self).__name__))

    def shap_values(self, X: Any) -> np.ndarray:
        """Exact SHAP values: rows by columns by classes, or rows by columns where the model has one score.

        With `expected_value_`, a row's values add up to its probabilities, its number, or boosting's raw scores.
        """
        values = self._model.shap_values(self._match(X), self.n_jobs)
        return values[:, :, 0] if values.shape[2] == 1 else values

    def to_sql(self, output: SqlOutput = "class", dialect: SqlDialect | None = None, label: Any = None) -> str:
        """One SQL expression that gives the class (or the number, for regression), a probability or the leaf.

        The probability is that of the class `label`: by default the second of two, or the predicted one of more.
        With no `dialect`, the SQL is what SQLite, DuckDB and PostgreSQL have in common.
        """
        from phishtree.render.sql import to_sql

        return to_sql(self._model, output, dialect, label)

    def to_onnx(self) -> "ModelProto":
        """An ONNX model with an input for each raw column. It needs the `onnx` extra, and is not for ID3 or C4.5."""
        from phishtree.render.onnx import to_onnx

        return to_onnx(self._model)

    def draw(self, path: str | os.PathLike[str], max_depth: int | None = None, tree: int = 0) -> None:
        """Write an .svg, .png, .pdf, .dot, .html or .txt file. What lies below `max_depth` is folded."""
        from phishtree.render.drawing import draw

        draw(self._model, path, max_depth, tree)

    def to_text(self, max_depth: int | None = None, tree: int = 0) -> str:
        from phishtree.render.text import text_tree

        return text_tree(self._model, max_depth, tree)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `phishtree.load` and the command line."""
        from phishtree.tree.file import save_model

        own = {name: getattr(self, name, None) for name in ("class_weight", "categorical_features")}
        given = {name: _plain(value) for name, value in own.items() if value is not None}
        save_model(replace(self._model, parameters=self._model.parameters | given), path)

    @property
    def feature_importances_(self) -> np.ndarray:
        return self._model.importances()

    @property
    def expected_value_(self) -> np.ndarray | float:
        """What `shap_values` start from: one number a class, or a float where the model has one score."""
        scores = self._model.expected_scores()
        return scores.item() if len(scores) == 1 else scores

    @property
    def n_features_in_(self) -> int:
        return len(self._model.columns)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self._model.named:
            raise AttributeError("feature_names_in_: the training data had no column names")
        return np.array([column.name for column in self._model.columns], object)

    @feature_names_in_.setter
    def feature_names_in_(self, names: None) -> None:
        """shap's KernelExplainer sets this to None on its own copy of a model, to which it then gives bare arrays."""
        if names is not None:
            raise AttributeError("feature_names_in_ comes from the training data, and can only be set to None")
        self.model_ = replace(self._model, named=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """A notebook shows a fitted model's tree."""
        if not hasattr(self, "model_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    @property
    def _repr_html_(self) -> Any:
        from phishtree.render.drawing import notebook_html

        return (lambda: notebook_html(self.model_)) if hasattr(self, "model_") else super()._repr_html_

    @property
    def _model(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")
        return self.model_

    def _match(self, X: Any) -> Table:
        with default_n_jobs(self.n_jobs):
            return match_table(X, self._model.columns, self._model.named, type(self).__name__)

    def _after_fit(self, table: Table, target: Target, settings: Settings, weights: np.ndarray | None) -> None:
        """For results that need the training rows as well as the model."""

    def _chosen_settings(self) -> dict[str, Any]:
        chosen = {name: value for name, value in vars(self).items() if name in _SETTINGS}
        directions: Any = chosen.get("monotonic_cst")
        if hasattr(directions, "tolist"):  # An array, or a pandas Series.
            chosen["monotonic_cst"] = directions.to_dict() if hasattr(directions, "to_dict") else directions.tolist()
        return chosen | {name: value for name, value in self._no_limit.items() if chosen[name] is None}

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Table, Target, Settings, np.ndarray | None]:
        chosen = self._chosen_settings()
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            chosen["random_state"] = int(check_random_state(self.random_state).randint(2**31 - 1))
        if hasattr(chosen.get("cv"), "split") or isinstance(chosen.get("cv"), Iterable):
            del chosen["cv"]  # `fit` turns it into folds.
        if isinstance(chosen.get("scoring"), str):
            chosen["scoring"] = _SCIKIT_LEARN_SCORERS.get(chosen["scoring"], chosen["scoring"])
        settings = Settings(self.algorithm, **chosen)
        with default_n_jobs(self.n_jobs):
            table, target = to_table(X, self.categorical_features), to_target(y, not isinstance(self, Classifier))
        if len(getattr(y, "shape", ())) == 2:
            warnings.warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning, 3)
        return table, target, settings, self._weigh(target, sample_weight)

    def _read_validation(
        self, X_val: Any, y_val: Any, columns: tuple[Column, ...], named: bool, classes: np.ndarray | None
    ) -> tuple[Table, Target] | None:
        if (X_val is None) != (y_val is None):
            raise InputError("X_val and y_val must be given together")
        if X_val is None:
            return None
        with default_n_jobs(self.n_jobs):
            return match_table(X_val, columns, named, type(self).__name__), match_target(y_val, classes)

    def _weigh(self, target: Target, sample_weight: Any) -> np.ndarray | None:
        return None if sample_weight is None else check_weights(sample_weight, len(target))


@dataclass(repr=False, eq=False, kw_only=True)
class Classifier(ClassifierMixin, Estimator):
    class_weight: dict[Any, float] | str | None = None

    def predict_proba(self, X: Any) -> np.ndarray:
        """Rows by classes, in the order of `classes_`."""
        return self._model.predict_proba(self._match(X), self.n_jobs)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @property
    def classes_(self) -> np.ndarray:
        assert self._model.classes is not None
        return self._model.classes

    def _weigh(self, target: Target, sample_weight: Any) -> np.ndarray | None:
        return weigh_classes(target, self.class_weight, super()._weigh(target, sample_weight))


def _plain(value: Any) -> Any:
    return value if isinstance(value, str | dict) else [np.asarray(item).item() for item in value]
