"""Links in running text, defanged or not. Each is given as it was written; prose is left out."""

import re

from phishtree.phishing.urls.parse.domains import is_top_level_domain
from phishtree.phishing.urls.parse.normalizing import refang

# Text that this does not match is one word, and so at most one link. Polars reads the pattern too.
MAY_HOLD_SEVERAL = r"""[^\s<"'][\s<>"]+[^\s>"']|[,;|(\[](?:[hH][tTxX]{2}[pP]|www\.)|[，。；、（：]"""
may_hold_several = re.compile(MAY_HOLD_SEVERAL).search

_SCHEME = r"(?:h(?:[tx*_]{2}|\[(?:tt|xx)\])p(?:s|[\[(]s[\])])?|f[tx]p)(?:(?::|\[:\])[/\\]{1,4}|\[://\])"
_DEFANGED_DOT = rf" ?[\[({{] ?(?:\.|dot) ?[\])}}](?: (?!{_SCHEME}))?"
_DOT = rf"(?:\.|\\\.|{_DEFANGED_DOT})"
_NEVER_IN_A_LINK = r"""\s<>"`“”«»，；、！？（）【】「」"""
# Where a list, or Markdown, goes on to the next link. In a query, such a link belongs to the one that carries it.
_NEXT_LINK = rf"[,;|](?:{_SCHEME}|www\.)"
_BRACKETED_LINK = rf"\]\(|[(\[]{_SCHEME}"
# Punctuation ends a host, unless it proves to be part of a user name.
_END_OF_HOST = rf"{_NEXT_LINK}|{_BRACKETED_LINK}|[),;'!|](?![^\s/]{{0,256}}@)"
_AUTHORITY = rf"(?:{_DEFANGED_DOT}| \.(?-i:(?=[a-z]))|[\w.-]|(?!{_END_OF_HOST})[^{_NEVER_IN_A_LINK}/?#])++"
_PATH = rf"(?:/(?:[\w/%=.-]++|{_DEFANGED_DOT}|(?!{_NEXT_LINK}|{_BRACKETED_LINK})[^{_NEVER_IN_A_LINK}。?#])*+)?"
_QUERY = rf"(?:[?#](?:[\w/%=&.-]++|(?!{_BRACKETED_LINK})[^{_NEVER_IN_A_LINK}。])*+)?"
_WITH_SCHEME = re.compile(rf"{_SCHEME}{_AUTHORITY}{_PATH}{_QUERY}", re.IGNORECASE)
# Chinese and Japanese put no space around a link, so their characters are not taken for part of a bare name.
_LABEL = r"[a-z0-9_\u00c0-\u024f\u0370-\u052f-]"
_BARE = re.compile(
    rf"(?<!{_LABEL})(?<![@\\])(?<![\[(]at[\])])(?<!{_LABEL}[./])(?P<host>{_LABEL}++(?:{_DOT}{_LABEL}++)++)"
    rf"(?P<address>(?:\+[\w.-]{{1,64}})?(?:@| ?[\[(](?:at|@)[\])] ?)[\w.\[\]-]+)?"
    rf"(?::\d{{1,5}})?(?P<page>{_PATH}{_QUERY})",
    re.IGNORECASE,
)
# Quick tests, which spare most text the search for bare names.
_may_have_name = re.compile(r"\.[^\s.]|[\[({] ?(?:\.|dot|DOT)").search
_may_have_marked_name = re.compile(r"\.(?<=[wW\\]\.)|[\[({] ?(?:\.|dot|DOT)").search
_may_have_name_and_path = re.compile(r"\.[a-z]{2,}/\w", re.IGNORECASE).search
# A browser opens "https://paypal.com  @evil.top" at evil.top, though it reads as a link and some text.
_has_padded_user_name = re.compile(rf"\s*{_SCHEME}[^/?#\n]*(?:[^\w/?#\n]@\w|@[\w.-]+/)", re.IGNORECASE).match
_IPV4 = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
_ENDS_LIKE_A_LINK = re.compile(r"[./=&?]\w+/?$").search
_SENTENCE_MARKS = ".,;:!?'*…’。|\\"
_BRACKETS = {")": "(", "]": "[", "}": "{"}

