"""Every reason that the model can give. `selection.py` chooses among them, and their order matters there.

The last rule of each list is the fallback, given where no other is.
"""

from math import inf
from typing import NamedTuple

from phishtree.phishing.urls.features.keywords import OTHER_ALPHABET
from phishtree.phishing.urls.parse import span

# About one legitimate name in fifty is this unfamiliar.
RARE = 50


class ReasonRule(NamedTuple):
    """`text` may name the quoted {part}, the {site}, a {brand}, and the part as it is {shown} in a browser."""

    code: str  # Stable: programs rely on it. docs/verdicts.md lists them all.
    text: str
    kind: int  # Of the span that is quoted. The rule applies only if the link has one.
    features: str = ""  # Names or patterns. The first is a name, whose value must lie from `low` to `high`.
    low: float = 1
    high: float = inf


_HOST = "host_* name_* subdomain_* suffix_* known_* listed_site country_suffix tenant"
_PAGE = "path_* file_* query_*"
_SPELLING = "name_familiar_* host_familiar_* name_consonant_run name_vowel_share name_switches"
_LIKE_PHISHING = "is worded like those of known phishing links"

# fmt: off
RAISING = (
    ReasonRule("homoglyph",
               "'{part}' is shown as '{shown}', whose letters only look like plain Latin ones",
               span.LOOKALIKE, "lookalike international name_* host_*", OTHER_ALPHABET),
    ReasonRule("lookalike",
               "'{part}' is spelt almost like the brand name '{brand}'",
               span.LOOKALIKE, "lookalike name_score host_score host_feed_score"),
    ReasonRule("user_name",
               "the text '{part}' before the @ is not the site; the link opens {site}",
               span.USER_NAME, "user_name"),
    ReasonRule("brand_as_name",
               "'{part}' is a brand's name, but {site} is not on the list of that brand's sites",
               span.BRAND_AS_NAME, "brand_as_name name_score host_score host_feed_score"),
    ReasonRule("brand_in_name",
               "the name includes the brand '{part}', but {site} is not on the list of that brand's sites",
               span.BRAND_IN_NAME, "brand_in_name name_score host_score host_feed_score"),
    ReasonRule("brand_in_subdomain",
               "the brand name '{part}' is only in the subdomain; the site is {site}",
               span.BRAND_IN_SUBDOMAIN, "brand_in_subdomain subdomain_score host_score host_feed_score"),
    ReasonRule("brand_in_path",
               "the brand name '{part}' is in the path or query, but the page is on {site}",
               span.BRAND_IN_PATH, "brand_in_path path_score query_score"),
    ReasonRule("false_suffix",
               "the host opens with '{part}', which reads like a whole address; the site is {site}",
               span.FALSE_SUFFIX, "false_suffix host_pieces subdomain_score"),
    ReasonRule("lure_in_host",
               "the host has '{part}', a word that phishing links often use",
               span.LURE_IN_HOST, "lure_in_host host_score host_feed_score"),
    ReasonRule("system_folder",
               "the page is under '{part}', a folder for site software, where hacked sites often hide phishing",
               span.SYSTEM_FOLDER, "system_folder path_score"),
    ReasonRule("lure_in_path",
               "the path or query has '{part}', a word that phishing links often use",
               span.LURE_IN_PATH, "lure_in_path path_score file_score"),
    ReasonRule("email_address",
               "the link carries an e-mail address, '{part}'",
               span.EMAIL_ADDRESS, "email_address query_*"),
    ReasonRule("ip_address",
               "the host is a bare IP address, '{part}', with no name",
               span.IP_ADDRESS, f"ip_address {_HOST}"),
    ReasonRule("hidden_destination",
               "'{part}' is a link shortener, which hides where the link leads",
               span.SHORTENER, f"shortener {_HOST} {_PAGE}"),
    ReasonRule("open_publishing",
               "anyone can publish on '{part}', so its name does not vouch for this page",
               span.USER_CONTENT, f"user_content {_HOST} {_PAGE}"),
    ReasonRule("script_file",
               "the link opens the script '{part}' directly, as phishing kits often do",
               span.SCRIPT_FILE, "script_file file_score"),
    ReasonRule("carries_link",
               "the link carries another link, '{part}'",
               span.INNER_LINK, "inner_link"),
    ReasonRule("port",
               "the link names a port of its own, '{part}'",
               span.PORT, "port"),
    ReasonRule("rare_name",
               "the name '{part}' has runs of characters that are rare in legitimate links",
               span.NAME, f"name_familiar_short name_score host_score host_feed_score {_SPELLING}", 0, RARE),
    ReasonRule("name_wording",
               "the name '{part}' " + _LIKE_PHISHING,
               span.NAME, "name_score host_score host_feed_score", 0.75),
    ReasonRule("subdomain_wording",
               "the subdomain '{part}' " + _LIKE_PHISHING,
               span.SUBDOMAIN, "subdomain_score host_score host_feed_score subdomain_familiar_*", 0.75),
    ReasonRule("free_host",
               "the site is one tenant of '{part}', where anyone can get a subdomain",
               span.TENANT, "tenant suffix_* host_score host_feed_score"),
    ReasonRule("risky_suffix",
               "the suffix '{part}' is seen more in phishing than in legitimate links",
               span.SUFFIX, "suffix_record suffix_use country_suffix host_score host_feed_score", 0.5),
    ReasonRule("host_wording",
               "the host '{part}' " + _LIKE_PHISHING,
               span.HOST, "host_score host_feed_score name_score subdomain_score", 0.25),
    ReasonRule("hyphens",
               "the host '{part}' is strung together with hyphens",
               span.HOST, "host_hyphens name_hyphens subdomain_hyphens", 2),
    ReasonRule("digits",
               "the host '{part}' has many digits",
               span.HOST, "host_digits name_digits subdomain_digits", 4),
    ReasonRule("long_host",
               "the host '{part}' is unusually long",
               span.HOST, "host_length name_length subdomain_length", 32),
    ReasonRule("path_wording",
               "the path '{part}' " + _LIKE_PHISHING,
               span.PATH, "path_score path_* file_*", 0.25),
    ReasonRule("file_wording",
               "the page name '{part}' " + _LIKE_PHISHING,
               span.FILE, "file_score file_*", 0.5),
    ReasonRule("query_wording",
               "the query '{part}' " + _LIKE_PHISHING,
               span.QUERY, "query_score query_*", 0.5),
    ReasonRule("unknown_site",
               "'{part}' is not among the sites known to be legitimate",
               span.HOST, "known_site known_host listed_site official_site", 0, 0),
    ReasonRule("overall_risk",
               "no one part of '{part}' stands out, but as a whole it is like known phishing",
               span.LINK, "host_length", 0),
)

