"""Which category a value stands for, however it is spelled.

The Python export carries a copy of this source, so it may import only the standard library.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

MISSING = -1
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_LEADING_ZERO = re.compile(r"0\d")
# Yes and no, male and female, true and false.
_PAIRS_OF_INITIALS = ({"y", "n"}, {"m", "f"}, {"t", "f"})


class CategoryIndex:
    """Finds a value among categories: as it is, then as a number or boolean, then in another spelling.

    A value that could be either of two categories is neither.
    """

    def __init__(self, categories: Sequence[object], merges_spellings: bool, merges_initials: bool = True) -> None:
        self.categories = categories
        self.merges_spellings = merges_spellings
        self._spelling_key = choose_spelling_key(categories) if merges_initials else spelling_key
        self._exact = {category: code for code, category in enumerate(categories)}
        self._by_key: dict[Callable, dict[object, int]] = {}

    def find(self, value: object) -> int:
        """The category's index, or MISSING."""
        if value in self._exact:
            return self._exact[value]
        code = self._find_by(_parsed, value)
        if code != MISSING and not _are_different_codes(value, self.categories[code]):
            return code
        if self.merges_spellings and isinstance(value, str):
            return self._find_by(self._spelling_key, value)
        return MISSING

    def _find_by(self, key: Callable, value: object) -> int:
        if key not in self._by_key:
            codes: dict[object, int] = {}
            for code, category in enumerate(self.categories):
                known = key(category) if isinstance(category, str) else category
                codes[known] = MISSING if known in codes else code
            self._by_key[key] = codes
        return self._by_key[key].get(key(value) if isinstance(value, str) else value, MISSING)


def spelling_key(text: str) -> str:
    """What "Red", "RED" and "red." share. Where case may carry meaning, as in "Aa" or "pH", it is kept."""
    word = unicodedata.normalize("NFKC", text).strip()
    if word.endswith(".") and word[-2:-1].isalpha():
        word = word[:-1]
    usual_case = word in (word.lower(), word.upper(), word.title(), word.capitalize())
    return word.casefold() if usual_case and (len(word) > 2 or word.lower() in ("no", "ok")) else word


def choose_spelling_key(categories: Iterable[object]) -> Callable[[str], str]:
    """Where a column's only single letters are a pair such as Y and N, their case carries no meaning either."""
    letters = {each.lower() for each in categories if isinstance(each, str) and len(each) == 1 and each.isalpha()}
    return _spelling_key_with_initials if letters in _PAIRS_OF_INITIALS else spelling_key


def _spelling_key_with_initials(text: str) -> str:
    word = spelling_key(text)
    return word.lower() if len(word) == 1 else word


def _parsed(text: str) -> object:
    """The number or boolean that the text spells, or else the text without padding."""
    text = text.strip()
    if len(text) <= 40 and _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _are_different_codes(one: object, other: object) -> bool:
    """The texts "007" and "7" are two codes, though the number 7 may stand for either."""
    if not (isinstance(one, str) and isinstance(other, str)) or one.strip() == other.strip():
        return False
    return bool(_LEADING_ZERO.match(one.strip()) or _LEADING_ZERO.match(other.strip()))
