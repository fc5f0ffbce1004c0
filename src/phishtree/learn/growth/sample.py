"""Draw the rows for one tree from an encoded table."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.encoding.encoder import Encoded
from phishtree.learn.growth.counting import BYTE_LIMIT
from phishtree.learn.growth.partition import carry_freshness
from phishtree.learn.growth.state import ROW_BITS, Policy, Sample
from phishtree.learn.machine.spans import by_reference
from phishtree.learn.machine.words import N_WORDS, append_words, load_words, look_up_words, low_bits, with_low_bits
from phishtree.runtime.kernels import kernel
from phishtree.table.typed import Target

NOTHING = np.empty(0)


def draw_sample(encoded: Encoded, target: Target, weights: np.ndarray | None, policy: Policy, last: bool) -> Sample:
    """The rows of positive weight. The `last` tree of a table may use up the table's own sorted lists."""
    n_rows, entries = len(target), encoded.columns.entries
    items, values = np.arange(n_rows), target.values
    if weights is not None and not weights.all():
        kept = weights > 0
        items, entries = np.flatnonzero(kept), _keep_entries(entries, kept)
        values, weights = values[items], weights[items]
    elif policy.gain_ratio or not last:  # C4.5 looks its thresholds up in the whole table's lists.
        entries = entries.copy()
    spreads = policy.spreads and encoded.has_gaps
    heaviest = 1.0 if weights is None else weights.max()
    whole = weights is None or (heaviest <= BYTE_LIMIT and bool((weights == np.floor(weights)).all()))
    weighted = bool(spreads or not whole or heaviest > 1)
    if target.classes is not None:
        items |= values.astype(np.int64, copy=False) << ROW_BITS
    return Sample(
        n_classes=0 if target.classes is None else len(target.classes),
        weighted=weighted,
        whole=bool(not weighted or (whole and not spreads and policy.min_leaf_rows == 1)),
        items=items,
        weights=NOTHING if not weighted else np.ones(len(items)) if weights is None else weights.astype(np.float64),
        targets=values.astype(np.float64) if target.classes is None else NOTHING,
        entries=entries,
    )


def copy_stretch(sample: Sample, start: int, stop: int, room: int) -> Sample:
    """A sample that begins with these places and has `room` places in all."""

    def copied(array: np.ndarray) -> np.ndarray:
        if array is NOTHING:
            return array
        larger = np.empty((*array.shape[:-1], room), array.dtype)
        larger[..., : stop - start] = array[..., start:stop]
        return larger

    arrays = ("items", "weights", "targets", "entries")
    return sample._replace(**{name: copied(getattr(sample, name)) for name in arrays})


class _Keeping(NamedTuple):
    entries: np.ndarray
    moved: np.ndarray
    kept: np.ndarray


def _keep_entries(entries: np.ndarray, kept: np.ndarray) -> np.ndarray:
    lists = np.empty((len(entries), np.count_nonzero(kept)), np.uint32)
    if len(entries):
        _filter_entries(_Keeping(entries, (kept.cumsum(dtype=np.uint32) - 1) << 1 | kept, lists))
    return lists


@kernel
def _filter_entries(keeping: _Keeping) -> None:
    job = by_reference(keeping)
    moved = job.moved
    for ordered in range(len(job.entries)):
        entries, kept, count, changed = job.entries[ordered], job.kept[ordered], 0, 0
        for at in range(0, len(moved), N_WORDS):
            chosen = (1 << min(len(moved) - at, N_WORDS)) - 1
            some = load_words(entries, at, chosen)
            targets = look_up_words(moved, some, chosen)
            fresh, changed = carry_freshness(low_bits(some), low_bits(targets), changed)
            count = append_words(kept, count, with_low_bits(targets, fresh), low_bits(targets))
