"""Everything a fit can be told, checked in one place."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from phishtree.runtime.errors import InputError
from phishtree.tree.model import Algorithm

Pruning = Literal["none", "pre", "post", "both", "error", "cost"]
ALGORITHMS: tuple[Algorithm, ...] = get_args(Algorithm)
PRUNINGS: tuple[Pruning, ...] = get_args(Pruning)

_DEFAULTS: dict[str, dict[str, Any]] = {
    "id3": {"pruning": "none", "criterion": "entropy", "min_samples_leaf": 1},
    "c45": {"pruning": "error", "criterion": "entropy", "min_samples_leaf": 2},
    "cart": {"pruning": "cost", "min_samples_leaf": 1},
    "forest": {"pruning": "none", "min_samples_leaf": 1, "n_estimators": 100, "max_features": "sqrt"},
    "boosted": {"pruning": "none", "min_samples_leaf": 1, "n_estimators": 1000, "max_depth": 8, "max_features": 0.33},
}


@dataclass(frozen=True)
class Settings:
    """None stands for the algorithm's own default. docs/python.md says what each setting means."""

    algorithm: Algorithm = "cart"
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
    confidence: float = 0.25
    validation_fraction: float | None = None
    n_estimators: int | None = None
    bootstrap: bool = True
    learning_rate: float = 0.1
    l2_regularization: float = 1.0
    early_stopping: bool = True
    n_iter_no_change: int = 20
    n_jobs: int | None = None
    random_state: int = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            default = getattr(Settings, name)
            if value is not default and not _RULES[name][0](value):
                wanted = _RULES[name][1]
                raise InputError(f"{name} must be {wanted}{', or None' * (default is None)}; got {value!r}")
        if self.algorithm in ("forest", "boosted") and self.pruning not in (None, "none"):
            raise InputError(f"pruning={self.pruning!r} is for single trees; {self.algorithm} models are not pruned")
        for name, value in _DEFAULTS[self.algorithm].items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, value)
        if self.ccp_alpha and self.pruning != "cost":
            raise InputError(f"ccp_alpha={self.ccp_alpha!r} needs pruning='cost', but pruning is {self.pruning!r}")


_WHOLE, _REAL = int | np.integer, float | np.floating
Rule = tuple[Callable[[Any], bool], str]


def _is_whole(value: Any) -> bool:
    return isinstance(value, _WHOLE) and not isinstance(value, bool)


def _is_fraction(value: Any) -> bool:
    return isinstance(value, _REAL) and bool(0 < value <= 1)


def _one_of(*choices: str) -> Rule:
    return lambda value: isinstance(value, str) and value in choices, "one of " + ", ".join(map(repr, choices))


def _whole(least: int) -> Rule:
    return lambda value: _is_whole(value) and value >= least, f"a whole number of at least {least}"


def _number(accepts: Callable[[Any], bool], wanted: str) -> Rule:
    return (
        lambda value: (_is_whole(value) or isinstance(value, _REAL)) and accepts(value),
        wanted,
    )


def _either(*rules: Rule) -> Rule:
    return lambda value: any(accepts(value) for accepts, _ in rules), ", or ".join(wanted for _, wanted in rules)


_FLAG: Rule = (lambda value: isinstance(value, bool | np.bool_), "True or False")
_FRACTION: Rule = (_is_fraction, "a fraction above 0 and up to 1.0")
_NOT_NEGATIVE = _number(lambda value: 0 <= value < math.inf, "a number of at least 0")
_RULES: dict[str, Rule] = {
    "algorithm": _one_of(*ALGORITHMS),
    "pruning": _one_of(*PRUNINGS),
    "criterion": _one_of("gini", "entropy", "log_loss", "squared_error"),
    "multiway": _FLAG,
    "max_depth": _whole(1),
    "max_leaf_nodes": _whole(2),
    "min_samples_split": _either(_whole(2), _FRACTION),
    "min_samples_leaf": _either(_whole(1), _FRACTION),
    "min_weight_fraction_leaf": _number(lambda value: 0 <= value <= 0.5, "a number from 0 to 0.5"),
    "min_impurity_decrease": _NOT_NEGATIVE,
    "max_features": _either(_whole(1), _FRACTION, _one_of("sqrt", "log2")),
    "ccp_alpha": _NOT_NEGATIVE,
    "confidence": _number(lambda value: 1e-9 <= value <= 0.5, "a number above 0 and up to 0.5"),
    "validation_fraction": _number(lambda value: 0 < value < 1, "a number between 0 and 1"),
    "n_estimators": _whole(1),
    "bootstrap": _FLAG,
    "learning_rate": _number(lambda value: 0 < value < math.inf, "a number above 0"),
    "l2_regularization": _NOT_NEGATIVE,
    "early_stopping": _FLAG,
    "n_iter_no_change": _whole(1),
    "n_jobs": (lambda value: _is_whole(value) and value != 0, "a whole number other than 0"),
    "random_state": _whole(0),
}
