"""What the detector says of a link."""

from dataclasses import dataclass
from typing import Any, Literal, Self

Verdict = Literal["low-risk", "suspicious", "phishing", "invalid"]

# The share of phishing that a probability assumes among the links checked.
BASE_RATE = 0.1


class Reason(str):
    """A sentence, which quotes `part`: the text `link[start:end]`. An invalid link's cause has no part.

    `code` names the kind of reason. Unlike the sentence, it stays the same from one release to the next.
    """

    code: str
    part: str
    start: int
    end: int

    def __new__(cls, text: str, part: str = "", start: int = 0, code: str = "invalid") -> Self:
        reason = str.__new__(cls, text)
        reason.code = code
        reason.part = part
        reason.start = start
        reason.end = start + len(part)
        return reason

    @property
    def text(self) -> str:
        return str(self)


@dataclass(slots=True)
class Result:
    """`url` is the text as given. `link` is what was judged: its normal form, with any wrapper taken off.

    `domain` is the registrable domain, or the IP address, and starts at `domain_start` in `link`.
    An invalid link has no link, domain or probability, and its one reason is the cause.
    """

    url: str
    verdict: Verdict
    probability: float | None
    reasons: list[Reason]
    link: str = ""
    domain: str = ""
    domain_start: int = 0

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON. `parts` says what each of the `reasons` quotes."""
        return {
            "url": self.url,
            "verdict": self.verdict,
            "probability": self.probability,
            "base_rate": BASE_RATE,
            "reasons": [reason.text for reason in self.reasons],
            "codes": [reason.code for reason in self.reasons],
            "parts": [{"text": reason.part, "start": reason.start, "end": reason.end} for reason in self.reasons],
            "link": self.link,
            "domain": self.domain,
            "domain_start": self.domain_start,
        }
