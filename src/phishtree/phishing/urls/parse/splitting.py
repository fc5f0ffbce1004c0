"""Kernels that split a link into its parts and decide whose site it is on."""

import numpy as np

from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.hashing import SEED, HashTable, find, hash_onto, key_of, mix
from phishtree.phishing.urls.parse.span import (
    COUNT,
    DOT,
    END,
    SLASH,
    START,
    add_span,
    after_last,
    find_byte,
    is_digit,
    is_letter,
)
from phishtree.runtime.kernels import inlined, kernel

# Flags in the table of host names. The first four come from the Public Suffix List.
PUBLIC = 1
WILDCARD = 2
EXCEPTION = 4
PRIVATE = 8
PLATFORM = 16  # Gives out subdomains, though the Public Suffix List does not say so.
RESTRICTED = 32  # A suffix that is open only to vetted institutions.
OFFICIAL = 64  # A brand's own domain.
SHARED = 128  # A host, or a first folder on it, that holds users' pages.
OWN_PAGE = 256  # A first folder on a shared host that holds the service's own pages.
SHORTENS = 512
LISTED = 1024  # A public list names its owner.
BRAND_SUFFIX = 2048  # A top-level domain that only its brand uses.

NEWLINE, QUESTION, HASH, BRACKET, W = b"\n?#[w"
# The feature `user_name` where it reads like "paypal.com". Any other user name gives 1.
POSES_AS_HOST = 2
# The feature `ip_address` for any address. Saved trees read 1 as a private one, which a policy now decides.
ANY_ADDRESS = 2


@kernel
def split_links(chars: np.ndarray, hosts: HashTable, spans: np.ndarray, keys: np.ndarray) -> None:
    """Find the spans of each line of `chars`, which is a link in a browser's normal form."""
    start = 0
    for row in range(len(spans)):
        end = find_byte(chars, NEWLINE, start, len(chars))
        add_span(spans[row], span.LINK, start, end)
        authority = find_byte(chars, SLASH, start, end) + 2
        path = find_byte(chars, SLASH, authority, end)
        host, host_end = _split_authority(chars, authority, path, spans[row])
        add_span(spans[row], span.WHOLE_HOST, host, host_end)
        if _reads_as_host(chars, authority, host - 1, hosts):
            spans[row, span.USER_NAME, COUNT] = POSES_AS_HOST
        _split_path(chars, path, end, spans[row])
        if chars[host] == BRACKET or is_digit(chars[after_last(chars, DOT, host, host_end)]):
            for kind in (span.IP_ADDRESS, span.DOMAIN, span.SITE):
                add_span(spans[row], kind, host, host_end)
            spans[row, span.IP_ADDRESS, COUNT] = ANY_ADDRESS
            keys[row, span.SITE_KEY] = keys[row, span.HOST_KEY] = key_of(_hash_host(chars, host, host_end))
        elif find_byte(chars, DOT, host, host_end) == host_end:  # localhost
            for kind in (span.HOST, span.DOMAIN, span.SITE):
                add_span(spans[row], kind, host, host_end)
        else:
            _split_host(chars, host, host_end, hosts, spans[row])
            _classify_site(chars, hosts, spans[row], keys[row])
        start = end + 1


@inlined
def _split_authority(chars: np.ndarray, start: int, end: int, spans: np.ndarray) -> tuple[int, int]:
    """Add the user name and the port, and give the host's own bounds."""
    host = after_last(chars, span.AT, start, end)
    add_span(spans, span.USER_NAME, start, host - 1)
    port = after_last(chars, span.COLON, host, end)
    if port > host and is_digit(chars[end - 1]):
        add_span(spans, span.PORT, port - 1, end)
        end = port - 1
    return host, end - 1 if chars[end - 1] == DOT else end


@inlined
def _reads_as_host(chars: np.ndarray, start: int, end: int, hosts: HashTable) -> bool:
    """Whether any dot is followed by a top-level domain."""
    dot = find_byte(chars, DOT, start, end)
    while dot < end:
        last = dot + 1
        while is_letter(chars[last]):
            last += 1
        if find(hosts, key_of(_hash_host(chars, dot + 1, last))) & PUBLIC:
            return True
        dot = find_byte(chars, DOT, last, end)
    return False


@inlined
def _split_path(chars: np.ndarray, slash: int, end: int, spans: np.ndarray) -> None:
    path_end = find_byte(chars, QUESTION, slash, find_byte(chars, HASH, slash, end))
    while end > path_end and chars[end - 1] == SLASH:
        end -= 1
    add_span(spans, span.QUERY, path_end + 1, end)
    while path_end > slash and chars[path_end - 1] == SLASH:
        path_end -= 1
    add_span(spans, span.PATH, slash, path_end)
    add_span(spans, span.FILE, after_last(chars, SLASH, slash, path_end), path_end)


