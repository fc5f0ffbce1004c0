"""A kernel that counts what each part of a link is made of."""

import numpy as np

from phishtree.phishing.urls import marks as m
from phishtree.runtime.kernels import inlined, kernel

SHAPE_NAMES = (
    "length",
    "pieces",
    "hyphens",
    "digits",
    "switches",
    "consonant_run",
    "vowel_share",
    "capitals",
)
N_SHAPES = len(SHAPE_NAMES)
# Trees gain nothing from telling long from longer, and train faster on fewer distinct values.
MAX_COUNT = 200

OTHER, VOWEL, CONSONANT, DIGIT, JOINER, DIVIDER = range(6)
KINDS = np.full(256, OTHER, np.int64)
for _kind, _members in enumerate((b"aeiouy", b"bcdfghjklmnpqrstvwxz", b"0123456789", b"-_", b"./&"), VOWEL):
    KINDS[list(_members + _members.upper())] = _kind


@kernel
def measure_shapes(text: np.ndarray, marks: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, which is links by parts by shapes. `text` keeps its letter case."""
    for row in range(len(marks)):
        for part in range(m.N_PARTS):
            start = np.int64(marks[row, part, m.START])
            end = min(np.int64(marks[row, part, m.END]), start + MAX_COUNT)
            _measure(text, start, end, out[row, part * N_SHAPES :])


@inlined
def _measure(text: np.ndarray, start: int, end: int, out: np.ndarray) -> None:
    dividers = hyphens = digits = switches = vowels = letters = capitals = run = longest_run = 0
    was_letter = was_digit = False
    for at in range(start, end):
        kind = KINDS[text[at]]
        letter, digit = (kind == VOWEL) | (kind == CONSONANT), kind == DIGIT
        dividers += kind == DIVIDER
        hyphens += kind == JOINER
        digits += digit
        vowels += kind == VOWEL
        letters += letter
        capitals += letter & (text[at] < 97)
        switches += (letter & was_digit) | (digit & was_letter)
        run = (run + 1) * (kind == CONSONANT)
        longest_run = max(longest_run, run)
        was_letter, was_digit = letter, digit
    out[0], out[1], out[2], out[3] = end - start, dividers, hyphens, digits
    out[4], out[5], out[6] = switches, longest_run, 100 * vowels // max(letters, 1)
    out[7] = capitals if capitals < letters else 0  # A link pasted in upper case is no odder for it.
