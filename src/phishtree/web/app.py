"""The application: its routes, its workers, and how failure is answered."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from phishtree import __version__
from phishtree.phishing.urls.detector import Detector
from phishtree.runtime.errors import InputError
from phishtree.table.files.unpacking import TooLarge
from phishtree.web.bodies import json_response, refused, to_json
from phishtree.web.checker import Checker
from phishtree.web.guard import Guard
from phishtree.web.limits import MAX_FITS, MAX_READS, Refusal
from phishtree.web.routes.checking import add_checking
from phishtree.web.routes.growing import add_growing
from phishtree.web.routes.pages import add_pages
from phishtree.web.schemas import Health
from phishtree.web.workers import WorkerPool

# Windows may have .js down as plain text, which a browser will not run as a module.
mimetypes.add_type("text/javascript", ".js")


def create_app(detector: Detector, loopback: bool = True, public_hosts: Sequence[str] = ()) -> ASGIApp:
    """`loopback` says that the server listens only there. `public_hosts` are the names that a proxy serves it by."""
    checker = Checker(detector)
    fitters = WorkerPool(MAX_FITS, "fits")
    readers = WorkerPool(MAX_READS, "files")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        warming = asyncio.create_task(checker.warm_up())
        yield
        warming.cancel()

    app = FastAPI(
        title="phishtree",
        summary="Judge links offline, and grow decision trees. Nothing that is sent here is kept.",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        exception_handlers=dict.fromkeys(
            (Refusal, InputError, RequestValidationError, ClientDisconnect), _error_response
        ),
    )

    @app.get("/health", tags=["Server"], response_model=Health, responses={503: {"model": Health}})
    async def health() -> Response:
        """The status is `failing`, with 503, for as long as links cannot be checked."""
        if not await checker.is_working():
            return json_response(to_json({"status": "failing", "warm": False}), 503)
        return json_response(to_json({"status": "ok", "warm": checker.warm.is_set()}))

    add_checking(app, checker, readers)
    add_growing(app, fitters, readers)
    add_pages(app)
    return Guard(app, loopback, public_hosts)


async def _error_response(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        cause = "there is no such parameter" if first["type"] == "extra_forbidden" else first["msg"]
        return refused(Refusal(422, f"{first['loc'][-1]}: {cause}"))
    if isinstance(error, Refusal):
        return refused(error)
    return refused(Refusal(413 if isinstance(error, TooLarge) else 422, str(error)))
