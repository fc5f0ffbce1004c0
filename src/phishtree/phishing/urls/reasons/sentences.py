"""Chosen rules to sentences that quote the link."""

from collections.abc import Sequence

import numpy as np

from phishtree.phishing.urls.features.homoglyphs import readable
from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.span import END, START, ParsedLinks
from phishtree.phishing.urls.reasons.rules import RULES
from phishtree.runtime.output import printable

MAX_QUOTE = 60

# Joining three strings is several times quicker than filling a template, and most rules need no more.
_AROUND_PART = [rule.text.split("{part}") for rule in RULES]


def write_sentences(
    parsed: ParsedLinks, brands: Sequence[str], rows: np.ndarray, rules: np.ndarray, quoted: np.ndarray
) -> list[str]:
    """Sentence `i` applies `RULES[rules[i]]` to the link `rows[i]`, and quotes the span `quoted[i]`."""
    text = parsed.text
    starts = quoted[:, START].tolist()
    ends = quoted[:, END].tolist()
    sentences = []
    for at, (rule, start, end) in enumerate(zip(rules.tolist(), starts, ends, strict=True)):
        before, after = _AROUND_PART[rule]
        part = text[start:end] if end - start <= MAX_QUOTE else text[start : start + MAX_QUOTE] + "..."
        if "{" in after:
            site = parsed.spans[rows[at], span.SITE]
            after = after.format(
                site=text[site[START] : site[END]],
                brand=brands[quoted[at, span.BRAND] - 1],
                shown=printable(readable(text[start:end])) if "{shown}" in after else "",
            )
        sentences.append(f"{before}{part}{after}")
    return sentences
