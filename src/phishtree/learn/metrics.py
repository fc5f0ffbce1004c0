"""Scores for predictions. Classes are given as indices."""

from typing import NamedTuple

import numpy as np


class ClassScores(NamedTuple):
    precision: float
    recall: float
    f1: float


class RocCurve(NamedTuple):
    false_alarms: np.ndarray
    caught: np.ndarray
    area: float


def accuracy(actual: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean(actual == predicted))


def confusion_matrix(actual: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """Counts by actual class, then predicted class."""
    pairs = actual.astype(np.int64) * n_classes + predicted
    return np.bincount(pairs, minlength=n_classes**2).reshape(n_classes, n_classes)


def class_scores(confusion: np.ndarray, positive: int | None = None) -> ClassScores:
    """For the `positive` class, or else the plain mean over the classes that occur or are predicted."""
    right, actual, predicted = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    chosen = actual + predicted > 0 if positive is None else [positive]
    shares = (
        right / np.maximum(predicted, 1),
        right / np.maximum(actual, 1),
        2 * right / np.maximum(actual + predicted, 1),
    )
    return ClassScores(*(float(share[chosen].mean()) for share in shares))


def roc_curve(is_positive: np.ndarray, scores: np.ndarray) -> RocCurve:
    """One point for each distinct score, from the highest down. The area is NaN without both kinds of row."""
    _, rank = np.unique(-scores, return_inverse=True)
    caught, false_alarms = (np.append(0, np.bincount(rank, rows).cumsum()) for rows in (is_positive, ~is_positive))
    if not (caught[-1] and false_alarms[-1]):
        return RocCurve(np.empty(0), np.empty(0), float("nan"))
    caught, false_alarms = caught / caught[-1], false_alarms / false_alarms[-1]
    return RocCurve(false_alarms, caught, float(np.trapezoid(caught, false_alarms)))


def rmse(actual: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.sqrt(np.mean((actual - predicted) ** 2)))


def mae(actual: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean(np.abs(actual - predicted)))


def r2(actual: np.ndarray, predicted: np.ndarray) -> float:
    error, variance = rmse(actual, predicted) ** 2, float(np.var(actual))
    return 1 - error / variance if variance else float(error == 0)
