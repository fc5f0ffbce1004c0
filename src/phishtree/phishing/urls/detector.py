"""The detector: signals, boosted trees, and the thresholds that turn their score into a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar, get_args
from urllib.parse import unquote

import numpy as np

from phishtree.phishing.urls import marks as m
from phishtree.phishing.urls.homoglyphs import readable
from phishtree.phishing.urls.lexicon import Lexicon
from phishtree.phishing.urls.links import read_link
from phishtree.phishing.urls.marks import Marked
from phishtree.phishing.urls.reasons import CARRIES_PHISHING, MAX_REASONS, NO_RULE, RULE_TABLE, RULES, choose_rules
from phishtree.phishing.urls.results import Reason, Result, Verdict
from phishtree.phishing.urls.scoring import BLOCK, Walks, credit_signals, lay_walks
from phishtree.phishing.urls.signals import SIGNAL_NAMES, Memory, mark_links, measure, run
from phishtree.phishing.urls.wrappers import carried_links
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable
from phishtree.tree.model import Model, probabilities

Item = TypeVar("Item")

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
MAX_QUOTE = 60
DECIMALS = 4


class Scale(NamedTuple):
    """The line from the trees' score to calibrated log-odds, and the probabilities where verdicts begin."""

    slope: float
    intercept: float
    suspicious: float
    phishing: float

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Rounded here, so that a printed probability never disagrees with its verdict. Never 0 or 1."""
        exact = probabilities((self.slope * scores + self.intercept)[:, None])[:, 1]
        return exact.clip(10**-DECIMALS, 1 - 10**-DECIMALS).round(DECIMALS)


class Judged(NamedTuple):
    """Valid links, column by column. Link `i` has the next `n_reasons[i]` of `reasons` and of `spans`."""

    marked: Marked
    verdicts: list[Verdict]
    probabilities: list[float]
    n_reasons: list[int]
    reasons: list[str]
    spans: np.ndarray


@dataclass(eq=False, repr=False)
class Detector:
    lexicon: Lexicon
    memory: Memory
    model: Model
    scale: Scale
    walks: Walks = field(init=False)

    def __post_init__(self) -> None:
        self.walks = lay_walks(self.model)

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

    def judge(self, links: Sequence[str]) -> Judged:
        marked, signals, contributions, chances = self._score(links)

        def doubt(rows: np.ndarray, signal: str, risks: np.ndarray) -> None:
            """These links lead elsewhere, so their own look cannot clear them. The signal is their one reason."""
            chances[rows] = np.maximum(risks.round(DECIMALS), self.scale.suspicious)
            contributions[rows] = 0
            contributions[rows, SIGNAL_NAMES.index(signal)] = 1

        cleared = chances < self.scale.suspicious
        short = cleared & marked.has(m.SHORTENER)
        doubt(short, "shortener", chances[short])
        carriers, risks = self._mark_carried_phishing(marked, cleared)
        signals[carriers, SIGNAL_NAMES.index("inner_link")] = CARRIES_PHISHING
        doubt(carriers, "inner_link", risks / 2)  # Nothing says whether the site really forwards.
        levels = np.searchsorted((self.scale.suspicious, self.scale.phishing), chances, side="right")

        chosen = np.empty((len(links), MAX_REASONS), np.int64)
        run(
            choose_rules,
            RULE_TABLE,
            marked.marks,
            signals,
            contributions,
            levels > 0,
            np.empty(len(RULES)),
            chosen,
        )
        rows, places = np.nonzero(chosen != NO_RULE)
        rules = chosen[rows, places]
        spans = marked.marks[rows, RULE_TABLE.marks[rules]]
        return Judged(
            marked=marked,
            verdicts=[VERDICTS[level] for level in levels.tolist()],
            probabilities=chances.tolist(),
            n_reasons=np.bincount(rows, minlength=len(links)).tolist(),
            reasons=self._sentences(marked, rows, rules, spans),
            spans=spans,
        )

    def _score(self, links: Sequence[str]) -> tuple[Marked, np.ndarray, np.ndarray, np.ndarray]:
        """The links' marks, their signals, what each signal contributed, and their probabilities."""
        marked = mark_links(links, self.lexicon)
        signals = measure(marked, self.memory)
        contributions = np.zeros_like(signals)
        run(credit_signals, self.walks, signals, np.empty(BLOCK, np.uint32), contributions)
        return marked, signals, contributions, self.scale.probabilities(self.walks.start + contributions.sum(axis=1))

    def _mark_carried_phishing(self, marked: Marked, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mark the phishing links that these rows carry. Gives each one's row and probability."""
        spans = np.array([*carried_links(marked.letters.tobytes())], np.int64).reshape(-1, 2)
        rows = np.searchsorted(marked.marks[:, m.LINK, m.END], spans[:, 0])
        rows, spans = rows[among[rows]], spans[among[rows]]
        links, causes = read_links([unquote(marked.text[start:end]) for start, end in spans])
        risks = np.zeros(len(rows))
        if links:
            risks[np.delete(np.arange(len(rows)), list(causes))] = self._score(links)[-1]
        bad = risks >= self.scale.phishing
        marked.marks[rows[bad], m.INNER_LINK, : m.COUNT] = spans[bad]
        marked.marks[rows[bad], m.INNER_LINK, m.COUNT] = 1
        return rows[bad], risks[bad]

    def _sentences(self, marked: Marked, rows: np.ndarray, rules: np.ndarray, spans: np.ndarray) -> list[str]:
        text, sentences = marked.text, []
        starts, ends = spans[:, m.START].tolist(), spans[:, m.END].tolist()
        for at, (rule, start, end) in enumerate(zip(rules.tolist(), starts, ends, strict=True)):
            before, after, is_plain = _AROUND_PART[rule]
            part = text[start:end] if end - start <= MAX_QUOTE else text[start : start + MAX_QUOTE] + "..."
            if not is_plain:
                site = marked.marks[rows[at], m.SITE]
                after = after.format(
                    site=text[site[m.START] : site[m.END]],
                    brand=self.lexicon.brands[spans[at, m.BRAND] - 1],
                    shown=printable(readable(text[start:end])) if "{shown}" in after else "",
                )
            sentences.append(f"{before}{part}{after}")
        return sentences


# Joining three strings is several times quicker than filling a template, and most rules need no more.
_AROUND_PART = [(before, after, "{" not in after) for before, after in (r.text.split("{part}") for r in RULES)]


def read_links(urls: Sequence[object]) -> tuple[list[str], dict[int, str]]:
    """The valid links in normal form, and by row the cause of each invalid one."""
    links, causes = [], {}
    for row, url in enumerate(urls):
        try:
            links.append(read_link(url))
        except InputError as error:
            causes[row] = str(error)
    return links, causes


def _results(judged: Judged) -> list[Result]:
    text, marks = judged.marked.text, judged.marked.marks
    origins = marks[:, m.LINK, m.START]
    starts, ends = judged.spans[:, m.START], judged.spans[:, m.END]
    quotes = zip(starts.tolist(), ends.tolist(), (starts - origins.repeat(judged.n_reasons)).tolist(), strict=True)
    reasons = [
        Reason(sentence, text[start:end], offset)
        for sentence, (start, end, offset) in zip(judged.reasons, quotes, strict=True)
    ]
    return list(
        map(
            Result,
            [""] * len(marks),
            judged.verdicts,
            judged.probabilities,
            grouped(reasons, judged.n_reasons),
            judged.marked.quotes(m.LINK),
            judged.marked.quotes(m.DOMAIN),
            (marks[:, m.DOMAIN, m.START] - origins).tolist(),
        )
    )


def grouped(items: list[Item], sizes: list[int]) -> list[list[Item]]:
    return [items[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]
