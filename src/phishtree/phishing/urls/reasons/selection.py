"""Choosing the rules that best explain each verdict.

A rule applies only if its condition holds, so that what it says is true of the link. It then claims the contributions
of those of its features that no earlier rule has claimed. The largest claims are the reasons, concrete before vague.
"""

import fnmatch
from typing import NamedTuple

import numpy as np

from phishtree.phishing.urls.features.extraction import FEATURE_NAMES, run_kernel
from phishtree.phishing.urls.parse.span import COUNT
from phishtree.phishing.urls.reasons.rules import LOWERING, RAISING, VAGUE, ReasonRule
from phishtree.runtime.kernels import frozen, inlined, kernel

MAX_REASONS = 3
NO_RULE = -1
MODEL_RULES = RAISING + LOWERING
N_RAISING = len(RAISING)
# In log-odds. A smaller claim is given only where there is no other.
MIN_CONTRIBUTION = 0.15
# Added to a concrete rule's claim. It is more than any claim, so vague rules come last.
PRIORITY = 1e6


class RuleTable(NamedTuple):
    """`MODEL_RULES` as arrays. A rule's features are `features[starts[rule]:starts[rule + 1]]`."""

    kinds: np.ndarray
    is_vague: np.ndarray
    bounds: np.ndarray
    starts: np.ndarray
    features: np.ndarray


def _features_of(rule: ReasonRule) -> list[int]:
    names = []
    for pattern in rule.features.split():
        names += fnmatch.filter(FEATURE_NAMES, pattern) if "*" in pattern else [pattern]
    return [FEATURE_NAMES.index(name) for name in names]


_FEATURES = [_features_of(rule) for rule in MODEL_RULES]
RULE_TABLE = RuleTable(
    kinds=frozen(np.array([rule.kind for rule in MODEL_RULES])),
    is_vague=frozen(np.array([rule.code in VAGUE for rule in MODEL_RULES])),
    bounds=frozen(np.array([(rule.low, rule.high) for rule in MODEL_RULES], np.float64)),
    starts=frozen(np.cumsum([0, *map(len, _FEATURES)])),
    features=frozen(np.concatenate(_FEATURES)),
)


def choose_rules(spans: np.ndarray, features: np.ndarray, contributions: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    """Links by `MAX_REASONS`: indices into `RULES`, strongest first, then `NO_RULE`. Overwrites `contributions`."""
    chosen = np.empty((len(spans), MAX_REASONS), np.int64)
    claims = np.empty(len(MODEL_RULES))
    run_kernel(_choose_rules, len(spans), RULE_TABLE, spans, features, contributions, flagged, claims, chosen)
    return chosen


@kernel
def _choose_rules(
    table: RuleTable,
    spans: np.ndarray,
    features: np.ndarray,
    contributions: np.ndarray,
    flagged: np.ndarray,
    claims: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(out)):
        first = 0 if flagged[row] else N_RAISING
        fallback = N_RAISING - 1 if flagged[row] else len(table.kinds) - 1
        claims[:] = 0
        for rule in range(first, fallback):
            value = features[row, table.features[table.starts[rule]]]
            if spans[row, table.kinds[rule], COUNT] and table.bounds[rule, 0] <= value <= table.bounds[rule, 1]:
                claim = _claim(table, rule, contributions[row])
                claims[rule] = claim if flagged[row] else -claim
                if claims[rule] > MIN_CONTRIBUTION and not table.is_vague[rule]:
                    claims[rule] += PRIORITY
        for rank in range(MAX_REASONS):
            best = claims.argmax()
            out[row, rank] = best if claims[best] > (MIN_CONTRIBUTION if rank else 0) else NO_RULE
            claims[best] = 0
        if out[row, 0] == NO_RULE:
            out[row, 0] = fallback


@inlined
def _claim(table: RuleTable, rule: int, contributions: np.ndarray) -> float:
    total = 0.0
    for at in range(table.starts[rule], table.starts[rule + 1]):
        total += contributions[table.features[at]]
        contributions[table.features[at]] = 0
    return total
