"""What a team knows: domains to allow and to block, and its own brands."""

import re
from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_network

import numpy as np

from phishtree.phishing.urls.features.extraction import find_brands, parse_links
from phishtree.phishing.urls.features.homoglyphs import plain_form, readable
from phishtree.phishing.urls.features.keywords import ONE_TYPO, SAME_SKELETON
from phishtree.phishing.urls.features.lexicon import Lexicon, brand_lexicon
from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.domains import is_top_level_domain, matching_domains
from phishtree.phishing.urls.parse.normalizing import parse_link, refang
from phishtree.phishing.urls.parse.services import HIDING_KINDS, Service
from phishtree.phishing.urls.parse.span import COUNT, END, START, ParsedLinks
from phishtree.phishing.urls.parse.wrappers import page_of
from phishtree.phishing.urls.policy.addresses import address_of
from phishtree.phishing.urls.policy.rulings import LEAST, MOST, Rulings
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable

Network = IPv4Network | IPv6Network

MAX_BRANDS = 1000
# No keyword is shorter.
MIN_BRAND_LENGTH = 3
# The ways in which a link can imitate a brand, the most telling first.
_IMITATIONS = (span.LOOKALIKE, span.BRAND_AS_NAME, span.BRAND_IN_NAME, span.BRAND_IN_SUBDOMAIN, span.BRAND_IN_PATH)


def entries_of(lines: Iterable[str], name: str) -> list[str]:
    """The entries of an allow or block list, without blank lines and # comments. `name` is the file's."""
    entries = []
    for number, line in enumerate(lines, 1):
        entry = re.sub(r"(?:^|\s)#.*", "", line.removeprefix("\ufeff")).strip()
        if entry:
            try:
                read_entry(entry)
            except InputError as error:
                raise InputError(f"{name}, line {number}: {error}") from None
            entries.append(entry)
    return entries


def read_entry(entry: object, may_have_path: bool = False) -> str | Network:
    """A domain in ASCII, or a network. `*.a.com`, `.a.com` and `https://www.a.com/` all give "a.com"."""
    if not isinstance(entry, str):
        raise InputError(f"{entry!r} is not a domain: it must be text")
    text = refang(entry.strip())
    shown = printable(entry[:100])
    if re.fullmatch(r"[\d.]+(?:/\d+)?|[\da-fA-F]*:[\da-fA-F:.]*(?:/\d+)?", text):
        try:
            return ip_network(text, strict=False)
        except ValueError:
            raise InputError(f"'{shown}' is not an IP address or network") from None
    bare = text.removeprefix("*").removeprefix(".")
    if bare != text and is_top_level_domain(bare):
        return parse_link("a." + bare)[1].removeprefix("a.")
    try:
        link, host = parse_link(bare)
    except InputError:
        raise InputError(f"'{shown}' is not a domain, such as example.com") from None
    if page_of(link) != "/" and not may_have_path:
        # To widen one page to its whole site, such as docs.google.com, would allow or block far more than was meant.
        raise InputError(f"'{shown}' has a path, but an entry covers a whole domain; write {host} if you mean that")
    if re.match(r"\w+://[^/]*@", link) and not may_have_path:
        raise InputError(f"'{shown}' has an @, but an entry covers a whole domain; write {host} if you mean that")
    if address := address_of(host):
        return ip_network(address)
    return host.removeprefix("www.") if host.count(".") > 1 else host


