"""Kernels that find brand names, their lookalikes and other keywords in a link."""

import numpy as np

from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.hashing import SEED, HashTable, find, hash_onto, key_of, mix
from phishtree.phishing.urls.parse.span import COUNT, DOT, END, HYPHEN, SLASH, START, add_span, is_digit, is_letter
from phishtree.phishing.urls.parse.splitting import POSES_AS_HOST
from phishtree.runtime.kernels import inlined, kernel

# An entry in the table of words is its kind, with the flag ALONE if it counts only as a whole word.
# PREFIX is the start of a longer word. A LURE asks the reader to sign in, pay or hurry.
PREFIX, BRAND, LURE, SUFFIX_WORD, FOLDER, SCRIPT, LINK_WORD = range(1, 8)
KIND_MASK = 7
ALONE = 8
# An entry in the table of lookalikes packs the brand's number above how the skeleton relates to that brand's.
# An ORDINARY word is no lookalike, however close it is.
SAME, SAME_IF_ALONE, TYPO, TYPO_IF_ALONE, ORDINARY = range(1, 6)
NUMBER_SHIFT = 3
# The values of the feature `lookalike`, from the least close to the closest.
TYPO_INSIDE, ONE_TYPO, SAME_SKELETON, OTHER_ALPHABET = range(1, 5)

MIN_TYPO_LENGTH = 6
MIN_INSIDE_LENGTH = 7
MAX_BRAND_LENGTH = 16
ANY_LETTER = ord("?")
LOOKS_LIKE = np.frombuffer(bytes.maketrans(b"01i345", b"olleas"), np.uint8)
R, N, M, V, W, FOUR = b"rnmvw4"


@kernel
def find_keywords(
    chars: np.ndarray, words: HashTable, lookalikes: HashTable, scratch: np.ndarray, all_spans: np.ndarray
) -> None:
    for row in range(len(all_spans)):
        spans = all_spans[row]
        for part in (span.SUBDOMAIN, span.NAME, span.PATH, span.QUERY):
            _find_words(chars, words, spans, part)
        for part in (span.NAME, span.SUBDOMAIN):
            _find_lookalikes(chars, lookalikes, scratch, spans, part)
        for part in (span.PATH, span.QUERY):
            _find_email(chars, spans, part)
        _, opening = _longest_word(chars, words, np.int64(spans[span.USER_NAME, START]), spans[span.USER_NAME, END])
        if opening == BRAND:
            spans[span.USER_NAME, COUNT] = POSES_AS_HOST


@inlined
def _find_words(chars: np.ndarray, words: HashTable, spans: np.ndarray, part: int) -> None:
    """A word that must stand alone may still touch another listed word: "applelogin", but not "pineapple"."""
    at, end = np.int64(spans[part, START]), np.int64(spans[part, END])
    last_end = at
    while at < end:
        word_end, value = _longest_word(chars, words, at, end)
        if value & ALONE:
            opens = at == last_end or not is_letter(chars[at - 1])
            closes = word_end == end or not is_letter(chars[word_end])
            if not (opens and (closes or _longest_word(chars, words, word_end, end)[0] > word_end + 3)):
                value = 0
        if value:
            _add_word(chars, spans, part, at, word_end, value)
            at = last_end = word_end
        else:
            at += 1


@inlined
def _longest_word(chars: np.ndarray, words: HashTable, start: int, end: int) -> tuple[int, int]:
    state = SEED
    word_end, word = start, 0
    for at in range(start, end):
        state = mix(state, chars[at])
        if at > start + 1:  # No word is shorter than three letters.
            value = find(words, key_of(state))
            if value == 0:
                break
            if value != PREFIX:
                word_end, word = at + 1, value
    return word_end, word


@inlined
def _add_word(chars: np.ndarray, spans: np.ndarray, part: int, start: int, end: int, value: int) -> None:
    kind = value & KIND_MASK
    in_host = part <= span.NAME
    whole_part = start == spans[part, START] and end == spans[part, END]
    if kind == BRAND:
        where = span.BRAND_IN_SUBDOMAIN if in_host else span.BRAND_IN_PATH
        if part == span.NAME:
            where = span.BRAND_AS_NAME if whole_part else span.BRAND_IN_NAME
        add_span(spans, where, start, end)
    elif kind == LURE:
        add_span(spans, span.LURE_IN_HOST if in_host else span.LURE_IN_PATH, start, end)
    elif kind == SUFFIX_WORD and in_host and start > spans[span.HOST, START] and not is_letter(chars[end]):
        add_span(spans, span.FALSE_SUFFIX, spans[span.HOST, START], end)
    elif kind == FOLDER and part == span.PATH and chars[start - 1] == SLASH:
        if end == spans[part, END] or chars[end] == SLASH:
            add_span(spans, span.SYSTEM_FOLDER, start, end)
    elif kind == SCRIPT and part == span.PATH and chars[start - 1] == DOT and end == spans[part, END]:
        add_span(spans, span.SCRIPT_FILE, spans[span.FILE, START], end)
    elif kind == LINK_WORD and not in_host:
        add_span(spans, span.INNER_LINK, start, spans[part, END])


