"""Private and reserved IP addresses."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import numpy as np

from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.policy.rulings import LEAST, Rulings

# Manuals and drills write these, and names under .example, in place of public ones (RFC 5737, RFC 3849).
PLACEHOLDERS = [ip_network(text) for text in ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32")]
# A placeholder with one of these is an example of phishing, and is judged as a public address would be.
IMITATION = (
    *(span.BRAND_AS_NAME, span.BRAND_IN_NAME, span.BRAND_IN_SUBDOMAIN, span.BRAND_IN_PATH, span.LOOKALIKE),
    *(span.FALSE_SUFFIX, span.USER_NAME, span.LURE_IN_HOST, span.LURE_IN_PATH),
)


def address_of(host: str) -> IPv4Address | IPv6Address | None:
    """An IPv4 address that is written as IPv6 gives the IPv4 one."""
    try:
        address = ip_address(host.strip("[]"))
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def apply_reserved_addresses(rulings: Rulings) -> None:
    for row in np.flatnonzero(rulings.parsed.has(span.IP_ADDRESS)).tolist():
        host = rulings.hosts[row]
        address = address_of(host)
        if address is None or (address.is_global and not address.is_multicast) or not rulings.is_open(row):
            continue
        if not (any(address in network for network in PLACEHOLDERS) and rulings.has_any(row, IMITATION)):
            rulings.decide(row, "private_address", rulings.host_end(row, host), LEAST)
