"""The spellings of each category, listed for exports that cannot work them out as `predict` does."""

import unicodedata
from collections.abc import Iterable

from phishtree.table.categories import MISSING, spelling_key
from phishtree.table.matching import find_categories
from phishtree.table.typed import Column


def likely_spellings(column: Column) -> list[str]:
    """Each category as it is and in its usual forms, and the other spellings that training met."""
    texts = list(map(str, column.categories))
    if not column.merges_spellings:
        return texts
    return [*texts, *(form for text in texts for form in _usual_forms(text)), *column.other_spellings]


def codes_by_spelling(column: Column, texts: Iterable[str]) -> dict[str, int]:
    """The index of the category that `predict` takes each text for. Texts that stand for none are left out."""
    distinct = list(dict.fromkeys(texts))
    codes = find_categories(distinct, column.categories, column.merges_spellings)
    return {text: code for text, code in zip(distinct, codes, strict=True) if code != MISSING}


def _usual_forms(text: str) -> list[str]:
    """The text in each usual letter case, with and without a full stop, and with accents composed or not."""
    words = (text.strip().removesuffix("."), spelling_key(text))
    cases = [case(word) for word in words for case in (str, str.lower, str.upper, str.capitalize, str.title)]
    return [unicodedata.normalize(form, word + end) for form in ("NFC", "NFD") for end in ("", ".") for word in cases]
