"""A command line to the call of a command, by Typer."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from phishtree import __version__
from phishtree.runtime.errors import InputError


def invoke(arguments: Sequence[str], commands: Sequence[str]) -> int:
    """Run the command that the arguments name, and give its exit status."""
    program = typer.main.get_command(_app(arguments, commands))
    try:
        with program.make_context("phishtree", list(arguments) or ["--help"]) as context:
            program.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    except typer.Abort:
        raise KeyboardInterrupt from None
    except typer.TyperException as error:
        raise InputError(" ".join(error.format_message().split())) from None
    return 0


def _app(arguments: Sequence[str], commands: Sequence[str]) -> typer.Typer:
    """Only the command that was asked for is built, since each one adds to the time before any output."""
    app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})
    chosen = [name for name in arguments[:1] if name in commands]
    app.callback()(_no_options if chosen else _options)
    for name in chosen or commands:
        app.command(name)(getattr(import_module(f"phishtree.cli.{name}"), name))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"phishtree {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Grow, prune and draw decision trees, and check links for phishing offline.

    Example: phishtree train fruit.csv -o fruit.json
    """


def _no_options() -> None:
    pass
