"""Write src/phishtree/phishing/urls/lists/generated/ from public lists of domains.

    python scripts/build_domain_lists.py [DATA]

DATA holds domains/owners.csv.gz, domains/services.csv.gz and urls/train/; docs/model-card.md credits them.
The training links confirm what a list says, and give each service its record. Rebuild the detector afterwards.
"""

import csv
import gzip
import itertools
import re
import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from phishtree.phishing.urls.detector import read_links
from phishtree.phishing.urls.features.extraction import parse_links
from phishtree.phishing.urls.features.lexicon import build_lexicon, suffix_rules
from phishtree.phishing.urls.lists import LISTS, read_entries, read_list
from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.services import HIDING_KINDS, service_of, written_services
from phishtree.phishing.urls.parse.splitting import PRIVATE
from phishtree.phishing.urls.parse.wrappers import page_of

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
V2FLY = "v2fly/domain-list-community (MIT)"
SERVICES = "MISP/misp-warninglists (CC0) and sublime-security/static-files (MIT)"

SHORTENERS = ("url-shortener", "url_shorteners")
MAILERS = ("bulk_mailer_url_root_domains",)
PUBLISHERS = ("free_file_hosts", "self_service_creation_platform_domains", "public-ipfs-gateways")
PROFILE_PAGES = ("link-in-bio", "social_landing_hosts")
OWNERS_OWN = ("bank-website", "high_trust_sender_root_domains", "microsoft", "microsoft-office365")
# Groups of owners.csv.gz that are a topic and no company, and those whose domains are given out to anyone.
TOPIC = re.compile(r"category-|geolocation-|tld-|cn$|private$|test|connectivity-check|google-registry")
FREE_HOST_GROUPS = ("blogspot", "ucoz", "noip", "dynu", "cloudns")

DOMAIN = re.compile(r"(?:[a-z0-9-]+\.)+[a-z][a-z0-9-]+")
# A listed service gives out subdomains if the training links show this many. An unlisted one needs more evidence.
LISTED_TENANTS = 4
UNLISTED_TENANTS = 25
ABUSED_LINKS = 3


def rows(path: Path) -> list[list[str]]:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


def write(name: str, about: str, lines: Iterable[str]) -> None:
    header = textwrap.wrap(f"{about} Written by scripts/build_domain_lists.py.", 118)
    text = "\n".join([*(f"# {line}" for line in header), *lines])
    (LISTS / "generated" / f"{name}.txt").write_text(text + "\n", encoding="utf-8")


def wrapped(domains: Iterable[str], opening: str = "") -> list[str]:
    text = " ".join(sorted(domains))
    return [opening + line for line in textwrap.wrap(text, 120 - len(opening), break_on_hyphens=False)]


def with_parents(host: str) -> list[str]:
    labels = host.split(".")
    return [".".join(labels[at:]) for at in range(len(labels) - 1)]


class Evidence:
    """What the training links show of each domain, subdomains included."""

    def __init__(self, folder: Path) -> None:
        self.links: set[tuple[str, str, bool]] = set()
        self.sources: dict[str, set[str]] = defaultdict(set)
        self.tenants: dict[str, set[str]] = defaultdict(set)
        self.abused_tenants: dict[str, set[str]] = defaultdict(set)
        for file in sorted(folder.glob("*.csv.gz")):
            for label in ("phishing", "legitimate"):
                for link in read_links([row[0] for row in rows(file) if row[1] == label])[0]:
                    self._add(link, label == "phishing", file.name)
        self.phishing = Counter(domain for host, _, bad in self.links if bad for domain in with_parents(host))
        self.legitimate = {domain for host, _, bad in self.links if not bad for domain in with_parents(host)}

    def _add(self, link: str, is_phishing: bool, source: str) -> None:
        host = str(urlsplit(link).hostname).removeprefix("www.")
        self.links.add((host, page_of(link), is_phishing))
        for domain in with_parents(host)[1:]:
            tenant = host.removesuffix("." + domain).rpartition(".")[2]
            self.tenants[domain].add(tenant)
            if is_phishing:
                self.abused_tenants[domain].add(tenant)
                self.sources[domain].add(source)


def read_owners(path: Path) -> dict[str, set[str]]:
    """Each company's domains and top-level domains, with those of the companies that it includes."""
    direct, includes = defaultdict(set), defaultdict(set)
    for group, kind, value, _ in rows(path):
        if kind != "full" and not TOPIC.match(group):
            (includes if kind == "include" else direct)[group].add(value)

    def domains_of(group: str) -> set[str]:
        return direct[group].union(*map(domains_of, includes[group]))

    return {group: domains_of(group) for group in sorted({*direct, *includes})}


