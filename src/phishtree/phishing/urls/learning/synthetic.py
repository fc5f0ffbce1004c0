"""Synthetic links, for the cases that collected links show too seldom or from one side only.

They teach the trees alone: no n-gram weight or reputation is learned from them, and no threshold is set on them.
"""

from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

import numpy as np

from phishtree.phishing.urls.features.homoglyphs import plain_form
from phishtree.phishing.urls.features.lexicon import brand_domains
from phishtree.phishing.urls.learning.examples import Examples, has_page, is_service
from phishtree.phishing.urls.lists import read_entries
from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.wrappers import page_of

NO_SOURCE = -1
_SUBSTITUTIONS = (("o", "0"), ("l", "1"), ("i", "l"), ("l", "i"), ("i", "1"), ("m", "rn"), ("w", "vv"), ("e", "3"))
# Accented Latin, Greek and Cyrillic, in lower case.
_FOREIGN_LETTERS = [chr(code) for code in (*range(0xE0, 0x100), *range(0x3B1, 0x3CA), *range(0x430, 0x460))]
_SIGN_IN_LABELS = ("login", "signin", "sso", "idp", "auth", "secure", "account", "accounts", "my", "mail", "webmail")
_COMMON_SUFFIXES = ("com", "com", "com", "com", "net", "org", "co", "io", "de", "co.uk")


class SyntheticLink(NamedTuple):
    text: str
    phishing: bool
    source: int  # The source whose listing of the host must be ignored.


