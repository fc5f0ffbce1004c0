"""Reputation tables of suffixes and sites, and ordinary words, from labelled links."""

import re
from collections import Counter

import numpy as np

from phishtree.phishing.urls.features.reputation import LOG_ODDS_BITS, LOG_ODDS_UNIT, LOG_ODDS_ZERO, SOURCE_BITS
from phishtree.phishing.urls.learning.examples import Examples
from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.hashing import HashTable, table_of_keys

SUFFIX_PRIOR = 3.0
ABUSED_LINKS = 3
ORDINARY_SITES = 3


def suffix_reputation(examples: Examples, weights: np.ndarray) -> HashTable:
    """Each suffix's log-odds of phishing, smoothed towards even odds where its links are few."""
    listed = examples.parsed.keys[:, span.SUFFIX_KEY] != 0
    keys, index = np.unique(examples.parsed.keys[listed, span.SUFFIX_KEY], return_inverse=True)
    bad, good = (
        np.bincount(index, (weights * label)[listed], len(keys)) for label in (examples.phishing, ~examples.phishing)
    )
    log_odds = np.rint(np.log((bad + SUFFIX_PRIOR) / (good + SUFFIX_PRIOR)) / LOG_ODDS_UNIT) + LOG_ODDS_ZERO
    use = np.rint(np.log2(1 + good))
    return table_of_keys(keys, use.astype(np.int64) << LOG_ODDS_BITS | log_odds.astype(np.int64))


def site_reputation(examples: Examples) -> HashTable:
    """How many sources list each site, and each host, as legitimate. Repeated phishing cancels a listing."""
    sites, as_site = _listings(examples, span.SITE_KEY)
    hosts, as_host = _listings(examples, span.HOST_KEY)
    keys, index = np.unique(np.concatenate([sites, hosts]), return_inverse=True)
    values = np.bincount(index, np.concatenate([as_site, as_host << SOURCE_BITS]), len(keys))
    return table_of_keys(keys, values.astype(np.int64))


def _listings(examples: Examples, key: int) -> tuple[np.ndarray, np.ndarray]:
    keys = examples.parsed.keys[:, key]
    phishing = examples.phishing
    source = examples.source
    lists = [np.unique(keys[~phishing & (source == number)]) for number in np.unique(source)]
    listed, n_sources = np.unique(np.concatenate([keys[:0], *lists]), return_counts=True)
    abused, n_links = np.unique(keys[phishing], return_counts=True)
    kept = (listed != 0) & ~np.isin(listed, abused[n_links >= ABUSED_LINKS])
    return listed[kept], np.minimum(n_sources[kept], (1 << SOURCE_BITS) - 1)


def ordinary_words(examples: Examples) -> list[str]:
    """Words in the links of several legitimate sites."""
    parsed = examples.parsed.take(~examples.phishing)
    pairs = {
        (name, word)
        for name, link in zip(parsed.quotes(span.NAME), parsed.quotes(span.LINK), strict=True)
        for word in re.findall(r"[a-z]{4,20}", link.lower())
    }
    counts = Counter(word for _, word in pairs)
    return sorted(word for word, count in counts.items() if count >= ORDINARY_SITES)
