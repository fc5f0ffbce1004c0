"""How good a classifier's probabilities are, and whether they beat the base rate."""

import math
from typing import Any, NamedTuple

import numpy as np

from phishtree.learn import metrics

# An AUC this many standard errors above 0.5 is not put down to chance.
CLEARLY_ABOVE_CHANCE = 2.5


class ProbabilityScores(NamedTuple):
    """`baseline_log_loss` is that of giving every row the classes' overall rates.

    A model `beats_base_rate` if its log loss or Brier score is lower than the base rate's by more than one standard
    error. Log loss alone would condemn an accurate tree for a few probabilities of 0.
    `auc_above_chance` is how far the AUC is above 0.5, in standard errors of a random ranking.
    """

    roc_auc: float | None
    log_loss: float
    baseline_log_loss: float
    brier_score: float
    beats_base_rate: bool
    auc_above_chance: float

    def figures(self) -> dict[str, Any]:
        """Those that are reported."""
        return {name: value for name, value in self._asdict().items() if name != "auc_above_chance"}

    def warning(self, subject: str = "This model") -> str | None:
        if self.beats_base_rate or self.roc_auc is None:  # Rows of one class have a base rate that nothing can beat.
            return None
        losses = f"log loss {self.log_loss:.3f} against {self.baseline_log_loss:.3f}"
        if self.log_loss < self.baseline_log_loss:
            losses += ", within one standard error"
        if self.auc_above_chance > CLEARLY_ABOVE_CHANCE:
            return (
                f"{subject} ranks rows better than chance, "
                f"but its probabilities are no better than the base rate ({losses})."
            )
        return f"{subject} does no better than the base rate ({losses})."


def score_probabilities(
    actual: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None = None, folds: np.ndarray | None = None
) -> ProbabilityScores:
    """`folds` says which model gave each row's probabilities, if they come from cross-validation."""
    class_weights = np.bincount(actual, weights, probabilities.shape[1])
    base_rates = class_weights / class_weights.sum()
    baseline = np.broadcast_to(base_rates, (len(actual), len(base_rates)))
    losses = metrics.log_losses(actual, probabilities)
    baseline_losses = metrics.log_losses(actual, baseline)
    errors = metrics.brier_scores(actual, probabilities)
    baseline_errors = metrics.brier_scores(actual, baseline)
    if probabilities.shape[1] == 2 < len(base_rates):  # Labels new to the model must not change the scale.
        baseline_errors /= 2
    auc = cross_validated_auc(actual, probabilities, weights, folds)
    return ProbabilityScores(
        roc_auc=None if math.isnan(auc) else auc,
        log_loss=float(np.average(losses, weights=weights)),
        baseline_log_loss=float(np.average(baseline_losses, weights=weights)),
        brier_score=float(np.average(errors, weights=weights)),
        beats_base_rate=_is_lower(losses, baseline_losses, weights) or _is_lower(errors, baseline_errors, weights),
        auc_above_chance=0.0 if math.isnan(auc) else (auc - 0.5) / _chance_standard_error(actual),
    )


def _is_lower(losses: np.ndarray, others: np.ndarray, weights: np.ndarray | None) -> bool:
    """By more than the standard error of the rows' differences."""
    gains = others - losses
    mean_gain = np.average(gains, weights=weights)
    standard_error = math.sqrt(np.average((gains - mean_gain) ** 2, weights=weights) / len(gains))
    return bool(mean_gain > standard_error + 1e-12)


def cross_validated_auc(
    actual: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None, folds: np.ndarray | None
) -> float:
    """The mean over the folds, because different models' probabilities are not on one scale.

    If most folds hold only one class, the rows are pooled instead.
    """
    if folds is not None:
        by_fold = np.array(
            [
                metrics.roc_auc(actual[rows], probabilities[rows], None if weights is None else weights[rows])
                for rows in (folds == fold for fold in np.unique(folds))
            ]
        )
        if np.isfinite(by_fold).mean() > 0.5:
            return float(np.nanmean(by_fold))
    return metrics.roc_auc(actual, probabilities, weights)


def _chance_standard_error(actual: np.ndarray) -> float:
    """Of a random ranking's AUC, by the Mann-Whitney formula. Several classes' AUCs are averaged."""
    sizes = np.bincount(actual)
    sizes = sizes[sizes > 0]
    variances = (len(actual) + 1) / (12 * sizes * (len(actual) - sizes))
    return math.sqrt(variances.mean() / (len(sizes) - 1))
