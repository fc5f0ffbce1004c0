"""A batch of links as one text, and the kinds of span in it that features measure and reasons quote.

`spans[row, kind]` holds the fields START, END, COUNT and BRAND of one link's span of one kind.
"""

from dataclasses import dataclass

import numpy as np

from phishtree.runtime.kernels import inlined

# COUNT is 0 where the link has no such span. BRAND numbers the brand that it imitates, from 1.
N_FIELDS = 4
START, END, COUNT, BRAND = range(N_FIELDS)

# The parts that have lexical and n-gram features. None includes the scheme, "www." or a closing slash.
PART_NAMES = ("host", "subdomain", "name", "path", "file", "query")
N_PARTS = len(PART_NAMES)
HOST, SUBDOMAIN, NAME, PATH, FILE, QUERY = range(N_PARTS)

RULE_FEATURES: list[str] = []


def _rule_feature(name: str) -> int:
    """Declare a kind of span whose COUNT is a feature. Detector files know the feature by this name."""
    RULE_FEATURES.append(name)
    return N_PARTS + len(RULE_FEATURES) - 1


OFFICIAL_SITE = _rule_feature("official_site")
TENANT = _rule_feature("tenant")
USER_CONTENT = _rule_feature("user_content")
SHORTENER = _rule_feature("shortener")
RESTRICTED_SUFFIX = _rule_feature("restricted_suffix")
COUNTRY_SUFFIX = _rule_feature("country_suffix")
IP_ADDRESS = _rule_feature("ip_address")
USER_NAME = _rule_feature("user_name")
PORT = _rule_feature("port")
BRAND_AS_NAME = _rule_feature("brand_as_name")
BRAND_IN_NAME = _rule_feature("brand_in_name")
BRAND_IN_SUBDOMAIN = _rule_feature("brand_in_subdomain")
BRAND_IN_PATH = _rule_feature("brand_in_path")
LOOKALIKE = _rule_feature("lookalike")
FALSE_SUFFIX = _rule_feature("false_suffix")
LURE_IN_HOST = _rule_feature("lure_in_host")
LURE_IN_PATH = _rule_feature("lure_in_path")
SYSTEM_FOLDER = _rule_feature("system_folder")
SCRIPT_FILE = _rule_feature("script_file")
EMAIL_ADDRESS = _rule_feature("email_address")
INNER_LINK = _rule_feature("inner_link")
INTERNATIONAL = _rule_feature("international")
LISTED_SITE = _rule_feature("listed_site")
RULE_FEATURES_END = N_PARTS + len(RULE_FEATURES)

# DOMAIN is the registrable domain. SITE is what one owner controls: the same, except for a tenant of a platform
# that the Public Suffix List lacks. SUFFIX is what the site shares with others.
# WHOLE_HOST is never left out, as HOST is on a shared service. RULED is what a policy's reason quotes.
N_KINDS = RULE_FEATURES_END + 6
LINK, DOMAIN, SITE, SUFFIX, WHOLE_HOST, RULED = range(RULE_FEATURES_END, N_KINDS)

# A link's keys into the reputation tables.
N_KEYS = 3
SITE_KEY, HOST_KEY, SUFFIX_KEY = range(N_KEYS)

DOT, SLASH, HYPHEN, COLON, AT, PERCENT = b"./-:@%"
LOWER_A, LOWER_Z, ZERO, NINE = b"az09"


@dataclass(frozen=True)
class ParsedLinks:
    """`text` has one link a line, and `chars` is its bytes in lower case. A key is 0 where it does not apply."""

    text: str
    chars: np.ndarray
    spans: np.ndarray  # links by kinds by fields
    keys: np.ndarray

    def __len__(self) -> int:
        return len(self.spans)

    def take(self, rows: np.ndarray) -> "ParsedLinks":
        return ParsedLinks(self.text, self.chars, self.spans[rows], self.keys[rows])

    def has(self, kind: int) -> np.ndarray:
        return self.spans[:, kind, COUNT] > 0

    def quotes(self, kind: int) -> list[str]:
        """Each link's text in this span, which is empty where it has none."""
        starts = self.spans[:, kind, START].tolist()
        ends = self.spans[:, kind, END].tolist()
        return [self.text[start:end] for start, end in zip(starts, ends, strict=True)]


@inlined
def add_span(spans: np.ndarray, kind: int, start: int, end: int) -> None:
    """Count a span unless it is empty. Of several of one kind, the longest is kept."""
    if end > start:
        spans[kind, COUNT] += 1
        if end - start > spans[kind, END] - spans[kind, START]:
            spans[kind, START] = start
            spans[kind, END] = end


@inlined
def is_letter(byte: int) -> bool:
    return LOWER_A <= byte <= LOWER_Z


@inlined
def is_digit(byte: int) -> bool:
    return ZERO <= byte <= NINE


@inlined
def find_byte(chars: np.ndarray, byte: int, start: int, end: int) -> int:
    """The position of the first `byte`, or `end`."""
    while start < end and chars[start] != byte:
        start += 1
    return start


@inlined
def after_last(chars: np.ndarray, byte: int, start: int, end: int) -> int:
    """The position after the last `byte`, or `start`."""
    while end > start and chars[end - 1] != byte:
        end -= 1
    return end
