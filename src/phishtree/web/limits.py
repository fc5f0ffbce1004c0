"""How much the server accepts. docs/web.md states each limit."""

from collections.abc import Iterator
from contextlib import contextmanager

MIB = 1 << 20

MAX_JSON_BYTES = 8 * MIB
MAX_UPLOAD_BYTES = 32 * MIB
MAX_UNPACKED_BYTES = 128 * MIB
MAX_URLS = 10_000
MAX_PROSE_CHARACTERS = 250_000
MAX_FILE_LINKS = 50_000
MAX_CELLS = 5_000_000
MAX_FOLDS = 20
MAX_TREES = 1_000
MAX_EXPLORED_NODES = 50_000

MAX_REQUESTS = 1_000
# A JSON body that grows larger than this takes one of the few slots for such bodies.
SMALL_BODY_BYTES = 64 << 10
MAX_LARGE_BODIES = 16
MAX_FITS = 2
MAX_READS = 2
MAX_BATCHES = 64
MAX_IDLE_SECONDS = 60
MAX_JSON_SECONDS = 10
MAX_UPLOAD_SECONDS = 60
MAX_JOB_SECONDS = 600


class Refusal(Exception):
    """A request that is not served: its HTTP status, and one line that names the cause.

    `choices` are the columns and sheets that the file was found to have, if any.
    """

    def __init__(self, status: int, cause: str, choices: dict[str, list[str]] | None = None) -> None:
        super().__init__(status, cause, choices)
        self.status = status
        self.cause = cause
        self.choices = choices or {}


class Slots:
    """Room for so many jobs at once. One more is refused rather than queued."""

    def __init__(self, size: int, jobs: str) -> None:
        self._size = size
        self._jobs = jobs
        self._taken = 0

    @contextmanager
    def one(self) -> Iterator[None]:
        if self._taken >= self._size:
            raise Refusal(503, f"the server is busy with {self._size} {self._jobs}, its limit; try again shortly")
        self._taken += 1
        try:
            yield
        finally:
            self._taken -= 1
