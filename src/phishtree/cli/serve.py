"""`phishtree serve`: the web page and its API."""

from importlib.util import find_spec
from typing import Annotated

import typer

from phishtree.cli.options import with_groups
from phishtree.cli.team import TeamOptions, team_detector
from phishtree.runtime.errors import InputError, install_command

WEB_EXTRA = ("fastapi", "fastapi_swagger", "httptools", "uvicorn")


@with_groups
def serve(
    team: TeamOptions,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = 8000,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen. There is no login.")] = "127.0.0.1",
    public_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="The name that a proxy serves the page by. Repeatable.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="FILE", help="A detector made by check --learn.")] = None,
) -> None:
    """Serve a page and an API that check links and grow trees, by default to this machine alone.

    Example: phishtree serve --port 8000
    """
    if not all(map(find_spec, WEB_EXTRA)):
        raise InputError(f"serve needs the web extra: {install_command('web')}")

    from phishtree.web.server import run_server

    run_server(host, port, team_detector(model, team), public_host or ())
