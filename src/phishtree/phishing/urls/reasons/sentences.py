"""Chosen rules to sentences that quote the link."""

from collections.abc import Mapping, Sequence

import numpy as np

from phishtree.phishing.urls.features.homoglyphs import readable
from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.span import END, START, ParsedLinks
from phishtree.phishing.urls.reasons.rules import RULES, RULINGS
from phishtree.runtime.output import printable

MAX_QUOTE = 60
N_MODEL_RULES = len(RULES) - len(RULINGS)

# Joining three strings is several times quicker than filling a template, and most rules need no more.
_AROUND_PART = [rule.text.split("{part}") for rule in RULES]


def write_sentences(
    parsed: ParsedLinks,
    rows: np.ndarray,
    rules: np.ndarray,
    quoted: np.ndarray,
    brands: Sequence[str],
    details: Mapping[int, Mapping[str, str]],
) -> list[str]:
    """Sentence `i` applies `RULES[rules[i]]` to the link `rows[i]`, and quotes the span `quoted[i]`.

    `details` holds, by row, the words that a policy's sentence needs.
    """
    text = parsed.text
    starts = quoted[:, START].tolist()
    ends = quoted[:, END].tolist()
    sentences = []
    for at, (rule, start, end) in enumerate(zip(rules.tolist(), starts, ends, strict=True)):
        before, after = _AROUND_PART[rule]
        part = text[start:end] if end - start <= MAX_QUOTE else text[start : start + MAX_QUOTE] + "..."
        if "{" in after:
            site = parsed.spans[rows[at], span.SITE]
            words = {
                "site": text[site[START] : site[END]],
                "brand": brands[quoted[at, span.BRAND] - 1],
                "shown": printable(readable(text[start:end])) if "{shown}" in after else "",
            }
            after = after.format_map(words | dict(details.get(rows[at], {})) if rule >= N_MODEL_RULES else words)
        sentences.append(f"{before}{part}{after}")
    return sentences
