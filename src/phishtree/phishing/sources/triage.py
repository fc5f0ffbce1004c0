"""Summaries for deciding what to look at first: counts, one row a domain, and one row a message."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import polars as pl

from phishtree.phishing.sources.found import Account, NoLinks
from phishtree.phishing.sources.judging import BETWEEN_REASONS, CheckedBatch, MessageResult
from phishtree.phishing.urls.checking import BY_RISK

_WORST_FIRST = BY_RISK[::-1]
_COUNTS = ["links", "phishing", "suspicious", "low_risk"]
_MESSAGE_SCHEMA = {
    "file": pl.String,
    "message": pl.Int64,
    "date": pl.String,
    "from": pl.String,
    "subject": pl.String,
    "verdict": pl.String,
    "probability": pl.Float64,
    "links": pl.Int64,
    "url": pl.String,
    "reasons": pl.String,
    "not_examined": pl.String,
}


@dataclass
class Tally:
    """How many links, and how many messages, have each verdict."""

    links: Counter[str] = field(default_factory=Counter)
    messages: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, checked: CheckedBatch) -> Self:
        links = Counter(dict(checked.verdicts["verdict"].value_counts().iter_rows()))
        return cls(links, Counter(message.verdict for message in checked.messages))

    def add(self, other: Self) -> None:
        self.links.update(other.links)
        self.messages.update(other.messages)

    @property
    def has_links(self) -> bool:
        return self.links.total() > self.links["invalid"]


def no_links(name: str, accounts: Sequence[Account]) -> NoLinks:
    """The error for input in which nothing could be judged."""
    unexamined = [cause for account in accounts for cause in account.unexamined]
    if not unexamined:
        return NoLinks(f"no link was found in {name}")
    more = f"; and {len(unexamined) - 3:,} more" if len(unexamined) > 3 else ""
    return NoLinks(f"no link was found in {name}, of which this was not examined: {'; '.join(unexamined[:3])}{more}")


def domains_of(checked: CheckedBatch) -> pl.DataFrame:
    """One batch's share of `by_domain`."""
    verdict = pl.col("verdict")
    counts = {name: (verdict == name.replace("_", "-")).cast(pl.Int64) for name in _COUNTS[1:]}
    return _grouped(checked.verdicts.with_columns(url=checked.batch.links, links=pl.lit(1, pl.Int64), **counts))


def by_domain(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Each domain with its counts and its worst link, worst first. Memory grows with the domains, not the links."""
    held: list[pl.DataFrame] = []
    for part in parts:
        held.append(part)
        if sum(map(len, held)) > 2 * len(held[0]):
            held = [_grouped(pl.concat(held))]
    domains = _grouped(pl.concat(held))
    order = [_rank(), "probability", "links", "domain"]
    return domains.sort(order, descending=[False, True, True, False], nulls_last=True)


def _grouped(frame: pl.DataFrame) -> pl.DataFrame:
    worst_first = frame.sort("probability", descending=True, nulls_last=True, maintain_order=True)
    return worst_first.group_by("domain", maintain_order=True).agg(
        pl.first("verdict", "probability"), pl.sum(*_COUNTS), pl.first("url", "reasons")
    )


def _rank() -> pl.Expr:
    return pl.col("verdict").cast(pl.Enum(_WORST_FIRST))


def by_message(results: Sequence[MessageResult]) -> pl.DataFrame:
    """Each message with its verdict and its worst link, in the order in which they were read."""
    rows = []
    for result in results:
        message = result.message
        worst = result.worst
        rows.append(
            {
                "file": message.file,
                "message": message.number,
                "date": message.date,
                "from": message.sender,
                "subject": message.subject,
                "verdict": result.verdict,
                "probability": worst.probability if worst else None,
                "links": len(message.links),
                "url": worst.url if worst else None,
                "reasons": BETWEEN_REASONS.join(worst.reasons) if worst else None,
                "not_examined": BETWEEN_REASONS.join(message.unexamined) or None,
            }
        )
    return pl.DataFrame(rows, _MESSAGE_SCHEMA)
