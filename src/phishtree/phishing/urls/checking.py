"""`check` and `check_many`: judge links by their text alone, never opening them."""

import copy
import os
from collections.abc import Iterable

from phishtree.phishing.urls.detector import Detector
from phishtree.phishing.urls.file import load_detector, shipped_detector
from phishtree.phishing.urls.policy.team import TeamLists
from phishtree.phishing.urls.results import Result
from phishtree.runtime.errors import InputError
from phishtree.runtime.threads import parallel_map, thread_count

BATCH_SIZE = 8192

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

    `model` is a detector made by `phishtree check --learn`, or its file; by default the shipped one.
    Domains in `allow` are low-risk and those in `block` are phishing, with their subdomains.
    `brands` are your own domains: they are trusted, and their lookalikes are flagged.
    """
    return detector_of(model, allow, block, brands).check_batch([url])[0]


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
    checked = parallel_map(detector_of(model, allow, block, brands).check_batch, batches, thread_count(n_jobs))
    return [result for batch in checked for result in batch]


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
