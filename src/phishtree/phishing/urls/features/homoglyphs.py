"""International host names that pass for Latin ones. They are rare, so plain Python is quick enough."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import can_ada
import numpy as np

from phishtree.phishing.urls.features.keywords import OTHER_ALPHABET
from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.span import COUNT, END, START, ParsedLinks

_ENCODED_LABEL = re.compile(r"(?<![^./@])xn--[a-z0-9_-]+")
MIN_INNER_BRAND = 6


def readable(name: str) -> str:
    """A host name with its "xn--" labels in their own script."""
    return can_ada.idna_decode(name.encode())  # type: ignore[arg-type]  # The stub is wrong.


def find_homoglyphs(parsed: ParsedLinks, brands: Sequence[str]) -> None:
    """Add a span for each international label. One that reads as a brand, or mixes alphabets, is a lookalike too."""
    if "xn--" not in parsed.text:
        return
    labels = list(_ENCODED_LABEL.finditer(parsed.text))
    rows = np.searchsorted(parsed.spans[:, span.LINK, END], [label.start() for label in labels])
    for row, label in zip(rows, labels, strict=True):
        spans = parsed.spans[row]
        if spans[span.HOST, START] <= label.start() < spans[span.SUFFIX, START] and spans[span.HOST, COUNT]:
            spans[span.INTERNATIONAL] = (*label.span(), 1, 0)
            shown = readable(label[0])
            brand = _imitated(shown, brands)
            if brand or _mixes_alphabets(shown):
                spans[span.LOOKALIKE] = (*label.span(), OTHER_ALPHABET, brand)
            elif spans[span.LOOKALIKE, COUNT] < OTHER_ALPHABET:  # The encoded form resembles a brand only by chance.
                spans[span.LOOKALIKE] = 0


def _imitated(label: str, brands: Sequence[str]) -> int:
    """The number of the brand that the label reads as, or 0. Many glyphs pass for both i and l."""
    plain = "".join(map(plain_form, label))
    if not plain.isascii():
        return 0
    plain = plain.replace("i", "l")
    pieces = plain.split("-")
    for number, brand in enumerate(brands, 1):
        if brand.replace("i", "l") in (plain if len(brand) >= MIN_INNER_BRAND else pieces) and brand not in label:
            return number
    return 0


@cache
def plain_form(character: str) -> str:
    """The ASCII letters that a character passes for by Unicode's confusables (UTS #39), or else the character.

    Capitals are tried too: the Cyrillic к is no twin of k in that data, but К is one of K.
    """
    from confusable_homoglyphs.confusables import confusables_data

    bare = _without_accents(character)
    if bare.isascii():
        return bare
    for form in (bare, bare.upper()):
        for confusable in confusables_data.get(form, ()):
            letters = _without_accents(confusable["c"])
            if letters.isascii() and letters.isalpha():
                return letters.lower()
    return bare


def _without_accents(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def _mixes_alphabets(label: str) -> bool:
    alphabets = {unicodedata.name(c, "").partition(" ")[0] for c in label}
    return "LATIN" in alphabets and not alphabets.isdisjoint(("CYRILLIC", "GREEK", "ARMENIAN"))
