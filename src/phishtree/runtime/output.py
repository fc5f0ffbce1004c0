"""Output that cannot hurt: files replaced whole, and text that stays text in a terminal."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from phishtree.runtime.errors import InputError


class OutputFile(io.FileIO):
    """A file whose failures to write say which file it was, as the operating system's do not."""

    def __init__(self, file: Path | int, mode: str, shown_as: str) -> None:
        self.shown_as = shown_as
        self.failure: OSError | None = None
        try:
            super().__init__(file, mode, closefd=not isinstance(file, int))
        except OSError as error:
            raise InputError(f"cannot write {shown_as}: {error.strerror}") from None

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.failure = OSError(error.errno, f"cannot write {self.shown_as}: {error.strerror}")
            raise self.failure from None

    def fileno(self) -> int:
        if self.closefd:  # Polars would write to the descriptor itself, and its failures name no file.
            raise io.UnsupportedOperation("fileno")
        return super().fileno()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only if the block ends without an error."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():  # A pipe or a device must not be swapped for a file.
        with _writing(OutputFile(path, "w", str(path))) as stream:
            yield stream
        return
    final = path.resolve()
    part = final.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with _writing(OutputFile(part, "x", str(path))) as file:
            if final.exists():
                part.chmod(stat.S_IMODE(final.stat().st_mode))
            yield file
        try:
            part.replace(final)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):  # It has been renamed, or could not be made.
            part.unlink()


@contextmanager
def _writing(file: OutputFile) -> Iterator[BinaryIO]:
    try:
        with io.BufferedWriter(file) as stream:
            yield stream
    except Exception:
        if file.failure:  # A library such as Polars may have wrapped it in an error of its own.
            raise file.failure from None
        raise


def printable(text: str) -> str:
    """Spell out control and direction-changing characters, so that a terminal shows rather than obeys them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\u00a0\u3000" else ascii(c)[1:-1] for c in text)
