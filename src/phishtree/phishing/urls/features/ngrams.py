"""A character n-gram model of each part of a link, for n from one to five.

Each n-gram is hashed to an index. A logistic regression on those indices gives the part's `score`. Counts of 3-grams
and 5-grams in legitimate links say how `familiar` it is, which exposes random names that no campaign has used yet.
"""

from typing import NamedTuple

import numpy as np

from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.hashing import MIXER
from phishtree.phishing.urls.parse.span import END, START, ParsedLinks, is_digit
from phishtree.runtime.kernels import frozen, inlined, kernel

NGRAM_FEATURES = ("score", "familiar_short", "familiar_long")
N_NGRAM_FEATURES = len(NGRAM_FEATURES)
# A second regression on the host learns from feeds of bare host names, which would blur the first.
FEED_FEATURE = "host_feed_score"

HASH_BITS = 21
N_WEIGHTS = 1 << HASH_BITS
# Fewer n-grams have a count than have a weight, so the counts need less room.
N_COUNTS = N_WEIGHTS // 2
# Each part has a namespace of weights, which is an offset into the one table.
NAMESPACE_STRIDE = 104_729
FEED_OFFSET = (2 * span.N_PARTS + 1) * NAMESPACE_STRIDE
MAX_N = 5
SHORT_N = 3
# Each n-gram has a weight for its part. The two longest also have a shared one, so that a word is known anywhere.
NGRAMS_PER_CHARACTER = MAX_N + 2
MAX_CHARACTERS = 160
MAX_NGRAMS = (MAX_CHARACTERS + 1) * NGRAMS_PER_CHARACTER
START_MARKER, END_MARKER = 1, 2

WEIGHT_UNIT = 1 / 32
EPOCHS = 3
LEARNING_RATE = 0.3
EPSILON = 0.01


class NgramModel(NamedTuple):
    weights: np.ndarray  # int8, in WEIGHT_UNITs
    familiarity: np.ndarray  # uint8: twice the base-2 logarithm of a count


@inlined
def _hash_ngrams(chars: np.ndarray, spans: np.ndarray, part: int, indices: np.ndarray) -> int:
    """Write the indices of the n-grams that end at each character, and give their number."""
    start = np.int64(spans[part, START])
    end = min(np.int64(spans[part, END]), start + MAX_CHARACTERS)
    if end == start:
        return 0
    # The host and the file repeat other parts, which would count their words twice.
    pool = part if part in (span.HOST, span.FILE) else span.N_PARTS
    window = np.uint64(START_MARKER)  # The last eight bytes.
    count = 0
    for at in range(start, end + 1):
        byte = np.uint64(chars[at]) if at < end else np.uint64(END_MARKER)
        if part >= span.PATH and is_digit(byte):  # Which digits a date or an identifier has is chance.
            byte = np.uint64(span.ZERO)
        window = window << np.uint64(8) | byte
        for length in range(1, MAX_N + 1):
            indices[count + length - 1] = _hash_ngram(window, length, part)
        indices[count + MAX_N] = _hash_ngram(window, MAX_N - 1, pool + span.N_PARTS)
        indices[count + MAX_N + 1] = _hash_ngram(window, MAX_N, pool + span.N_PARTS)
        count += NGRAMS_PER_CHARACTER
    return count


@inlined
def _hash_ngram(window: np.uint64, length: int, namespace: int) -> np.int64:
    ngram = window & np.uint64((1 << 8 * length) - 1)
    return (np.int64(ngram * MIXER >> np.uint64(64 - HASH_BITS)) + namespace * NAMESPACE_STRIDE) & (N_WEIGHTS - 1)


@inlined
def _count_index(indices: np.ndarray, character: int, length: int, part: int) -> np.int64:
    """Where an n-gram is counted, which is the same for every part."""
    return (indices[character + length - 1] - part * NAMESPACE_STRIDE) & (N_COUNTS - 1)


@inlined
def _length_norm(n_ngrams: int) -> float:
    """A longer part holds more evidence, but less than in proportion to its length."""
    return 0.5 * n_ngrams**-0.35


@kernel
def score_ngrams(
    chars: np.ndarray, spans: np.ndarray, ngrams: NgramModel, indices: np.ndarray, out: np.ndarray, first: int
) -> None:
    """Fill the columns of `out` from `first` on, part by part and then `FEED_FEATURE`. `indices` is scratch."""
    for row in range(len(spans)):
        for part in range(span.N_PARTS):
            count = _hash_ngrams(chars, spans[row], part, indices)
            if count:
                _score_part(indices[:count], part, ngrams, out[row, first + part * N_NGRAM_FEATURES :])
                if part == span.HOST:
                    feed_score = _score(indices[:count], FEED_OFFSET, ngrams.weights)
                    out[row, first + span.N_PARTS * N_NGRAM_FEATURES] = feed_score


