"""Output that cannot hurt: files replaced whole, and text that stays text in a terminal."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from phishtree.runtime.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only if the block ends without an error."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():  # A pipe or a device must not be swapped for a file.
        with path.open("wb") as stream:
            yield stream
        return
    final = path.resolve()
    draft = final.with_name(f".{os.urandom(8).hex()}.part")
    try:
        file = draft.open("xb")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    try:
        with file:
            if final.exists():
                draft.chmod(stat.S_IMODE(final.stat().st_mode))
            yield file
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


def printable(text: str) -> str:
    """Spell out control and direction-changing characters, so that a terminal shows rather than obeys them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\u00a0\u3000" else ascii(c)[1:-1] for c in text)
