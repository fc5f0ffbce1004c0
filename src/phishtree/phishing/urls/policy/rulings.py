"""The record of which policy, if any, has ruled on each link of a batch."""

import numpy as np

from phishtree.phishing.urls.model.calibration import DECIMALS, Calibration
from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.span import COUNT, END, START, ParsedLinks
from phishtree.phishing.urls.parse.splitting import POSES_AS_HOST
from phishtree.phishing.urls.reasons.rules import RULES, RULING_NUMBERS
from phishtree.phishing.urls.reasons.selection import NO_RULE

LEAST = 10**-DECIMALS
MOST = 1 - LEAST

Bounds = tuple[int, int]

# A number for each rule's code: a policy's reason must not be repeated by the trees'.
_CODE_NUMBERS = np.unique([rule.code for rule in RULES], return_inverse=True)[1]


class Rulings:
    """`probabilities` start as the trees' own. A ruling changes one, and gives the link its first reason."""

    def __init__(self, parsed: ParsedLinks, probabilities: np.ndarray, calibration: Calibration) -> None:
        self.parsed = parsed
        self.probabilities = probabilities
        self.calibration = calibration
        self.hosts = parsed.quotes(span.WHOLE_HOST)
        self.details: dict[int, dict[str, str]] = {}
        self._reasons: dict[int, tuple[int, bool, int, int]] = {}

    @property
    def highest_low_risk(self) -> float:
        return round(self.calibration.suspicious - LEAST, DECIMALS)

    def is_open(self, row: int) -> bool:
        return row not in self._reasons

    def poses_as_host(self, row: int) -> bool:
        """Whether the link is like paypal.com@elsewhere, which no service excuses."""
        return self.parsed.spans[row, span.USER_NAME, COUNT] == POSES_AS_HOST

    def has_any(self, row: int, kinds: tuple[int, ...]) -> bool:
        return any(self.parsed.spans[row, kind, COUNT] for kind in kinds)

    def host_end(self, row: int, domain: str) -> Bounds:
        """The bounds of `domain`, with which the link's host ends."""
        end = int(self.parsed.spans[row, span.WHOLE_HOST, END])
        return end - len(domain), end

    def page(self, row: int) -> str:
        """All that follows the link's host and port."""
        spans = self.parsed.spans[row]
        return self.parsed.text[self.parsed.text.index("/", spans[span.WHOLE_HOST, END]) : spans[span.LINK, END]]

    def decide(self, row: int, code: str, quote: Bounds, probability: float, **details: str) -> None:
        """Set the probability, with this as the only reason."""
        self.probabilities[row] = probability
        self.details[row] = details
        self._reasons[row] = (RULING_NUMBERS[code], False, *quote)

    def at_least(self, row: int, code: str, quote: Bounds, probability: float, **details: str) -> None:
        """Raise the probability if need be. If the trees flagged the link too, their reasons follow this one."""
        self.decide(row, code, quote, max(self.probabilities[row], probability), **details)
        self._reasons[row] = (RULING_NUMBERS[code], True, *quote)

    def clear(self, row: int, code: str, quote: Bounds, ceiling: float) -> None:
        """Make the link low-risk, with a probability no higher than `ceiling`."""
        self.decide(row, code, quote, min(self.probabilities[row], ceiling, self.highest_low_risk))

    def put_reasons_first(self, chosen: np.ndarray, agrees: np.ndarray) -> None:
        """Edit the trees' `chosen` rules. They are kept only where the trees' verdict `agrees` with the ruling."""
        if not self._reasons:
            return
        rows = np.fromiter(self._reasons, np.int64)
        rules, keeps_others, starts, ends = np.array(list(self._reasons.values())).T
        self.parsed.spans[rows, span.RULED, START] = starts
        self.parsed.spans[rows, span.RULED, END] = ends
        others = chosen[rows, :-1]
        is_kept = (agrees[rows] & (keeps_others > 0))[:, None] & (_CODE_NUMBERS[others] != _CODE_NUMBERS[rules, None])
        chosen[rows, 0] = rules
        chosen[rows, 1:] = np.where(is_kept, others, NO_RULE)
