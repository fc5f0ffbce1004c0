"""Lexical features: the length of each part of a link, and counts of its kinds of character."""

import numpy as np

from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.span import END, START
from phishtree.runtime.kernels import inlined, kernel

LEXICAL_FEATURES = (
    "length",
    "pieces",
    "hyphens",
    "digits",
    "switches",  # Between letters and digits.
    "consonant_run",
    "vowel_share",
    "capitals",
)
N_LEXICAL_FEATURES = len(LEXICAL_FEATURES)
# Trees gain nothing from telling long from longer, and train faster on fewer distinct values.
MAX_COUNT = 200

OTHER, VOWEL, CONSONANT, DIGIT, JOINER, DIVIDER = range(6)
KINDS = np.full(256, OTHER, np.int64)
for _kind, _members in enumerate((b"aeiouy", b"bcdfghjklmnpqrstvwxz", b"0123456789", b"-_", b"./&"), VOWEL):
    KINDS[list(_members + _members.upper())] = _kind


@kernel
def count_lexical(text: np.ndarray, spans: np.ndarray, out: np.ndarray, first: int) -> None:
    """Fill the columns of `out` from `first` on, part by part. `text` keeps its letter case."""
    for row in range(len(spans)):
        for part in range(span.N_PARTS):
            start = np.int64(spans[row, part, START])
            end = min(np.int64(spans[row, part, END]), start + MAX_COUNT)
            _count_part(text, start, end, out[row, first + part * N_LEXICAL_FEATURES :])


@inlined
def _count_part(text: np.ndarray, start: int, end: int, out: np.ndarray) -> None:
    dividers = hyphens = digits = switches = vowels = letters = capitals = run = longest_run = 0
    was_letter = was_digit = False
    for at in range(start, end):
        kind = KINDS[text[at]]
        letter = (kind == VOWEL) | (kind == CONSONANT)
        digit = kind == DIGIT
        dividers += kind == DIVIDER
        hyphens += kind == JOINER
        digits += digit
        vowels += kind == VOWEL
        letters += letter
        capitals += letter & (text[at] < span.LOWER_A)
        switches += (letter & was_digit) | (digit & was_letter)
        run = (run + 1) * (kind == CONSONANT)
        longest_run = max(longest_run, run)
        was_letter, was_digit = letter, digit
    out[0] = end - start
    out[1] = dividers
    out[2] = hyphens
    out[3] = digits
    out[4] = switches
    out[5] = longest_run
    out[6] = 100 * vowels // max(letters, 1)
    out[7] = capitals if capitals < letters else 0  # A link pasted in upper case is no odder for it.
