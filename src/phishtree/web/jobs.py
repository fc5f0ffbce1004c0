"""What workers do with an upload. Each imports its libraries when it runs, which the server itself then need not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import orjson

from phishtree.runtime.errors import InputError
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.unpacking import TooLarge, open_file, require_size
from phishtree.web.choices import choices
from phishtree.web.limits import MAX_CELLS, MAX_EXPLORED_NODES, MAX_FILE_LINKS, MAX_UNPACKED_BYTES, Refusal

if TYPE_CHECKING:
    from phishtree.phishing.sources.found import LinkBatch
    from phishtree.phishing.sources.reading import LinkFile
    from phishtree.tree.model import Model
    from phishtree.tree.trace import SplitRanking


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


def read_outline(name: str, options: ReadOptions, data: bytes) -> dict[str, Any]:
    from phishtree.table.files.opening import open_table
    from phishtree.table.files.workbook import sheet_names
    from phishtree.workflow.preparing import guess_tasks

    with open_file(data, name, MAX_UNPACKED_BYTES) as upload:
        try:
            with open_table(upload, options) as file:
                names, tasks = list(file.names), guess_tasks(file, options)
        except TooLarge:
            raise
        except InputError as error:  # Another sheet may hold the table.
            raise Refusal(422, str(error), {"sheets": sheet_names(data)}) from None
    return {
        "columns": names,
        "tasks": tasks,
        "target": file.target or names[-1],
        "sheets": sheet_names(data) if file.sheet else [],
        "sheet": file.sheet,
        "choices": {"classification": choices(is_regression=False), "regression": choices(is_regression=True)},
    }


def read_links(name: str, options: ReadOptions, column: str | None, data: bytes) -> "LinkFile":
    """The file with all its batches read, so that it pickles."""
    from phishtree.phishing.sources.found import Account
    from phishtree.phishing.sources.reading import open_links

    account = Account()
    try:
        with (
            open_file(data, name, MAX_UNPACKED_BYTES) as upload,
            open_links(upload, column, options, MAX_UNPACKED_BYTES, account) as links,
        ):
            return replace(links, batches=iter(_within_limits(links)))
    except TooLarge:
        raise
    except InputError as error:
        raise Refusal(422, str(error), {"columns": account.columns, "sheets": account.sheets}) from None


def _within_limits(links: "LinkFile") -> list["LinkBatch"]:
    from phishtree.table.files.rows import require_cells

    batches = []
    n_rows = n_bytes = 0
    for batch in links.batches:
        batches.append(batch)
        n_rows += len(batch) + sum(not message.links for message in batch.messages)
        if n_rows > MAX_FILE_LINKS:
            raise Refusal(413, f"{links.name} has more than the {MAX_FILE_LINKS:,} links allowed; use the command line")
        require_cells(n_rows * len(links.columns), MAX_CELLS, links.name)
        # Parquet stores a repeated text once, but the answer spells it out in every row.
        n_bytes += sum(int(cells.alias("").str.len_bytes().cast(int).sum()) for cells in batch.cells)
        require_size(n_bytes, MAX_UNPACKED_BYTES, links.name)
    return batches


def train(name: str, options: ReadOptions, plan: TrainingPlan, data: bytes) -> bytes:
    """The answer as JSON, so that the server has only to pass it on."""
    from phishtree.learn.settings import Settings
    from phishtree.workflow.preparing import prepare
    from phishtree.workflow.roles import Roles
    from phishtree.workflow.tracing import explorer_rankings
    from phishtree.workflow.training import roles_for, train_and_score

    settings = Settings(**plan.settings)
    with open_file(data, name, MAX_UNPACKED_BYTES) as upload:
        dataset = prepare(upload, roles_for(settings, Roles(**plan.roles)), options)
    training = train_and_score(dataset, settings, plan.folds, plan.class_weight)
    view = model_view(training.model, explorer_rankings(dataset, training.model))
    return orjson.dumps(training.to_dict() | view)


def model_view(model: "Model", rankings: Sequence["SplitRanking"] = ()) -> dict[str, Any]:
    """The model file goes as text: a browser that parsed it would round long integers, and write 1.0 as 1."""
    from phishtree.render.explorer import payload
    from phishtree.tree.file import model_to_bytes

    explorable = len(model.trees[0]) <= MAX_EXPLORED_NODES
    return {
        "model": model_to_bytes(model).decode(),
        "explorer": payload(model, rankings=rankings) if explorable else None,
    }
