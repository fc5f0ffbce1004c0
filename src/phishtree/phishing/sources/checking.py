"""`check_file`: judge every link in a file or folder."""

import warnings
from collections.abc import Iterable
from typing import Any

import polars as pl

from phishtree.phishing.sources.judging import check_batch
from phishtree.phishing.sources.output import FileResult, file_results
from phishtree.phishing.sources.reading import LinkFile, open_links
from phishtree.phishing.sources.triage import by_domain, by_message, domains_of, no_links
from phishtree.phishing.urls.checking import DetectorSource, detector_of
from phishtree.phishing.urls.detector import Detector
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.unpacking import Source


class FileResults(list[FileResult]):
    """A result for each link, in order.

    `domains` and `messages` are frames with a row for each. `notes` say what was read, and `unexamined` what was not.
    """

    def __init__(self, links: LinkFile, detector: Detector, n_jobs: int | None = None) -> None:
        domains, messages = [], []
        for batch in links.batches:
            checked = check_batch(batch, detector, with_results=True, n_jobs=n_jobs)
            self.extend(file_results(checked))
            domains.append(domains_of(checked))
            messages += checked.messages
        if not messages and all(result.verdict == "invalid" for result in self):
            raise no_links(links.name, [links.account])
        self.domains: pl.DataFrame = by_domain(domains)
        self.messages: pl.DataFrame = by_message(messages)
        self.notes = links.account.notes
        self.unexamined = links.account.unexamined


def check_file(
    path: Source,
    model: DetectorSource = None,
    n_jobs: int | None = None,
    *,
    column: str | None = None,
    allow: Iterable[str] = (),
    block: Iterable[str] = (),
    brands: Iterable[str] = (),
    **options: Any,
) -> FileResults:
    """Judge every link in mail, a page, a log, a feed, a table or text, or in a folder or zip file of these.

    `path` may also be a file's bytes. `column` chooses one column of a table; `separator`, `header`, `skip`,
    `encoding` and `sheet` settle an ambiguous file. The other parameters are those of `check_many`.
    Whatever could not be examined, such as a PDF attachment, is named in a warning. Input with no link in it raises
    `InputError`, unless it is mail, whose messages then have the verdict "no-links".
    """
    detector = detector_of(model, allow, block, brands)
    with open_links(path, column, ReadOptions(**options)) as links:
        results = FileResults(links, detector, n_jobs)
    for cause in results.unexamined:
        warnings.warn(f"not examined: {cause}", stacklevel=2)
    return results
