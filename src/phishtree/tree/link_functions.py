"""Link functions, which say what a model's raw scores mean."""

from collections.abc import Callable
from typing import Literal

import numpy as np

LinkFunction = Literal["identity", "logistic", "softmax", "log"]


def inverse_link(link_function: LinkFunction, scores: np.ndarray) -> np.ndarray:
    """Raw scores (rows by outputs) as class probabilities or predicted numbers."""
    return _INVERSES[link_function](scores)


def _logistic(log_odds: np.ndarray) -> np.ndarray:
    """The one output is the log-odds of the second class. Unlike exp, tanh cannot overflow."""
    second = 0.5 + 0.5 * np.tanh(0.5 * log_odds)
    return np.hstack([1 - second, second])


def _softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


_INVERSES: dict[LinkFunction, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda scores: scores,
    "logistic": _logistic,
    "softmax": _softmax,
    "log": np.exp,
}
