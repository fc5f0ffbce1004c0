"""Routes that judge links."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from fastapi import FastAPI, Query, Request, Response

from phishtree.phishing.urls.detector import Detector
from phishtree.web import jobs
from phishtree.web.bodies import json_response, read_urls, to_json
from phishtree.web.checker import Checker
from phishtree.web.schemas import FILE_BODY, PROBLEMS, URLS_BODY, LinkFileQuery, LinkResult
from phishtree.web.workers import WorkerPool

if TYPE_CHECKING:
    import polars as pl


class CsvResponse(Response):
    media_type = "text/csv"


def add_checking(app: FastAPI, checker: Checker, readers: WorkerPool) -> None:
    post = partial(app.post, tags=["Links"], responses=PROBLEMS)

    @post("/api/check", response_model=list[LinkResult], openapi_extra=URLS_BODY)
    async def check_links(request: Request) -> Response:
        """One result for each link, in order. A bad link is `invalid`, not an error. No link is opened."""
        return json_response(await checker.check(await read_urls(request)))

    @post("/api/check/csv", response_class=CsvResponse, openapi_extra=URLS_BODY)
    async def check_links_to_csv(request: Request) -> Response:
        """The same results as CSV, in which no cell is a spreadsheet formula."""
        return CsvResponse(await checker.run_batch(partial(_urls_to_csv, await read_urls(request), checker.detector)))

    @post("/api/check/file", response_model=list[LinkResult], openapi_extra=FILE_BODY)
    async def check_a_file(request: Request, query: Annotated[LinkFileQuery, Query()]) -> Response:
        """The body is a list of links or a table with a column of them. Each row keeps its other cells."""
        read = partial(jobs.read_links, query.name, query.options(), query.column)
        frames, column = await readers.run(read, request)
        write, respond = (_to_csv, CsvResponse) if query.format == "csv" else (_to_records, json_response)
        return respond(await checker.run_batch(partial(write, frames, column, checker.detector)))


# These import Polars, which the server starts sooner without.


def _urls_to_csv(urls: list[str], detector: Detector) -> bytes:
    from phishtree.phishing.sources.reading import links_of

    with links_of(urls) as links:
        return _to_csv(list(links.frames), links.column, detector)


def _to_csv(frames: list["pl.DataFrame"], column: str, detector: Detector) -> bytes:
    from phishtree.phishing.sources.batches import checked_frames
    from phishtree.phishing.sources.reading import LinkTable
    from phishtree.table.files.writing import csv_bytes

    checked = checked_frames(LinkTable(iter(frames), column), detector)
    return b"".join(csv_bytes(frame, header=at == 0) for at, frame in enumerate(checked))


def _to_records(frames: list["pl.DataFrame"], column: str, detector: Detector) -> bytes:
    from phishtree.phishing.sources.batches import checked_records
    from phishtree.phishing.sources.reading import LinkTable

    answer = bytearray()
    for record in checked_records(LinkTable(iter(frames), column), detector):
        answer += b"," + to_json(record)
    return b"[" + answer[1:] + b"]"
