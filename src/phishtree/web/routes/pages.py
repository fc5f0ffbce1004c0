"""The page, the API's documentation, and the files that they load. All come from installed packages."""

from functools import partial
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from phishtree.render import explorer

STATIC = Path(__file__).parents[1] / "static"


def add_pages(app: FastAPI) -> None:
    get = partial(app.get, include_in_schema=False)
    viewer = Path(str(files("fastapi_swagger") / "resources"))

    get("/")(lambda: FileResponse(STATIC / "index.html"))
    get("/explorer.js")(lambda: Response(explorer.script(), media_type="text/javascript"))
    get("/explorer.css")(lambda: Response(explorer.stylesheet(), media_type="text/css"))
    # FastAPI's own page for Swagger UI loads it from a CDN and starts it with an inline script.
    get("/docs")(lambda: FileResponse(STATIC / "docs.html"))
    get("/docs/viewer.js")(lambda: FileResponse(viewer / "swagger-ui-bundle.js"))
    get("/docs/viewer.css")(lambda: FileResponse(viewer / "swagger-ui.css"))
    app.mount("/static", StaticFiles(directory=STATIC))
