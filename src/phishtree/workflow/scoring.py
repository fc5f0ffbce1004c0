"""How good a model's predictions are, on held-out folds or on another file."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import polars as pl

from phishtree.learn import metrics
from phishtree.table.typed import Target
from phishtree.workflow.predicting import Predictor
from phishtree.workflow.probability_scores import score_probabilities


@dataclass(frozen=True)
class ClassReport:
    label: Any
    rows: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Scores:
    """Either the figures for classes or those for a quantity; the others are None.

    `baseline` is the commonest class's share. Precision, recall and F1 are plain means over the classes.
    `confusion` counts rows by actual class, then predicted class. It and `rows` are counts; the scores take row
    weights into account. `warning` is a sentence, if the model does no better than the base rate or the mean.
    """

    rows: int
    accuracy: float | None = None
    baseline: float | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    roc_auc: float | None = None
    log_loss: float | None = None
    baseline_log_loss: float | None = None
    brier_score: float | None = None
    classes: list[ClassReport] = field(default_factory=list)
    confusion: list[list[int]] = field(default_factory=list)
    r2: float | None = None
    rmse: float | None = None
    mae: float | None = None
    beats_base_rate: bool | None = None
    warning: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value not in (None, [])}


def score(
    target: Target, predictions: np.ndarray, weights: np.ndarray | None = None, folds: np.ndarray | None = None
) -> Scores:
    """`predictions` is rows by outputs: the probabilities of the classes, or the predicted number.

    `folds` says which model predicted each row, if they come from cross-validation.
    """
    actual = target.values
    if target.classes is None:
        return _score_numbers(actual, predictions[:, 0], weights)
    predicted = predictions.argmax(axis=1)
    counts = metrics.confusion_matrix(actual, predicted, len(target.classes))
    confusion = counts if weights is None else metrics.confusion_matrix(actual, predicted, len(counts), weights)
    of_probabilities = score_probabilities(actual, predictions, weights, folds)
    return Scores(
        rows=len(actual),
        accuracy=float(confusion.trace() / confusion.sum()),
        baseline=float(confusion.sum(axis=1).max() / confusion.sum()),
        **metrics.class_scores(confusion)._asdict(),
        **of_probabilities.figures(),
        warning=of_probabilities.warning(),
        classes=[
            ClassReport(label, int(counts[index].sum()), *metrics.class_scores(confusion, index))
            for index, label in enumerate(target.classes.tolist())
        ],
        confusion=counts.tolist(),
    )


def _score_numbers(actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None) -> Scores:
    r2 = metrics.r2(actual, predicted, weights)
    beats_mean = r2 > 1e-9
    return Scores(
        rows=len(actual),
        r2=r2,
        rmse=metrics.rmse(actual, predicted, weights),
        mae=metrics.mae(actual, predicted, weights),
        beats_base_rate=beats_mean,
        warning=None if beats_mean else "This model does no better than always predicting the mean.",
    )


def evaluate_file(
    predictor: Predictor, target: str | None = None, relabel: Callable[[pl.Series], pl.Series] | None = None
) -> Scores:
    """Score a model on a labelled file. `relabel` translates the file's labels to the model's classes."""
    predictions = []
    parts = []
    for table, labels in predictor.labelled_batches(target):
        predictions.append(predictor.model.predict_proba(table))
        parts.append(labels)
    labels = pl.concat(parts)
    if relabel and predictor.model.classes is not None:
        labels = relabel(labels)
    return score(predictor.match_labels(labels), np.concatenate(predictions))
