"""Kernels that find brand names, their lookalikes and other telling words in a link."""

import numpy as np

from phishtree.phishing.urls import marks as m
from phishtree.phishing.urls.anatomy import POSES_AS_HOST
from phishtree.phishing.urls.lookup import SEED, Lookup, find, hash_onto, key_of, mix
from phishtree.phishing.urls.marks import DOT, HYPHEN, SLASH, is_digit, is_letter, note
from phishtree.runtime.kernels import inlined, kernel

# A word's value is its kind, and whether it must stand alone.
PREFIX, BRAND, LURE, SUFFIX_WORD, FOLDER, SCRIPT, LINK_WORD = range(1, 8)
KIND_MASK, ALONE, NUMBER_SHIFT = 7, 8, 3
# A lookalike's value is how its spelling comes from the brand's, then the brand's number.
SAME, SAME_IF_ALONE, SLIPPED, SLIPPED_IF_ALONE, ORDINARY = range(1, 6)
# How close a lookalike is, which is its signal.
SLIP_INSIDE, SLIP, TWIN, OTHER_ALPHABET = range(1, 5)

MIN_TYPO_LENGTH = 6
MIN_INSIDE_LENGTH, MAX_BRAND_LENGTH = 7, 16
ANY_LETTER = ord("?")
LOOKS_LIKE = np.frombuffer(bytes.maketrans(b"01i345", b"olleas"), np.uint8)
R, N, M, V, W = b"rnmvw"


@kernel
def find_words(
    letters: np.ndarray, words: Lookup, lookalikes: Lookup, scratch: np.ndarray, all_marks: np.ndarray
) -> None:
    for row in range(len(all_marks)):
        marks = all_marks[row]
        for part in (m.SUBDOMAIN, m.NAME, m.PATH, m.QUERY):
            _mark_words(letters, words, marks, part)
        for part in (m.NAME, m.SUBDOMAIN):
            _mark_lookalikes(letters, lookalikes, scratch, marks, part)
        for part in (m.PATH, m.QUERY):
            _mark_email(letters, marks, part)
        _, opening = _longest_word(letters, words, np.int64(marks[m.USER_NAME, m.START]), marks[m.USER_NAME, m.END])
        if opening == BRAND:
            marks[m.USER_NAME, m.COUNT] = POSES_AS_HOST


@inlined
def _mark_words(letters: np.ndarray, words: Lookup, marks: np.ndarray, part: int) -> None:
    """A word that must stand alone may still touch another listed word: "applelogin", but not "pineapple"."""
    at, end = np.int64(marks[part, m.START]), np.int64(marks[part, m.END])
    last_end = at
    while at < end:
        word_end, value = _longest_word(letters, words, at, end)
        if value & ALONE:
            opens = at == last_end or not is_letter(letters[at - 1])
            closes = word_end == end or not is_letter(letters[word_end])
            if not (opens and (closes or _longest_word(letters, words, word_end, end)[0] > word_end + 3)):
                value = 0
        if value:
            _mark_word(letters, marks, part, at, word_end, value)
            at = last_end = word_end
        else:
            at += 1


@inlined
def _longest_word(letters: np.ndarray, words: Lookup, start: int, end: int) -> tuple[int, int]:
    state, word_end, word = SEED, start, 0
    for at in range(start, end):
        state = mix(state, letters[at])
        if at > start + 1:  # No word is shorter than three letters.
            value = find(words, key_of(state))
            if value == 0:
                break
            if value != PREFIX:
                word_end, word = at + 1, value
    return word_end, word


@inlined
def _mark_word(letters: np.ndarray, marks: np.ndarray, part: int, start: int, end: int, value: int) -> None:
    kind, in_host = value & KIND_MASK, part <= m.NAME
    whole_part = start == marks[part, m.START] and end == marks[part, m.END]
    if kind == BRAND:
        mark = m.BRAND_IN_SUBDOMAIN if in_host else m.BRAND_IN_PATH
        if part == m.NAME:
            mark = m.BRAND_AS_NAME if whole_part else m.BRAND_IN_NAME
        note(marks, mark, start, end)
    elif kind == LURE:
        note(marks, m.LURE_IN_HOST if in_host else m.LURE_IN_PATH, start, end)
    elif kind == SUFFIX_WORD and in_host and start > marks[m.HOST, m.START] and not is_letter(letters[end]):
        note(marks, m.FALSE_SUFFIX, marks[m.HOST, m.START], end)
    elif kind == FOLDER and part == m.PATH and letters[start - 1] == SLASH:
        if end == marks[part, m.END] or letters[end] == SLASH:
            note(marks, m.SYSTEM_FOLDER, start, end)
    elif kind == SCRIPT and part == m.PATH and letters[start - 1] == DOT and end == marks[part, m.END]:
        note(marks, m.SCRIPT_FILE, marks[m.FILE, m.START], end)
    elif kind == LINK_WORD and not in_host:
        note(marks, m.INNER_LINK, start, marks[part, m.END])


