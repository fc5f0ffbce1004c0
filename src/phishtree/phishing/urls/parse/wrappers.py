"""Where mail gateways and redirects lead, by lists/wrappers.txt. A wrapper is known by its host, never by its look."""

import re
from base64 import urlsafe_b64decode
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from phishtree.phishing.urls.lists import read_entries, read_list
from phishtree.phishing.urls.parse.domains import matching_domains
from phishtree.phishing.urls.parse.services import service_of, with_plain_start

# In Proofpoint's third form, "**" and one of these stands for a run of 2, 3, 4... hidden bytes.
_RUN_LENGTHS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
# A parameter, or a whole query, that is a link of its own.
_CARRIED = re.compile(rb"[=?]((?:https?(?::|%3a)|)(?:/|%2f){2}[^&\n]+)")
_STILL_ESCAPED = re.compile(r"https?%(?:25){0,3}3a", re.IGNORECASE)
# Stands for the path that a gateway does not show.
UNKNOWN_PAGE = "/..."


class Wrapper(NamedTuple):
    """The columns of lists/wrappers.txt."""

    path: str
    where: str
    decoding: str


def carried_links(chars: bytes) -> Iterator[tuple[int, int]]:
    """Where lines of lower-case links carry others, to which any site with an open redirect would forward."""
    return (match.span(1) for match in _CARRIED.finditer(chars))


def destination(link: str, host: str) -> str:
    """The text of the link that `link` forwards to, or nothing if it is no wrapper or hides it."""
    wrappers = _wrappers_by_domain()
    for domain in matching_domains(host, wrappers):
        page = page_of(link)
        for wrapper in wrappers[domain]:
            match = re.match(wrapper.path, with_plain_start(page), re.IGNORECASE)
            if match is None:
                continue
            if wrapper.where == "host":
                found = _HOST_DECODINGS[wrapper.decoding](host.removesuffix(domain).rstrip("."), page)
            else:
                encoded = match[1] if wrapper.where == "group" else _parameter(page, wrapper.where[1:])
                found = encoded and _DECODINGS[wrapper.decoding](encoded)
            if found:
                return found
    return ""


def page_of(link: str) -> str:
    """All that follows the host and port of a link in normal form."""
    return link[link.index("/", link.index("//") + 2) :]


@cache
def _wrappers_by_domain() -> dict[str, list[Wrapper]]:
    google = read_entries("generated/google")
    wrappers: dict[str, list[Wrapper]] = {}
    for hosts, *columns in read_list("wrappers"):
        wrapper = Wrapper(*columns)
        for host in hosts.split(","):
            for domain in google if host == "google.*" else [host]:
                wrappers.setdefault(domain, []).append(wrapper)
    return wrappers


def _parameter(page: str, name: str) -> str:
    """Its value, or nothing if it has several: servers differ in which they follow. HTML source has &amp; for &."""
    query = page.partition("#")[0].partition("?")[2]
    values = set(re.findall(rf"(?:^|&(?:amp;)*){name}=([^&]+)", query, re.IGNORECASE))
    return values.pop() if len(values) == 1 else ""


def _percent(text: str) -> str:
    """A link that was wrapped twice by one gateway is escaped twice."""
    text = unquote(text)
    while _STILL_ESCAPED.match(text):
        text = unquote(text)
    return text


def _base64_bytes(text: str) -> bytes:
    try:
        return urlsafe_b64decode(unquote(text) + "==")
    except ValueError:
        return b""


def _base64(text: str) -> str:
    try:
        return _base64_bytes(text).decode()
    except ValueError:
        return ""


def _bing(text: str) -> str:
    link = _base64(text.removeprefix("a1"))
    return "https://www.bing.com" + link if re.match("/[^/]", link) else link


def _google(text: str) -> str:
    """A path on Google's own site, such as its AMP viewer's, may stand in place of a whole link."""
    link = _percent(text)
    return "https://www.google.com/" + link.removeprefix("/") if re.match("/[^/]|amp/", link) else link


def _host_only(text: str) -> str:
    """Some page of the host is meant. On a shared service that is not its home page, which would be trusted."""
    host = unquote(text).lower()
    return host + UNKNOWN_PAGE if service_of(host, UNKNOWN_PAGE) else host


def _check_point(text: str) -> str:
    link = text.rpartition("___")[0] or text
    return _percent(link) if _STILL_ESCAPED.match(link) else link


def _proofpoint_2(text: str) -> str:
    return unquote(text.replace("-", "%").replace("_", "/"))


def _proofpoint_3(text: str) -> str:
    """Stars in the link stand for the bytes that follow it, in base 64."""
    link, _, ending = text.rpartition("__;") if "__;" in text else (text.removesuffix("__"), "", "")
    hidden = iter(_base64_bytes(ending.partition("!")[0]))

    def restored(stars: re.Match[bytes]) -> bytes:
        length = _RUN_LENGTHS.index(stars[1]) + 2 if stars[1] else 1
        return bytes(next(hidden, ord("*")) for _ in range(length))

    return re.sub(rb"\*(?:\*([\w-]))?", restored, link.encode()).decode(errors="replace")


def _defender_proxy(subdomain: str, page: str) -> str:
    """The proxy puts its domain after the site's. Its own hosts have one label, or end in "access"."""
    if "." not in subdomain or subdomain.endswith(".access"):
        return ""
    return f"https://{subdomain}{page}"


def _google_translate(subdomain: str, page: str) -> str:
    """The site's dots become hyphens, and its hyphens are doubled. Parameters carry what does not fit a label."""
    label = _parameter(page, "_x_tr_hp") + subdomain
    encodings = unquote(_parameter(page, "_x_tr_enc")).split(",")
    if "1" in encodings:
        label = label.removeprefix("1-")
    prefix = "xn--" if "0" in encodings and label.startswith("0-") else ""
    host = re.sub(r"\b-\b", ".", label[2:] if prefix else label).replace("--", "-")
    if "." not in host:
        return ""
    page = re.sub(r"(?<=[?&])_x_tr_\w+=[^&#]*&?", "", page).rstrip("?&")
    return f"https://{prefix}{host}{page}"


_DECODINGS: dict[str, Callable[[str], str]] = {
    "percent": _percent,
    "base64": _base64,
    "bing": _bing,
    "google": _google,
    "host_only": _host_only,
    "check_point": _check_point,
    "proofpoint_2": _proofpoint_2,
    "proofpoint_3": _proofpoint_3,
}
_HOST_DECODINGS = {"defender_proxy": _defender_proxy, "google_translate": _google_translate}
