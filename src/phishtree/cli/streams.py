"""The standard streams, made safe to use whatever state the program was started in."""

import io
import os
import sys
from typing import TextIO

from phishtree.runtime.output import OutputFile


def set_up_streams() -> None:
    # A closed stream gets the null device, or the next file opened would take its number. Standard output gets it
    # for reading only, so that a result written there is an error and not a silent loss.
    for number, (name, mode) in enumerate([("stdin", "r"), ("stdout", "r"), ("stderr", "w")]):
        if getattr(sys, name) is None:
            _redirect_to_null(number, os.O_RDONLY if mode == "r" else os.O_WRONLY)
            setattr(sys, name, open(number, mode, closefd=False))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A terminal knows its own encoding; a pipe or file gets UTF-8 whatever the locale.
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
    if not sys.stdout.isatty():
        unbuffered = getattr(sys.stdout, "write_through", False)  # As PYTHONUNBUFFERED asks.
        file = io.BufferedWriter(OutputFile(sys.stdout.fileno(), "w", "standard output"))
        sys.stdout = io.TextIOWrapper(file, "utf-8", "backslashreplace", line_buffering=unbuffered)


def discard_output(stream: TextIO) -> None:
    """Python flushes the streams once more as it exits, and would report a failure that has been dealt with."""
    _redirect_to_null(stream.fileno(), os.O_WRONLY)


def _redirect_to_null(number: int, flags: int) -> None:
    null = os.open(os.devnull, flags)
    if null != number:
        os.dup2(null, number)
        os.close(null)
    os.set_inheritable(number, True)
