"""International host names that pass for Latin ones. They are rare, so plain Python is quick enough."""

import re
import unicodedata
from collections.abc import Sequence

import can_ada
import numpy as np

from phishtree.phishing.urls.features.keywords import OTHER_ALPHABET
from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.span import COUNT, END, START, ParsedLinks

# Cyrillic, Greek, Armenian and rarer Latin letters, by the plain letter that each resembles.
HOMOGLYPHS = {
    "a": "аαɑ", "b": "ьвβƅɓ", "c": "сϲς", "d": "ԁɗđ", "e": "еεҽєɛ", "f": "ƒ", "g": "ɡցԍɢ", "h": "һհнħ",
    "i": "іιıɩɪ", "j": "јϳȷ", "k": "кκĸ", "l": "ӏłɫʟ", "m": "м", "n": "пηոռɴ", "o": "оοօσøᴏ", "p": "рρþ",
    "q": "ԛզ", "r": "гʀ", "s": "ѕꜱ", "t": "тτŧ", "u": "υսʋμ", "v": "νѵᴠ", "w": "ԝωѡшᴡ", "x": "хχ",
    "y": "уγүʏ", "z": "ʐᴢƶ",
}  # fmt: skip
_PLAIN = {ord(glyph): letter for letter, glyphs in HOMOGLYPHS.items() for glyph in glyphs}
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