@inlined
def _split_host(chars: np.ndarray, host: int, end: int, hosts: HashTable, spans: np.ndarray) -> None:
    public, _ = _longest_suffix(chars, host, end, hosts, PUBLIC)
    add_span(spans, span.DOMAIN, after_last(chars, DOT, host, max(public - 1, host)), end)
    has_www = chars[host] == chars[host + 1] == chars[host + 2] == W and chars[host + 3] == DOT
    if has_www and find_byte(chars, DOT, host + 4, end) < end:
        host += 4
    suffix, flags = _longest_suffix(chars, host, end, hosts, PUBLIC | PLATFORM)
    if suffix == host:  # A suffix's own site, such as gov.uk or weebly.com.
        suffix = find_byte(chars, DOT, host, end) + 1
        flags &= RESTRICTED
    site = after_last(chars, DOT, host, suffix - 1)
    add_span(spans, span.HOST, host, end)
    add_span(spans, span.SUBDOMAIN, host, site - 1)
    add_span(spans, span.NAME, site, suffix - 1)
    add_span(spans, span.SITE, site, end)
    add_span(spans, span.SUFFIX, suffix, end)
    if flags & RESTRICTED:
        add_span(spans, span.RESTRICTED_SUFFIX, suffix - 1, end)
    elif flags & (PRIVATE | PLATFORM):
        add_span(spans, span.TENANT, suffix, end)
    elif chars[end - 3] == DOT:
        add_span(spans, span.COUNTRY_SUFFIX, suffix - 1, end)


@inlined
def _longest_suffix(chars: np.ndarray, host: int, end: int, hosts: HashTable, kinds: int) -> tuple[int, int]:
    """Where the suffix starts, by the Public Suffix List's algorithm, and the flags of the rule that won."""
    state = SEED
    suffix, won = end, 0
    parent, parent_flags = end, WILDCARD  # An unlisted last label is a suffix too.
    for at in range(end - 1, host - 1, -1):
        state = mix(state, chars[at])
        if at == host or chars[at - 1] == DOT:
            flags = find(hosts, key_of(state))
            if flags & EXCEPTION:
                return parent, 0
            if flags & kinds:
                suffix, won = at, flags
            elif parent_flags & WILDCARD:
                suffix, won = at, parent_flags
            parent, parent_flags = at, flags
    return suffix, won


@inlined
def _classify_site(chars: np.ndarray, hosts: HashTable, spans: np.ndarray, keys: np.ndarray) -> None:
    """Tell a site's own pages from those that anyone can publish on it, and make its reputation keys."""
    host, end = spans[span.HOST, START], spans[span.HOST, END]
    site = spans[span.SITE, START]
    host_state = _hash_host(chars, host, end)
    site_state = _hash_host(chars, site, end)
    path, path_end = spans[span.PATH, START], spans[span.PATH, END]
    folder_end = find_byte(chars, SLASH, path + 1, path_end) if path_end > path else path
    suffix_key = key_of(_hash_host(chars, spans[span.SUFFIX, START], end))
    flags = find(hosts, key_of(host_state)) | find(hosts, key_of(site_state)) & (OFFICIAL | LISTED)
    flags |= find(hosts, suffix_key) & BRAND_SUFFIX
    if folder_end > path:
        flags |= find(hosts, key_of(hash_onto(host_state, chars, path, folder_end)))
        flags |= find(hosts, key_of(hash_onto(site_state, chars, path, folder_end)))
    has_page = spans[span.PATH, COUNT] + spans[span.QUERY, COUNT] > 0
    if has_page and flags & (SHARED | SHORTENS) and not flags & OWN_PAGE:
        # The host says only which service this is, so it takes the suffix's place and earns no trust.
        for kind in (span.HOST, span.SUBDOMAIN, span.NAME, span.SUFFIX, span.TENANT, span.COUNTRY_SUFFIX):
            spans[kind] = 0
        add_span(spans, span.SHORTENER if flags & SHORTENS else span.USER_CONTENT, host, end)
        add_span(spans, span.SUFFIX, host, end)
        add_span(spans, span.SITE, host, end)
        keys[span.SUFFIX_KEY] = key_of(host_state)
    elif flags & (OFFICIAL | BRAND_SUFFIX):
        # A brand's own pages may use its name, and ask for a password, in any words they like.
        spans[: span.RULE_FEATURES_END] = 0
        add_span(spans, span.OFFICIAL_SITE, site, end)
    else:
        keys[span.SITE_KEY] = key_of(site_state)
        keys[span.HOST_KEY] = key_of(host_state)
        keys[span.SUFFIX_KEY] = suffix_key
        if flags & LISTED:
            add_span(spans, span.LISTED_SITE, site, end)


@inlined
def _hash_host(chars: np.ndarray, start: int, end: int) -> np.uint64:
    """Host names are hashed from the right, so that one pass meets every suffix."""
    state = SEED
    for at in range(end - 1, start - 1, -1):
        state = mix(state, chars[at])
    return state
