"""Where mail gateways and search redirects lead. A wrapper is known by its host, never by its look."""

import re
from base64 import urlsafe_b64decode
from collections.abc import Callable, Iterator
from urllib.parse import unquote

Unwrap = Callable[[str], str]

# Only suffixes where the name is certainly Google's: anyone may hold it elsewhere.
_GOOGLE = (
    r"google\.(?:com|co\.(?:id|il|in|jp|kr|nz|th|uk|za)|com\.(?:ar|au|br|co|eg|hk|mx|my|ng|pe|ph|pk|sa|sg|tr|tw|ua|vn)"
    r"|ae|at|be|bg|ca|ch|cl|cz|de|dk|es|fi|fr|gr|hr|hu|ie|it|lt|nl|no|pl|pt|ro|rs|ru|se|si|sk)"
)
# In Proofpoint's third form, "**" and one of these stands for a run of 2, 3, 4... hidden characters.
_RUN_LENGTHS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
# A parameter, or a whole query, that is a link of its own.
_CARRIED = re.compile(rb"[=?]((?:https?(?::|%3a)|)(?:/|%2f){2}[^&\n]+)")


def carried_links(chars: bytes) -> Iterator[tuple[int, int]]:
    """Where lines of lower-case links carry others, to which any site with an open redirect would forward."""
    return (match.span(1) for match in _CARRIED.finditer(chars))


def destination(link: str, host: str) -> str:
    """The text of the link that `link` forwards to, or nothing if it is no wrapper."""
    if not _ANY_HOST.search(host):
        return ""
    rest = link[link.index("/", link.index("//") + 2) :]
    for hosts, pattern, unwrap in _WRAPPERS:
        if re.search(_under(hosts), host) and (match := re.match(pattern, rest, re.IGNORECASE)):
            return unwrap(match[1])
    return ""


def _base64(text: str) -> str:
    try:
        return urlsafe_b64decode(unquote(text) + "==").decode()
    except ValueError:
        return ""


def _proofpoint_2(text: str) -> str:
    return unquote(text.replace("-", "%").replace("_", "/"))


def _proofpoint_3(text: str) -> str:
    """Stars in the link stand for characters that follow it, in base 64."""
    link, _, encoded = text.rpartition("__;")
    hidden = iter(_base64(encoded))

    def restored(stars: re.Match[str]) -> str:
        length = _RUN_LENGTHS.index(stars[1]) + 2 if stars[1] else 1
        return "".join(next(hidden, "*") for _ in range(length))

    return re.sub(r"\*(?:\*([\w-]))?", restored, link)


def _parameter(path: str, names: str) -> str:
    return rf"{path}/?\?(?:[^#]*?&(?:amp;)?)??(?:{names})=([^&#]+)"


def _under(hosts: str) -> str:
    return rf"(?:^|\.)(?:{hosts})\.?$"


_PROOFPOINT = r"urldefense\.(?:proofpoint\.com|com|us)"
_WRAPPERS: tuple[tuple[str, str, Unwrap], ...] = (
    (r"safelinks\.protection\.(?:outlook\.com|office365\.us)", _parameter("[^?]*", "url"), unquote),
    (r"statics\.teams\.cdn\.office\.net", _parameter("/evergreen-assets/safelinks/[^?]*", "url"), unquote),
    (_PROOFPOINT, _parameter("/v1/url", "u"), unquote),
    (_PROOFPOINT, _parameter("/v2/url", "u"), _proofpoint_2),
    (_PROOFPOINT, r"/v3/__(.+__;[^!]*)", _proofpoint_3),
    (r"linkprotect\.cudasvc\.com", _parameter("/url", "a"), unquote),
    (r"secure-web\.cisco\.com", r"/[^/]+/(http.+)", unquote),
    (r"trendmicro\.com", _parameter("/wis/clicktime/v1/query", "url"), unquote),
    (_GOOGLE, _parameter("/url", "q|url"), unquote),
    (_GOOGLE, r"/amp/(?:s/)?([^/]+\..+)", unquote),
    (r"translate\.google\.com", _parameter("/(?:translate|website)", "u"), unquote),
    (r"googleadservices\.com|doubleclick\.net", _parameter("/(?:pagead/aclk|aclk|pcs/click)", "adurl"), unquote),
    (r"bing\.com", r"/ck/a\?.*?&u=a1([^&#]+)", _base64),
    (r"duckduckgo\.com", _parameter("/l", "uddg"), unquote),
    (r"search\.yahoo\.com", r".*?/RU=([^/]+)", unquote),
    (r"youtube\.com", _parameter("/redirect", "q"), unquote),
    (r"facebook\.com|messenger\.com", _parameter(r"/(?:l\.php|flx/warn)", "u"), unquote),
    (r"l\.instagram\.com", _parameter("", "u"), unquote),
    (r"linkedin\.com", _parameter("/(?:redir/redirect|safety/go)", "url"), unquote),
    (r"slack-redir\.net", _parameter("/link", "url"), unquote),
    (r"steamcommunity\.com", _parameter("/linkfilter", "url|u"), unquote),
    (r"vk\.com", _parameter(r"/away\.php", "to"), unquote),
)
_ANY_HOST = re.compile(_under("|".join(hosts for hosts, _, _ in _WRAPPERS)))
