"""The lists in lists/, turned into the tables that kernels read. A detector keeps its own copy."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import can_ada

from phishtree.phishing.urls.features import keywords
from phishtree.phishing.urls.parse import splitting
from phishtree.phishing.urls.parse.hashing import HashTable, table_of_texts

LISTS = Path(__file__).parents[1] / "lists"
# Suffixes that a registry opens only to governments, armed forces, schools and universities.
_RESTRICTED = re.compile(
    r"gov|edu|mil|int|bank|(?:.+\.)?(?:gov|gob|gouv|govt|gub|gv|go|edu|ac|mil|k12|sch|lg|ed|jus|nhs|police|gc)"
    r"\.(?:[a-z]{2}\.us|[a-z]{2})"
)


@dataclass(frozen=True)
class Lexicon:
    hosts: HashTable
    words: HashTable
    lookalikes: HashTable
    brands: tuple[str, ...]


def read_list(name: str) -> list[list[str]]:
    """The words on each line of a list, comments left out."""
    lines = (LISTS / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def read_entries(name: str) -> list[str]:
    return [entry for line in read_list(name) for entry in line]


def brand_domains() -> dict[str, list[str]]:
    """Each brand name, with its closing "!" if it has one, and the brand's own domains."""
    return {
        name: [entry for entry in line if "." in entry]
        for line in read_list("brands")
        for name in line
        if "." not in name
    }


def build_lexicon(ordinary: Iterable[str] = ()) -> Lexicon:
    """`ordinary` words, such as "finance", never count as a misspelt brand, such as "binance"."""
    brands = list(brand_domains())
    return Lexicon(
        hosts=table_of_texts(_host_flags()),
        words=table_of_texts(_word_values(brands)),
        lookalikes=table_of_texts(_lookalike_values(brands, ordinary)),
        brands=tuple(brand.rstrip("!") for brand in brands),
    )


def _host_flags() -> dict[str, int]:
    rules = [*_suffix_rules()]
    rules += [(name, splitting.PLATFORM) for name in read_entries("platforms")]
    rules += [(name, splitting.SHORTENS) for name in read_entries("shorteners")]
    rules += [(name, splitting.OFFICIAL) for name in read_entries("brands") if "." in name]
    for line in read_list("user-content"):
        rules += _user_content_rules(line)
    flags: dict[str, int] = defaultdict(int)
    for name, flag in rules:
        host, slash, folder = name.partition("/")
        flags[host[::-1] + slash + folder] |= flag
    return flags


def _suffix_rules() -> Iterator[tuple[str, int]]:
    text = (LISTS / "public_suffix_list.dat").read_text(encoding="utf-8")
    for section, flag in zip(text.split("===BEGIN PRIVATE DOMAINS==="), (0, splitting.PRIVATE), strict=True):
        for sign, rule in re.findall(r"^(!|\*\.)?([^/\s]+)$", section, re.MULTILINE):
            name = can_ada.idna_encode(rule).decode()
            kind = {"": splitting.PUBLIC, "*.": splitting.WILDCARD, "!": splitting.EXCEPTION}[sign]
            restricted = _RESTRICTED.fullmatch(name) and (not flag or name.endswith(".gov.uk"))
            yield name, kind | flag | (splitting.RESTRICTED if restricted else 0)


def _user_content_rules(line: list[str]) -> Iterator[tuple[str, int]]:
    for entry in line:
        if entry.startswith("/"):
            yield line[0].rstrip(":") + entry, splitting.SHARED
        elif entry.startswith("!"):
            yield line[0] + entry[1:], splitting.OWN_PAGE
        elif not entry.endswith(":"):
            yield entry, splitting.SHARED


def _word_values(brands: list[str]) -> dict[str, int]:
    kinds = {
        keywords.LURE: read_entries("lures"),
        keywords.FOLDER: read_entries("system-folders"),
        keywords.SUFFIX_WORD: ["com!", "gov!", "gouv!", "co.uk!", "co.jp!", "co-jp!", "ne.jp!"],
        keywords.SCRIPT: ["php"],
        keywords.LINK_WORD: ["http:", "https:", "http%3a", "https%3a"],
        keywords.BRAND: brands,
    }
    values = {
        word.rstrip("!"): kind | (keywords.ALONE if word.endswith("!") else 0)
        for kind, listed in kinds.items()
        for word in listed
    }
    return {word[:end]: keywords.PREFIX for word in values for end in range(3, len(word))} | values


def _lookalike_values(brands: list[str], ordinary: Iterable[str]) -> dict[str, int]:
    typos: dict[str, int] = {}
    same = {}
    for number, brand in enumerate(brands, 1):
        skeleton = _skeleton(brand.rstrip("!"))
        value = number << keywords.NUMBER_SHIFT
        if len(skeleton) >= keywords.MIN_TYPO_LENGTH and not brand.endswith("!"):
            same[skeleton] = value | keywords.SAME
            typos |= {typo: value | kind for typo, kind in _typos(skeleton)}
        else:
            same[skeleton] = value | keywords.SAME_IF_ALONE
    harmless = dict.fromkeys(map(_skeleton, ordinary), keywords.ORDINARY)
    prose = " ".join(word for word in harmless if not any(skeleton in word for skeleton in same if len(skeleton) > 5))
    return {typo: value for typo, value in typos.items() if typo not in prose} | harmless | same


def _typos(name: str) -> Iterator[tuple[str, int]]:
    """A letter changed, left out or swapped with the next. The first letter is only ever changed."""
    for at, letter in enumerate(name):
        before, after = name[:at], name[at + 1 :]
        yield before + chr(keywords.ANY_LETTER) + after, keywords.TYPO_IF_ALONE
        if before and after:
            yield before + after, keywords.TYPO
            yield before + after[0] + letter + after[1:], keywords.TYPO
    yield name[:-1], keywords.TYPO_IF_ALONE  # Inside a word it may go on otherwise: telegraph is not telegram.


def _skeleton(word: str) -> str:
    out = bytearray(len(word))
    return out[: keywords.write_skeleton.plain(word.encode(), 0, len(word), out)].decode()
