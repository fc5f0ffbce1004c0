"""Kernels that cut a link into its parts and settle whose site it is on."""

import numpy as np

from phishtree.phishing.urls import marks as m
from phishtree.phishing.urls.lookup import SEED, Lookup, find, hash_onto, key_of, mix
from phishtree.phishing.urls.marks import DOT, SLASH, after_last, is_digit, is_letter, note, seek
from phishtree.runtime.kernels import inlined, kernel

# What the table of host names says of a name. The first four come from the Public Suffix List.
PUBLIC, WILDCARD, EXCEPTION, PRIVATE, PLATFORM, RESTRICTED, OFFICIAL, SHARED, OWN_PAGE, SHORTENS = (
    1 << bit for bit in range(10)
)
NEWLINE, QUESTION, HASH, BRACKET, W = b"\n?#[w"
# The signals of a user name such as "paypal.com", and of an IP address outside private networks. Others give 1.
POSES_AS_HOST = PUBLIC_ADDRESS = 2


@kernel
def dissect(letters: np.ndarray, hosts: Lookup, marks: np.ndarray, keys: np.ndarray) -> None:
    """Mark each line of `letters`, which is a link in a browser's normal form."""
    start = 0
    for row in range(len(marks)):
        end = seek(letters, NEWLINE, start, len(letters))
        note(marks[row], m.LINK, start, end)
        authority = seek(letters, SLASH, start, end) + 2
        path = seek(letters, SLASH, authority, end)
        host, host_end = _mark_authority(letters, authority, path, marks[row])
        if _reads_as_host(letters, authority, host - 1, hosts):
            marks[row, m.USER_NAME, m.COUNT] = POSES_AS_HOST
        _mark_path(letters, path, end, marks[row])
        if letters[host] == BRACKET or is_digit(letters[after_last(letters, DOT, host, host_end)]):
            for mark in (m.IP_ADDRESS, m.DOMAIN, m.SITE):
                note(marks[row], mark, host, host_end)
            if not _is_private(letters, host, host_end):
                marks[row, m.IP_ADDRESS, m.COUNT] = PUBLIC_ADDRESS
            keys[row, m.SITE_KEY] = keys[row, m.HOST_KEY] = key_of(_hash_host(letters, host, host_end))
        else:
            _mark_host(letters, host, host_end, hosts, marks[row])
            _settle_owner(letters, hosts, marks[row], keys[row])
        start = end + 1


@inlined
def _mark_authority(letters: np.ndarray, start: int, end: int, marks: np.ndarray) -> tuple[int, int]:
    """Mark what surrounds the host, and give the host's own bounds."""
    host = after_last(letters, m.AT, start, end)
    note(marks, m.USER_NAME, start, host - 1)
    port = after_last(letters, m.COLON, host, end)
    if port > host and is_digit(letters[end - 1]):
        note(marks, m.PORT, port - 1, end)
        end = port - 1
    return host, end - 1 if letters[end - 1] == DOT else end


@inlined
def _reads_as_host(letters: np.ndarray, start: int, end: int, hosts: Lookup) -> bool:
    """Whether any dot is followed by a top-level domain."""
    dot = seek(letters, DOT, start, end)
    while dot < end:
        last = dot + 1
        while is_letter(letters[last]):
            last += 1
        if find(hosts, key_of(_hash_host(letters, dot + 1, last))) & PUBLIC:
            return True
        dot = seek(letters, DOT, last, end)
    return False


@inlined
def _is_private(letters: np.ndarray, start: int, end: int) -> bool:
    """Whether an IP address is of the four-number kind, and on this machine or a private network."""
    if letters[start] == BRACKET:
        return False
    dot = seek(letters, DOT, start, end)
    first, second = _number(letters, start, dot), _number(letters, dot + 1, seek(letters, DOT, dot + 1, end))
    return first in (10, 127) or (first == 172 and 16 <= second < 32) or (first == 192 and second == 168)


@inlined
def _number(letters: np.ndarray, start: int, end: int) -> np.int64:
    number = np.int64(0)
    for at in range(start, end):
        number = 10 * number + letters[at] - 48
    return number


@inlined
def _mark_path(letters: np.ndarray, slash: int, end: int, marks: np.ndarray) -> None:
    path_end = seek(letters, QUESTION, slash, seek(letters, HASH, slash, end))
    while end > path_end and letters[end - 1] == SLASH:
        end -= 1
    note(marks, m.QUERY, path_end + 1, end)
    while path_end > slash and letters[path_end - 1] == SLASH:
        path_end -= 1
    note(marks, m.PATH, slash, path_end)
    note(marks, m.FILE, after_last(letters, SLASH, slash, path_end), path_end)


