"""How much the server accepts. docs/web.md states each limit."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from phishtree.runtime.errors import InputError

MIB = 1 << 20

MAX_JSON_BYTES = 8 * MIB
MAX_UPLOAD_BYTES = 32 * MIB
MAX_UNPACKED_BYTES = 128 * MIB
MAX_URLS = 10_000
MAX_FILE_LINKS = 50_000
MAX_CELLS = 5_000_000
MAX_FOLDS = 20
MAX_TREES = 1_000
MAX_EXPLORED_NODES = 50_000

MAX_FITS = 2
MAX_READS = 2
MAX_BATCHES = 64
MAX_UPLOAD_SECONDS = 60
MAX_JOB_SECONDS = 600

_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"


class Refusal(Exception):
    """A request that is not served: its HTTP status, and one line that names the cause."""

    def __init__(self, status: int, cause: str) -> None:
        super().__init__(status, cause)
        self.status, self.cause = status, cause


class Slots:
    """Room for so many jobs at once. One more is refused rather than queued."""

    def __init__(self, size: int, jobs: str) -> None:
        self._size, self._jobs, self._taken = size, jobs, 0

    @contextmanager
    def one(self) -> Iterator[None]:
        if self._taken >= self._size:
            raise Refusal(503, f"the server is busy with {self._size} {self._jobs}, its limit; try again shortly")
        self._taken += 1
        try:
            yield
        finally:
            self._taken -= 1


def unpacked(data: bytes, name: str) -> bytes:
    """An upload without its gzip layer, once neither that nor a workbook proves to hold too much."""
    try:
        if data.startswith(_GZIP):
            data = gzip.GzipFile(fileobj=BytesIO(data)).read(MAX_UNPACKED_BYTES + 1)
        size = len(data)
        if data.startswith(_ZIP) and size <= MAX_UNPACKED_BYTES:
            size = sum(part.file_size for part in zipfile.ZipFile(BytesIO(data)).infolist())
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{name} is cut short or damaged: {error}") from None
    require_unpacked_size(size, name)
    if data.startswith(_GZIP):
        raise InputError(f"{name} is compressed twice; unpack it first")
    return data


def require_unpacked_size(size: int, name: str) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise Refusal(413, f"{name} unpacks to more than the {MAX_UNPACKED_BYTES // MIB} MiB that are allowed")
