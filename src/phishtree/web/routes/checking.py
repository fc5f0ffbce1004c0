"""Routes that judge links."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from fastapi import FastAPI, Query, Request, Response

from phishtree.phishing.urls.detector import Detector
from phishtree.web import jobs
from phishtree.web.bodies import json_response, read_urls, to_json
from phishtree.web.checker import Checker
from phishtree.web.schemas import FILE_BODY, PROBLEMS, URLS_BODY, FileLinkResult, FileReport, LinkFileQuery, LinkResult
from phishtree.web.workers import WorkerPool

if TYPE_CHECKING:
    from phishtree.phishing.sources.reading import LinkFile


class CsvResponse(Response):
    media_type = "text/csv"


def add_checking(app: FastAPI, checker: Checker, readers: WorkerPool) -> None:
    post = partial(app.post, tags=["Links"], responses=PROBLEMS)

    @post("/api/check", response_model=list[LinkResult], openapi_extra=URLS_BODY)
    async def check_links(request: Request) -> Response:
        """One result for each item, in order: of text with several links, the worst. No link is opened.

        A bad link is `invalid`, not an error.
        """
        return json_response(await checker.check(await read_urls(request, checker.large_bodies)))

    @post("/api/check/csv", response_class=CsvResponse, openapi_extra=URLS_BODY)
    async def check_links_to_csv(request: Request) -> Response:
        """A row of CSV for each link, in which no cell is a spreadsheet formula."""
        urls = await read_urls(request, checker.large_bodies)
        return CsvResponse(await checker.run_batch(partial(_urls_to_csv, urls, checker.detector)))

    @post("/api/check/file", response_model=list[FileLinkResult] | FileReport, openapi_extra=FILE_BODY)
    async def check_a_file(request: Request, query: Annotated[LinkFileQuery, Query()]) -> Response:
        """The body is mail, a page, a log, a feed, a table or text, or a zip file of these.

        Each result says where its link was found. `format=report` also says what was read and what was not, and sums
        up each domain and message.
        """
        links = await readers.run(partial(jobs.read_links, query.name, query.options(), query.column), request)
        write = {"json": _to_records, "csv": _to_csv, "report": _to_report}[query.format]
        body = await checker.run_batch(partial(write, links, checker.detector))
        response = CsvResponse(body) if query.format == "csv" else json_response(body)
        response.headers["x-unexamined"] = str(len(links.account.unexamined))
        return response


# These import Polars, which the server starts sooner without.


def _urls_to_csv(urls: list[str], detector: Detector) -> bytes:
    from phishtree.phishing.sources.reading import links_of

    with links_of(urls) as links:
        return _to_csv(links, detector)


def _to_csv(links: "LinkFile", detector: Detector) -> bytes:
    from phishtree.phishing.sources.judging import check_batch
    from phishtree.phishing.sources.output import output_frame
    from phishtree.phishing.sources.triage import Tally, no_links
    from phishtree.table.files.writing import csv_bytes

    parts: list[bytes] = []
    tally = Tally()
    for batch in links.batches:
        checked = check_batch(batch, detector)
        tally.add(Tally.of(checked))
        frame = output_frame(checked, links.columns, () if links.plain else links.source_fields)
        parts.append(csv_bytes(frame, header=not parts))
    if links.name and not tally.has_links:
        raise no_links(links.name, [links.account])
    return b"".join(parts)


def _to_records(links: "LinkFile", detector: Detector) -> bytes:
    from phishtree.phishing.sources.checking import FileResults
    from phishtree.phishing.sources.triage import no_links

    results = FileResults(links, detector)
    if not results:
        raise no_links(links.name, [links.account])
    return to_json([result.to_dict() for result in results])


def _to_report(links: "LinkFile", detector: Detector) -> bytes:
    from phishtree.phishing.sources.checking import FileResults
    from phishtree.phishing.urls.results import Result

    results = FileResults(links, detector)
    records = [Result.to_dict(result) | {"found_in": result.found_in, "cells": result.cells} for result in results]
    summaries = {"domains": results.domains.to_dicts(), "messages": results.messages.to_dicts()}
    return to_json({"results": records, **summaries, **vars(links.account)})
