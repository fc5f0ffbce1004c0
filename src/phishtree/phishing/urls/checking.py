"""`check` and `check_many`: judge links by their text alone, never opening them."""

import copy
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from phishtree.phishing.urls.detector import Detector
from phishtree.phishing.urls.file import load_detector, shipped_detector
from phishtree.phishing.urls.finding import may_hold_several, split_links
from phishtree.phishing.urls.policy.team import TeamLists
from phishtree.phishing.urls.results import Reason, Result
from phishtree.runtime.errors import InputError
from phishtree.runtime.threads import parallel_map, thread_count

BATCH_SIZE = 8192
BY_RISK = ("invalid", "low-risk", "suspicious", "phishing")
NO_LINK = Reason("no link was found in this text")

DetectorSource = Detector | str | os.PathLike[str] | None


def check(
    url: str,
    model: DetectorSource = None,
    *,
    allow: Iterable[str] = (),
    block: Iterable[str] = (),
    brands: Iterable[str] = (),
) -> Result:
    """Judge one link: `.verdict`, `.probability` and `.reasons`. A bad link is "invalid", not an error.

    Text with several links in it gets the result of the worst.
    `model` is a detector made by `phishtree check --learn`, or its file; by default the shipped one.
    Domains in `allow` are low-risk and those in `block` are phishing, with their subdomains.
    `brands` are your own domains: they are trusted, and their lookalikes are flagged.
    """
    return check_texts(detector_of(model, allow, block, brands), [url])[0]


def check_many(
    urls: Iterable[str],
    model: DetectorSource = None,
    n_jobs: int | None = None,
    *,
    allow: Iterable[str] = (),
    block: Iterable[str] = (),
    brands: Iterable[str] = (),
) -> list[Result]:
    """`check` for each link, in order, and far quicker than one at a time."""
    if isinstance(urls, str | bytes):
        raise InputError("check_many takes a list of links; use check for a single one")
    if len(getattr(urls, "shape", ())) > 1:
        raise InputError("check_many takes one column of links, not a whole table")
    listed = list(urls.to_pylist() if hasattr(urls, "to_pylist") else urls)
    batches = [listed[start : start + BATCH_SIZE] for start in range(0, len(listed), BATCH_SIZE)]
    detector = detector_of(model, allow, block, brands)
    checked = parallel_map(partial(check_texts, detector), batches, thread_count(n_jobs))
    return [result for batch in checked for result in batch]


def check_texts(detector: Detector, texts: Sequence[object]) -> list[Result]:
    """For each text, the result of its worst link."""
    results = detector.check_batch(texts)
    several = {row: text for row, text in enumerate(texts) if isinstance(text, str) and may_hold_several(text)}
    if several:
        for (row, text), found in zip(several.items(), check_each_link(detector, several.values()), strict=True):
            results[row] = replace(max(found, key=risk), url=text)
    return results


def check_each_link(detector: Detector, texts: Iterable[str]) -> list[list[Result]]:
    """For each text, a result for each link in it. Prose with no link gets one that is invalid."""
    links = [(text, split_links(text)) for text in texts]
    results = iter(detector.check_batch([link for _, found in links for link in found]))
    return [[next(results) for _ in found] or [Result(text, "invalid", None, [NO_LINK])] for text, found in links]


def risk(result: Result) -> tuple[int, float]:
    """A key by which the worst result is the greatest."""
    return BY_RISK.index(result.verdict), result.probability or 0.0


def detector_of(
    model: DetectorSource, allow: Iterable[str] = (), block: Iterable[str] = (), brands: Iterable[str] = ()
) -> Detector:
    """The detector, carrying a team's lists if any are given. One that is passed in is not changed."""
    if model is None:
        model = shipped_detector()
    detector = model if isinstance(model, Detector) else load_detector(model)
    team = TeamLists.of(allow, block, brands, detector.lexicon)
    if team:
        detector = copy.copy(detector)
        detector.team = team
    return detector