LOWERING = (
    ReasonRule("official_site",
               "the page is on '{part}', a well-known site's own domain",
               span.OFFICIAL_SITE, "official_site *"),
    ReasonRule("listed_site",
               "'{part}' is on a public list of established organisations' domains",
               span.LISTED_SITE, "listed_site"),
    ReasonRule("known_host",
               "'{part}' is a known site, listed as legitimate in the training data",
               span.HOST, "known_host known_site host_score host_feed_score name_score subdomain_score"),
    ReasonRule("known_site",
               "the host belongs to '{part}', which is listed as legitimate in the training data",
               span.SITE, "known_site known_host host_score host_feed_score name_score"),
    ReasonRule("restricted_suffix",
               "only vetted institutions can register a name under '{part}'",
               span.RESTRICTED_SUFFIX, "restricted_suffix suffix_* country_suffix host_score host_feed_score"),
    ReasonRule("usual_name",
               "the name '{part}' is worded like those of legitimate sites",
               span.NAME, "name_score host_score host_feed_score name_familiar_*", -inf, -0.25),
    ReasonRule("usual_service",
               "anyone can publish on '{part}', but its pages are seen more in legitimate links than in phishing",
               span.USER_CONTENT, "suffix_record suffix_use user_content", -inf, -0.75),
    ReasonRule("usual_suffix",
               "the suffix '{part}' is seen more in legitimate links than in phishing",
               span.SUFFIX, "suffix_record suffix_use country_suffix host_score host_feed_score", -inf, -0.75),
    ReasonRule("usual_host",
               "the host '{part}' is worded like those of legitimate sites",
               span.HOST, "host_score host_feed_score name_score subdomain_score", -inf, -0.25),
    ReasonRule("usual_path",
               "the path '{part}' is worded like those of legitimate pages",
               span.PATH, "path_score path_* file_*", -inf, -0.25),
    ReasonRule("usual_query",
               "the query '{part}' is worded like those of legitimate pages",
               span.QUERY, "query_score query_*", -inf, -0.25),
    ReasonRule("no_sign",
               "'{part}' shows too little sign of phishing to raise an alarm",
               span.LINK, "host_length", 0),
)

# A policy gives one of these when it overrules the trees.
RULINGS = tuple(ReasonRule(code, text, span.RULED) for code, text in {
    "blocked": "'{part}' is on your block list",
    "allowed": "'{part}' is on your allow list",
    "own_brand": "'{part}' is one of your own domains",
    "imitates_own_brand": "'{part}' imitates your brand '{brand}', but {site} is not one of your domains",
    "private_address": "'{part}' is a private or reserved address, which is not on the public internet",
    "reserved_name": "'{part}' is a reserved name, which nobody can register",
    "reverse_zone": "the host is in a reverse DNS zone under '{part}', where honest sites are not kept",
    "hidden_destination": "'{part}' is a {service}, so the destination is hidden; {record}",
    "open_publishing": "anyone can publish on '{part}', so its name does not vouch for this page",
    "private_document": "this is a link to a document on '{part}'; the address does not show its owner or content",
    "company_tenant": "the host is one customer's own on '{part}', a paid service",
    "carries_phishing": "the link may forward to '{part}', which looks like phishing",
}.items())
# fmt: on

RULES = RAISING + LOWERING + RULINGS
RULING_NUMBERS = {rule.code: number for number, rule in enumerate(RULES) if rule in RULINGS}

# These say only that a part resembles others, which gives an analyst nothing to check. They come after the rest.
VAGUE = (
    *("rare_name", "name_wording", "subdomain_wording", "host_wording", "path_wording", "file_wording"),
    *("query_wording", "unknown_site", "usual_name", "usual_host", "usual_path", "usual_query"),
)
