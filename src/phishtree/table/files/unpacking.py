"""The one opener of files: a path, a pipe or an upload becomes seekable, uncompressed bytes of a known kind."""

import gzip
import io
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, cast

from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable

# "ole" is the container of old Office files, and of new ones that have a password.
FileKind = Literal["gzip", "parquet", "zip", "ole", "text"]

_SIGNATURES: dict[bytes, FileKind] = {
    b"\x1f\x8b": "gzip",
    b"PAR1\x15": "parquet",
    b"PK\x03\x04": "zip",
    b"\xd0\xcf\x11\xe0": "ole",
}


class TooLarge(InputError):
    """A file that unpacks to more than a limit allows."""


@dataclass(frozen=True)
class InputFile:
    """An open file. `name` is what messages call it, and `kind` comes from its first bytes, never from its name."""

    name: str
    stream: IO[bytes]
    kind: FileKind

    def rewound(self) -> IO[bytes]:
        self.stream.seek(0)
        return self.stream


Source = str | os.PathLike[str] | bytes | InputFile


@contextmanager
def open_file(source: Source | IO[bytes], name: str = "", max_bytes: int | None = None) -> Iterator[InputFile]:
    """Open a path, "-" for standard input, or a file's bytes or stream. A file that is already open is passed through.

    Gzip is unpacked as the file is read. With `max_bytes`, the unpacked size is checked before anything is read.
    """
    if isinstance(source, InputFile):
        yield source
        return
    name = printable(name or _default_name(source))
    with ExitStack() as stack:
        stream = _seekable_stream(source, name, stack)
        try:
            if _kind_of(stream) == "gzip":
                stream = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=stream, mode="rb")))
            file = InputFile(name, stream, _kind_of(stream))
            if file.kind == "gzip":
                raise InputError(f"{name} is compressed twice; unpack it first")
            if max_bytes is not None:
                require_size(_full_size(file, max_bytes), max_bytes, name)
            yield file
        except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise InputError(f"{name} is cut short or damaged: {error}") from None


def require_size(n_bytes: int, max_bytes: int, name: str) -> None:
    if n_bytes > max_bytes:
        raise TooLarge(f"{name} unpacks to more than the {max_bytes >> 20:,} MiB that are allowed")


def _default_name(source: Source | IO[bytes]) -> str:
    if isinstance(source, bytes):
        return "the data"
    return "standard input" if source == "-" else str(source)


def _seekable_stream(source: str | os.PathLike[str] | bytes | IO[bytes], name: str, stack: ExitStack) -> IO[bytes]:
    """A pipe is copied to a temporary file, since its start must be read twice."""
    if isinstance(source, bytes):
        return io.BytesIO(source)
    if not isinstance(source, str | os.PathLike):
        return source
    try:
        stream = sys.stdin.buffer if source == "-" else stack.enter_context(Path(source).open("rb"))  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    if source != "-" and stream.seekable():
        return stream
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    return copy


def _kind_of(stream: IO[bytes]) -> FileKind:
    stream.seek(0)
    start = stream.read(8)
    stream.seek(0)
    return next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), "text")


def unpacked_size(stream: IO[bytes], max_bytes: int) -> int:
    """Counting stops once it is past `max_bytes`."""
    size = 0
    while size <= max_bytes and (block := stream.read(1 << 20)):
        size += len(block)
    return size


def _full_size(file: InputFile, max_bytes: int) -> int:
    """A zip member is never read beyond the size that it declares."""
    size = unpacked_size(file.rewound(), max_bytes)
    if file.kind == "zip" and size <= max_bytes:
        return sum(member.file_size for member in zipfile.ZipFile(file.rewound()).infolist())
    return size