@inlined
def _mark_host(letters: np.ndarray, host: int, end: int, hosts: Lookup, marks: np.ndarray) -> None:
    public, _ = _longest_suffix(letters, host, end, hosts, PUBLIC)
    note(marks, m.DOMAIN, after_last(letters, DOT, host, max(public - 1, host)), end)
    has_www = letters[host] == letters[host + 1] == letters[host + 2] == W and letters[host + 3] == DOT
    if has_www and seek(letters, DOT, host + 4, end) < end:
        host += 4
    suffix, flags = _longest_suffix(letters, host, end, hosts, PUBLIC | PLATFORM)
    if suffix == host:  # A suffix's own site, such as gov.uk or weebly.com.
        suffix, flags = seek(letters, DOT, host, end) + 1, flags & RESTRICTED
    site = after_last(letters, DOT, host, suffix - 1)
    note(marks, m.HOST, host, end)
    note(marks, m.SUBDOMAIN, host, site - 1)
    note(marks, m.NAME, site, suffix - 1)
    note(marks, m.SITE, site, end)
    note(marks, m.SUFFIX, suffix, end)
    if flags & RESTRICTED:
        note(marks, m.RESTRICTED_SUFFIX, suffix - 1, end)
    elif flags & (PRIVATE | PLATFORM):
        note(marks, m.TENANT, suffix, end)
    elif letters[end - 3] == DOT:
        note(marks, m.COUNTRY_SUFFIX, suffix - 1, end)


@inlined
def _longest_suffix(letters: np.ndarray, host: int, end: int, hosts: Lookup, kinds: int) -> tuple[int, int]:
    """Where the suffix starts, by the Public Suffix List's algorithm, and the flags of the rule that won."""
    state, suffix, won = SEED, end, 0
    parent, parent_flags = end, WILDCARD  # An unlisted last label is a suffix too.
    for at in range(end - 1, host - 1, -1):
        state = mix(state, letters[at])
        if at == host or letters[at - 1] == DOT:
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
def _settle_owner(letters: np.ndarray, hosts: Lookup, marks: np.ndarray, keys: np.ndarray) -> None:
    """Tell a site's own pages from those that anyone can publish on it, and make the keys of its record."""
    host, site, end = marks[m.HOST, m.START], marks[m.SITE, m.START], marks[m.HOST, m.END]
    host_state, site_state = _hash_host(letters, host, end), _hash_host(letters, site, end)
    path, path_end = marks[m.PATH, m.START], marks[m.PATH, m.END]
    folder_end = seek(letters, SLASH, path + 1, path_end) if path_end > path else path
    flags = find(hosts, key_of(host_state)) | find(hosts, key_of(site_state)) & OFFICIAL
    if folder_end > path:
        flags |= find(hosts, key_of(hash_onto(host_state, letters, path, folder_end)))
        flags |= find(hosts, key_of(hash_onto(site_state, letters, path, folder_end)))
    has_page = marks[m.PATH, m.COUNT] + marks[m.QUERY, m.COUNT] > 0
    if has_page and flags & (SHARED | SHORTENS) and not flags & OWN_PAGE:
        # The host says only which service this is, so it takes the suffix's place and earns no trust.
        marks[: m.NAME + 1] = marks[m.SUFFIX] = marks[m.TENANT] = marks[m.COUNTRY_SUFFIX] = 0
        note(marks, m.SHORTENER if flags & SHORTENS else m.USER_CONTENT, host, end)
        note(marks, m.SUFFIX, host, end)
        note(marks, m.SITE, host, end)
        keys[m.SUFFIX_KEY] = key_of(host_state)
    elif flags & OFFICIAL:
        # A brand's own pages may use its name, and ask for a password, in any words they like.
        marks[: m.FINDINGS_END] = 0
        note(marks, m.OFFICIAL_SITE, site, end)
    else:
        keys[m.SITE_KEY], keys[m.HOST_KEY] = key_of(site_state), key_of(host_state)
        keys[m.SUFFIX_KEY] = key_of(_hash_host(letters, marks[m.SUFFIX, m.START], end))


@inlined
def _hash_host(letters: np.ndarray, start: int, end: int) -> np.uint64:
    """Host names are hashed from the right, so that one pass meets every suffix."""
    state = SEED
    for at in range(end - 1, start - 1, -1):
        state = mix(state, letters[at])
    return state
