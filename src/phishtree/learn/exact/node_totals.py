"""Add up the rows of a row range."""

import numpy as np

from phishtree.learn.exact.sample import ROW_BITS, Sample, label_of
from phishtree.learn.kernel_types import Floats, Record
from phishtree.learn.simd.masked import masked_load
from phishtree.learn.simd.reductions import extract_lane, prefix_sum
from phishtree.learn.simd.vectors import WIDTH, broadcast, where
from phishtree.runtime.kernels import inlined


@inlined
def total_classes(sample: Sample, rows: Record, class_weights: np.ndarray) -> None:
    """Fill in each class's weight within the range `rows`."""
    items, n_rows, weighted = sample.rows[rows.start :], rows.n_rows, sample.weighted
    weights = sample.weights[rows.start :]
    if sample.n_outputs == 2 and not weighted:
        n_second = 0
        for position in range(n_rows):
            n_second += label_of(items[position])
        class_weights[0], class_weights[1] = n_rows - n_second, n_second
    elif sample.n_outputs == 2:
        first = second = broadcast(0.0)
        for start in range(0, n_rows, WIDTH):
            lanes = (1 << min(n_rows - start, WIDTH)) - 1
            row_weights = masked_load(weights, start, lanes)
            is_second = masked_load(items, start, lanes) >= 2.0**ROW_BITS
            first = first + where(is_second, 0.0, row_weights)
            second = second + where(is_second, row_weights, 0.0)
        class_weights[0], class_weights[1] = _horizontal_sum(first), _horizontal_sum(second)
    else:
        for label in range(sample.n_outputs):
            class_weights[label] = 0.0
        for position in range(n_rows):
            class_weights[label_of(items[position])] += weights[position] if weighted else 1.0


@inlined
def weight_and_errors(class_weights: np.ndarray) -> tuple[float, float]:
    """The total weight, and the part of it outside the heaviest class."""
    weight = heaviest = 0.0
    for label in range(len(class_weights)):
        weight += class_weights[label]
        heaviest = max(heaviest, class_weights[label])
    return weight, weight - heaviest


@inlined
def total_targets(sample: Sample, rows: Record) -> tuple[float, float, float]:
    """The weight, the mean and the squared error within the range `rows`. The error is 0 only if all are equal."""
    targets, n_rows, weighted = sample.targets[rows.start :], rows.n_rows, sample.weighted
    weights = sample.weights[rows.start :]
    origin = targets[0]  # Measuring from a target keeps precision, and makes the mean of equal targets exact.
    weight_lanes = total_lanes = square_lanes = broadcast(0.0)
    for start in range(0, n_rows, WIDTH):
        lanes = (1 << min(n_rows - start, WIDTH)) - 1
        if weighted:
            row_weights = masked_load(weights, start, lanes)
        else:
            row_weights = where(prefix_sum(broadcast(1.0)) > n_rows - start, 0.0, 1.0)
        distances = masked_load(targets, start, lanes) - origin
        weight_lanes = weight_lanes + row_weights
        total_lanes = total_lanes + row_weights * distances
        square_lanes = square_lanes + row_weights * distances * distances
    weight, total, squares = _horizontal_sum(weight_lanes), _horizontal_sum(total_lanes), _horizontal_sum(square_lanes)
    return weight, origin + total / weight, max(squares - total * total / weight, 1e-16 * squares)


@inlined
def _horizontal_sum(values: Floats) -> float:
    return extract_lane(prefix_sum(values), WIDTH - 1)
