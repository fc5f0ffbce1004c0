"""`phishtree serve`: the web page and its API."""

from importlib.util import find_spec
from typing import Annotated

import typer

from phishtree.runtime.errors import InputError

WEB_EXTRA = ("fastapi", "fastapi_swagger", "uvicorn")


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = 8000,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen. There is no login.")] = "127.0.0.1",
    model: Annotated[str | None, typer.Option(metavar="FILE", help="A detector made by check --learn.")] = None,
) -> None:
    """Serve a page and an API that check links and grow trees, by default to this machine alone.

    Example: phishtree serve --port 8000
    """
    if not all(map(find_spec, WEB_EXTRA)):
        raise InputError("serve needs the web extra: pip install 'phishtree[web]'")

    from phishtree.phishing.urls.checking import detector_of
    from phishtree.web.server import run_server

    run_server(host, port, detector_of(model))
