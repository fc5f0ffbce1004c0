"""The folder that a study leaves behind."""

from contextlib import ExitStack
from pathlib import Path

import orjson

from phishtree.render.drawing import render
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import replacing
from phishtree.tree.file import model_to_bytes
from phishtree.workflow.study.comparison import Study
from phishtree.workflow.study.report import report_html

DRAWINGS = ("svg", "png", "pdf", "dot")
FILES = ("report.html", "model.json", "results.json", *(f"tree.{form}" for form in DRAWINGS))


def save_study(study: Study, folder: Path) -> dict[str, str]:
    """No file is replaced until all are written. Gives the cause for each drawing that could not be made."""
    contents = {
        "report.html": report_html(study).encode(),
        "model.json": model_to_bytes(study.model),
        "results.json": orjson.dumps(study.to_list(), option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE),
    }
    undrawn = {}
    for form in DRAWINGS:
        try:
            contents[f"tree.{form}"] = render(study.model, form)
        except InputError as error:  # A missing font should not cost the whole study.
            undrawn[f"tree.{form}"] = str(error)
    with ExitStack() as files:
        for name, data in contents.items():
            file = files.enter_context(replacing(folder / name))
            file.write(data)
            file.flush()
    for name in undrawn:  # It would show an earlier study's tree.
        (folder / name).unlink(missing_ok=True)
    return undrawn
