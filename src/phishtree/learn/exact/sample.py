"""Draw the rows for one tree from an encoded table."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.exact.counting import BYTE_LIMIT
from phishtree.learn.exact.encoding.encoder import Encoded
from phishtree.learn.exact.partition import carry_freshness
from phishtree.learn.exact.state import ROW_BITS, Policy, Sample
from phishtree.learn.simd.compress import compress_words
from phishtree.learn.simd.views import by_reference
from phishtree.learn.simd.words import N_WORDS, gather_words, load_words, low_bits, with_low_bits
from phishtree.runtime.kernels import frozen, inlined, kernel
from phishtree.table.typed import Target

NOTHING = np.empty(0)


class _Drawing(NamedTuple):
    sample: Sample
    labels: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    entries: np.ndarray
    moved: np.ndarray


def draw_sample(encoded: Encoded, target: Target, weights: np.ndarray | None, policy: Policy, last: bool) -> Sample:
    """The rows of positive weight. The `last` tree of a table may use up the table's own sorted lists."""
    n_rows, entries, n_classes = (
        len(target),
        encoded.columns.entries,
        0 if target.classes is None else len(target.classes),
    )
    weights = NOTHING if weights is None else np.ascontiguousarray(weights, np.float64)
    n_kept, all_ones, all_bytes = _survey_weights(frozen(weights)) if len(weights) else (n_rows, True, True)
    spreads = policy.spreads and encoded.has_gaps
    weighted = spreads or not all_ones
    if n_kept < n_rows:
        entries = np.empty((len(entries), n_kept), np.uint32)
    elif policy.gain_ratio or not last:  # C4.5 looks its thresholds up in the whole table's lists.
        entries = entries.copy()
    sample = Sample(
        n_classes=n_classes,
        weighted=weighted,
        whole=not weighted or (all_bytes and not spreads and policy.min_leaf_rows == 1),
        items=np.empty(n_kept, np.int64),
        weights=np.empty(n_kept) if weighted else NOTHING,
        targets=NOTHING if n_classes else np.empty(n_kept),
        entries=entries,
    )
    labels = np.ascontiguousarray(target.values if n_classes else NOTHING, np.int64)
    targets = NOTHING if n_classes else np.ascontiguousarray(target.values, np.float64)
    moved = np.empty(n_rows * (n_kept < n_rows and len(entries) > 0), np.uint32)
    _draw(_Drawing(sample, frozen(labels), frozen(targets), frozen(weights), encoded.columns.entries, moved), n_rows)
    return sample


def copy_stretch(sample: Sample, start: int, stop: int, room: int) -> Sample:
    """A sample that begins with these places and has `room` places in all."""

    def copied(array: np.ndarray) -> np.ndarray:
        if array is NOTHING:
            return array
        larger = np.empty((*array.shape[:-1], room), array.dtype)
        larger[..., : stop - start] = array[..., start:stop]
        return larger

    items, weights, targets, entries = map(copied, (sample.items, sample.weights, sample.targets, sample.entries))
    return sample._replace(items=items, weights=weights, targets=targets, entries=entries)


@kernel
def _survey_weights(weights: np.ndarray) -> tuple[int, bool, bool]:
    """How many are positive, whether all are 0 or 1, and whether all are whole numbers that fit in a byte."""
    n_positive, n_ones, n_bytes = 0, 0, 0
    for row in range(len(weights)):
        n_positive += weights[row] > 0
        n_ones += weights[row] == 1
        n_bytes += (weights[row] == np.floor(weights[row])) & (weights[row] <= BYTE_LIMIT)
    return n_positive, n_ones == n_positive, n_bytes == len(weights)


@kernel
def _draw(drawing: _Drawing, n_rows: int) -> None:
    job, place, row = by_reference(drawing), 0, 0
    sample, labels, targets, weights, moved = job.sample, job.labels, job.targets, job.weights, job.moved
    items, own_weights, own_targets = sample.items, sample.weights, sample.targets
    # A row that is dropped is written too, and then overwritten, which is quicker than deciding.
    while place < len(items):
        weight = weights[row] if len(weights) else 1.0
        items[place] = labels[row] << ROW_BITS | row if len(labels) else row
        if len(own_weights):
            own_weights[place] = weight
        if len(targets):
            own_targets[place] = targets[row]
        if len(moved):
            moved[row] = place << 1 | (weight > 0)
        place, row = place + (weight > 0), row + 1
    if len(moved):
        for dropped in range(row, n_rows):
            moved[dropped] = 0
        _filter_entries(job)


@inlined
def _filter_entries(job: _Drawing) -> None:
    moved = job.moved
    for ordered in range(len(job.entries)):
        entries, kept, count, changed = job.entries[ordered], job.sample.entries[ordered], 0, 0
        for at in range(0, len(moved), N_WORDS):
            chosen = (1 << min(len(moved) - at, N_WORDS)) - 1
            some = load_words(entries, at, chosen)
            targets = gather_words(moved, some, chosen)
            fresh, changed = carry_freshness(low_bits(some), low_bits(targets), changed)
            count = compress_words(kept, count, with_low_bits(targets, fresh), low_bits(targets))
