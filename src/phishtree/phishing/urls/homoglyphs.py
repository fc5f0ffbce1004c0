"""International host names that pass for Latin ones. They are rare, so plain Python is quick enough."""

import re
import unicodedata
from collections.abc import Sequence

import can_ada
import numpy as np

from phishtree.phishing.urls import marks as m
from phishtree.phishing.urls.marks import Marked
from phishtree.phishing.urls.words import OTHER_ALPHABET

# Cyrillic, Greek, Armenian and rarer Latin letters, by the plain letter that each resembles.
TWINS = {
    "a": "аαɑ", "b": "ьвβƅɓ", "c": "сϲς", "d": "ԁɗđ", "e": "еεҽєɛ", "f": "ƒ", "g": "ɡցԍɢ", "h": "һհнħ",
    "i": "іιıɩɪ", "j": "јϳȷ", "k": "кκĸ", "l": "ӏłɫʟ", "m": "м", "n": "пηոռɴ", "o": "оοօσøᴏ", "p": "рρþ",
    "q": "ԛզ", "r": "гʀ", "s": "ѕꜱ", "t": "тτŧ", "u": "υսʋμ", "v": "νѵᴠ", "w": "ԝωѡшᴡ", "x": "хχ",
    "y": "уγүʏ", "z": "ʐᴢƶ",
}  # fmt: skip
_PLAIN = {ord(twin): letter for letter, twins in TWINS.items() for twin in twins}
_ENCODED_LABEL = re.compile(r"(?<![^./@])xn--[a-z0-9_-]+")
MIN_INNER_BRAND = 6


def readable(name: str) -> str:
    """A host name with its "xn--" labels in their own script."""
    return can_ada.idna_decode(name.encode())  # type: ignore[arg-type]  # The stub is wrong.


def mark_homoglyphs(marked: Marked, brands: Sequence[str]) -> None:
    """Mark international labels. One that reads as a brand, or mixes alphabets, is a lookalike too."""
    if "xn--" not in marked.text:
        return
    labels = list(_ENCODED_LABEL.finditer(marked.text))
    rows = np.searchsorted(marked.marks[:, m.LINK, m.END], [label.start() for label in labels])
    for row, label in zip(rows, labels, strict=True):
        marks = marked.marks[row]
        if marks[m.HOST, m.START] <= label.start() < marks[m.SUFFIX, m.START] and marks[m.HOST, m.COUNT]:
            marks[m.INTERNATIONAL] = (*label.span(), 1, 0)
            shown = readable(label[0])
            brand = _imitated(shown, brands)
            if brand or _mixes_alphabets(shown):
                marks[m.LOOKALIKE] = (*label.span(), OTHER_ALPHABET, brand)
            elif marks[m.LOOKALIKE, m.COUNT] < OTHER_ALPHABET:  # The encoded form resembles a brand only by chance.
                marks[m.LOOKALIKE] = 0


def _imitated(label: str, brands: Sequence[str]) -> int:
    bare = "".join(c for c in unicodedata.normalize("NFKD", label) if not unicodedata.combining(c))
    plain = bare.translate(_PLAIN)
    if plain.isascii():
        pieces = plain.split("-")
        for number, brand in enumerate(brands, 1):
            if brand in (plain if len(brand) >= MIN_INNER_BRAND else pieces) and brand not in label:
                return number
    return 0


def _mixes_alphabets(label: str) -> bool:
    alphabets = {unicodedata.name(c, "").partition(" ")[0] for c in label}
    return "LATIN" in alphabets and not alphabets.isdisjoint(("CYRILLIC", "GREEK", "ARMENIAN"))
