"""Scores for predictions. Classes are given as indices, and `weights` are optional row weights."""

from typing import NamedTuple

import numpy as np

# Log loss takes a smaller probability for this, as scikit-learn does.
LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


class ClassScores(NamedTuple):
    precision: float
    recall: float
    f1: float


class RocCurve(NamedTuple):
    false_positive_rate: np.ndarray
    true_positive_rate: np.ndarray
    area: float


def confusion_matrix(
    actual: np.ndarray, predicted: np.ndarray, n_classes: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Counts by actual class, then predicted class."""
    pairs = actual.astype(np.int64) * n_classes + predicted
    return np.bincount(pairs, weights, n_classes**2).reshape(n_classes, n_classes)


def class_scores(confusion: np.ndarray, positive: int | None = None) -> ClassScores:
    """For the `positive` class, or else the plain mean over the classes that occur or are predicted."""
    if positive is None:
        right, actual, predicted = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
        occurs = actual + predicted > 0
        right, actual, predicted = right[occurs], actual[occurs], predicted[occurs]
    else:
        right, actual, predicted = (
            confusion[positive, positive],
            confusion[positive].sum(),
            confusion[:, positive].sum(),
        )

    def mean_ratio(part: np.ndarray, whole: np.ndarray) -> float:
        return float(np.mean(part / np.where(whole > 0, whole, 1)))

    return ClassScores(
        mean_ratio(right, predicted), mean_ratio(right, actual), mean_ratio(2 * right, actual + predicted)
    )


def is_right(actual: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """For each row, whether its true class is the most probable."""
    return actual == probabilities.argmax(axis=1)


def log_losses(actual: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """For each row, minus the natural logarithm of its true class's probability."""
    return -np.log(np.clip(_true_class_probability(actual, probabilities), LEAST_PROBABILITY, 1))


def brier_scores(actual: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """For each row, the squared error of its probabilities. With two classes it is halved, to count one of them."""
    squares = np.einsum("ij,ij->i", probabilities, probabilities)
    errors = np.maximum(squares - 2 * _true_class_probability(actual, probabilities) + 1, 0)
    return errors / 2 if probabilities.shape[1] == 2 else errors


def _true_class_probability(actual: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """A class beyond the model's has probability 0."""
    is_known = actual < probabilities.shape[1]
    return probabilities[np.arange(len(actual)), np.where(is_known, actual, 0)] * is_known


def roc_curve(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> RocCurve:
    """One point for each distinct score, from the highest down. The area is NaN without both kinds of row."""
    _, rank = np.unique(-scores, return_inverse=True)
    weight = 1 if weights is None else weights
    positives = np.append(0, np.bincount(rank, is_positive * weight).cumsum())
    negatives = np.append(0, np.bincount(rank, ~is_positive * weight).cumsum())
    if not (positives[-1] and negatives[-1]):
        return RocCurve(np.empty(0), np.empty(0), float("nan"))
    true_rate, false_rate = positives / positives[-1], negatives / negatives[-1]
    return RocCurve(false_rate, true_rate, float(np.trapezoid(true_rate, false_rate)))


def roc_auc(actual: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None = None) -> float:
    """With more than two classes, the plain mean of each against the rest. NaN if the rows are all of one class."""
    classes = [index for index in np.unique(actual).tolist() if index < probabilities.shape[1]]
    if classes == [0, 1] and probabilities.shape[1] == 2 and actual.max() == 1:
        classes = [1]  # The two curves mirror each other.
    areas = np.array([roc_curve(actual == index, probabilities[:, index], weights).area for index in classes])
    return float(np.nanmean(areas)) if np.isfinite(areas).any() else float("nan")


def rmse(actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
    return float(np.sqrt(np.average((actual - predicted) ** 2, weights=weights)))


def mae(actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
    return float(np.average(np.abs(actual - predicted), weights=weights))


def r2(actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
    error = rmse(actual, predicted, weights) ** 2
    variance = rmse(actual, np.average(actual, weights=weights), weights) ** 2
    return 1 - error / variance if variance else float(error == 0)
