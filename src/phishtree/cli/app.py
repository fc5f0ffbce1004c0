"""The `phishtree` program: finds the command, runs it, and turns failure into one line and a status."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable
from phishtree.runtime.progress import log_progress

# Each command is a function in a module of the same name. It imports heavy libraries only when it runs.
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
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # No command has work for the threads that it would start.
    # Importing libraries is most of a short run, and collecting garbage meanwhile, or at exit, only adds to it.
    gc.set_threshold(500_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command line and give its exit status."""
    try:
        try:
            return _dispatch(arguments)
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits.
        return BROKEN_PIPE
    except (InputError, OSError, MemoryError) as error:
        print(f"phishtree: {printable(_cause(error))}", file=sys.stderr)
        return BAD_INPUT


def _dispatch(arguments: Sequence[str]) -> int:
    """Loading Typer takes longer than checking a link, so `check URL... [--json]` does without it."""
    urls = [argument for argument in arguments[1:] if argument != "--json"]
    if urls and arguments[0] == "check" and not any(url.startswith("-") for url in urls):
        from phishtree.cli.verdicts import show_results
        from phishtree.phishing.urls.checking import check_many

        show_results(check_many(urls), "--json" in arguments)
        return 0

    from phishtree.cli.parsing import invoke

    return invoke(arguments, COMMANDS)


def _cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "there is not enough memory for this job"
    return str(error)
