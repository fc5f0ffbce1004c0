"""Pasted text to the address that a browser would open. Nothing here touches the network."""

import re

import can_ada

from phishtree.phishing.urls.parse.domains import is_top_level_domain, matching_domains
from phishtree.phishing.urls.parse.services import services_by_domain, with_plain_start
from phishtree.phishing.urls.parse.wrappers import destination, page_of
from phishtree.runtime.errors import InputError

MAX_LENGTH = 8192
MAX_HOST_LENGTH = 253
MAX_WRAPPERS = 10

_PADDING = "".join(map(chr, range(33))) + "\u00a0\u3000\u200b\u200e\u200f\ufeff"
_CLOSERS = dict(zip("<\"'`([“‘", ">\"'`)]”’", strict=True))
_DEFANGED = re.compile(r" ?[\[({] ?(\.|dot|://|:|/|@|at) ?[\])}] ?", re.IGNORECASE)
_MAY_BE_DEFANGED = re.compile(r"[\[({\\ ]")
_SPELLED = {"dot": ".", "at": "@"}
_DEFANGED_SCHEME = re.compile(r"\b(?:h(?:[x*_]{2}|\[(?:tt|xx)\]|tt(?=p[\[(]))p|(fxp))[\[(]?(s?)[\])]?(?=:)", re.I)
_ESCAPED_DOTS = re.compile(r"(?<![\w.-])([\w.-]+)(?:\\\.[\w.-]+)+")
_SPACED_HOST = re.compile(r"^\w+://[\w.-]+(?: \. ?[\w.-]+)+")
# What follows the colon tells a scheme from a host with a port, or from a user with a password.
_SCHEME = re.compile(r"([a-z][a-z0-9+-]*):(?!\d+(?:[/?#]|$))", re.IGNORECASE)
# A browser would take a date or a version, such as 12.03.2024, for an IP address. Nobody writes one so.
_NUMBER = re.compile(r"\d+(?:\.\d+){0,2}\.?")
_TLS_PORT = re.compile(r"[^/?#]*:443(?:[/?#]|$)")
_IPV6 = re.compile(r"\[[0-9a-fA-F]*:[0-9a-fA-F:.]*\]")
_HOST = re.compile(r"(?:[a-z0-9_-]+\.)+[a-z0-9_-]+\.?|\[.*\]|localhost")


def read_link(text: object) -> str:
    """The link in a browser's normal form, which is printable ASCII, with any wrappers taken off."""
    if not isinstance(text, str):
        raise InputError("the link is empty" if text is None or text != text else "the link is not text")
    if len(text) > MAX_LENGTH:
        raise InputError(f"the link is longer than {MAX_LENGTH:,} characters")
    link, host = parse_link(text)
    wrappers = 0
    while text := destination(link, host):
        wrappers += 1
        if wrappers > MAX_WRAPPERS:
            raise InputError(f"the link is wrapped more than {MAX_WRAPPERS} times")
        try:
            link, host = parse_link(text)
        except InputError as error:
            raise InputError(f"in the wrapped link, {error}") from None
    # Another spelling of a path must not slip past what is known of a service's folders.
    if ("%" in link or link.count("//") > 1) and matching_domains(host, services_by_domain()):
        page = page_of(link)
        return link.removesuffix(page) + with_plain_start(page)
    return link


def refang(text: str) -> str:
    """Undo what reports do to keep links from being clicked: hxxp, [.], (dot) and the like. `text` may be prose."""
    text = _DEFANGED.sub(lambda match: _SPELLED.get(match[1].lower(), match[1]), text)
    text = _DEFANGED_SCHEME.sub(lambda match: ("ftp" if match[1] else "http") + match[2], text)
    return _ESCAPED_DOTS.sub(_unescaped, text) if "\\." in text else text


def _unescaped(name: re.Match[str]) -> str:
    """A browser ends the host at a backslash, so a whole host before one is what it would open."""
    rest, _, last_label = name[1].rpartition(".")
    is_whole = rest and (last_label.isdigit() or is_top_level_domain(last_label))
    return name[0] if is_whole else name[0].replace("\\", "")


def parse_link(text: str) -> tuple[str, str]:
    """The link in normal form, and its host without any closing dot."""
    text = text.strip(_PADDING)
    if not text.startswith(("https://", "http://")) or _MAY_BE_DEFANGED.search(text):
        text = _with_scheme(_as_pasted(text))
    try:
        url = can_ada.parse(text)
    except ValueError:
        raise InputError("a browser could not open this: the host or port is malformed") from None
    except TypeError:  # Lone surrogates, which stand for undecodable bytes, cannot be passed on.
        raise InputError("the link holds bytes that are not text") from None
    host = url.hostname
    if len(host) > MAX_HOST_LENGTH:
        raise InputError(f"the host name is longer than {MAX_HOST_LENGTH} characters")
    if not _HOST.fullmatch(host):
        raise InputError("the host is neither a full domain name nor an IP address")
    return url.href, host.removesuffix(".")


def _as_pasted(text: str) -> str:
    """Take off the quotes or brackets around one link, and refang it."""
    if len(text) > 1 and _CLOSERS.get(text[0]) == text[-1] and not _IPV6.fullmatch(text):
        text = text[1:-1].strip(_PADDING)
    return _SPACED_HOST.sub(lambda match: match[0].replace(" ", ""), refang(text))


def _with_scheme(text: str) -> str:
    if not text:
        raise InputError("the link is empty")
    if _NUMBER.fullmatch(text):
        raise InputError("a number alone is not a link")
    scheme = _SCHEME.match(re.sub("[\t\r\n]", "", text))
    if scheme is None:
        return ("https://" if ":443" in text and _TLS_PORT.match(text) else "http://") + text
    if scheme[1].lower() not in ("http", "https", "ftp"):
        raise InputError(f"only http, https and ftp links are judged, not '{scheme[1][:20].lower()}:'")
    return text
