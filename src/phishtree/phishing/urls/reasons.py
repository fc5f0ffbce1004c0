"""Reasons in plain words, chosen by what each signal contributed to a link's score.

A rule applies only if its test holds, so that what it says is true of the link. It then claims the
contributions of those of its signals that no earlier rule has claimed. The strongest claims are the reasons.
The last rule of each list claims nothing, and is given where no other is.
"""

from fnmatch import filter as matching
from math import inf
from typing import NamedTuple

import numpy as np

from phishtree.phishing.urls import marks as m
from phishtree.phishing.urls.signals import SIGNAL_NAMES
from phishtree.phishing.urls.words import OTHER_ALPHABET
from phishtree.runtime.kernels import frozen, inlined, kernel

MAX_REASONS = 3
NO_RULE = -1
# In log-odds. A weaker claim is given only where there is no other.
WORTH_SAYING = 0.15
# About one legitimate name in fifty is this unfamiliar.
RARE = 50
# The signal of an inner link that was itself judged to be phishing.
CARRIES_PHISHING = inf


class Rule(NamedTuple):
    """`text` may name the quoted {part}, the {site}, a {brand}, and the part as a browser has it {shown}."""

    text: str
    mark: int
    signals: str  # Patterns. The first is a whole name: the signal that must lie from `low` to `high`.
    low: float = 1
    high: float = inf


_HOST = "host_* name_* subdomain_* suffix_* known_* country_suffix tenant"
_PAGE = "path_* file_* query_*"
_SPELLING = "name_familiar_* host_familiar_* name_consonant_run name_vowel_share name_switches"
_LIKE_PHISHING = "is worded like those of known phishing links"

# fmt: off
RAISING = (
    Rule("'{part}' is shown as '{shown}', whose letters only look like plain Latin ones",
         m.LOOKALIKE, "lookalike international name_* host_*", OTHER_ALPHABET),
    Rule("'{part}' is spelt almost like the brand name '{brand}'",
         m.LOOKALIKE, "lookalike name_score host_score"),
    Rule("the link may forward to '{part}', which looks like phishing",
         m.INNER_LINK, "inner_link", CARRIES_PHISHING),
    Rule("the text '{part}' before the @ is not the site; the link opens {site}",
         m.USER_NAME, "user_name"),
    Rule("'{part}' is a brand's name, but {site} is not on the list of that brand's sites",
         m.BRAND_AS_NAME, "brand_as_name name_score host_score"),
    Rule("the name includes the brand '{part}', but {site} is not on the list of that brand's sites",
         m.BRAND_IN_NAME, "brand_in_name name_score host_score"),
    Rule("the brand name '{part}' is only in the subdomain; the site is {site}",
         m.BRAND_IN_SUBDOMAIN, "brand_in_subdomain subdomain_score host_score"),
    Rule("the brand name '{part}' is in the path or query, but the page is on {site}",
         m.BRAND_IN_PATH, "brand_in_path path_score query_score"),
    Rule("the host opens with '{part}', which reads like a whole address; the site is {site}",
         m.FALSE_SUFFIX, "false_suffix host_pieces subdomain_score"),
    Rule("the host has '{part}', a word that phishing links often use",
         m.LURE_IN_HOST, "lure_in_host host_score"),
    Rule("the page is under '{part}', a folder for site software, where hacked sites often hide phishing",
         m.SYSTEM_FOLDER, "system_folder path_score"),
    Rule("the path or query has '{part}', a word that phishing links often use",
         m.LURE_IN_PATH, "lure_in_path path_score file_score"),
    Rule("the link carries an e-mail address, '{part}'",
         m.EMAIL_ADDRESS, "email_address query_*"),
    Rule("the host is a bare IP address, '{part}', with no name",
         m.IP_ADDRESS, f"ip_address {_HOST}"),
    Rule("'{part}' is a link shortener, which hides where the link leads",
         m.SHORTENER, f"shortener {_HOST} {_PAGE}"),
    Rule("anyone can publish on '{part}', so its name does not vouch for this page",
         m.USER_CONTENT, f"user_content {_HOST} {_PAGE}"),
    Rule("the link opens the script '{part}' directly, as phishing kits often do",
         m.SCRIPT_FILE, "script_file file_score"),
    Rule("the link carries another link, '{part}'",
         m.INNER_LINK, "inner_link"),
    Rule("the link names a port of its own, '{part}'",
         m.PORT, "port"),
    Rule("the name '{part}' has runs of characters that are rare in legitimate links",
         m.NAME, f"name_familiar_short name_score host_score {_SPELLING}", 0, RARE),
    Rule("the name '{part}' " + _LIKE_PHISHING,
         m.NAME, "name_score host_score", 0.75),
    Rule("the subdomain '{part}' " + _LIKE_PHISHING,
         m.SUBDOMAIN, "subdomain_score host_score subdomain_familiar_*", 0.75),
    Rule("the site is one tenant of '{part}', where anyone can get a subdomain",
         m.TENANT, "tenant suffix_* host_score"),
    Rule("the suffix '{part}' is seen more in phishing than in legitimate links",
         m.SUFFIX, "suffix_record suffix_use country_suffix host_score", 0.5),
    Rule("the host '{part}' " + _LIKE_PHISHING,
         m.HOST, "host_score name_score subdomain_score", 0.25),
    Rule("the host '{part}' is strung together with hyphens",
         m.HOST, "host_hyphens name_hyphens subdomain_hyphens", 2),
    Rule("the host '{part}' has many digits",
         m.HOST, "host_digits name_digits subdomain_digits", 4),
    Rule("the host '{part}' is unusually long",
         m.HOST, "host_length name_length subdomain_length", 32),
    Rule("the path '{part}' " + _LIKE_PHISHING,
         m.PATH, "path_score path_* file_*", 0.25),
    Rule("the page name '{part}' " + _LIKE_PHISHING,
         m.FILE, "file_score file_*", 0.5),
    Rule("the query '{part}' " + _LIKE_PHISHING,
         m.QUERY, "query_score query_*", 0.5),
    Rule("'{part}' is not among the sites known to be legitimate",
         m.HOST, "known_site known_host official_site", 0, 0),
    Rule("no one part of '{part}' stands out, but as a whole it is like known phishing",
         m.LINK, "host_length", 0),
)

