"""Labelled links to the table that the trees learn from, with every learned signal made out of fold."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from phishtree.phishing.urls.learning.examples import N_FOLDS, Examples, balanced, capped, deal_folds, has_page, weigh
from phishtree.phishing.urls.learning.invented import NO_SOURCE, Inventor
from phishtree.phishing.urls.learning.records import ordinary_words, site_records, suffix_records
from phishtree.phishing.urls.lexicon import Lexicon, build_lexicon
from phishtree.phishing.urls.links import read_link
from phishtree.phishing.urls.lookup import Lookup
from phishtree.phishing.urls.signals import SIGNAL_NAMES, Memory, mark_links, measure
from phishtree.phishing.urls.wording import Wording, learn_wording
from phishtree.runtime.errors import InputError
from phishtree.runtime.progress import Progress


class Lessons(NamedTuple):
    """One row a link, collected or invented."""

    signals: np.ndarray
    phishing: np.ndarray
    weights: np.ndarray
    fold: np.ndarray
    collected: np.ndarray
    has_page: np.ndarray


def prepare(
    links: Sequence[str], phishing: np.ndarray, source: np.ndarray, seed: int
) -> tuple[Lexicon, Memory, Lessons]:
    """`links` are in normal form. The memory comes from them all, and each lesson from the other folds."""
    in_order = sorted(range(len(links)), key=lambda row: (links[row], phishing[row], source[row]))
    order = np.random.default_rng(seed).permutation(np.array(in_order, np.int64))
    links, phishing, source = [links[row] for row in order], phishing[order], source[order]
    lexicon = build_lexicon(ordinary_words(Examples(mark_links(links, build_lexicon()), phishing, source)))
    everything = Examples(mark_links(links, lexicon), phishing, source)
    # A link's own source must not vouch for it, or every legitimate link would be on a known site.
    sites = {left_out: site_records(everything.take(source != left_out)) for left_out in {NO_SOURCE, *source}}

    examples = capped(everything)
    fold, weights = deal_folds(examples, seed), weigh(examples)
    parts = []
    with Progress("Learning wording", N_FOLDS) as job:
        for number in range(N_FOLDS):
            inside = fold == number
            learned = _learn(examples.take(~inside), weights[~inside])
            collected = examples.take(inside)
            invented = _invent(collected, weights[inside], lexicon, seed + number)
            for part, part_weights in ((collected, weights[inside]), (invented, np.ones(len(invented)))):
                place = np.full(len(part), number), np.full(len(part), part is collected)
                signals = _signals(part, *learned, sites)
                parts.append(Lessons(signals, part.phishing, part_weights, *place, has_page(part.marked)))
            job.advance()
        memory = Memory(*_learn(examples, weights), sites[NO_SOURCE])
    lessons = Lessons(*map(np.concatenate, zip(*parts, strict=True)))
    weights = balanced(lessons.weights, lessons.phishing, lessons.has_page)
    return lexicon, memory, lessons._replace(weights=weights)


def _learn(examples: Examples, weights: np.ndarray) -> tuple[Wording, Lookup]:
    return learn_wording(examples.marked, examples.phishing, weights), suffix_records(examples, weights)


def _invent(examples: Examples, weights: np.ndarray, lexicon: Lexicon, seed: int) -> Examples:
    links, phishing, source = [], [], []
    for invented in Inventor(examples, weights, seed).links():
        with suppress(InputError):  # Not every mix of letters is a host name.
            links.append(read_link(invented.text))
            phishing.append(invented.phishing)
            source.append(invented.source)
    return Examples(mark_links(links, lexicon), np.array(phishing, bool), np.array(source, np.int64))


def _signals(examples: Examples, wording: Wording, suffixes: Lookup, sites: dict[int, Lookup]) -> np.ndarray:
    signals = np.empty((len(examples), len(SIGNAL_NAMES)), np.float32)
    for number in np.unique(examples.source):
        rows = examples.source == number
        signals[rows] = measure(examples.marked.take(rows), Memory(wording, suffixes, sites[number]))
    return signals
