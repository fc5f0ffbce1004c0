"""A batch of links gets its verdicts: from the detector, and from the evidence around each link."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, chain, pairwise

import numpy as np
import polars as pl

from phishtree.phishing.sources.found import MESSAGE_VERDICT, Evidence, LinkBatch, Message
from phishtree.phishing.urls.checking import BATCH_SIZE, NO_LINK, risk
from phishtree.phishing.urls.detector import Detector, grouped, read_links
from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.policy.mismatch import misleads
from phishtree.phishing.urls.results import Reason, Result
from phishtree.runtime.threads import parallel_map, thread_count

BETWEEN_REASONS = " | "
_SCHEMA = {"verdict": pl.String, "probability": pl.Float64, "reasons": pl.String, "domain": pl.String}


@dataclass
class MessageResult:
    """A message's verdict is that of its `worst` link, or "no-links" if it has none."""

    message: Message
    worst: Result | None

    @property
    def verdict(self) -> str:
        return self.worst.verdict if self.worst else "no-links"


@dataclass
class CheckedBatch:
    """`verdicts` has each link's verdict, probability, reasons and domain. `results` may be left empty."""

    batch: LinkBatch
    verdicts: pl.DataFrame
    results: list[Result] = field(default_factory=list)
    messages: list[MessageResult] = field(default_factory=list)


def check_batch(
    batch: LinkBatch, detector: Detector, with_results: bool = False, n_jobs: int | None = None
) -> CheckedBatch:
    """Columns alone are much quicker to make than a `Result` for each link."""
    links = batch.links.to_list()
    slices = [links[start : start + BATCH_SIZE] for start in range(0, len(links), BATCH_SIZE)]
    threads = thread_count(n_jobs)
    if slices and not (with_results or batch.evidence or batch.messages):
        return CheckedBatch(batch, pl.concat(parallel_map(partial(_judge_columns, detector), slices, threads)))
    results = list(chain.from_iterable(parallel_map(detector.check_batch, slices, threads)))
    _apply_evidence(results, batch.evidence, detector)
    bounds = pairwise(accumulate((len(message.links) for message in batch.messages), initial=0))
    messages = [
        MessageResult(message, max(results[start:end], key=risk, default=None))
        for message, (start, end) in zip(batch.messages, bounds, strict=True)
    ]
    if messages:
        by_row = [result.verdict for result in messages for _ in result.message.links]
        batch = replace(batch, cells=batch.cells.with_columns(pl.Series(MESSAGE_VERDICT, by_row, pl.String)))
    rows = [(r.verdict, r.probability, BETWEEN_REASONS.join(r.reasons), r.domain) for r in results]
    return CheckedBatch(batch, pl.DataFrame(rows, _SCHEMA, orient="row"), results, messages)


def _judge_columns(detector: Detector, urls: list[str | None]) -> pl.DataFrame:
    links, causes = read_links(urls)
    judged = detector.judge(links)
    reasons = map(BETWEEN_REASONS.join, grouped(judged.reasons, judged.n_reasons))
    frame = pl.DataFrame(
        {
            "verdict": judged.verdicts + ["invalid"] * len(causes),
            "probability": judged.probabilities + [None] * len(causes),
            "reasons": [*reasons, *causes.values()],
            "domain": judged.parsed.quotes(span.DOMAIN) + [""] * len(causes),
        },
        _SCHEMA,
    )
    if not causes:
        return frame
    # The invalid links came last. Put each row back where its link was.
    is_invalid = np.isin(np.arange(len(urls)), list(causes))
    return frame[np.argsort(np.argsort(is_invalid, kind="stable"))]


def _apply_evidence(results: list[Result], evidence: dict[int, Evidence], detector: Detector) -> None:
    texts = list({text for known in evidence.values() for text in known.shown})
    shown = dict(zip(texts, detector.check_batch(texts), strict=True))
    for row, known in evidence.items():
        result = results[row]
        if known.is_prose:
            result = Result(result.url, "invalid", None, [NO_LINK])
        if posed := next((shown[text] for text in known.shown if misleads(shown[text], result)), None):
            sentence = f"the link is shown as {posed.domain}, but leads to '{result.domain}'"
            result = detector.raised(result, Reason(sentence, result.domain, result.domain_start, "misleading_text"))
        if known.password_form:
            result = _with_password_form(result, known.password_form, detector)
        results[row] = result


def _with_password_form(result: Result, holder: str, detector: Detector) -> Result:
    """A form that sends its password by a script has no link to judge, and is flagged all the same."""
    if result.probability is None:
        reason = Reason(f"a form in the {holder} asks for a password", code="password_form")
        return Result(result.url, "phishing", detector.calibration.phishing, [reason])
    sentence = f"a form in the {holder} asks for a password, and sends it to '{result.domain}'"
    reason = Reason(sentence, result.domain, result.domain_start, "password_form")
    return detector.raised(result, reason, "phishing" if holder == "attachment" else "suspicious")
