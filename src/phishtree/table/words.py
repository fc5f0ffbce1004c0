"""Code a long column of text that holds few different words, by their hashes.

Comparing hashes is several times quicker than comparing text. With 64 bits and so few words to match, the chance
that a further word passes for one of them is below 1e-17.
"""

from typing import Any

import numpy as np

from phishtree.runtime.kernels import frozen, kernel

MOST_WORDS = 127
N_SLOTS = 4096
EMPTY = -1


def code_few_words(texts: Any) -> tuple[list[str | None], np.ndarray] | None:
    """A Polars column's words in order of appearance, and each row's index among them. None if there are too many."""
    hashes = frozen(np.ascontiguousarray(texts.hash().to_numpy()).view(np.int64))
    first_rows, codes = np.empty(MOST_WORDS, np.int64), np.empty(len(hashes), np.int8)
    n_words = _number_hashes(hashes, np.full(N_SLOTS, EMPTY, np.int8), first_rows, codes)
    if n_words > MOST_WORDS:
        return None
    return [texts[row] for row in first_rows[:n_words].tolist()], codes


@kernel
def _number_hashes(hashes: np.ndarray, slots: np.ndarray, first_rows: np.ndarray, codes: np.ndarray) -> int:
    """A hash table with linear probing. Give the number of words, or stop at one too many."""
    n_words = 0
    for row in range(len(hashes)):
        slot = hashes[row] & (N_SLOTS - 1)
        while slots[slot] != EMPTY and hashes[first_rows[slots[slot]]] != hashes[row]:
            slot = (slot + 1) & (N_SLOTS - 1)
        if slots[slot] == EMPTY:
            if n_words == MOST_WORDS:
                return n_words + 1
            slots[slot], first_rows[n_words] = n_words, row
            n_words += 1
        codes[row] = slots[slot]
    return n_words