@inlined
def _score_part(indices: np.ndarray, part: int, ngrams: NgramModel, out: np.ndarray) -> None:
    short = long = np.int64(0)
    for character in range(0, len(indices), NGRAMS_PER_CHARACTER):
        short += ngrams.familiarity[np.uint64(_count_index(indices, character, SHORT_N, part))]
        long += ngrams.familiarity[np.uint64(_count_index(indices, character, MAX_N, part))]
    out[0] = _score(indices, 0, ngrams.weights)
    # Four times the mean over the characters. Coarse values are quicker to train on.
    out[1] = 4 * NGRAMS_PER_CHARACTER * short // len(indices)
    out[2] = 4 * NGRAMS_PER_CHARACTER * long // len(indices)


@inlined
def _score(indices: np.ndarray, offset: int, weights: np.ndarray) -> float:
    """The regression's log-odds, to the nearest eighth."""
    total = np.int64(0)
    for index in indices:
        total += weights[np.uint64((index + offset) & (N_WEIGHTS - 1))]
    score = min(max(total * WEIGHT_UNIT * _length_norm(len(indices)), -12.0), 12.0)
    return np.floor(score * 8 + 0.5) / 8


def fit_ngrams(parsed: ParsedLinks, phishing: np.ndarray, weights: np.ndarray, from_feed: np.ndarray) -> NgramModel:
    """The links must come in random order. `from_feed` marks phishing that was listed by its host alone."""
    indices = np.empty(MAX_NGRAMS, np.int64)
    counts = np.zeros(N_COUNTS, np.float32)
    state = np.zeros((N_WEIGHTS, 2), np.float32)
    # With a weight for every n-gram, a heavy link would be learned by heart and a light one wasted.
    evened = np.sqrt(weights) / np.sqrt(weights).mean()
    taught = [parsed.has(part) & ~from_feed for part in range(span.N_PARTS)]
    taught.append(parsed.has(span.HOST) & (from_feed | ~phishing))
    balanced = np.stack([_balanced(phishing, evened * rows) for rows in taught], axis=1)
    for _ in range(EPOCHS):
        _adagrad_epoch(parsed.chars, parsed.spans, phishing, balanced, indices, state)
    _count_ngrams(parsed.chars, parsed.spans, weights * ~phishing, indices, counts)
    return NgramModel(
        frozen(np.clip(np.rint(state[:, 0] / WEIGHT_UNIT), -127, 127).astype(np.int8)),
        frozen(np.rint(2 * np.log2(1 + counts)).astype(np.uint8)),
    )


def _balanced(phishing: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give both classes one total, so that a score above zero leans to phishing."""
    totals = np.bincount(phishing, weights, 2)
    if not totals.all():  # One class alone teaches nothing.
        return np.zeros_like(weights)
    return weights * (totals.mean() / totals)[phishing.astype(np.intp)]


@kernel
def _adagrad_epoch(
    chars: np.ndarray,
    spans: np.ndarray,
    phishing: np.ndarray,
    weights: np.ndarray,
    indices: np.ndarray,
    state: np.ndarray,
) -> None:
    """One pass of AdaGrad. `weights` has a column for each part, and one more for the host in feeds."""
    for row in range(len(spans)):
        for part in range(span.N_PARTS):
            count = _hash_ngrams(chars, spans[row], part, indices)
            _adagrad_step(indices[:count], 0, phishing[row], weights[row, part], state)
            if part == span.HOST:
                _adagrad_step(indices[:count], FEED_OFFSET, phishing[row], weights[row, span.N_PARTS], state)


@inlined
def _adagrad_step(indices: np.ndarray, offset: int, is_phishing: bool, weight: float, state: np.ndarray) -> None:
    """A row of `state` is an n-gram's weight and the sum of its squared gradients."""
    if len(indices) == 0 or weight == 0:
        return
    norm = _length_norm(len(indices))
    total = 0.0
    for index in indices:
        total += state[(index + offset) & (N_WEIGHTS - 1), 0]
    gradient = (0.5 + 0.5 * np.tanh(0.5 * total * norm) - is_phishing) * weight * norm
    for index in indices:
        at = (index + offset) & (N_WEIGHTS - 1)
        state[at, 1] += gradient * gradient
        state[at, 0] -= LEARNING_RATE * gradient / np.sqrt(state[at, 1] + EPSILON)


@kernel
def _count_ngrams(
    chars: np.ndarray, spans: np.ndarray, weights: np.ndarray, indices: np.ndarray, counts: np.ndarray
) -> None:
    for row in range(len(spans)):
        for part in (span.SUBDOMAIN, span.NAME, span.PATH):
            for at in range(0, _hash_ngrams(chars, spans[row], part, indices), NGRAMS_PER_CHARACTER):
                counts[_count_index(indices, at, SHORT_N, part)] += weights[row]
                counts[_count_index(indices, at, MAX_N, part)] += weights[row]
