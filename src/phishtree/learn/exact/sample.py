"""The rows that one tree learns from."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.exact.encoding.encoder import EncodedTable
from phishtree.learn.exact.encoding.presorting import carry_new_value_flags
from phishtree.learn.exact.policy import Policy
from phishtree.learn.simd.compress import compress_words
from phishtree.learn.simd.views import by_reference
from phishtree.learn.simd.words import N_WORDS, gather_words, load_words, low_bits, with_low_bits
from phishtree.runtime.errors import InputError
from phishtree.runtime.kernels import frozen, inlined, kernel
from phishtree.table.typed import Target

ROW_BITS = 32
ROW_MASK = 2**ROW_BITS - 1
BYTE_MAX = 255
MOST_FRACTIONAL_BYTES = 4 << 30
UNUSED = np.empty(0)


class Sample(NamedTuple):
    """Each node owns one row range of every array here. A row's *position* counts from the start of that range."""

    is_regression: bool
    n_outputs: int  # The number of classes, or 1 in regression.
    weighted: bool
    byte_weights: bool  # All weights are whole numbers that fit in a byte, and may stand in for numbers of rows.
    rows: np.ndarray  # label << ROW_BITS | row of the table
    weights: np.ndarray  # Empty unless `weighted`.
    targets: np.ndarray  # Empty unless in regression.
    sorted_index: np.ndarray  # By presorted feature: `position << 1 | new-value flag`, in the order of its values.


@inlined
def row_of(item: int) -> int:
    return item & ROW_MASK


@inlined
def label_of(item: int) -> int:
    return item >> ROW_BITS


class _Selection(NamedTuple):
    sample: Sample
    labels: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    sorted_index: np.ndarray
    new_position: np.ndarray  # By row: `position << 1 | kept`. Empty if no sorted index needs filtering.


def make_sample(
    encoded: EncodedTable, target: Target, weights: np.ndarray | None, policy: Policy, last_tree: bool
) -> Sample:
    """The rows of positive weight. The last tree of a table may reorder the table's own sorted index."""
    n_rows, is_regression = len(target), target.classes is None
    if weights is None:
        weights, n_kept, all_ones, all_bytes = UNUSED, n_rows, True, True
    else:
        weights = np.ascontiguousarray(weights, np.float64)
        n_kept, all_ones, all_bytes = _survey_weights(frozen(weights))
    fractional = policy.fractional_missing and encoded.has_missing
    weighted = fractional or not all_ones

    whole_index = sorted_index = encoded.features.sorted_index
    if n_kept < n_rows:
        sorted_index = np.empty((len(whole_index), n_kept), np.uint32)
    elif policy.observed_thresholds or not last_tree:  # Observed thresholds are looked up in the table's index.
        sorted_index = whole_index.copy()
    sample = Sample(
        is_regression=is_regression,
        n_outputs=1 if target.classes is None else len(target.classes),
        weighted=weighted,
        byte_weights=not weighted or (all_bytes and not fractional and policy.min_leaf_rows == 1),
        rows=np.empty(n_kept, np.int64),
        weights=np.empty(n_kept) if weighted else UNUSED,
        targets=np.empty(n_kept) if is_regression else UNUSED,
        sorted_index=sorted_index,
    )
    labels = np.ascontiguousarray(UNUSED if is_regression else target.values, np.int64)
    targets = np.ascontiguousarray(target.values if is_regression else UNUSED, np.float64)
    filters_index = n_kept < n_rows and len(whole_index) > 0
    new_position = np.zeros(n_rows if filters_index else 0, np.uint32)
    _select_rows(_Selection(sample, frozen(labels), frozen(targets), frozen(weights), whole_index, new_position))
    return sample


def copy_range(sample: Sample, start: int, stop: int, capacity: int) -> Sample:
    """A sample that begins with this row range, and has space for `capacity` rows in all."""

    def copied(array: np.ndarray) -> np.ndarray:
        if array is UNUSED:
            return array
        larger = np.empty((*array.shape[:-1], capacity), array.dtype)
        larger[..., : stop - start] = array[..., start:stop]
        return larger

    return sample._replace(
        rows=copied(sample.rows),
        weights=copied(sample.weights),
        targets=copied(sample.targets),
        sorted_index=copied(sample.sorted_index),
    )


def with_capacity(sample: Sample, n_rows: int, encoded: EncodedTable, column: int) -> Sample:
    """The sample, with space for the `n_rows` that the fractional instances of a split on `column` bring it to."""
    if n_rows <= len(sample.rows):
        return sample
    bytes_a_row = 16 + 4 * len(sample.sorted_index)
    if n_rows * bytes_a_row > MOST_FRACTIONAL_BYTES + 4 * encoded.features.sorted_index.nbytes:
        raise InputError(
            f"column {encoded.table.columns[column].name!r} has too many categories and missing values to send each "
            "missing value down every branch; use CART, or leave the column out"
        )
    return copy_range(sample, 0, len(sample.rows), n_rows + n_rows // 2)


@kernel
def _survey_weights(weights: np.ndarray) -> tuple[int, bool, bool]:
    """How many are positive, whether all are 0 or 1, and whether all are whole numbers that fit in a byte."""
    n_positive = n_ones = n_bytes = 0
    for row in range(len(weights)):
        n_positive += weights[row] > 0
        n_ones += weights[row] == 1
        n_bytes += (weights[row] == np.floor(weights[row])) & (weights[row] <= BYTE_MAX)
    return n_positive, n_ones == n_positive, n_bytes == len(weights)


@kernel
def _select_rows(selection: _Selection) -> None:
    job = by_reference(selection)
    labels, targets, weights, new_position = job.labels, job.targets, job.weights, job.new_position
    kept_rows, kept_weights, kept_targets = job.sample.rows, job.sample.weights, job.sample.targets
    position = row = 0
    # A row that is dropped is written too, and then overwritten, which is quicker than deciding.
    while position < len(kept_rows):
        weight = weights[row] if len(weights) else 1.0
        kept_rows[position] = labels[row] << ROW_BITS | row if len(labels) else row
        if len(kept_weights):
            kept_weights[position] = weight
        if len(targets):
            kept_targets[position] = targets[row]
        if len(new_position):
            new_position[row] = position << 1 | (weight > 0)
        position += weight > 0
        row += 1
    if len(new_position):
        for feature in range(len(job.sorted_index)):
            _filter_index(job.sorted_index[feature], new_position, job.sample.sorted_index[feature])


@inlined
def _filter_index(whole_index: np.ndarray, new_position: np.ndarray, kept_index: np.ndarray) -> None:
    n_kept = carry = 0
    for start in range(0, len(whole_index), N_WORDS):
        lanes = (1 << min(len(whole_index) - start, N_WORDS)) - 1
        entries = load_words(whole_index, start, lanes)
        moved = gather_words(new_position, whole_index, start, lanes)
        kept = low_bits(moved)
        flags, carry = carry_new_value_flags(low_bits(entries), kept, carry)
        n_kept = compress_words(kept_index, n_kept, with_low_bits(moved, flags), kept)
