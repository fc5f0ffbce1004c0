"""Links on shared services, whose tokens say nothing of what is behind them, and on reserved names."""

import math
import re
from collections.abc import Callable

import numpy as np

from phishtree.phishing.urls.model.calibration import DECIMALS
from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.domains import matching_domains
from phishtree.phishing.urls.parse.services import HIDING_KINDS, Service, service_of, services_by_domain
from phishtree.phishing.urls.parse.span import END
from phishtree.phishing.urls.policy.addresses import IMITATION
from phishtree.phishing.urls.policy.rulings import LEAST, Rulings

NAMES = {"shortener": "link shortener", "tracker": "click tracker", "gateway": "mail gateway or redirect"}
# The odds of phishing behind a service of which nothing is known.
PRIOR_ODDS = {"shortener": 1 / 4, "tracker": 1 / 20, "gateway": 1 / 4}
# Phishing is reported and honest short links are not, so a record counts for far less than its ratio.
RECORD_EXPONENT = 0.25
MAX_HIDDEN_PROBABILITY = 0.49
ABUSED_LINKS = 3
# The most that is stated of a tenant or a private document for which nothing speaks against it.
ORDINARY_PROBABILITY = 0.05

# Bulk mailers also track clicks on their customers' own hosts, under these paths.
_TRACKER_PATHS = (
    rb"(?:uni/)?(?:ls|wf)/click\?upn=|ss/c/[\w.-]{20}",  # SendGrid
    rb"e3t/ctc/(?:[\w+%*-]+/){0,2}[\w-]{20}",  # HubSpot
    rb"\?qs=[0-9a-f]{32}",  # Salesforce Marketing Cloud
    rb"f/a/[\w-]+~~/",  # SparkPost
    rb"c/ej[\w-]{20}",  # Mailgun
)
_BRANDED_TRACKER = re.compile(rb"/(?:%b)" % b"|".join(_TRACKER_PATHS))
_REVERSE_ZONES = (".in-addr.arpa", ".ip6.arpa")
# What resolvers ask of those zones: an address, or a service to discover on a network.
_REVERSE_LOOKUP = re.compile(r"(?:(?:[\w-]+\.)?_[\w-]+\._(?:udp|tcp)\.)?(?:(?:[\d-]+|[a-f])\.)+(?:in-addr|ip6)\.arpa")


def services_of(rulings: Rulings) -> dict[int, Service]:
    """By row, the service of each link that is on one."""
    domains = services_by_domain()
    rows = [row for row, host in enumerate(rulings.hosts) if matching_domains(host, domains)]
    found = {row: service_of(rulings.hosts[row], rulings.page(row)) for row in rows}
    # A saved detector has its own list of shorteners, which may name one that today's lacks.
    for row in np.flatnonzero(rulings.parsed.has(span.SHORTENER)).tolist():
        if row not in found:
            found[row] = Service("shortener", rulings.hosts[row])
    return {row: service for row, service in found.items() if service}


def apply_services(rulings: Rulings, services: dict[int, Service], knows_suffix: np.ndarray) -> None:
    """`knows_suffix` is true where the detector learned from links under the same suffix."""
    for row, service in services.items():
        if service.kind == "hosted" or not rulings.is_open(row):
            continue
        quote = rulings.host_end(row, service.domain)
        if service.kind == "placeholder" and (knows_suffix[row] or rulings.has_any(row, IMITATION)):
            continue
        if _is_site_in_reverse_zone(rulings, row):
            rulings.at_least(row, "reverse_zone", quote, rulings.calibration.suspicious)
        elif service.kind in ("reserved", "placeholder"):
            rulings.decide(row, "reserved_name", rulings.host_end(row, rulings.hosts[row]), LEAST)
        elif service.kind in ("published", "public"):
            rulings.at_least(row, "open_publishing", quote, rulings.calibration.suspicious)
        elif rulings.poses_as_host(row):
            continue
        elif service.kind in HIDING_KINDS:
            probability = _probability_behind(service, rulings)
            words = {"service": NAMES[service.kind], "record": _record(service)}
            rulings.decide(row, "hidden_destination", quote, probability, **words)
        elif service.kind == "tenant" and _is_plain_tenant(rulings, row):
            rulings.clear(row, "company_tenant", quote, ORDINARY_PROBABILITY)
        elif service.kind == "document":
            rulings.clear(row, "private_document", quote, ORDINARY_PROBABILITY)


def _is_site_in_reverse_zone(rulings: Rulings, row: int) -> bool:
    """Whoever holds a range of addresses can put names in its reverse zone, and they resolve for everyone."""
    host = rulings.hosts[row]
    return host.endswith(_REVERSE_ZONES) and not (_REVERSE_LOOKUP.fullmatch(host) and rulings.page(row) == "/")


def _is_plain_tenant(rulings: Rulings, row: int) -> bool:
    """Companies call their tenants acme-support or paypal. They do not misspell a brand or add a lure to it."""
    has_brand = rulings.has_any(row, (span.BRAND_IN_NAME, span.BRAND_IN_SUBDOMAIN))
    has_lure = rulings.has_any(row, (span.LURE_IN_HOST,))
    return not (rulings.has_any(row, (span.LOOKALIKE,)) or (has_brand and has_lure))


def _probability_behind(service: Service, rulings: Rulings) -> float:
    """Never `phishing`. Only a tracker can be low-risk, since a sender must sign up to one and can be thrown off."""
    odds = PRIOR_ODDS[service.kind] * math.pow((service.phishing + 1) / (service.legitimate + 1), RECORD_EXPONENT)
    probability = round(min(odds / (1 + odds), MAX_HIDDEN_PROBABILITY), DECIMALS)
    is_abused = service.phishing >= ABUSED_LINKS and service.phishing > service.legitimate
    if service.kind == "tracker" and not is_abused:
        return min(probability, rulings.highest_low_risk)
    return max(probability, rulings.calibration.suspicious)


def _record(service: Service) -> str:
    if service.phishing == service.legitimate == 0:
        return "public lists of phishing show none of its links"
    return f"public lists show {service.phishing:,} of its links as phishing and {service.legitimate:,} as legitimate"


def apply_branded_trackers(rulings: Rulings, score: Callable[[list[str]], np.ndarray]) -> None:
    """A tracker on a sender's own host is rated by that host alone. Anyone can copy the path, so it earns no trust."""
    parsed = rulings.parsed
    starts = np.array([match.start() for match in _BRANDED_TRACKER.finditer(parsed.chars.tobytes())], np.int64)
    rows = np.searchsorted(parsed.spans[:, span.LINK, END], starts)
    rows = rows[starts == parsed.spans[rows, span.WHOLE_HOST, END]]
    rows = rows[~parsed.has(span.USER_CONTENT)[rows]]  # There the path is a user's, and the host is not.
    tracked = [row for row in rows.tolist() if rulings.is_open(row) and not rulings.poses_as_host(row)]
    if not tracked:
        return
    probabilities = score([f"https://{rulings.hosts[row]}/" for row in tracked])
    for row, probability in zip(tracked, probabilities, strict=True):
        quote = rulings.host_end(row, rulings.hosts[row])
        words = {"service": NAMES["tracker"], "record": "the link is rated by that host alone"}
        rulings.decide(row, "hidden_destination", quote, probability, **words)
