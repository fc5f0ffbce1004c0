"""`phishtree export`: a model as rules, SQL, Python or ONNX."""

import sys
from typing import Annotated, Literal

import typer

from phishtree.cli.options import ModelName, open_model, require_apart
from phishtree.render.choices import SqlDialect, SqlOutput
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import replacing


def export(
    model: ModelName,
    to: Annotated[Literal["rules", "sql", "python", "onnx"], typer.Option(help="The form to write.")] = "rules",
    out: Annotated[str | None, typer.Option("--out", "-o", metavar="FILE", help="Write it here.")] = None,
    dialect: Annotated[
        SqlDialect | None,
        typer.Option(help="The database that will run the SQL. Needed for MySQL and MariaDB, and best for any."),
    ] = None,
    output: Annotated[
        SqlOutput | None, typer.Option(help="What the SQL gives. By default the class, or the number for regression.")
    ] = None,
    label: Annotated[
        str | None,
        typer.Option(
            metavar="CLASS", help="Whose probability. By default the second of two classes, or the predicted of more."
        ),
    ] = None,
) -> None:
    """Write a model as one SQL expression or as ONNX; or a single tree as readable rules or a Python function.

    Example: phishtree export fruit.json --to sql --dialect postgresql --output probability
    """
    require_apart(out, model)
    for name, value in {"--dialect": dialect, "--output": output, "--label": label}.items():
        if value is not None and to != "sql":
            raise InputError(f"{name} is only for --to sql")
    if to == "onnx":
        if out is None or (out == "-" and sys.stdout.isatty()):
            raise InputError("ONNX is not text, so name a file for it, as in -o model.onnx")
        from phishtree.render.onnx import to_onnx

        _write(to_onnx(open_model(model)).SerializeToString(), out)
        return

    from phishtree.render.python import to_python
    from phishtree.render.rules import rules_text
    from phishtree.render.sql import to_sql

    if to == "sql":
        text = to_sql(open_model(model), output or "class", dialect, label)
    else:
        text = {"rules": rules_text, "python": to_python}[to](open_model(model)).rstrip("\n")
    if out is None or out == "-":
        print(text)
    else:
        _write(f"{text}\n".encode(), out)


def _write(data: bytes, out: str) -> None:
    if out == "-":
        sys.stdout.buffer.write(data)
        return
    with replacing(out) as file:
        file.write(data)
