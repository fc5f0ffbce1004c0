"""The detector: it runs parsing, features, the model, the policies and reasons on a batch of links."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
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
from phishtree.phishing.urls.parse.span import END, START, ParsedLinks
from phishtree.phishing.urls.parse.wrappers import carried_links
from phishtree.phishing.urls.policy.addresses import apply_reserved_addresses
from phishtree.phishing.urls.policy.rulings import Rulings
from phishtree.phishing.urls.policy.services import apply_branded_trackers, apply_services, services_of
from phishtree.phishing.urls.policy.team import TeamLists
from phishtree.phishing.urls.reasons.rules import RULES
from phishtree.phishing.urls.reasons.selection import MAX_REASONS, NO_RULE, choose_rules
from phishtree.phishing.urls.reasons.sentences import write_sentences
from phishtree.phishing.urls.results import Reason, Result, Verdict
from phishtree.runtime.errors import InputError
from phishtree.tree.model import Model

Item = TypeVar("Item")

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
_QUOTED_KINDS = np.array([rule.kind for rule in RULES])
_CODES = np.array([rule.code for rule in RULES], object)


class LinkScores(NamedTuple):
    """`features` and `contributions` are links by features."""

    parsed: ParsedLinks
    features: np.ndarray
    contributions: np.ndarray
    probabilities: np.ndarray


class Judgements(NamedTuple):
    """Valid links, column by column. Link `i` has the next `n_reasons[i]` of `reasons`, `rules` and `quoted` spans."""

    parsed: ParsedLinks
    verdicts: list[Verdict]
    probabilities: list[float]
    n_reasons: list[int]
    reasons: list[str]
    rules: np.ndarray
    quoted: np.ndarray

    @property
    def codes(self) -> list[str]:
        return _CODES[self.rules].tolist()


@dataclass(eq=False, repr=False)
class Detector:
    lexicon: Lexicon
    tables: LearnedTables
    model: Model
    calibration: Calibration
    team: TeamLists = field(default_factory=TeamLists)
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
        scores = self.score(links)
        parsed = scores.parsed
        rulings = self._apply_policy(scores)
        self._flag_carried_phishing(rulings)
        severities = self.calibration.severities(rulings.probabilities)

        trees_flagged = scores.probabilities >= self.calibration.suspicious
        chosen = choose_rules(parsed.spans, scores.features, scores.contributions, trees_flagged)
        rulings.put_reasons_first(chosen, agrees=trees_flagged == (severities > 0))
        rows, ranks = np.nonzero(chosen != NO_RULE)
        rules = chosen[rows, ranks]
        quoted = parsed.spans[rows, _QUOTED_KINDS[rules]]
        return Judgements(
            parsed=parsed,
            verdicts=[VERDICTS[severity] for severity in severities.tolist()],
            probabilities=rulings.probabilities.tolist(),
            n_reasons=np.bincount(rows, minlength=len(links)).tolist(),
            reasons=write_sentences(parsed, rows, rules, quoted, self.lexicon.brands, rulings.details),
            rules=rules,
            quoted=quoted,
        )

    def raised(self, result: Result, reason: Reason, verdict: Verdict = "suspicious") -> Result:
        """`result` with at least this verdict, for a reason that lies outside the address, such as its shown text.

        What a team has allowed stays allowed.
        """
        if result.probability is None or result.reasons[0].code in ("allowed", "own_brand"):
            return result
        least = self.calibration.phishing if verdict == "phishing" else self.calibration.suspicious
        probability = max(result.probability, least)
        # The reasons of a low-risk verdict argue for it, and no longer explain anything.
        others = [] if result.verdict == "low-risk" else result.reasons[: MAX_REASONS - 1]
        severity = int(self.calibration.severities(np.array(probability)))
        return replace(result, verdict=VERDICTS[severity], probability=probability, reasons=[reason, *others])

    def score(self, links: Sequence[str]) -> LinkScores:
        """What the trees alone make of the links."""
        parsed = parse_links(links, self.lexicon)
        features = extract_features(parsed, self.tables)
        contributions = np.zeros_like(features)
        run_kernel(add_contributions, len(links), self.predictor, features, np.empty(BLOCK, np.uint32), contributions)
        probabilities = self.calibration.probabilities(self.predictor.bias + contributions.sum(axis=1))
        return LinkScores(parsed, features, contributions, probabilities)

    def _apply_policy(self, scores: LinkScores) -> Rulings:
        """The first policy to rule on a link has the last word."""
        rulings = Rulings(scores.parsed, scores.probabilities.copy(), self.calibration)
        self.team.apply_lists(rulings)
        apply_reserved_addresses(rulings)
        services = services_of(rulings)
        self.team.flag_lookalikes(rulings, services)
        apply_services(rulings, services, scores.features[:, FEATURE_NAMES.index("suffix_use")] > 0)
        apply_branded_trackers(rulings, lambda links: self.score(links).probabilities)
        return rulings

    def _flag_carried_phishing(self, rulings: Rulings) -> None:
        """A link that carries a phishing one is not cleared, whoever vouches for its own site."""
        parsed = rulings.parsed
        bounds = np.array([*carried_links(parsed.chars.tobytes())], np.int64).reshape(-1, 2)
        rows = np.searchsorted(parsed.spans[:, span.LINK, END], bounds[:, 0])
        cleared = rulings.probabilities[rows] < self.calibration.suspicious
        carriers = np.column_stack([rows, bounds])[cleared]
        links, causes = read_links([unquote(parsed.text[start:end]) for _, start, end in carriers])
        if not links:
            return
        risks = self._apply_policy(self.score(links)).probabilities
        for (row, start, end), risk in zip(np.delete(carriers, list(causes), axis=0), risks, strict=True):
            if risk >= self.calibration.phishing:
                # Halved, since nothing says whether the site really forwards.
                probability = max(round(risk / 2, DECIMALS), self.calibration.suspicious)
                rulings.decide(row, "carries_phishing", (start, end), probability)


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
    quotes = zip(judgements.reasons, starts.tolist(), ends.tolist(), offsets.tolist(), judgements.codes, strict=True)
    reasons = [Reason(sentence, parsed.text[start:end], offset, code) for sentence, start, end, offset, code in quotes]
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
