"""The lists, turned into the tables that kernels read. A detector keeps its own copy."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import can_ada

from phishtree.phishing.urls.features import keywords
from phishtree.phishing.urls.lists import read_entries, read_list, read_suffix_list
from phishtree.phishing.urls.parse import splitting
from phishtree.phishing.urls.parse.hashing import HashTable, table_of_texts
from phishtree.phishing.urls.parse.services import HIDING_KINDS, Service, services_by_domain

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


def brand_domains() -> dict[str, list[str]]:
    """Each brand name, with its closing "!" if it has one, and the brand's main domains."""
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


def brand_lexicon(names: Iterable[str]) -> Lexicon:
    """For finding a team's own brand names in links that are already split. A short name must stand alone."""
    brands = [name if len(name) >= keywords.MIN_TYPO_LENGTH else name + "!" for name in names]
    return Lexicon(
        hosts=table_of_texts({}),
        words=table_of_texts(_word_values(brands)),
        lookalikes=table_of_texts(_lookalike_values(brands, ())),
        brands=tuple(brand.rstrip("!") for brand in brands),
    )


def _host_flags() -> dict[str, int]:
    rules = [*suffix_rules()]
    rules += [(name, splitting.PLATFORM) for name in read_entries("generated/platforms")]
    rules += [(name, splitting.LISTED) for name in read_entries("generated/owners")]
    for name in read_entries("generated/official"):
        rules.append((name, splitting.OFFICIAL if "." in name else splitting.BRAND_SUFFIX))
    for services in services_by_domain().values():
        for service in services:
            rules += _service_rules(service)
    flags: dict[str, int] = defaultdict(int)
    for name, flag in rules:
        host, slash, folder = name.partition("/")
        flags[host[::-1] + slash + folder] |= flag
    return flags


def suffix_rules() -> Iterator[tuple[str, int]]:
    for rules, flag in zip(read_suffix_list(), (0, splitting.PRIVATE), strict=True):
        for rule in rules:
            name = can_ada.idna_encode(rule.lstrip("!*.")).decode()
            kind = {"*": splitting.WILDCARD, "!": splitting.EXCEPTION}.get(rule[0], splitting.PUBLIC)
            restricted = _RESTRICTED.fullmatch(name) and (not flag or name.endswith(".gov.uk"))
            yield name, kind | flag | (splitting.RESTRICTED if restricted else 0)


def _service_rules(service: Service) -> Iterator[tuple[str, int]]:
    """The table knows a service's pages by host and first folder, which is coarser than the list."""
    folders = {"/" + path.split("/")[1] for path in service.paths}
    if service.kind == "own":
        flag = splitting.OWN_PAGE
    elif service.kind in HIDING_KINDS:
        flag = splitting.SHORTENS
    elif service.kind in ("published", "document", "hosted"):
        flag = splitting.SHARED
    else:
        return
    if not folders or any("*" in folder for folder in folders):
        folders = {""}
    for folder in folders:
        yield service.domain + folder, flag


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