@inlined
def _find_lookalikes(
    chars: np.ndarray, lookalikes: HashTable, scratch: np.ndarray, spans: np.ndarray, part: int
) -> None:
    """Try each piece between dots and hyphens, then the whole part, unless it spells a brand outright."""
    start, end = np.int64(spans[part, START]), np.int64(spans[part, END])
    for kind in (span.BRAND_AS_NAME, span.BRAND_IN_NAME, span.BRAND_IN_SUBDOMAIN):
        if spans[kind, COUNT]:
            return
    piece = start
    for at in range(start, end + 2):
        if at >= end or chars[at] == DOT or chars[at] == HYPHEN:
            first, last = (piece, at) if at <= end else (start, end)
            if last - first > 3:
                closeness, value = _imitated(scratch[: write_skeleton(chars, first, last, scratch)], lookalikes)
                if closeness > spans[span.LOOKALIKE, COUNT]:
                    spans[span.LOOKALIKE, START], spans[span.LOOKALIKE, END] = first, last
                    spans[span.LOOKALIKE, COUNT] = closeness
                    spans[span.LOOKALIKE, span.BRAND] = value >> NUMBER_SHIFT
            if at == end and piece == start:
                return
            piece = np.int64(at + 1)


@inlined
def _imitated(skeleton: np.ndarray, lookalikes: HashTable) -> tuple[int, int]:
    """How close a skeleton is to a brand's, or 0, and that brand's entry."""
    value = find(lookalikes, key_of(hash_onto(SEED, skeleton, 0, len(skeleton))))
    if value & KIND_MASK in (SAME, SAME_IF_ALONE):
        return SAME_SKELETON, value
    if value & KIND_MASK in (TYPO, TYPO_IF_ALONE):
        return ONE_TYPO, value
    if value or len(skeleton) < MIN_TYPO_LENGTH:
        return 0, 0
    before = SEED
    for at in range(len(skeleton)):
        value = find(lookalikes, key_of(hash_onto(before, skeleton, at + 1, len(skeleton))))
        if value & KIND_MASK == SAME:  # One letter too many.
            return ONE_TYPO, value
        value = find(lookalikes, key_of(hash_onto(mix(before, ANY_LETTER), skeleton, at + 1, len(skeleton))))
        if value & KIND_MASK == TYPO_IF_ALONE:  # One letter changed.
            return ONE_TYPO, value
        before = mix(before, skeleton[at])
    return _imitated_inside(skeleton, lookalikes)


@inlined
def _imitated_inside(skeleton: np.ndarray, lookalikes: HashTable) -> tuple[int, int]:
    for start in range(len(skeleton) - MIN_TYPO_LENGTH + 1):
        state = SEED
        for at in range(start, min(len(skeleton), start + MAX_BRAND_LENGTH)):
            state = mix(state, skeleton[at])
            if at - start + 1 >= MIN_TYPO_LENGTH:
                value = find(lookalikes, key_of(state))
                if value & KIND_MASK == SAME:
                    return ONE_TYPO, value
                if value & KIND_MASK == TYPO and at - start + 1 >= MIN_INSIDE_LENGTH:
                    return TYPO_INSIDE, value
    return 0, 0


@inlined
def write_skeleton(chars: np.ndarray, start: int, end: int, out: np.ndarray) -> int:
    """Write the skeleton, which text that looks alike shares: 0 as o, rn as m, no hyphens. Gives its length."""
    length = 0
    for at in range(start, end):
        byte = LOOKS_LIKE[chars[at]]
        if length and ((out[length - 1] == R and byte == N) or out[length - 1] == byte == V):
            out[length - 1] = M if byte == N else W
        elif byte != HYPHEN:
            out[length] = byte
            length += 1
    return length


@inlined
def _find_email(chars: np.ndarray, spans: np.ndarray, part: int) -> None:
    start, end = np.int64(spans[part, START]), np.int64(spans[part, END])
    for at in range(start + 1, end - 3):
        escaped = chars[at] == span.PERCENT and chars[at + 1] == FOUR and chars[at + 2] == span.ZERO
        if chars[at] == span.AT or escaped:
            first = at
            last = at + (3 if escaped else 1)
            dotted = False
            while first > start and _in_address(chars[first - 1]):
                first -= 1
            while last < end and _in_address(chars[last]):
                dotted |= chars[last] == DOT and last > at + 3  # Unlike "logo@2x.png".
                last += 1
            if first < at and dotted and is_letter(chars[last - 1]):
                add_span(spans, span.EMAIL_ADDRESS, first, last)


@inlined
def _in_address(byte: int) -> bool:
    return is_letter(byte) or is_digit(byte) or byte in (DOT, HYPHEN)
