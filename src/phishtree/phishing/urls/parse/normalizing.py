"""Pasted text to the address that a browser would open. Nothing here touches the network."""

import re

import can_ada

from phishtree.phishing.urls.parse.wrappers import destination
from phishtree.runtime.errors import InputError

MAX_LENGTH = 8192
MAX_HOST_LENGTH = 253
MAX_WRAPPERS = 10

_PADDING = "".join(map(chr, range(33))) + "\u00a0\u3000\u200b\u200e\u200f\ufeff"
_CLOSERS = dict(zip("<\"'`([“‘", ">\"'`)]”’", strict=True))
_DEFANGED = re.compile(r" ?[\[({] ?(\.|dot|://|:|/|@|at) ?[\])}] ?", re.IGNORECASE)
_SPELLED = {"dot": ".", "at": "@"}
_DEFANGED_SCHEME = re.compile(r"^(?:h[x*_]{2}p|h\[(?:tt|xx)\]p|fxp)(?=s?:)", re.IGNORECASE)
# What follows the colon tells a scheme from a host with a port, or from a user with a password.
_SCHEME = re.compile(r"([a-z][a-z0-9+-]*):(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_IPV6 = re.compile(r"\[[0-9a-fA-F]*:[0-9a-fA-F:.]*\]")
_HOST = re.compile(r"(?:[a-z0-9_-]+\.)+[a-z0-9_-]+\.?|\[.*\]")


def read_link(text: object) -> str:
    """The link in a browser's normal form, which is printable ASCII, with any wrappers taken off."""
    if not isinstance(text, str):
        raise InputError("the link is empty" if text is None or text != text else "the link is not text")
    if len(text) > MAX_LENGTH:
        raise InputError(f"the link is longer than {MAX_LENGTH:,} characters")
    link, host = _parse(text)
    wrappers = 0
    while text := destination(link, host):
        wrappers += 1
        if wrappers > MAX_WRAPPERS:
            raise InputError(f"the link is wrapped more than {MAX_WRAPPERS} times")
        try:
            link, host = _parse(text)
        except InputError as error:
            raise InputError(f"in the wrapped link, {error}") from None
    return link


def _parse(text: str) -> tuple[str, str]:
    text = text.strip(_PADDING)
    if not text.startswith(("https://", "http://")) or "[" in text or "(" in text or "{" in text:
        text = _with_scheme(_refanged(text))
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
    return url.href, host


def _refanged(text: str) -> str:
    """Undo what reports and mail programs do to a link: hxxp, [.], and quotes or brackets around it."""
    if len(text) > 1 and _CLOSERS.get(text[0]) == text[-1] and not _IPV6.fullmatch(text):
        text = text[1:-1].strip(_PADDING)
    text = _DEFANGED.sub(lambda match: _SPELLED.get(match[1].lower(), match[1]), text)
    return _DEFANGED_SCHEME.sub(lambda match: "ftp" if match[0][0] in "fF" else "http", text)


def _with_scheme(text: str) -> str:
    if not text:
        raise InputError("the link is empty")
    if _NUMBER.fullmatch(text):
        raise InputError("a number alone is not a link")
    scheme = _SCHEME.match(re.sub("[\t\r\n]", "", text))
    if scheme is None:
        return "http://" + text
    if scheme[1].lower() not in ("http", "https", "ftp"):
        raise InputError(f"only http, https and ftp links are judged, not '{scheme[1][:20].lower()}:'")
    return text
