"""The `phishtree` program: finds the command, runs it, and turns failure into one line and a status."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from phishtree import __version__
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable
from phishtree.runtime.progress import log_progress

# Each is a function in a module of the same name. Such a module imports heavy libraries only inside it.
COMMANDS = [
    "check",
    "study",
    "train",
    "evaluate",
    "predict",
    "explain",
    "rank",
    "draw",
    "export",
    "serve",
]

BAD_INPUT, INTERRUPTED, BROKEN_PIPE = 2, 130, 141


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A terminal knows its own encoding; a pipe or file gets UTF-8 whatever the locale.
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
    log_progress()
    # Loading libraries is most of a short run. Sweeping their objects for garbage, while they load and again
    # at exit, finds none; and no command has work for the threads that OpenBLAS would start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(500_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command line and give its exit status."""
    try:
        program = typer.main.get_command(_app(arguments))
        try:
            with program.make_context("phishtree", list(arguments) or ["--help"]) as context:
                program.invoke(context)
        finally:
            sys.stdout.flush()
    except typer.Exit as stop:
        return stop.exit_code
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits.
        return BROKEN_PIPE
    except (InputError, OSError, MemoryError, typer.TyperException) as error:
        print(f"phishtree: {printable(_cause(error))}", file=sys.stderr)
        return BAD_INPUT
    return 0


def _app(arguments: Sequence[str]) -> typer.Typer:
    """Only the command that was asked for is built, since each one adds to the time before any output."""
    app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})
    chosen = [name for name in arguments[:1] if name in COMMANDS]
    app.callback()(_no_options if chosen else _options)
    for name in chosen or COMMANDS:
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


def _cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "there is not enough memory for this job"
    if hasattr(error, "format_message"):
        return " ".join(error.format_message().split())
    return str(error)