def main(data: Path) -> None:
    owners = read_owners(data / "domains" / "owners.csv.gz")
    services = defaultdict(set)
    for name, domain in rows(data / "domains" / "services.csv.gz"):
        if DOMAIN.fullmatch(domain):
            services[name].add(domain.removeprefix("www."))

    def listed(*names: str) -> set[str]:
        return set().union(*(services[name] for name in names))

    google = {domain for domain in owners["google"] if re.fullmatch(r"google\.(com|cat|(com?\.)?[a-z]{2})", domain)}
    write("google", f"Google's search domains, from {V2FLY}.", wrapped(google))
    evidence = Evidence(data / "urls" / "train")

    suffixes = dict(suffix_rules())
    private = {name for name, flags in suffixes.items() if flags & PRIVATE}
    written = {service.domain: service.kind for service in written_services() if service.kind != "public"}
    main_domains = {entry for entry in read_entries("brands") if "." in entry}
    vouched = listed(*OWNERS_OWN).union(*owners.values())

    platforms = listed("free_subdomain_hosts").union(*(owners[group] for group in FREE_HOST_GROUPS))
    for domain in listed(*PUBLISHERS, "lots-project"):
        if len(evidence.abused_tenants[domain]) >= LISTED_TENANTS:
            platforms.add(domain)
    platforms |= {domain for domain in services["dynamic-dns"] if len(evidence.tenants[domain]) >= LISTED_TENANTS}
    platforms |= {domain for domain in read_entries("more-platforms") if len(evidence.tenants[domain]) > 1}
    for domain, tenants in list(evidence.abused_tenants.items()):
        # One attacker's domain has many subdomains too, but seldom turns up in several feeds or in honest links.
        is_shared = len(evidence.sources[domain]) >= 3 or domain in evidence.legitimate
        if len(tenants) >= UNLISTED_TENANTS and is_shared and private.isdisjoint(with_parents(domain)):
            platforms.add(domain)
    platforms -= {*written, *suffixes, *listed(*MAILERS), *(main_domains - listed("free_subdomain_hosts"))}
    platforms |= {domain for domain, kind in written.items() if kind == "tenant"} - main_domains
    write("platforms", f"Services that give out subdomains, from {SERVICES}, and {V2FLY}.", wrapped(platforms))

    kinds = dict.fromkeys(listed(*PUBLISHERS, *PROFILE_PAGES) - platforms - private, "published")
    kinds |= dict.fromkeys(listed(*SHORTENERS), "shortener") | dict.fromkeys(listed(*MAILERS), "tracker")
    kinds = {domain: kind for domain, kind in kinds.items() if domain not in written}
    lines = []
    for kind in ("shortener", "tracker", "published"):
        lines += wrapped((domain for domain in kinds if kinds[domain] == kind), kind + " ")
    write("services", f"Shorteners, bulk mailers and places to publish, from {SERVICES}.", lines)
    write_records(evidence)

    shared = {*platforms, *kinds, *suffixes, *listed("lots-project")}
    shared |= {domain for domain, kind in written.items() if kind != "own"}
    shared |= {parent for name in private | platforms for parent in with_parents(name)}
    shared |= {domain for domain, count in evidence.phishing.items() if count >= ABUSED_LINKS}
    shared |= {domain for domain in vouched if re.search("content|sites", domain)}
    shared -= main_domains
    in_use = listed(*OWNERS_OWN) | evidence.legitimate
    write_owners(owners, listed(*OWNERS_OWN), shared | defensive(vouched - in_use))
    write_official(owners, in_use, shared | set(evidence.phishing))
    print("No public list or training link confirms:", *sorted(main_domains - vouched - in_use))


def defensive(domains: set[str]) -> set[str]:
    """Companies register names such as paypa1.com to keep them from others. No honest link goes there."""
    names = sorted(filter(DOMAIN.fullmatch, domains))
    parsed = parse_links([f"http://{name}/" for name in names], build_lexicon())
    imitates = parsed.has(span.LOOKALIKE) | parsed.has(span.BRAND_IN_NAME) | parsed.has(span.INTERNATIONAL)
    return set(itertools.compress(names, imitates))


def write_records(evidence: Evidence) -> None:
    counts: Counter[tuple[str, bool]] = Counter()
    for host, page, is_phishing in evidence.links:
        service = service_of(host, page)
        if service and service.kind in HIDING_KINDS:
            counts[service.domain, is_phishing] += 1
    domains = sorted({domain for domain, _ in counts})
    lines = [f"{domain} {counts[domain, True]} {counts[domain, False]}" for domain in domains]
    write("records", "Services that hide a destination: their phishing and legitimate training links.", lines)


def write_owners(owners: dict[str, set[str]], others: set[str], shared: set[str]) -> None:
    companies = [{domain for domain in domains if "." in domain} - shared for domains in owners.values()]
    whole = [own for own in companies if own and not any(own < other for other in companies)]
    lines = {" ".join(sorted(own)) for own in whole} | others.difference(shared, *whole)
    write("owners", f"One owner's domains a line, from {V2FLY}, {SERVICES}.", sorted(lines))


def write_official(owners: dict[str, set[str]], in_use: set[str], doubtful: set[str]) -> None:
    """A group also lists partners' and lapsed domains, so one must bear the brand's name, and be national or in use."""
    official = set()
    for line in read_list("brands"):
        names = [word.rstrip("!") for word in line if "." not in word]
        main_domains = {word for word in line if "." in word}
        owned = set().union(*(domains for domains in owners.values() if domains & main_domains))
        official |= main_domains | owned.intersection(names)  # A name alone is a top-level domain.
        for domain in owned - doubtful:
            label, _, suffix = domain.partition(".")
            is_national = label in names and re.fullmatch(r"(com?\.)?[a-z]{2}", suffix)
            if is_national or (domain in in_use and any(name in label for name in names)):
                official.add(domain)
    write("official", f"Brands' own domains and top-level domains, from {V2FLY}, {SERVICES}.", wrapped(official))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else DATA)
