"""`phishtree export`: a tree as rules, SQL or Python."""

from typing import Annotated, Literal

import typer

from phishtree.cli.options import ModelName, open_model, require_apart
from phishtree.runtime.output import replacing


def export(
    model: ModelName,
    to: Annotated[Literal["rules", "sql", "python"], typer.Option(help="The form to write.")] = "rules",
    out: Annotated[str | None, typer.Option("--out", "-o", metavar="FILE", help="Write it here.")] = None,
) -> None:
    """Write a single tree as readable rules, one SQL expression, or a Python function with no dependencies.

    Example: phishtree export fruit.json --to sql
    """
    from phishtree.render.python import to_python
    from phishtree.render.rules import rules_text
    from phishtree.render.sql import to_sql

    require_apart(out, model)
    text = {"rules": rules_text, "sql": to_sql, "python": to_python}[to](open_model(model)).rstrip("\n")
    if out is None or out == "-":
        print(text)
    else:
        with replacing(out) as file:
            file.write(f"{text}\n".encode())