class Synthesizer:
    """Recombines one fold's links, so that what is learned from the other folds is as new to the result."""

    def __init__(self, examples: Examples, weights: np.ndarray, seed: int) -> None:
        self._examples = examples
        self._weights = weights
        self._random = Random(seed)
        self._generator = np.random.default_rng(seed)
        self._links = examples.parsed.quotes(span.LINK)
        self._brands = [(name.rstrip("!"), own) for name, own in brand_domains().items() if own]

    def links(self) -> Iterator[SyntheticLink]:
        """Each kind's number is a share of the number of examples."""
        kinds: tuple[tuple[Callable[[int], Iterator[SyntheticLink]], float], ...] = (
            (self._sign_in_pages, 0.024),
            (self._honest_deep_links, 0.04),
            (self._hacked_sites, 0.02),
            (self._honest_service_links, 0.004),
            (self._user_names, 0.004),
            (self._brands_own_pages, 0.01),
            (self._impostors, 0.03),
        )
        for make, share in kinds:
            yield from make(int(share * len(self._examples)))

    def _sign_in_pages(self, count: int) -> Iterator[SyntheticLink]:
        """Real sign-in pages, mostly on institutions' hosts and on sites that the reputation tables know."""
        parsed = self._examples.parsed
        paths = read_entries("sign-in-paths")
        honest = ~self._examples.phishing & parsed.has(span.HOST) & ~parsed.has(span.TENANT)
        hosts = parsed.quotes(span.HOST)
        sites = parsed.quotes(span.SITE)
        choice = self._random.choice

        def page(row: int) -> str:
            prefix = ".".join(self._random.sample(_SIGN_IN_LABELS, choice([1, 1, 1, 2])))
            return choice([hosts[row], f"{prefix}.{sites[row]}"]) + choice([*paths, *["/"] * 5])

        for row in [
            *self._draw(honest & parsed.has(span.RESTRICTED_SUFFIX), count // 2),
            *self._draw(honest, count // 30),
        ]:
            yield SyntheticLink(page(row), False, self._examples.source[row])
        for row in self._draw(honest, count // 2):
            yield SyntheticLink(page(row), False, NO_SOURCE)

    def _honest_deep_links(self, count: int) -> Iterator[SyntheticLink]:
        """Lists of small sites and tenants give only home pages, which would make any path on one look bad."""
        parsed = self._examples.parsed
        honest = ~self._examples.phishing
        homes = honest & parsed.has(span.HOST) & ~has_page(parsed)
        rows = np.concatenate([self._draw(homes, count // 2), self._draw(homes & parsed.has(span.TENANT), count // 2)])
        yield from self._grafted(rows, self._draw(honest & has_page(parsed), count), phishing=False)

    def _hacked_sites(self, count: int) -> Iterator[SyntheticLink]:
        """A kit's path on an ordinary site, so that a plain name does not outweigh the path."""
        parsed = self._examples.parsed
        phishing = self._examples.phishing
        homes = ~phishing & parsed.has(span.HOST) & ~parsed.has(span.RESTRICTED_SUFFIX) & ~parsed.has(span.TENANT)
        has_lures = parsed.spans[:, span.LURE_IN_PATH, span.COUNT] > 1
        kits = parsed.has(span.BRAND_IN_PATH) | parsed.has(span.SYSTEM_FOLDER) | has_lures
        yield from self._grafted(self._draw(homes, count), self._draw(phishing & kits, count), phishing=True)

    def _grafted(self, hosts: np.ndarray, pages: np.ndarray, phishing: bool) -> Iterator[SyntheticLink]:
        """The host of one row with the page of another."""
        names = self._examples.parsed.take(hosts).quotes(span.HOST)
        for name, row, page in zip(names, hosts, pages, strict=False):
            yield SyntheticLink(name + page_of(self._links[page]), phishing, self._examples.source[row])

    def _honest_service_links(self, count: int) -> Iterator[SyntheticLink]:
        """The address of an honest shared form or file looks just like that of a phishing one."""
        parsed = self._examples.parsed
        telling = parsed.has(span.BRAND_IN_PATH) | parsed.has(span.LURE_IN_PATH) | parsed.has(span.EMAIL_ADDRESS)
        for row in self._draw(self._examples.phishing & is_service(parsed) & ~telling, count):
            yield SyntheticLink(self._links[row], False, NO_SOURCE)

    def _user_names(self, count: int) -> Iterator[SyntheticLink]:
        """An account's name before the @ is harmless. A host's name there is a trick, whatever the real site."""
        parsed = self._examples.parsed
        choice = self._random.choice
        for row in self._draw(~self._examples.phishing & parsed.has(span.SUFFIX), count):
            is_trick = choice([True, True, False])
            source = choice([NO_SOURCE, self._examples.source[row]])
            user = choice(choice(self._brands)[1]) if is_trick else "user"
            yield SyntheticLink(self._links[row].replace("//", f"//{user}@", 1), is_trick, source)

    def _brands_own_pages(self, count: int) -> Iterator[SyntheticLink]:
        for _, own in self._random.choices(self._brands, k=count):
            yield SyntheticLink(self._random.choice(own), False, NO_SOURCE)

    def _impostors(self, count: int) -> Iterator[SyntheticLink]:
        """Textbook tricks with no other sign of phishing: feeds are too full of other signs to teach them."""
        parsed = self._examples.parsed
        choice = self._random.choice
        paths = ["/"] * 30 + read_entries("sign-in-paths")
        others = parsed.take(self._draw(parsed.has(span.NAME) & ~parsed.has(span.RESTRICTED_SUFFIX), count))
        platforms = parsed.take(self._draw(parsed.has(span.TENANT) & ~self._examples.phishing, count)).quotes(
            span.SUFFIX
        )
        for name in others.quotes(span.NAME):
            brand, own = choice(self._brands)
            suffix = choice(_COMMON_SUFFIXES)
            other = f"{name}x.{suffix}"  # The added letter leaves the site's reputation behind.
            hosts = [f"{choice(own)}.{other}"]
            hosts += [f"{brand}{choice(['', '-login', '-verify'])}.{choice(platforms or ['github.io'])}"]
            hosts += [f"{spelling}.{suffix}" for spelling in self._misspellings(brand)]
            yield SyntheticLink("http://" + choice(hosts) + choice(paths), True, NO_SOURCE)

    def _misspellings(self, brand: str) -> Iterator[str]:
        choice = self._random.choice
        at = self._random.randrange(1, len(brand))
        if homoglyphs := [letter for letter in _FOREIGN_LETTERS if plain_form(letter) == brand[at]]:
            yield brand[:at] + choice(homoglyphs) + brand[at + 1 :]
        if len(brand) >= 5 and (typos := [typo for typo in _SUBSTITUTIONS if typo[0] in brand]):
            yield brand.replace(*choice(typos), 1)
        if len(brand) >= 6:
            yield choice([brand[:at] + brand[at + 1 :], brand[: at + 1] + brand[at:]])

    def _draw(self, eligible: np.ndarray, count: int) -> np.ndarray:
        """Rows by weight, with no more draws than there are rows to draw from."""
        rows = np.flatnonzero(eligible)
        if len(rows) == 0:
            return rows
        weights = self._weights[rows]
        return self._generator.choice(rows, min(count, 2 * len(rows)), p=weights / weights.sum())
