"""Everything a fit can be told, checked in one place."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from phishtree.learn.algorithms import TRAITS, Traits
from phishtree.learn.criteria import CRITERIA
from phishtree.runtime.errors import InputError
from phishtree.tree.algorithms import DEFAULT_ALGORITHM, Algorithm, Pruning, RegressionLoss, Scoring, Search

PRUNINGS: tuple[Pruning, ...] = get_args(Pruning)


@dataclass(frozen=True)
class Settings:
    """None stands for the algorithm's own default. docs/python.md says what each setting means."""

    algorithm: Algorithm = DEFAULT_ALGORITHM
    pruning: Pruning | None = None
    criterion: str | None = None
    multiway: bool = False
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float | None = None
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_features: int | float | str | None = None
    ccp_alpha: float | None = None
    scoring: Scoring | None = None
    cv: int | None = None
    smoothing: float | None = None
    confidence: float = 0.25
    keep_on_tie: bool = False
    validation_fraction: float | None = None
    n_estimators: int | None = None
    bootstrap: bool = True
    learning_rate: float = 0.1
    l2_regularization: float = 1.0
    loss: RegressionLoss | None = None
    quantile: float = 0.5
    max_bins: int = 255
    subsample: float = 1.0
    monotonic_cst: Any = None
    early_stopping: bool | Literal["auto"] = "auto"
    n_iter_no_change: int = 20
    search: Search | None = None
    time_limit: float | None = None
    n_jobs: int | None = None
    random_state: int = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            default, constraint = getattr(Settings, name), _CONSTRAINTS[name]
            if value is not default and not constraint.accepts(value):
                or_none = ", or None" if default is None else ""
                raise InputError(f"{name} must be {constraint.wanted}{or_none}; got {value!r}")
            if isinstance(value, np.generic):  # Small NumPy integers would overflow in arithmetic.
                object.__setattr__(self, name, float(value) if _is_float(value) else value.item())
        if not self.traits.is_pruned and self.pruning not in (None, "none"):
            raise InputError(
                f"pruning={self.pruning!r} is for id3, c45 and cart; {self.algorithm} models are not pruned"
            )
        for name, value in self.traits.defaults.items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, value)
        if self.loss is not None and not self.traits.takes_loss:
            raise InputError(f"loss={self.loss!r} is for boosted models, not {self.algorithm}")
        if self.traits.takes_loss and self.criterion is not None and CRITERIA[self.criterion].is_regression:
            raise InputError(f"criterion is for cart and forest; boosting takes loss={self.criterion!r}")
        if self.quantile != Settings.quantile and self.loss != "quantile":
            raise InputError(f"quantile={self.quantile!r} needs loss='quantile'")
        if self.algorithm != "optimal" and (self.search or self.time_limit):
            raise InputError(f"search and time_limit are for the algorithm 'optimal', not {self.algorithm!r}")
        if self.algorithm == "optimal" and self.multiway:
            raise InputError("an optimal tree has two branches at each split, so it cannot be multiway")
        if self.ccp_alpha and self.pruning != "cost":
            raise InputError(f"ccp_alpha={self.ccp_alpha!r} needs pruning='cost', but pruning is {self.pruning!r}")
        if self.keep_on_tie and self.pruning not in ("post", "both"):
            raise InputError(f"keep_on_tie needs pruning 'post' or 'both', but pruning is {self.pruning!r}")
        if self.scoring == "roc_auc" and self.pruning in ("pre", "post", "both"):
            raise InputError(f"pruning={self.pruning!r} judges one node at a time, which scoring='roc_auc' cannot")

    @property
    def traits(self) -> Traits:
        return TRAITS[self.algorithm]

    @property
    def is_multiway(self) -> bool:
        return self.traits.is_multiway or bool(self.multiway)

    @property
    def is_textbook(self) -> bool:
        """Whether the tree is the published algorithm's, with none of our guards against overfitting."""
        is_full_tree = self.traits.is_pruned and self.pruning == "none"
        return self.traits.is_textbook or is_full_tree or self.ccp_alpha is not None

    @property
    def pruning_score(self) -> Scoring:
        """What pruning judges classes by. Only CART's own pruning departs from the textbooks' count of errors."""
        return self.scoring or ("brier" if self.pruning == "cost" and not self.is_textbook else "accuracy")

    @property
    def uses_validation(self) -> bool:
        if self.traits.stops_early:
            return bool(self.early_stopping)
        return self.pruning in ("pre", "post", "both") or (self.pruning == "cost" and self.ccp_alpha is None)

    @property
    def held_out_fraction(self) -> float:
        return self.validation_fraction or self.traits.validation_fraction

    @property
    def weights_are_cases(self) -> bool:
        return self.traits.weights_are_cases or self.pruning == "error"

    def seed(self, tree: int = 0) -> int:
        """Seeds lie far apart, since a tree's root draws its columns from the numbers that follow its seed."""
        return (int(self.random_state) * 0x9E3779B97F4A7C15 + (tree << 32)) % 2**62

    def to_parameters(self) -> dict[str, Any]:
        """What sets this fit apart, as plain values for the model to keep. Threads never change the result."""
        return {
            name: value
            for name, value in vars(self).items()
            if value != getattr(Settings, name) and name not in ("algorithm", "n_jobs")
        }


