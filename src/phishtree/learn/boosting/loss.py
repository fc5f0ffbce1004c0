"""What boosting minimises. `gradients.py` has each loss's derivatives, under its `code`."""

from abc import ABC, abstractmethod

import numpy as np

from phishtree.learn.settings import Settings
from phishtree.runtime.errors import InputError
from phishtree.table.typed import Target
from phishtree.tree.link_functions import LinkFunction

SQUARED_ERROR, PINBALL, POISSON, BINOMIAL, MULTINOMIAL = range(5)
SMALLEST_SHARE = 1e-15
# The least sum of hessians in a leaf (XGBoost's `min_child_weight`).
MIN_LEAF_HESSIAN = 0.1
# For a quantile, a leaf must expect this many rows on either side of it, unless that takes more than this share of all.
TAIL_ROWS = 10
LARGEST_LEAF_MINIMUM = 0.05


class Loss(ABC):
    """Raw scores are arrays of outputs by rows, and targets are floats: a number, or a class's index."""

    code: int
    link_function: LinkFunction = "identity"
    n_outputs = 1
    quantile = 0.5
    hessian_scale = 1.0  # What a hessian of 1 stands for, in the settings that are measured in hessians.
    min_improvement = 1e-7  # A round must lower the validation loss by this share of it.

    def min_leaf_hessian(self, total_weight: float) -> float:
        return MIN_LEAF_HESSIAN * self.hessian_scale

    def correction(self, targets: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> float:
        """What to add to every score, going by these held-out rows."""
        return 0.0

    @abstractmethod
    def baseline(self, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """The best constant raw scores."""

    @abstractmethod
    def of_rows(self, targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Each row's loss, which is 0 for a perfect prediction."""


class SquaredError(Loss):
    code = SQUARED_ERROR

    def baseline(self, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.array([np.average(targets, weights=weights)])

    def of_rows(self, targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return 0.5 * (targets - scores[0]) ** 2


class PinballLoss(Loss):
    """Least at a quantile of the target. For the median it is half the absolute error."""

    code = PINBALL
    min_improvement = 1e-14  # One wild target, such as 999999999 for unknown, can be nearly all of the loss.

    def __init__(self, quantile: float) -> None:
        self.quantile = quantile

    def min_leaf_hessian(self, total_weight: float) -> float:
        return min(TAIL_ROWS / min(self.quantile, 1 - self.quantile), LARGEST_LEAF_MINIMUM * total_weight)

    def correction(self, targets: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> float:
        """Fitted quantiles lie too near the median for new rows, whose residuals are wider than those in training."""
        if self.quantile == 0.5 or len(targets) * min(self.quantile, 1 - self.quantile) < TAIL_ROWS:
            return 0.0
        return self.baseline(targets - scores[0], weights).item()

    def baseline(self, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.quantile(targets, [self.quantile], method="inverted_cdf", weights=weights)

    def of_rows(self, targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
        residuals = targets - scores[0]
        return residuals * (self.quantile - (residuals < 0))


class PoissonLoss(Loss):
    code = POISSON
    link_function = "log"

    def __init__(self, targets: np.ndarray) -> None:
        """Hessians are expected counts. Where the targets are rates below 1, the smallest stands for one count."""
        self.hessian_scale = float(targets.min(where=targets > 0, initial=1.0))

    def baseline(self, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.log([np.average(targets, weights=weights) or SMALLEST_SHARE])

    def of_rows(self, targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Half the deviance."""
        log_targets = np.log(np.where(targets > 0, targets, 1.0))
        return np.exp(scores[0]) - targets + targets * (log_targets - scores[0])


class BinomialLoss(Loss):
    """Log loss for two classes. The one raw score is the second class's log-odds."""

    code = BINOMIAL
    link_function = "logistic"

    def baseline(self, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.diff(_log_shares(targets, weights, 2))

    def of_rows(self, targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
        log_odds = scores[0]
        return np.log1p(np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0) - targets * log_odds


class MultinomialLoss(Loss):
    """Log loss with one raw score for each class."""

    code = MULTINOMIAL
    link_function = "softmax"

    def __init__(self, n_classes: int) -> None:
        self.n_outputs = n_classes

    def baseline(self, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return _log_shares(targets, weights, self.n_outputs)

    def of_rows(self, targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
        scores = scores - scores.max(axis=0)
        return np.log(np.exp(scores).sum(axis=0)) - scores[targets.astype(np.intp), np.arange(len(targets))]


def loss_for(settings: Settings, target: Target) -> Loss:
    if target.classes is not None:
        if settings.loss is not None:
            raise InputError(f"loss={settings.loss!r} predicts a number, but {target.name!r} holds classes")
        return MultinomialLoss(len(target.classes)) if len(target.classes) > 2 else BinomialLoss()
    if settings.loss == "poisson":
        if target.values.min() < 0:
            raise InputError(f"loss='poisson' needs counts, but {target.name!r} goes down to {target.values.min():g}")
        return PoissonLoss(target.values)
    if settings.loss == "quantile":
        return PinballLoss(float(settings.quantile))
    return PinballLoss(0.5) if settings.loss == "absolute_error" else SquaredError()


def _log_shares(targets: np.ndarray, weights: np.ndarray | None, n_classes: int) -> np.ndarray:
    totals = np.bincount(targets.astype(np.intp), weights, n_classes)
    return np.log(np.maximum(totals / totals.sum(), SMALLEST_SHARE))
