"""What workers do with an upload. Each imports its libraries when it runs, which the server itself then need not."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import orjson

from phishtree.table.files.options import ReadOptions
from phishtree.table.files.unpacking import open_file, require_size
from phishtree.web.limits import MAX_CELLS, MAX_EXPLORED_NODES, MAX_FILE_LINKS, MAX_UNPACKED_BYTES, Refusal

if TYPE_CHECKING:
    import polars as pl

    from phishtree.tree.model import Model


@dataclass(frozen=True)
class TrainingPlan:
    """The arguments of `Roles` and of `Settings`, and those of `train_and_score`."""

    roles: dict[str, Any]
    settings: dict[str, Any]
    folds: int
    class_weight: str | None = None


def read_columns(name: str, options: ReadOptions, data: bytes) -> list[str]:
    from phishtree.table.files.opening import open_table

    with open_file(data, name, MAX_UNPACKED_BYTES) as upload, open_table(upload, options) as file:
        return list(file.names)


def read_links(name: str, options: ReadOptions, column: str | None, data: bytes) -> tuple[list["pl.DataFrame"], str]:
    """A file's rows, and which column holds the links."""
    from phishtree.phishing.sources.reading import open_links
    from phishtree.table.files.rows import require_cells

    frames = []
    n_rows = n_bytes = 0
    with open_file(data, name, MAX_UNPACKED_BYTES) as upload, open_links(upload, column, options) as links:
        for frame in links.frames:
            frames.append(frame)
            n_rows += len(frame)
            if n_rows > MAX_FILE_LINKS:
                raise Refusal(413, f"{name} has more than the {MAX_FILE_LINKS:,} links allowed; use the command line")
            require_cells(n_rows * frame.width, MAX_CELLS, name)
            # Parquet stores a repeated text once, but the answer spells it out in every row.
            n_bytes += sum(int(cells.str.len_bytes().cast(int).sum()) for cells in frame)
            require_size(n_bytes, MAX_UNPACKED_BYTES, name)
    return frames, links.column


def train(name: str, options: ReadOptions, plan: TrainingPlan, data: bytes) -> bytes:
    """The answer as JSON, so that the server has only to pass it on."""
    from phishtree.learn.settings import Settings
    from phishtree.workflow.preparing import prepare
    from phishtree.workflow.roles import Roles
    from phishtree.workflow.training import train_and_score

    settings = Settings(**plan.settings)
    with open_file(data, name, MAX_UNPACKED_BYTES) as upload:
        dataset = prepare(upload, Roles(**plan.roles), options)
    training = train_and_score(dataset, settings, plan.folds, plan.class_weight)
    return orjson.dumps({**training.to_dict(), **model_view(training.model)})


def model_view(model: "Model") -> dict[str, Any]:
    """The model file goes as text: a browser that parsed it would round long integers, and write 1.0 as 1."""
    from phishtree.render.explorer import payload
    from phishtree.tree.file import model_to_bytes

    explorable = len(model.trees[0]) <= MAX_EXPLORED_NODES
    return {"model": model_to_bytes(model).decode(), "explorer": payload(model) if explorable else None}
