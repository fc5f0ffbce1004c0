"""Short forms for names that would look alike once a card cuts off their ends."""

from collections import defaultdict
from collections.abc import Iterable
from os.path import commonprefix
from unicodedata import east_asian_width

# A card shows at least this many narrow characters of a name.
VISIBLE = 22


def abbreviate(names: Iterable[str]) -> dict[str, str]:
    """Drop the start that such names share: "… price?". Other names need no entry."""
    one_line = {name: " ".join(name.split()) for name in names}
    short = {}
    for alike in _look_alike(one_line):
        shared = commonprefix([one_line[name] for name in alike])  # noqa: RUF071  (these are not paths)
        word_start = max(shared.rfind(separator) for separator in " _-./") + 1
        start = word_start if len(shared) - word_start < VISIBLE // 2 else len(shared)
        for name in alike:
            short[name] = f"… {one_line[name][start:]}"
    # Where that is not enough, a number tells them apart.
    for alike in _look_alike(short):
        for number, name in enumerate(alike, 1):
            short[name] = f"({number}) {short[name]}"
    return short


def _look_alike(shown: dict[str, str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name, text in shown.items():
        groups[_visible(text)].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _visible(text: str) -> str:
    width = 0
    for position, character in enumerate(text):
        width += 2 if east_asian_width(character) in "WF" else 1
        if width > VISIBLE:
            return text[:position]
    return text