class _Constraint(NamedTuple):
    accepts: Callable[[Any], bool]
    wanted: str


def _is_whole(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def _is_float(value: Any) -> bool:
    return isinstance(value, float | np.floating)


def _one_of(*choices: str) -> _Constraint:
    wanted = "one of " + ", ".join(map(repr, choices))
    return _Constraint(lambda value: isinstance(value, str) and value in choices, wanted)


def _whole(least: int) -> _Constraint:
    return _Constraint(lambda value: _is_whole(value) and value >= least, f"a whole number of at least {least}")


def _number(accepts: Callable[[Any], bool], wanted: str) -> _Constraint:
    return _Constraint(lambda value: (_is_whole(value) or _is_float(value)) and accepts(value), wanted)


def _either(*constraints: _Constraint) -> _Constraint:
    wanted = ", or ".join(each.wanted for each in constraints)
    return _Constraint(lambda value: any(each.accepts(value) for each in constraints), wanted)


_FLAG = _Constraint(lambda value: isinstance(value, bool | np.bool_), "True or False")
_FRACTION = _Constraint(lambda value: _is_float(value) and bool(0 < value <= 1), "a fraction above 0 and up to 1.0")
_NOT_NEGATIVE = _number(lambda value: 0 <= value < math.inf, "a number of at least 0")
_CONSTRAINTS = {
    "algorithm": _one_of(*TRAITS),
    "pruning": _one_of(*PRUNINGS),
    "criterion": _one_of(*CRITERIA),
    "multiway": _FLAG,
    "max_depth": _whole(1),
    "max_leaf_nodes": _whole(2),
    "min_samples_split": _either(_whole(2), _FRACTION),
    "min_samples_leaf": _either(_whole(1), _FRACTION),
    "min_weight_fraction_leaf": _number(lambda value: 0 <= value <= 0.5, "a number from 0 to 0.5"),
    "min_impurity_decrease": _NOT_NEGATIVE,
    "max_features": _either(_whole(1), _FRACTION, _one_of("sqrt", "log2", "auto")),
    "ccp_alpha": _NOT_NEGATIVE,
    "scoring": _one_of(*get_args(Scoring)),
    "cv": _whole(2),
    "smoothing": _NOT_NEGATIVE,
    "confidence": _number(lambda value: 1e-9 <= value <= 0.5, "a number above 0 and up to 0.5"),
    "validation_fraction": _number(lambda value: 0 < value < 1, "a number between 0 and 1"),
    "n_estimators": _whole(1),
    "keep_on_tie": _FLAG,
    "bootstrap": _FLAG,
    "learning_rate": _number(lambda value: 0 < value < math.inf, "a number above 0"),
    "l2_regularization": _NOT_NEGATIVE,
    "loss": _one_of(*get_args(RegressionLoss)),
    "quantile": _number(lambda value: 0 < value < 1, "a number between 0 and 1"),
    "max_bins": _Constraint(lambda value: _is_whole(value) and 2 <= value <= 255, "a whole number from 2 to 255"),
    "subsample": _number(lambda value: 0 < value <= 1, "a number above 0 and up to 1"),
    "monotonic_cst": _Constraint(lambda value: isinstance(value, dict | list | tuple), "a dict or a list"),
    "early_stopping": _either(_FLAG, _one_of("auto")),
    "n_iter_no_change": _whole(1),
    "search": _one_of(*get_args(Search)),
    "time_limit": _number(lambda value: 0 < value < math.inf, "a number of seconds above 0"),
    "n_jobs": _Constraint(lambda value: _is_whole(value) and value != 0, "a whole number other than 0"),
    "random_state": _whole(0),
}
