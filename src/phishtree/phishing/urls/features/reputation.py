"""Features that say how a link's site, host and suffix appeared in the training data."""

import numpy as np

from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.hashing import HashTable, find
from phishtree.runtime.kernels import kernel

REPUTATION_FEATURES = ("known_site", "known_host", "suffix_record", "suffix_use")

# A name's entry packs two counts: the sources that list it as a legitimate host, above those that list it as a site.
SOURCE_BITS = 2
SOURCE_MASK = (1 << SOURCE_BITS) - 1
# A suffix's entry packs the base-2 logarithm of its legitimate links, above its log-odds of phishing in fixed point.
LOG_ODDS_BITS = 8
LOG_ODDS_MASK = (1 << LOG_ODDS_BITS) - 1
LOG_ODDS_UNIT = 1 / 8
LOG_ODDS_ZERO = 128


@kernel
def look_up_reputation(keys: np.ndarray, sites: HashTable, suffixes: HashTable, out: np.ndarray, first: int) -> None:
    """Fill the columns of `out` from `first` on."""
    for row in range(len(keys)):
        out[row, first] = find(sites, keys[row, span.SITE_KEY]) & SOURCE_MASK
        out[row, first + 1] = find(sites, keys[row, span.HOST_KEY]) >> SOURCE_BITS
        entry = find(suffixes, keys[row, span.SUFFIX_KEY])
        if entry:
            out[row, first + 2] = ((entry & LOG_ODDS_MASK) - LOG_ODDS_ZERO) * LOG_ODDS_UNIT
            out[row, first + 3] = entry >> LOG_ODDS_BITS
