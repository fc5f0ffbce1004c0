"""Arguments and groups of options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict, get_type_hints, is_typeddict

import typer

from phishtree.runtime.errors import InputError

if TYPE_CHECKING:
    from phishtree.tree.model import Model

File = Annotated[
    str, typer.Argument(metavar="FILE", help="A CSV, TSV, ARFF, Parquet or Excel table; - is standard input.")
]
ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A model file, or uci for the shipped tree.")]
AsJson = Annotated[bool, typer.Option("--json", help="Give the figures as JSON.")]
Cluster = Annotated[
    str | None, typer.Option("--cluster", metavar="ADDRESS", help="Spread the work over this Dask scheduler's workers.")
]


def option(panel: str, help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


_READING, _COLUMNS = "Where a file is ambiguous", "Columns"


class LayoutOptions(TypedDict, total=False):
    separator: Annotated[str, option(_READING, "One character, or tab.", metavar="CHAR")]
    header: Annotated[bool, option(_READING, "Whether the first row holds names.")]
    skip: Annotated[int, option(_READING, "Lines to skip above the table.", metavar="N")]
    encoding: Annotated[str, option(_READING, "Such as utf-8, gbk or cp1251.", metavar="NAME")]
    decimal: Annotated[Literal[".", ","], option(_READING, "The decimal mark.")]
    dates: Annotated[Literal["dmy", "mdy"], option(_READING, "How to read 01/02/2024.")]
    sheet: Annotated[str, option(_READING, "The workbook's sheet, if not the first.", metavar="NAME")]


class ReadingOptions(LayoutOptions, total=False):
    missing: Annotated[
        list[str],
        option(_READING, "Read this as missing; COLUMN=WORD for one column. May be repeated.", metavar="WORD"),
    ]


class RoleOptions(TypedDict, total=False):
    target: Annotated[str, option(_COLUMNS, "What to predict; by default the last column.", metavar="COLUMN")]
    categorical: Annotated[list[str], option(_COLUMNS, "Take these as categories.", metavar="A,B")]
    ignore: Annotated[list[str], option(_COLUMNS, "Leave these out.", metavar="A,B")]
    keep: Annotated[list[str], option(_COLUMNS, "Use these though they look like identifiers.", metavar="A,B")]
    task: Annotated[Literal["classification", "regression"], option(_COLUMNS, "Overrule the guess.", metavar="TASK")]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show each field of a TypedDict parameter as an option. The command gets those that were given."""
    groups = {}
    parameters = []
    for parameter in inspect.signature(command).parameters.values():
        if is_typeddict(parameter.annotation):
            groups[parameter.name] = get_type_hints(parameter.annotation, include_extras=True)
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
    for fields in groups.values():
        for name, hint in fields.items():
            parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint))

    @wraps(command)
    def expanded(**values: Any) -> None:
        for group, fields in groups.items():
            values[group] = {name: value for name in fields if (value := values.pop(name)) is not None}
        command(**values)

    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded


def open_model(name: str) -> "Model":
    from phishtree.phishing.uci import open_model as open_file_or_shipped

    return open_file_or_shipped(name)


def require_apart(out: str | None, *inputs: str) -> None:
    """Refuse to write over a file that the command reads."""
    for name in inputs:
        if out and Path(out).is_file() and Path(name).is_file() and Path(out).samefile(name):
            raise InputError(f"{out} is an input; writing the result there would destroy it")
