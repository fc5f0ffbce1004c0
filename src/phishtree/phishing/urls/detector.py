"""The detector: it runs parsing, features, the model and reasons on a batch of links."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar, get_args
from urllib.parse import unquote

import numpy as np

from phishtree.phishing.urls.features.extraction import (
    FEATURE_NAMES,
    LearnedTables,
    extract_features,
    parse_links,
    run_kernel,
)
from phishtree.phishing.urls.features.lexicon import Lexicon
from phishtree.phishing.urls.model.calibration import DECIMALS, Calibration
from phishtree.phishing.urls.model.contributions import BLOCK, LinkPredictor, add_contributions, pack_predictor
from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.normalizing import read_link
from phishtree.phishing.urls.parse.span import COUNT, END, START, ParsedLinks
from phishtree.phishing.urls.parse.wrappers import carried_links
from phishtree.phishing.urls.reasons.rules import CARRIES_PHISHING
from phishtree.phishing.urls.reasons.selection import NO_RULE, RULE_TABLE, choose_rules
from phishtree.phishing.urls.reasons.sentences import write_sentences
from phishtree.phishing.urls.results import Reason, Result, Verdict
from phishtree.runtime.errors import InputError
from phishtree.tree.model import Model

Item = TypeVar("Item")

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


class Scores(NamedTuple):
    """`features` and `contributions` are links by features."""

    parsed: ParsedLinks
    features: np.ndarray
    contributions: np.ndarray
    probabilities: np.ndarray


class Judgements(NamedTuple):
    """Valid links, column by column. Link `i` has the next `n_reasons[i]` of `reasons` and of the `quoted` spans."""

    parsed: ParsedLinks
    verdicts: list[Verdict]
    probabilities: list[float]
    n_reasons: list[int]
    reasons: list[str]
    quoted: np.ndarray


@dataclass(eq=False, repr=False)
class Detector:
    lexicon: Lexicon
    tables: LearnedTables
    model: Model
    calibration: Calibration
    predictor: LinkPredictor = field(init=False)

    def __post_init__(self) -> None:
        self.predictor = pack_predictor(self.model, FEATURE_NAMES)

    def check_batch(self, urls: Sequence[object]) -> list[Result]:
        """One result a URL, in order."""
        links, causes = read_links(urls)
        valid = iter(_results(self.judge(links)))
        results = []
        for row, url in enumerate(urls):
            result = Result("", "invalid", None, [Reason(causes[row])]) if row in causes else next(valid)
            result.url = url if isinstance(url, str) else ""
            results.append(result)
        return results

    def judge(self, links: Sequence[str]) -> Judgements:
        """`links` are as `read_link` gives them."""
        parsed, features, contributions, probabilities = self.score(links)

        def flag(rows: np.ndarray, feature: str, risks: np.ndarray) -> None:
            """These links lead elsewhere, so their own look cannot clear them. The feature is their one reason."""
            probabilities[rows] = np.maximum(risks.round(DECIMALS), self.calibration.suspicious)
            contributions[rows] = 0
            contributions[rows, FEATURE_NAMES.index(feature)] = 1

        cleared = probabilities < self.calibration.suspicious
        short = cleared & parsed.has(span.SHORTENER)
        flag(short, "shortener", probabilities[short])
        carriers, risks = self._find_carried_phishing(parsed, cleared)
        features[carriers, FEATURE_NAMES.index("inner_link")] = CARRIES_PHISHING
        flag(carriers, "inner_link", risks / 2)  # Nothing says whether the site really forwards.
        severities = self.calibration.severities(probabilities)

        chosen = choose_rules(parsed.spans, features, contributions, severities > 0)
        rows, ranks = np.nonzero(chosen != NO_RULE)
        rules = chosen[rows, ranks]
        quoted = parsed.spans[rows, RULE_TABLE.kinds[rules]]
        return Judgements(
            parsed=parsed,
            verdicts=[VERDICTS[severity] for severity in severities.tolist()],
            probabilities=probabilities.tolist(),
            n_reasons=np.bincount(rows, minlength=len(links)).tolist(),
            reasons=write_sentences(parsed, self.lexicon.brands, rows, rules, quoted),
            quoted=quoted,
        )

    def score(self, links: Sequence[str]) -> Scores:
        """What the trees alone make of the links."""
        parsed = parse_links(links, self.lexicon)
        features = extract_features(parsed, self.tables)
        contributions = np.zeros_like(features)
        run_kernel(add_contributions, len(links), self.predictor, features, np.empty(BLOCK, np.uint32), contributions)
        probabilities = self.calibration.probabilities(self.predictor.bias + contributions.sum(axis=1))
        return Scores(parsed, features, contributions, probabilities)

    def _find_carried_phishing(self, parsed: ParsedLinks, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Add a span for each phishing link that these rows carry. Gives each one's row and probability."""
        bounds = np.array([*carried_links(parsed.chars.tobytes())], np.int64).reshape(-1, 2)
        rows = np.searchsorted(parsed.spans[:, span.LINK, END], bounds[:, 0])
        bounds = bounds[among[rows]]
        rows = rows[among[rows]]
        links, causes = read_links([unquote(parsed.text[start:end]) for start, end in bounds])
        risks = np.zeros(len(rows))
        if links:
            risks[np.delete(np.arange(len(rows)), list(causes))] = self.score(links).probabilities
        bad = risks >= self.calibration.phishing
        parsed.spans[rows[bad], span.INNER_LINK, :COUNT] = bounds[bad]
        parsed.spans[rows[bad], span.INNER_LINK, COUNT] = 1
        return rows[bad], risks[bad]


def read_links(urls: Sequence[object]) -> tuple[list[str], dict[int, str]]:
    """The valid links in normal form, and by row the cause of each invalid one."""
    links = []
    causes = {}
    for row, url in enumerate(urls):
        try:
            links.append(read_link(url))
        except InputError as error:
            causes[row] = str(error)
    return links, causes


def _results(judgements: Judgements) -> list[Result]:
    """Each result's `url` is left empty."""
    parsed = judgements.parsed
    link_starts = parsed.spans[:, span.LINK, START]
    starts = judgements.quoted[:, START]
    ends = judgements.quoted[:, END]
    offsets = starts - link_starts.repeat(judgements.n_reasons)
    quotes = zip(judgements.reasons, starts.tolist(), ends.tolist(), offsets.tolist(), strict=True)
    reasons = [Reason(sentence, parsed.text[start:end], offset) for sentence, start, end, offset in quotes]
    return list(
        map(
            Result,
            [""] * len(parsed),
            judgements.verdicts,
            judgements.probabilities,
            grouped(reasons, judgements.n_reasons),
            parsed.quotes(span.LINK),
            parsed.quotes(span.DOMAIN),
            (parsed.spans[:, span.DOMAIN, START] - link_starts).tolist(),
        )
    )


def grouped(items: list[Item], sizes: list[int]) -> list[list[Item]]:
    return [items[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]
