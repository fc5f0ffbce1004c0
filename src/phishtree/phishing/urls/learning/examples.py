"""Labelled links, and how much each may count, so that no site, campaign or source outweighs the rest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phishtree.learn.folds import assign_folds
from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.span import ParsedLinks
from phishtree.runtime.errors import InputError
from phishtree.table.typed import Target

CLASSES = np.array(["legitimate", "phishing"])
N_FOLDS = 5
MIN_SITES = 10
MAX_LINKS_PER_SITE = 12
MAX_LINKS_PER_SERVICE = 400
CAMPAIGN_SIZE = 5
# A source is a feed of hosts if this share of its phishing has no path. Feeds are large and hold other scams too.
FEED_SHARE = 0.7
FEED_WEIGHT = 0.4


@dataclass(frozen=True)
class Examples:
    """Links in normal form, each with its label and the number of the source that it came from."""

    parsed: ParsedLinks
    phishing: np.ndarray
    source: np.ndarray

    def __len__(self) -> int:
        return len(self.phishing)

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.parsed.take(rows), self.phishing[rows], self.source[rows])


def capped(examples: Examples) -> Examples:
    """The first few different links of each site and label. The examples must come in random order."""
    examples = examples.take(~examples.parsed.has(span.SHORTENER))  # A policy rates these, and their tokens are noise.
    parsed = examples.parsed
    bare = [re.sub(r"^\w+://(www\.)?|/$", "", link) for link in parsed.quotes(span.LINK)]
    examples = examples.take(_rank(_groups(bare, examples.phishing)) == 0)
    limit = np.where(is_service(examples.parsed), MAX_LINKS_PER_SERVICE, MAX_LINKS_PER_SITE)
    return examples.take(_rank(_groups(examples.parsed.quotes(span.SITE), examples.phishing)) < limit)


def is_service(parsed: ParsedLinks) -> np.ndarray:
    """Links whose host serves everyone's pages alike."""
    return parsed.has(span.USER_CONTENT)


def has_page(parsed: ParsedLinks) -> np.ndarray:
    return parsed.has(span.PATH) | parsed.has(span.QUERY)


def from_host_feed(examples: Examples) -> np.ndarray:
    """Phishing that its source lists by host alone, so that the lack of a path means nothing."""
    is_bare = examples.phishing & ~has_page(examples.parsed)
    return is_bare & (_sizes(examples.source, is_bare) >= FEED_SHARE * _sizes(examples.source, examples.phishing))


def site_folds(examples: Examples, seed: int) -> np.ndarray:
    """Sites whose names start alike share a fold, which keeps each site, and most campaigns, in one.

    On a service, each user's pages are a site.
    """
    parsed = examples.parsed
    phishing = examples.phishing
    sites = parsed.quotes(span.SITE)
    paths = parsed.quotes(span.PATH)
    for row in np.flatnonzero(is_service(parsed)):
        sites[row] = paths[row][:24] + sites[row]
    site = _numbered(sites)
    for name, members in (("legitimate", ~phishing), ("phishing", phishing)):
        if (n_sites := len(np.unique(site[members]))) < MIN_SITES:
            raise InputError(f"learning needs {name} links from at least {MIN_SITES} sites, not {n_sites}")
    family = _numbered([name[:5] for name in sites])
    # A family that is much of a class would leave the other folds short of it.
    is_large = np.bincount(family, 1 / np.bincount(phishing)[phishing.astype(np.intp)])[family] > 1 / (4 * N_FOLDS)
    groups = np.where(is_large, site + len(site), family)
    return assign_folds(Target("label", phishing.astype(np.int32), CLASSES), N_FOLDS, seed, groups)


def sample_weights(examples: Examples) -> np.ndarray:
    """Weights that average 1. Home pages weigh the same in both classes, and so do links with a path."""
    parsed = examples.parsed
    phishing = examples.phishing
    sizes = _sizes(_groups(parsed.quotes(span.SITE), phishing), np.ones(len(examples)))
    weights = sizes ** np.where(is_service(parsed), -0.4, -0.7)

    kits = [re.sub(r"\d+", "0", path.lower()) for path in parsed.quotes(span.PATH)]
    patterns = [re.sub(r"\d", "0", host[:7]) for host in parsed.quotes(span.HOST)]
    for members, texts in ((phishing & parsed.has(span.PATH), kits), (phishing & parsed.has(span.HOST), patterns)):
        totals = _sizes(_groups(texts, phishing), weights)
        weights = np.where(members, weights / np.sqrt(np.maximum(totals / CAMPAIGN_SIZE, 1)), weights)

    weights /= np.sqrt(_sizes(examples.source * 2 + phishing, weights))
    weights[from_host_feed(examples)] *= FEED_WEIGHT
    return balanced(weights, phishing, has_page(parsed))


def balanced(weights: np.ndarray, phishing: np.ndarray, kind: np.ndarray) -> np.ndarray:
    """Scale weights so that the classes weigh the same within each kind of link, and average 1.

    Within a kind, each class is scaled to the geometric mean of the two classes' totals, so that a class which is
    scarce there is not blown up without limit.
    """
    label = phishing.astype(np.intp)
    kind = kind.astype(np.intp)
    weights = weights / _sizes(label, weights)
    totals = np.bincount(kind * 2 + phishing, weights, 2 * kind.max() + 2).reshape(-1, 2)
    target = np.where(totals.all(axis=1), np.sqrt(totals.prod(axis=1)), totals.sum(axis=1))
    weights = weights * target[kind] / totals[kind, label]
    return weights / weights.mean()


def _numbered(texts: Sequence[str]) -> np.ndarray:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int64)


def _groups(texts: Sequence[str], phishing: np.ndarray) -> np.ndarray:
    return _numbered(texts) * 2 + phishing


def _sizes(groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.bincount(groups, weights)[groups]


def _rank(groups: np.ndarray) -> np.ndarray:
    """How many earlier rows share each row's group."""
    order = np.argsort(groups, kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return rank
