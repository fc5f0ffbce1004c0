"""How good a model's predictions are, on held-out folds or on another file."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import polars as pl

from phishtree.learn import metrics
from phishtree.table.typed import Target
from phishtree.workflow.predicting import Predictor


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
    `confusion` counts rows by actual class, then predicted class.
    """

    rows: int
    accuracy: float | None = None
    baseline: float | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    roc_auc: float | None = None
    classes: list[ClassReport] = field(default_factory=list)
    confusion: list[list[int]] = field(default_factory=list)
    r2: float | None = None
    rmse: float | None = None
    mae: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value not in (None, [])}


def score(target: Target, predictions: np.ndarray) -> Scores:
    """`predictions` is rows by outputs: the probabilities of the classes, or the predicted number."""
    actual = target.values
    if target.classes is None:
        pair = actual, predictions[:, 0]
        return Scores(len(actual), r2=metrics.r2(*pair), rmse=metrics.rmse(*pair), mae=metrics.mae(*pair))
    predicted = predictions.argmax(axis=1)
    confusion = metrics.confusion_matrix(actual, predicted, len(target.classes))
    sizes = confusion.sum(axis=1).tolist()
    two_classes = len(sizes) == predictions.shape[1] == 2 and all(sizes)
    return Scores(
        len(actual),
        metrics.accuracy(actual, predicted),
        max(sizes) / len(actual),
        *metrics.class_scores(confusion),
        roc_auc=metrics.roc_curve(actual == 1, predictions[:, 1]).area if two_classes else None,
        classes=[
            ClassReport(label, sizes[at], *metrics.class_scores(confusion, at))
            for at, label in enumerate(target.classes.tolist())
        ],
        confusion=confusion.tolist(),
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
