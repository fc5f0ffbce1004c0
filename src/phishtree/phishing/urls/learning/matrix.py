"""Labelled links to the feature matrix that the trees learn from, with every learned feature computed out of fold."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from phishtree.phishing.urls.features.extraction import FEATURE_NAMES, LearnedTables, extract_features, parse_links
from phishtree.phishing.urls.features.lexicon import Lexicon, build_lexicon
from phishtree.phishing.urls.features.ngrams import NgramModel, fit_ngrams
from phishtree.phishing.urls.learning.examples import (
    N_FOLDS,
    Examples,
    balanced,
    capped,
    from_host_feed,
    has_page,
    sample_weights,
    site_folds,
)
from phishtree.phishing.urls.learning.reputation import ordinary_words, site_reputation, suffix_reputation
from phishtree.phishing.urls.learning.synthetic import NO_SOURCE, Synthesizer
from phishtree.phishing.urls.parse.hashing import HashTable
from phishtree.phishing.urls.parse.normalizing import read_link
from phishtree.runtime.errors import InputError
from phishtree.runtime.progress import Progress


class FeatureMatrix(NamedTuple):
    """One row a link, collected or synthetic."""

    features: np.ndarray
    phishing: np.ndarray
    weights: np.ndarray
    fold: np.ndarray
    collected: np.ndarray
    has_page: np.ndarray


def build_matrix(
    links: Sequence[str], phishing: np.ndarray, source: np.ndarray, seed: int, source_weights: np.ndarray
) -> tuple[Lexicon, LearnedTables, FeatureMatrix]:
    """`links` are in normal form. The tables come from them all, and each row's features from the other folds."""
    in_order = sorted(range(len(links)), key=lambda row: (links[row], phishing[row], source[row]))
    order = np.random.default_rng(seed).permutation(np.array(in_order, np.int64))
    links = [links[row] for row in order]
    phishing = phishing[order]
    source = source[order]
    lexicon = build_lexicon(ordinary_words(Examples(parse_links(links, build_lexicon()), phishing, source)))
    everything = Examples(parse_links(links, lexicon), phishing, source)
    # A link's own source must not vouch for it, or every legitimate link would be on a known site.
    sites = {left_out: site_reputation(everything.take(source != left_out)) for left_out in {NO_SOURCE, *source}}

    examples = capped(everything)
    fold = site_folds(examples, seed)
    weights = sample_weights(examples) * source_weights[examples.source]
    parts = []
    with Progress("Learning n-grams", N_FOLDS) as job:
        for number in range(N_FOLDS):
            inside = fold == number
            learned = _learn(examples.take(~inside), weights[~inside])
            collected = examples.take(inside)
            synthetic = _synthesize(collected, weights[inside], lexicon, seed + number)
            for part, part_weights in ((collected, weights[inside]), (synthetic, np.ones(len(synthetic)))):
                folds = np.full(len(part), number)
                is_collected = np.full(len(part), part is collected)
                features = _features(part, *learned, sites)
                parts.append(
                    FeatureMatrix(features, part.phishing, part_weights, folds, is_collected, has_page(part.parsed))
                )
            job.advance()
        tables = LearnedTables(*_learn(examples, weights), sites[NO_SOURCE])
    matrix = FeatureMatrix(*map(np.concatenate, zip(*parts, strict=True)))
    weights = balanced(matrix.weights, matrix.phishing, matrix.has_page)
    return lexicon, tables, matrix._replace(weights=weights)


def _learn(examples: Examples, weights: np.ndarray) -> tuple[NgramModel, HashTable]:
    ngrams = fit_ngrams(examples.parsed, examples.phishing, weights, from_host_feed(examples))
    return ngrams, suffix_reputation(examples, weights)


def _synthesize(examples: Examples, weights: np.ndarray, lexicon: Lexicon, seed: int) -> Examples:
    links, phishing, source = [], [], []
    for synthetic in Synthesizer(examples, weights, seed).links():
        with suppress(InputError):  # Not every mix of letters is a host name.
            links.append(read_link(synthetic.text))
            phishing.append(synthetic.phishing)
            source.append(synthetic.source)
    return Examples(parse_links(links, lexicon), np.array(phishing, bool), np.array(source, np.int64))


def _features(examples: Examples, ngrams: NgramModel, suffixes: HashTable, sites: dict[int, HashTable]) -> np.ndarray:
    features = np.empty((len(examples), len(FEATURE_NAMES)), np.float32)
    for number in np.unique(examples.source):
        rows = examples.source == number
        features[rows] = extract_features(examples.parsed.take(rows), LearnedTables(ngrams, suffixes, sites[number]))
    return features
