"""What labelled links say of suffixes, sites and words."""

import re
from collections import Counter

import numpy as np

from phishtree.phishing.urls import marks as m
from phishtree.phishing.urls.learning.examples import Examples
from phishtree.phishing.urls.lookup import Lookup, lookup_of_keys
from phishtree.phishing.urls.signals import RECORD_BITS, RECORD_UNIT, RECORD_ZERO, SOURCE_BITS

SUFFIX_PRIOR = 3.0
ABUSED_LINKS = 3
ORDINARY_SITES = 3


def suffix_records(examples: Examples, weights: np.ndarray) -> Lookup:
    """Each suffix's log-odds of phishing, drawn towards even where its links are few."""
    listed = examples.marked.keys[:, m.SUFFIX_KEY] != 0
    keys, index = np.unique(examples.marked.keys[listed, m.SUFFIX_KEY], return_inverse=True)
    bad, good = (
        np.bincount(index, (weights * label)[listed], len(keys)) for label in (examples.phishing, ~examples.phishing)
    )
    record = np.rint(np.log((bad + SUFFIX_PRIOR) / (good + SUFFIX_PRIOR)) / RECORD_UNIT) + RECORD_ZERO
    use = np.rint(np.log2(1 + good))
    return lookup_of_keys(keys, use.astype(np.int64) << RECORD_BITS | record.astype(np.int64))


def site_records(examples: Examples) -> Lookup:
    """How many sources list each site, and each host, as legitimate. Repeated phishing cancels a listing."""
    (sites, as_site), (hosts, as_host) = (_listings(examples, key) for key in (m.SITE_KEY, m.HOST_KEY))
    keys, index = np.unique(np.concatenate([sites, hosts]), return_inverse=True)
    values = np.bincount(index, np.concatenate([as_site, as_host << SOURCE_BITS]), len(keys))
    return lookup_of_keys(keys, values.astype(np.int64))


def _listings(examples: Examples, key: int) -> tuple[np.ndarray, np.ndarray]:
    keys, phishing, source = examples.marked.keys[:, key], examples.phishing, examples.source
    lists = [np.unique(keys[~phishing & (source == number)]) for number in np.unique(source)]
    listed, n_sources = np.unique(np.concatenate([keys[:0], *lists]), return_counts=True)
    abused, n_links = np.unique(keys[phishing], return_counts=True)
    kept = (listed != 0) & ~np.isin(listed, abused[n_links >= ABUSED_LINKS])
    return listed[kept], np.minimum(n_sources[kept], (1 << SOURCE_BITS) - 1)


def ordinary_words(examples: Examples) -> list[str]:
    """Words in the links of several legitimate sites."""
    marked = examples.marked.take(~examples.phishing)
    pairs = {
        (name, word)
        for name, link in zip(marked.quotes(m.NAME), marked.quotes(m.LINK), strict=True)
        for word in re.findall(r"[a-z]{4,20}", link.lower())
    }
    counts = Counter(word for _, word in pairs)
    return sorted(word for word, count in counts.items() if count >= ORDINARY_SITES)
