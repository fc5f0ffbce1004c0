"""How each part of a link is worded, judged by its runs of one to five characters.

Each run is hashed to a slot. A logistic regression on the slots gives the part's `score`, and counts of the
runs in legitimate links say how `familiar` it is, which exposes random names that no campaign has used yet.
"""

from typing import NamedTuple

import numpy as np

from phishtree.phishing.urls import marks as m
from phishtree.phishing.urls.lookup import MIXER
from phishtree.phishing.urls.marks import Marked, is_digit
from phishtree.runtime.kernels import frozen, inlined, kernel

WORDING_NAMES = ("score", "familiar_short", "familiar_long")
N_WORDINGS = len(WORDING_NAMES)

SLOT_BITS = 21
SLOTS = 1 << SLOT_BITS
# Fewer runs are counted than weighed, so they need less room.
COUNTS = SLOTS // 2
OWNER_STRIDE = 104_729
LONGEST_RUN = 5
SHORT_RUN = 3
# Each run has a weight for its part. The two longest have one more, pooled, so that a word is known anywhere.
SLOTS_A_CHARACTER = LONGEST_RUN + 2
MAX_CHARACTERS = 160
SCRATCH = (MAX_CHARACTERS + 1) * SLOTS_A_CHARACTER
OPENING, CLOSING = 1, 2

WEIGHT_UNIT = 1 / 32
EPOCHS = 3
STEP = 0.3
DAMPING = 0.01


class Wording(NamedTuple):
    weights: np.ndarray  # int8, in WEIGHT_UNITs
    familiarity: np.ndarray  # uint8: twice the base-2 logarithm of a count


@inlined
def _fill_slots(letters: np.ndarray, marks: np.ndarray, part: int, slots: np.ndarray) -> int:
    """Write the slots of the runs that end at each character. Gives how many slots that makes."""
    start = np.int64(marks[part, m.START])
    end = min(np.int64(marks[part, m.END]), start + MAX_CHARACTERS)
    if end == start:
        return 0
    # The host and the file repeat other parts, which would count their words twice.
    pool = part if part in (m.HOST, m.FILE) else m.N_PARTS
    window, count = np.uint64(OPENING), 0
    for at in range(start, end + 1):
        byte = np.uint64(letters[at]) if at < end else np.uint64(CLOSING)
        if part >= m.PATH and is_digit(byte):  # Which digits a date or an identifier has is chance.
            byte = np.uint64(48)
        window = window << np.uint64(8) | byte
        for length in range(1, LONGEST_RUN + 1):
            slots[count + length - 1] = _slot(window, length, part)
        slots[count + LONGEST_RUN] = _slot(window, LONGEST_RUN - 1, pool + m.N_PARTS)
        slots[count + LONGEST_RUN + 1] = _slot(window, LONGEST_RUN, pool + m.N_PARTS)
        count += SLOTS_A_CHARACTER
    return count


@inlined
def _slot(window: np.uint64, length: int, owner: int) -> np.int64:
    run = window & np.uint64((1 << 8 * length) - 1)
    return (np.int64(run * MIXER >> np.uint64(64 - SLOT_BITS)) + owner * OWNER_STRIDE) & (SLOTS - 1)


@inlined
def _counted(slots: np.ndarray, character: int, length: int, part: int) -> np.int64:
    """Where a run is counted, which is the same for every part."""
    return (slots[character + length - 1] - part * OWNER_STRIDE) & (COUNTS - 1)


@inlined
def _scale(n_slots: int) -> float:
    """A longer part holds more evidence, but less than in proportion to its length."""
    return 0.5 * n_slots**-0.35


@kernel
def judge_wording(letters: np.ndarray, marks: np.ndarray, wording: Wording, slots: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(marks)):
        for part in range(m.N_PARTS):
            count = _fill_slots(letters, marks[row], part, slots)
            if count:
                _judge_part(slots[:count], part, wording, out[row, part * N_WORDINGS :])


@inlined
def _judge_part(slots: np.ndarray, part: int, wording: Wording, out: np.ndarray) -> None:
    total = short = long = np.int64(0)
    for character in range(0, len(slots), SLOTS_A_CHARACTER):
        for at in range(SLOTS_A_CHARACTER):
            total += wording.weights[np.uint64(slots[character + at])]
        short += wording.familiarity[np.uint64(_counted(slots, character, SHORT_RUN, part))]
        long += wording.familiarity[np.uint64(_counted(slots, character, LONGEST_RUN, part))]
    score = min(max(total * WEIGHT_UNIT * _scale(len(slots)), -12.0), 12.0)
    out[0] = np.floor(score * 8 + 0.5) / 8
    out[1], out[2] = 4 * SLOTS_A_CHARACTER * short // len(slots), 4 * SLOTS_A_CHARACTER * long // len(slots)


def learn_wording(marked: Marked, phishing: np.ndarray, weights: np.ndarray) -> Wording:
    """The links must come in random order."""
    slots, counts = np.empty(SCRATCH, np.int64), np.zeros(COUNTS, np.float32)
    state = np.zeros((SLOTS, 2), np.float32)
    # With a weight for every run, a heavy link would be learned by heart and a light one wasted.
    evened = np.sqrt(weights) / np.sqrt(weights).mean()
    balanced = np.stack([_balanced(phishing, evened * marked.has(part)) for part in range(m.N_PARTS)], axis=1)
    for _ in range(EPOCHS):
        _descend(marked.letters, marked.marks, phishing, balanced, slots, state)
    _count_runs(marked.letters, marked.marks, weights * ~phishing, slots, counts)
    return Wording(
        frozen(np.clip(np.rint(state[:, 0] / WEIGHT_UNIT), -127, 127).astype(np.int8)),
        frozen(np.rint(2 * np.log2(1 + counts)).astype(np.uint8)),
    )


def _balanced(phishing: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give both classes one total, so that a score above zero leans to phishing."""
    totals = np.bincount(phishing, weights, 2)
    return weights * (totals.mean() / np.maximum(totals, 1e-9))[phishing.astype(np.intp)] * totals.all()


@kernel
def _descend(
    letters: np.ndarray,
    marks: np.ndarray,
    phishing: np.ndarray,
    weights: np.ndarray,
    slots: np.ndarray,
    state: np.ndarray,
) -> None:
    """One pass of AdaGrad. A slot's state is its weight and the sum of its squared gradients."""
    for row in range(len(marks)):
        for part in range(m.N_PARTS):
            count = _fill_slots(letters, marks[row], part, slots)
            if count == 0:
                continue
            total, scale = 0.0, _scale(count)
            for at in range(count):
                total += state[slots[at], 0]
            gradient = (0.5 + 0.5 * np.tanh(0.5 * total * scale) - phishing[row]) * weights[row, part] * scale
            for at in range(count):
                slot = slots[at]
                state[slot, 1] += gradient * gradient
                state[slot, 0] -= STEP * gradient / np.sqrt(state[slot, 1] + DAMPING)


@kernel
def _count_runs(
    letters: np.ndarray, marks: np.ndarray, weights: np.ndarray, slots: np.ndarray, counts: np.ndarray
) -> None:
    for row in range(len(marks)):
        for part in (m.SUBDOMAIN, m.NAME, m.PATH):
            for at in range(0, _fill_slots(letters, marks[row], part, slots), SLOTS_A_CHARACTER):
                counts[_counted(slots, at, SHORT_RUN, part)] += weights[row]
                counts[_counted(slots, at, LONGEST_RUN, part)] += weights[row]
