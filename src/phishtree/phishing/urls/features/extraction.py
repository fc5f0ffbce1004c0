"""Links to named features, by the same code for training and for checking.

Each feature is named once, beside the code that computes it. A detector's trees refer to features by name, so
features may be added or reordered, but one that has been released keeps its name and meaning.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from phishtree.phishing.urls.features.homoglyphs import find_homoglyphs
from phishtree.phishing.urls.features.keywords import find_keywords
from phishtree.phishing.urls.features.lexical import LEXICAL_FEATURES, count_lexical
from phishtree.phishing.urls.features.lexicon import Lexicon
from phishtree.phishing.urls.features.ngrams import FEED_FEATURE, MAX_NGRAMS, NGRAM_FEATURES, NgramModel, score_ngrams
from phishtree.phishing.urls.features.reputation import REPUTATION_FEATURES, look_up_reputation
from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.hashing import HashTable
from phishtree.phishing.urls.parse.normalizing import MAX_HOST_LENGTH
from phishtree.phishing.urls.parse.span import COUNT, ParsedLinks
from phishtree.phishing.urls.parse.splitting import split_links
from phishtree.runtime.kernels import Kernel, frozen

_LEXICAL = [f"{part}_{name}" for part in span.PART_NAMES for name in LEXICAL_FEATURES]
_NGRAMS = [f"{part}_{name}" for part in span.PART_NAMES for name in NGRAM_FEATURES]
FEATURE_NAMES = (*span.RULE_FEATURES, *REPUTATION_FEATURES, *_LEXICAL, *_NGRAMS, FEED_FEATURE)

# What checking a link takes in the interpreter, all kernels together.
SECONDS_PER_LINK = 0.006


@dataclass(frozen=True)
class LearnedTables:
    """What was learned from labelled links, apart from the trees."""

    ngrams: NgramModel
    suffixes: HashTable
    sites: HashTable


def run_kernel(kernel: Kernel, n_links: int, *arguments: Any) -> None:
    """Every kernel of a check gives the same estimate, so that they change over to machine code together."""
    kernel.for_job(n_links * SECONDS_PER_LINK)(*arguments)


def parse_links(links: Sequence[str], lexicon: Lexicon) -> ParsedLinks:
    """`links` are as `read_link` gives them."""
    text = "\n".join([*links, ""])
    chars = np.frombuffer(text.encode().lower(), np.uint8)
    spans = np.zeros((len(links), span.N_KINDS, span.N_FIELDS), np.int32)
    keys = np.zeros((len(links), span.N_KEYS), np.int64)
    run_kernel(split_links, len(links), chars, lexicon.hosts, spans, keys)
    parsed = ParsedLinks(text, chars, spans, keys)
    _add_keywords(parsed, lexicon)
    return parsed


def find_brands(parsed: ParsedLinks, lexicon: Lexicon) -> ParsedLinks:
    """The same links, with the brand spans of another lexicon."""
    spans = parsed.spans.copy()
    spans[:, [span.BRAND_AS_NAME, span.BRAND_IN_NAME, span.BRAND_IN_SUBDOMAIN, span.BRAND_IN_PATH, span.LOOKALIKE]] = 0
    found = ParsedLinks(parsed.text, parsed.chars, spans, parsed.keys)
    _add_keywords(found, lexicon)
    return found


def _add_keywords(parsed: ParsedLinks, lexicon: Lexicon) -> None:
    scratch = np.empty(MAX_HOST_LENGTH, np.uint8)
    run_kernel(find_keywords, len(parsed), parsed.chars, lexicon.words, lexicon.lookalikes, scratch, parsed.spans)
    find_homoglyphs(parsed, lexicon.brands)


def extract_features(parsed: ParsedLinks, tables: LearnedTables) -> np.ndarray:
    """Links by features, in the order of `FEATURE_NAMES`."""
    n_links = len(parsed)
    out = np.zeros((n_links, len(FEATURE_NAMES)))
    out[:, : len(span.RULE_FEATURES)] = parsed.spans[:, span.N_PARTS : span.RULE_FEATURES_END, COUNT]

    first = FEATURE_NAMES.index(REPUTATION_FEATURES[0])
    run_kernel(look_up_reputation, n_links, parsed.keys, tables.sites, tables.suffixes, out, first)

    cased = frozen(np.frombuffer(parsed.text.encode(), np.uint8))
    run_kernel(count_lexical, n_links, cased, parsed.spans, out, FEATURE_NAMES.index(_LEXICAL[0]))

    first = FEATURE_NAMES.index(_NGRAMS[0])
    scratch = np.empty(MAX_NGRAMS, np.int64)
    run_kernel(score_ngrams, n_links, parsed.chars, parsed.spans, tables.ngrams, scratch, out, first)
    return out