@inlined
def _mark_lookalikes(
    letters: np.ndarray, lookalikes: Lookup, scratch: np.ndarray, marks: np.ndarray, part: int
) -> None:
    """Try each stretch between dots and hyphens, then the whole part, unless it spells a brand outright."""
    start, end = np.int64(marks[part, m.START]), np.int64(marks[part, m.END])
    for mark in (m.BRAND_AS_NAME, m.BRAND_IN_NAME, m.BRAND_IN_SUBDOMAIN):
        if marks[mark, m.COUNT]:
            return
    piece = start
    for at in range(start, end + 2):
        if at >= end or letters[at] == DOT or letters[at] == HYPHEN:
            first, last = (piece, at) if at <= end else (start, end)
            if last - first > 3:
                closeness, value = _imitated(scratch[: outline(letters, first, last, scratch)], lookalikes)
                if closeness > marks[m.LOOKALIKE, m.COUNT]:
                    marks[m.LOOKALIKE, m.START], marks[m.LOOKALIKE, m.END] = first, last
                    marks[m.LOOKALIKE, m.COUNT], marks[m.LOOKALIKE, m.BRAND] = closeness, value >> NUMBER_SHIFT
            if at == end and piece == start:
                return
            piece = np.int64(at + 1)


@inlined
def _imitated(seen: np.ndarray, lookalikes: Lookup) -> tuple[int, int]:
    """How close an outline is to a brand's, or 0, and that brand's entry."""
    value = find(lookalikes, key_of(hash_onto(SEED, seen, 0, len(seen))))
    if value & KIND_MASK in (SAME, SAME_IF_ALONE):
        return TWIN, value
    if value & KIND_MASK in (SLIPPED, SLIPPED_IF_ALONE):
        return SLIP, value
    if value or len(seen) < MIN_TYPO_LENGTH:
        return 0, 0
    before = SEED
    for at in range(len(seen)):
        value = find(lookalikes, key_of(hash_onto(before, seen, at + 1, len(seen))))
        if value & KIND_MASK == SAME:  # One letter too many.
            return SLIP, value
        value = find(lookalikes, key_of(hash_onto(mix(before, ANY_LETTER), seen, at + 1, len(seen))))
        if value & KIND_MASK == SLIPPED_IF_ALONE:  # One letter changed.
            return SLIP, value
        before = mix(before, seen[at])
    return _imitated_inside(seen, lookalikes)


@inlined
def _imitated_inside(seen: np.ndarray, lookalikes: Lookup) -> tuple[int, int]:
    for start in range(len(seen) - MIN_TYPO_LENGTH + 1):
        state = SEED
        for at in range(start, min(len(seen), start + MAX_BRAND_LENGTH)):
            state = mix(state, seen[at])
            if at - start + 1 >= MIN_TYPO_LENGTH:
                value = find(lookalikes, key_of(state))
                if value & KIND_MASK == SAME:
                    return SLIP, value
                if value & KIND_MASK == SLIPPED and at - start + 1 >= MIN_INSIDE_LENGTH:
                    return SLIP_INSIDE, value
    return 0, 0


@inlined
def outline(letters: np.ndarray, start: int, end: int, out: np.ndarray) -> int:
    """Write the text as a hurried eye sees it, with 0 as o, rn as m and no hyphens. Gives its length."""
    length = 0
    for at in range(start, end):
        byte = LOOKS_LIKE[letters[at]]
        if length and ((out[length - 1] == R and byte == N) or out[length - 1] == byte == V):
            out[length - 1] = M if byte == N else W
        elif byte != HYPHEN:
            out[length] = byte
            length += 1
    return length


@inlined
def _mark_email(letters: np.ndarray, marks: np.ndarray, part: int) -> None:
    start, end = np.int64(marks[part, m.START]), np.int64(marks[part, m.END])
    for at in range(start + 1, end - 3):
        escaped = letters[at] == m.PERCENT and letters[at + 1] == 52 and letters[at + 2] == 48
        if letters[at] == m.AT or escaped:
            first, last, dotted = at, at + (3 if escaped else 1), False
            while first > start and _in_address(letters[first - 1]):
                first -= 1
            while last < end and _in_address(letters[last]):
                dotted |= letters[last] == DOT and last > at + 3  # Unlike "logo@2x.png".
                last += 1
            if first < at and dotted and is_letter(letters[last - 1]):
                note(marks, m.EMAIL_ADDRESS, first, last)


@inlined
def _in_address(byte: int) -> bool:
    return is_letter(byte) or is_digit(byte) or byte in (DOT, HYPHEN)