class TeamLists:
    """An entry covers a domain and its subdomains. The most specific entry wins, and a block wins a tie."""

    def __init__(self) -> None:
        self._domains: dict[str, str] = {}
        self._networks: dict[Network, str] = {}
        self._brands: Lexicon | None = None

    @classmethod
    def of(cls, allow: Iterable[str], block: Iterable[str], brands: Iterable[str], lexicon: Lexicon) -> "TeamLists":
        """`lexicon` tells a brand's name from its suffix."""
        lists = cls()
        own = [read_entry(entry, may_have_path=True) for entry in _listed(brands)]
        for code, entries in (
            ("allowed", map(read_entry, _listed(allow))),
            ("own_brand", own),
            ("blocked", map(read_entry, _listed(block))),
        ):
            for entry in entries:
                if isinstance(entry, str):
                    lists._domains[entry] = code
                else:
                    lists._networks[entry] = code
        if own:
            lists._brands = brand_lexicon(_brand_names(own, lexicon))
        return lists

    def __bool__(self) -> bool:
        return bool(self._domains or self._networks)

    def apply_lists(self, rulings: Rulings) -> None:
        def rule(row: int, code: str, domain: str) -> None:
            rulings.decide(row, code, rulings.host_end(row, domain), MOST if code == "blocked" else LEAST)

        if self._domains:
            for row, host in enumerate(rulings.hosts):
                if domains := matching_domains(host, self._domains):
                    rule(row, self._domains[domains[0]], domains[0])
        if self._networks:
            lengths = sorted({network.prefixlen for network in self._networks}, reverse=True)
            for row in np.flatnonzero(rulings.parsed.has(span.IP_ADDRESS)).tolist():
                if code := self._network_code(rulings.hosts[row], lengths):
                    rule(row, code, rulings.hosts[row])

    def _network_code(self, host: str, prefix_lengths: list[int]) -> str:
        address = address_of(host)
        for length in prefix_lengths:
            if address and length <= address.max_prefixlen:
                network = ip_network((address, length), strict=False)
                if network in self._networks:
                    return self._networks[network]
        return ""

    def flag_lookalikes(self, rulings: Rulings, services: dict[int, Service]) -> None:
        """A misspelling, or the name beside a lure, is phishing. The name alone may be a namesake's: suspicious."""
        if self._brands is None:
            return
        found = find_brands(rulings.parsed, self._brands)
        for row in np.flatnonzero(found.spans[:, _IMITATIONS, COUNT].any(axis=1)).tolist():
            spans = found.spans[row]
            kind = next(kind for kind in _IMITATIONS if spans[kind, COUNT])
            if not rulings.is_open(row) or _is_excused(kind, found, row, services.get(row)):
                continue
            is_misspelt = spans[span.LOOKALIKE, COUNT] >= ONE_TYPO
            is_disguised = spans[span.LOOKALIKE, COUNT] >= SAME_SKELETON
            has_lure = spans[span.LURE_IN_HOST, COUNT] or spans[span.FALSE_SUFFIX, COUNT]
            is_listed = rulings.has_any(row, (span.LISTED_SITE,))
            is_phishing = is_disguised or ((is_misspelt or has_lure) and kind != span.BRAND_IN_PATH and not is_listed)
            least = rulings.calibration.phishing if is_phishing else rulings.calibration.suspicious
            start, end = spans[kind, START], spans[kind, END]
            if kind == span.LOOKALIKE:
                brand = self._brands.brands[spans[kind, span.BRAND] - 1]
            else:
                brand = found.text[start:end].lower()
            rulings.at_least(row, "imitates_own_brand", (start, end), least, brand=brand)


def _is_excused(kind: int, found: ParsedLinks, row: int, service: Service | None) -> bool:
    spans = found.spans[row]
    if kind == span.LOOKALIKE:  # Alphabets may be mixed in a name that is nothing like the brand's.
        return spans[kind, span.BRAND] == 0
    if service and service.kind in (*HIDING_KINDS, "reserved", "document", "hosted"):
        return True
    if service and service.kind == "tenant":
        # Companies put their name on their tenants, often with "sso" or "support". Only a misspelling is a sign.
        return True
    if kind == span.BRAND_IN_PATH:  # News and reviews name a brand too.
        return not spans[span.LURE_IN_PATH, COUNT] or bool(spans[span.LISTED_SITE, COUNT])
    return False


def _listed(entries: Iterable[str] | None) -> Iterable[str]:
    """One string is one entry, and no list of letters."""
    if entries is None:
        return ()
    return [entries] if isinstance(entries, str) else entries


def _brand_names(own: list[str | Network], lexicon: Lexicon) -> list[str]:
    """northwind for www.northwind.co.uk; both north-wind and northwind for north-wind.com."""
    if len(own) > MAX_BRANDS:
        raise InputError(f"at most {MAX_BRANDS:,} brands can be given")
    for entry in own:
        if not isinstance(entry, str) or "." not in entry:
            raise InputError(f"a brand is given by its domain, such as example.com, and not as '{entry}'")
    parsed = parse_links([f"http://{domain}/" for domain in own], lexicon)
    labels = ["".join(map(plain_form, readable(site.partition(".")[0]))) for site in parsed.quotes(span.SITE)]
    names = {name for label in labels for name in (label, label.replace("-", "")) if name.isascii()}
    return sorted(name for name in names if len(name) >= MIN_BRAND_LENGTH)
