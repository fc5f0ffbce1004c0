"""The `phishtree` program: finds the command, runs it, and turns failure into one line and a status."""

import errno
import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from phishtree.cli.streams import discard_output, set_up_streams
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable
from phishtree.runtime.progress import log_progress, notify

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

# Status 1 is kept for `check --fail-on`, so that no failure can be taken for a verdict.
BAD_INPUT, CRASHED, INTERRUPTED, BROKEN_PIPE = 2, 70, 130, 141
NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main() -> NoReturn:
    set_up_streams()
    log_progress()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # No command has work for the threads that it would start.
    # Importing libraries is most of a short run, and collecting garbage meanwhile, or at exit, only adds to it.
    gc.set_threshold(500_000)
    received = _raise_on_termination()
    status = run(sys.argv[1:])
    for number in received:
        signal.raise_signal(number)  # End as the sender expects, and without waiting for other threads.
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            discard_output(stream)
    gc.freeze()
    sys.exit(status)


def _raise_on_termination() -> list[int]:
    """Treat SIGTERM and SIGHUP as Ctrl-C, so that half-written files are removed. The list will hold the signal."""
    received = []

    def terminate(number: int, _: object) -> None:
        received.append(number)
        signal.signal(number, signal.SIG_DFL)
        raise KeyboardInterrupt

    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), terminate)
    return received


def run(arguments: Sequence[str]) -> int:
    """Run one command line and give its exit status."""
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return BROKEN_PIPE
    except (InputError, OSError, MemoryError) as error:
        _complain(_cause(error))
        return BAD_INPUT
    except BaseException as error:  # Polars' panics and a library's `sys.exit(1)` are no Exception.
        if isinstance(error, SystemExit) and isinstance(error.__context__, BrokenPipeError):  # Rich's way.
            return BROKEN_PIPE
        if os.environ.get("PHISHTREE_TRACEBACK"):
            sys.excepthook(type(error), error, error.__traceback__)
        first_line = str(error).strip().partition("\n")[0]
        _complain(f"internal error: {type(error).__name__}: {first_line} (PHISHTREE_TRACEBACK=1 shows where)")
        return CRASHED


def _complain(message: str) -> None:
    notify(f"phishtree: {printable(message)}")


def _dispatch(arguments: Sequence[str]) -> int:
    """Loading Typer takes longer than checking a link, so `check URL... [--json]` does without it."""
    urls = [argument for argument in arguments[1:] if argument != "--json"]
    if urls and arguments[0] == "check" and not any(url.startswith("-") for url in urls):
        from phishtree.cli.verdicts import check_arguments
        from phishtree.phishing.urls.checking import detector_of

        check_arguments(urls, detector_of(None), "list" if "--json" in arguments else None)
        return 0

    from phishtree.cli.parsing import invoke

    return invoke(arguments, COMMANDS)


def _cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.errno in NO_SPACE and error.strerror == os.strerror(error.errno):
        import tempfile

        # A failure to write any other file has had its name added.
        return f"cannot write {error.filename or f'a temporary file in {tempfile.gettempdir()}'}: {error.strerror}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "there is not enough memory for this job"
    return str(error)
