"""One algorithm with one pruning, and its cross-validated scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from phishtree.learn import metrics
from phishtree.learn.settings import Settings
from phishtree.workflow.cross_validation import HeldOutPredictions
from phishtree.workflow.probability_scores import ProbabilityScores, score_probabilities


class Scorer(NamedTuple):
    """A score by which the study can choose its tree. `measure` takes true classes, probabilities and weights."""

    title: str
    measure: Callable[[np.ndarray, np.ndarray, np.ndarray | None], float]
    is_loss: bool = False
    format: str = ".4f"


def _mean_of(by_row: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Callable[..., float]:
    return lambda actual, probabilities, weights: float(np.average(by_row(actual, probabilities), weights=weights))


SCORERS = {
    "brier": Scorer("Brier score", _mean_of(metrics.brier_scores), is_loss=True),
    "log_loss": Scorer("log loss", _mean_of(metrics.log_losses), is_loss=True, format=".3f"),
    "roc_auc": Scorer("AUC", metrics.roc_auc, format=".3f"),
    "accuracy": Scorer("accuracy", _mean_of(metrics.is_right), format=".2%"),
}


class Estimate(NamedTuple):
    """A score over all held-out rows, and the standard error of the mean of the folds' scores."""

    value: float
    standard_error: float


class HeldOutScores(NamedTuple):
    """`deciding` is the score that chooses the tree. `nodes` is the mean size of the folds' models."""

    accuracy: Estimate
    deciding: Estimate
    of_classes: metrics.ClassScores
    of_probabilities: ProbabilityScores
    nodes: float

    def to_dict(self, prefix: str = "") -> dict[str, Any]:
        figures = {
            "accuracy": self.accuracy.value,
            **self.of_classes._asdict(),
            "standard_error": self.accuracy.standard_error,
            **self.of_probabilities.figures(),
            "score": self.deciding.value,
            "score_standard_error": self.deciding.standard_error,
        }
        return {prefix + name: value for name, value in figures.items()}


@dataclass(frozen=True)
class Candidate:
    """Scores on random folds and on unseen rows, and the size of the model that the whole table gives."""

    settings: Settings
    random: HeldOutScores
    unseen: HeldOutScores
    nodes: int
    leaves: int
    is_ensemble: bool

    def to_dict(self) -> dict[str, Any]:
        return {
            "algorithm": self.settings.algorithm,
            "pruning": self.settings.pruning,
            "max_leaf_nodes": self.settings.max_leaf_nodes,
            **self.random.to_dict(),
            **self.unseen.to_dict("unseen_"),
            "nodes": self.nodes,
            "leaves": self.leaves,
            "mean_fold_nodes": self.random.nodes,
            "ensemble": self.is_ensemble,
        }


def score_held_out(held_out: HeldOutPredictions, scorer: Scorer, positive: int | None) -> HeldOutScores:
    actual, probabilities, weights = held_out.target.values, held_out.predictions, held_out.weights
    confusion = metrics.confusion_matrix(actual, probabilities.argmax(axis=1), probabilities.shape[1], weights)
    of_probabilities = score_probabilities(actual, probabilities, weights, held_out.folds)
    deciding = _estimate(held_out, scorer)
    if scorer is SCORERS["roc_auc"]:  # Unlike the other scores, it is not pooled over the folds.
        deciding = deciding._replace(value=0.5 if of_probabilities.roc_auc is None else of_probabilities.roc_auc)
    return HeldOutScores(
        accuracy=_estimate(held_out, SCORERS["accuracy"]),
        deciding=deciding,
        of_classes=metrics.class_scores(confusion, positive),
        of_probabilities=of_probabilities,
        nodes=float(np.mean(held_out.nodes)),
    )


def _estimate(held_out: HeldOutPredictions, scorer: Scorer) -> Estimate:
    def measure(rows: np.ndarray | slice) -> float:
        weights = None if held_out.weights is None else held_out.weights[rows]
        return scorer.measure(held_out.target.values[rows], held_out.predictions[rows], weights)

    by_fold = np.array([measure(held_out.folds == fold) for fold in np.unique(held_out.folds)])
    by_fold = by_fold[np.isfinite(by_fold)]  # A fold of one class has no AUC.
    standard_error = by_fold.std(ddof=1) / np.sqrt(len(by_fold)) if len(by_fold) > 1 else 0.0
    return Estimate(measure(slice(None)), float(standard_error))