LOWERING = (
    Rule("the page is on '{part}', a well-known site's own domain",
         m.OFFICIAL_SITE, "official_site *"),
    Rule("'{part}' is a known site, listed as legitimate in the training data",
         m.HOST, "known_host known_site host_score name_score subdomain_score"),
    Rule("the host belongs to '{part}', which is listed as legitimate in the training data",
         m.SITE, "known_site known_host host_score name_score"),
    Rule("only vetted institutions can register a name under '{part}'",
         m.RESTRICTED_SUFFIX, "restricted_suffix suffix_* country_suffix host_score"),
    Rule("the name '{part}' is worded like those of legitimate sites",
         m.NAME, "name_score host_score name_familiar_*", -inf, -0.25),
    Rule("anyone can publish on '{part}', but its pages are seen more in legitimate links than in phishing",
         m.USER_CONTENT, "suffix_record suffix_use user_content", -inf, -0.75),
    Rule("the suffix '{part}' is seen more in legitimate links than in phishing",
         m.SUFFIX, "suffix_record suffix_use country_suffix host_score", -inf, -0.75),
    Rule("the host '{part}' is worded like those of legitimate sites",
         m.HOST, "host_score name_score subdomain_score", -inf, -0.25),
    Rule("the path '{part}' is worded like those of legitimate pages",
         m.PATH, "path_score path_* file_*", -inf, -0.25),
    Rule("the query '{part}' is worded like those of legitimate pages",
         m.QUERY, "query_score query_*", -inf, -0.25),
    Rule("'{part}' shows too little sign of phishing to raise an alarm",
         m.LINK, "host_length", 0),
)
# fmt: on

RULES = RAISING + LOWERING
N_RAISING = len(RAISING)


class RuleTable(NamedTuple):
    """`RULES` for the kernel. A rule's signals are `signals[starts[rule]:starts[rule + 1]]`."""

    marks: np.ndarray
    bounds: np.ndarray
    starts: np.ndarray
    signals: np.ndarray


def _signals_of(rule: Rule) -> list[int]:
    names = (matching(SIGNAL_NAMES, word) if "*" in word else [word] for word in rule.signals.split())
    return [SIGNAL_NAMES.index(name) for group in names for name in group]


_SIGNALS = [_signals_of(rule) for rule in RULES]
RULE_TABLE = RuleTable(
    marks=frozen(np.array([rule.mark for rule in RULES])),
    bounds=frozen(np.array([(rule.low, rule.high) for rule in RULES], np.float64)),
    starts=frozen(np.cumsum([0, *map(len, _SIGNALS)])),
    signals=frozen(np.concatenate(_SIGNALS)),
)


@kernel
def choose_rules(
    table: RuleTable,
    marks: np.ndarray,
    signals: np.ndarray,
    contributions: np.ndarray,
    flagged: np.ndarray,
    claims: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` with the rules that best explain each verdict, strongest first. Uses up `contributions`."""
    for row in range(len(out)):
        first, last = (0, N_RAISING) if flagged[row] else (N_RAISING, len(table.marks))
        claims[:] = 0
        for rule in range(first, last - 1):
            tested = signals[row, table.signals[table.starts[rule]]]
            if marks[row, table.marks[rule], m.COUNT] and table.bounds[rule, 0] <= tested <= table.bounds[rule, 1]:
                claim = _claim(table, rule, contributions[row])
                claims[rule] = claim if flagged[row] else -claim
        for place in range(MAX_REASONS):
            best = claims.argmax()
            out[row, place] = best if claims[best] > (WORTH_SAYING if place else 0) else NO_RULE
            claims[best] = 0
        if out[row, 0] == NO_RULE:
            out[row, 0] = last - 1


@inlined
def _claim(table: RuleTable, rule: int, contributions: np.ndarray) -> float:
    total = 0.0
    for at in range(table.starts[rule], table.starts[rule + 1]):
        total += contributions[table.signals[at]]
        contributions[table.signals[at]] = 0
    return total