# Hundreds of top-level domains are also file extensions or everyday words. A plain name such as "setup.py" or
# "user.email" is therefore a link only under a country's domain that is neither, or under one of the usual ones.
_EXTENSIONS = "ac|am|cab|cc|in|la|md|mk|mo|mov|pl|pm|ps|py|rs|sh|so|zip"
_SHORT_WORDS = "as|at|be|by|do|id|im|is|it|me|my|no|to"
_USUAL_DOMAINS = (
    "app|biz|buzz|cfd|click|cloud|club|com|cyou|dev|edu|example|gov|icu|info|live|mil|net|online|org|pro|sbs|shop|"
    "site|store|tech|top|vip|website|xyz"
)


def find_links(text: str, bare_names: bool = True) -> list[str]:
    """Every link in `text`, in order. Without `bare_names`, a link needs a scheme, "www.", defanging or a path."""
    links: list[str] = []
    end = 0
    for match in _WITH_SCHEME.finditer(text):
        links += _without_scheme(text[end : match.start()], bare_names)
        links.append(_trimmed(match[0]))
        end = match.end()
    return links + _without_scheme(text[end:], bare_names)


def find_links_in_code(code: str) -> list[str]:
    """In a script, "box.top/scale" is a division, so a path does not make a link."""
    links = find_links(code, bare_names=False)
    return [link for link in links if _WITH_SCHEME.match(link) or _may_have_marked_name(link)]


def split_links(text: str) -> list[str]:
    """The links in a line, cell or argument that is expected to be one link.

    One word is given back whatever it is, so that a bad link is reported with its cause. Prose gives nothing.
    """
    if not may_hold_several(text):
        return [text]
    links = find_links(text)
    if len(links) == 1 and _is_one_link_with_spaces(text.strip(), links[0]):
        return [text]
    return [text, *links] if _has_padded_user_name(text) else links


def _is_one_link_with_spaces(text: str, link: str) -> bool:
    """Such as "example.com/annual report.pdf", or one with Chinese punctuation in its path."""
    if text == link or (text.startswith(link) and re.fullmatch(r"[^\s<>]+/[^\s<>]+\w", text.replace("://", "", 1))):
        return True
    has_path = "/" in link.replace("://", "", 1)
    rest = text[len(link) :]
    return has_path and text.startswith(link) and not re.search("[\n\t@]", rest) and bool(_ENDS_LIKE_A_LINK(rest))


def _without_scheme(text: str, bare_names: bool) -> list[str]:
    if not (_may_have_name(text) if bare_names else _may_have_marked_name(text) or _may_have_name_and_path(text)):
        return []
    return [_trimmed(match[0]) for match in _BARE.finditer(text) if _is_link(match, bare_names)]


def _is_link(match: re.Match[str], bare_names: bool) -> bool:
    host = refang(match["host"])
    has_page = len(match["page"].rstrip(_SENTENCE_MARKS)) > 1
    is_defanged = host != match["host"]
    if match["address"]:
        # Before a path, "paypal.com@evil.example/login" is no e-mail address.
        return has_page and match["page"].startswith("/")
    if _IPV4.fullmatch(host):
        return is_defanged or (bare_names and has_page and not match["page"][1:].rstrip(_SENTENCE_MARKS).isdigit())
    name, _, top = host.rpartition(".")
    if not (is_top_level_domain(top) or top == "example"):
        return False
    if is_defanged or name.lower().startswith("www."):
        return True
    if top.istitle():  # A sentence that starts with no space after the last one.
        return False
    if not bare_names:
        return has_page and match["page"].startswith("/") and _is_plain_name(name, top.lower())
    return has_page or _is_plain_name(name, top.lower())


def _is_plain_name(name: str, top: str) -> bool:
    if re.fullmatch(_EXTENSIONS, top) or "_" in name:
        return False
    if re.fullmatch(rf"{_USUAL_DOMAINS}|(?!{_SHORT_WORDS})\w\w", top):
        return len(name) > 1
    return "-" in name


def _trimmed(link: str) -> str:
    """Take off the punctuation of the sentence around it, and brackets that were opened before it."""
    unopened = {closer: link.count(closer) - link.count(opener) for closer, opener in _BRACKETS.items()}
    end = len(link)
    while True:
        last = link[end - 1]
        if unopened.get(last, 0) > 0:
            unopened[last] -= 1
        elif last not in _SENTENCE_MARKS:
            return link[:end]
        end -= 1
