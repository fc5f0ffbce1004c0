"""Routes that grow and show trees."""

from functools import cache, partial
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response

from phishtree.phishing.uci import open_model
from phishtree.web import jobs
from phishtree.web.bodies import json_response, to_json
from phishtree.web.schemas import FILE_BODY, PROBLEMS, FileQuery, ModelView, TableOutline, TrainingQuery, TrainingResult
from phishtree.web.workers import WorkerPool


def add_growing(app: FastAPI, fitters: WorkerPool, readers: WorkerPool) -> None:
    post = partial(app.post, tags=["Trees"], responses=PROBLEMS, openapi_extra=FILE_BODY)

    @post("/api/train", response_model=TrainingResult)
    async def train_on_a_table(request: Request, query: Annotated[TrainingQuery, Query()]) -> Response:
        """The body is a CSV, TSV, ARFF, Parquet or xlsx file. Closing the connection stops the fit."""
        return json_response(await fitters.run(partial(jobs.train, query.name, query.options(), query.plan()), request))

    @post("/api/columns")
    async def list_columns(request: Request, query: Annotated[FileQuery, Query()]) -> list[str]:
        """The names of a table's columns, from which to choose a target."""
        return await readers.run(partial(jobs.read_columns, query.name, query.options()), request)

    @post("/api/outline", response_model=TableOutline)
    async def outline_a_table(request: Request, query: Annotated[FileQuery, Query()]) -> dict[str, Any]:
        """A table's columns and sheets, and the settings of /api/train that suit each column as the target."""
        return await readers.run(partial(jobs.read_outline, query.name, query.options()), request)

    @app.get("/api/models/uci", tags=["Trees"], response_model=ModelView)
    def get_the_shipped_tree() -> Response:
        """The tree for the UCI Phishing Websites table, with its plain descriptions."""
        return json_response(_shipped_tree())


@cache
def _shipped_tree() -> bytes:
    return to_json(jobs.model_view(open_model("uci")))
