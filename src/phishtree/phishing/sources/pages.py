"""Links in HTML. The page is parsed as a browser would parse it, but nothing is rendered, run or fetched."""

import re
from collections.abc import Iterator
from typing import Literal

import can_ada
from selectolax.lexbor import LexborHTMLParser, LexborNode

from phishtree.phishing.sources.found import Evidence
from phishtree.phishing.urls.finding import find_links, find_links_in_code
from phishtree.table.files.unpacking import TooLarge

# The parser's time grows with the square of the depth.
MAX_OPEN_ELEMENTS = 20_000
# Pages within pages: `srcdoc`, and the comments that Outlook shows.
MAX_INNER_PAGES = 3

_TARGETS = (
    "[href], [xlink\\:href], form, [formaction], frame[src], iframe[src], embed[src], script[src], object[data], "
    "meta[http-equiv=refresh i]"
)
_PASSWORD_FIELD = "input[type=password i]"
_ATTRIBUTES = ("href", "xlink:href", "action", "formaction", "src", "data")
_REFRESH = re.compile(r"""[\d.\s]*[;,]?\s*(?:url\s*=\s*)?["']?(.*?)["']?\s*$""", re.IGNORECASE | re.DOTALL)
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):(?!\d+(?:/|$))", re.IGNORECASE)
# These open no page.
_NOT_LINKS = {"mailto", "tel", "sms", "callto", "fax", "cid", "mid", "about", "news"}
_IGNORED_BY_BROWSERS = str.maketrans("", "", "\t\r\n")
_PADDING = "".join(map(chr, range(33)))
_INVISIBLE = str.maketrans("", "", "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff")
_MARKUP = re.compile(r"<(?:!doctype\s+html|html|body|svg|form|iframe|meta|script|div|a\s[^<>]*href)\b", re.IGNORECASE)
_TAG = re.compile(r"<(/?)([a-z][\w:-]*)", re.IGNORECASE)
_NEEDS_NO_END_TAG = re.compile("area|base|br|col|dd|dt|hr|img|input|li|link|meta|option|p|td|th|tr|wbr").fullmatch


def is_page(head: str) -> bool:
    return head.lstrip().startswith("<") and bool(_MARKUP.search(head) or "href" in head.lower())


def has_markup(text: str) -> bool:
    return bool(_MARKUP.search(text))


def page_links(
    markup: str, name: str, holder: Literal["", "message", "attachment"] = "", depth: int = 0
) -> Iterator[tuple[str, Evidence]]:
    """Each link with its evidence. A form that asks for a password counts as evidence only in a `holder`.

    If such a form has no address, as when a script sends it, its link is "".
    """
    _require_shallow(markup, name)
    page = LexborHTMLParser(markup)
    base_element = page.css_first("base[href]")
    base = (base_element.attributes["href"] or "") if base_element else ""
    asks_for_password = bool(holder and page.css_first(_PASSWORD_FIELD))
    # An element comes once for each selector that it matches, and must be removed only once.
    elements = list({element.mem_id: element for element in page.css(_TARGETS)}.values())
    targets = [_resolved(_target(element), base) for element in elements]
    holders = [holder if asks_for_password and _sends_password(element) else "" for element in elements]
    inner_pages = list(_inner_pages(page, markup)) if depth < MAX_INNER_PAGES else []
    in_scripts = find_links_in_code(_scripts(page))
    shown = _take_out_anchors(elements)
    page.strip_tags(["script", "style"])
    in_text = find_links(page.text(separator=" "), bare_names=False)

    for links, addresses, password_form in zip(targets, shown, holders, strict=True):
        for link in links:
            yield link, Evidence(addresses, password_form)
        if not links:  # An anchor that leads nowhere may still show an address to copy.
            in_text += addresses
    if asks_for_password and not any(links and form for links, form in zip(targets, holders, strict=True)):
        yield "", Evidence(password_form=holder)
    for inner in inner_pages:
        yield from page_links(inner, name, holder, depth + 1)
    for link in in_text + in_scripts:
        yield link, Evidence()


def _require_shallow(markup: str, name: str) -> None:
    if markup.count("<") <= MAX_OPEN_ELEMENTS:
        return
    open_elements: dict[str, int] = {}
    depth = 0
    for match in _TAG.finditer(markup):
        tag = match[2].lower()
        if not _NEEDS_NO_END_TAG(tag) and (not match[1] or open_elements.get(tag)):
            step = -1 if match[1] else 1
            open_elements[tag] = open_elements.get(tag, 0) + step
            depth += step
            if depth > MAX_OPEN_ELEMENTS:
                raise TooLarge(f"{name} has HTML with more than {MAX_OPEN_ELEMENTS:,} elements left open")


def _sends_password(element: LexborNode) -> bool:
    return element.tag == "form" and element.css_first(_PASSWORD_FIELD) is not None


def _target(element: LexborNode) -> str:
    attributes = element.attributes
    if element.tag == "meta":
        refresh = _REFRESH.match((attributes.get("content") or "").strip())
        return refresh[1] if refresh else ""
    return next((value for name in _ATTRIBUTES if (value := attributes.get(name))), "")


def _resolved(target: str, base: str) -> list[str]:
    """A path with no base leads nowhere that can be known."""
    target = target.translate(_IGNORED_BY_BROWSERS).strip(_PADDING)
    if not target or target.startswith("#"):
        return []
    if scheme := _SCHEME.match(target):
        if scheme[1].lower() == "javascript":
            return find_links_in_code(target)
        # Any other scheme is reported, if only as a link that cannot be judged.
        return [] if scheme[1].lower() in _NOT_LINKS else [target]
    if can_ada.can_parse(target, base):
        return [(can_ada.parse(base) + target).href]
    if target.startswith(("//", "\\\\")):
        return ["https:" + target]
    return find_links(target)  # Mail programs open "www.example.com" as a site, though a browser would not.


def _take_out_anchors(elements: list[LexborNode]) -> list[tuple[str, ...]]:
    """Remove each anchor from the page, and give the address that each element displayed, if any.

    Inner anchors go first, so that no text is read twice.
    """
    shown: list[tuple[str, ...]] = [()] * len(elements)
    anchors = [(at, element) for at, element in enumerate(elements) if element.tag == "a"]
    for at, anchor in reversed(anchors):
        text = anchor.text().translate(_INVISIBLE)
        # A bare name among other words, as in a headline, does not pose as an address.
        shown[at] = tuple(find_links(text, bare_names=len(text.split()) == 1)[:1]) if "." in text else ()
        anchor.decompose()
    return shown


def _inner_pages(page: LexborHTMLParser, markup: str) -> Iterator[str]:
    for frame in page.css("iframe[srcdoc]"):
        yield frame.attributes["srcdoc"] or ""
    for template in page.css("template"):
        yield (template.html or "").partition(">")[2]
    if "<!--" in markup and page.root and page.root.parent:
        comments = (node.html or "" for node in page.root.parent.traverse(include_text=False) if node.is_comment_node)
        if hidden := [comment[4:-3] for comment in comments if "href" in comment.lower()]:
            yield "".join(hidden)


def _scripts(page: LexborHTMLParser) -> str:
    """The text of scripts and event handlers, in which every quotation mark ends a link."""
    scripts = [script.text() for script in page.css("script")]
    for element in page.css("[onclick], [onload], [onsubmit], [onerror]"):
        scripts += [value or "" for name, value in element.attributes.items() if name.startswith("on")]
    return " ".join(scripts).replace("\\/", "/").replace("'", '"')
