"""Object files on disk: those that came in the wheel, and a cache of those compiled on this machine."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from phishtree.runtime.errors import InputError
from phishtree.runtime.machine_code.loading import ObjectCode
from phishtree.runtime.machine_code.processors import Processor
from phishtree.runtime.machine_code.signatures import Tuple
from phishtree.runtime.output import replacing

PREBUILT = Path(__file__).with_name("prebuilt")
SUFFIX = ".kernel"
MAX_CACHED_FILES = 1000


def file_name(name: str, fingerprint: str, processor: Processor, signature: Tuple) -> str:
    return f"{_prefix(name, fingerprint, processor)}{_digest(str(signature).encode())[:16]}{SUFFIX}"


def holds(name: str, fingerprint: str, processor: Processor) -> bool:
    """Whether a kernel is stored, for any signature."""
    pattern = f"{_prefix(name, fingerprint, processor)}*"
    with suppress(OSError):
        return any(PREBUILT.glob(pattern)) or any(cache_folder().glob(pattern))
    return False


def find(name: str) -> ObjectCode | None:
    with suppress(OSError):
        return _read(PREBUILT / name) or _read(cache_folder() / name)
    return None


def write(path: Path, code: ObjectCode) -> None:
    """A line with a checksum, a line with the code's imports, then the object file."""
    body = " ".join(code.imports).encode() + b"\n" + code.data
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(_checksum(path, body) + b"\n" + body)


def add_to_cache(name: str, code: ObjectCode) -> bool:
    """Say whether that was possible."""
    try:
        write(cache_folder() / name, code)
    except (OSError, InputError):
        return False
    with suppress(OSError):  # Another process may be doing the same.
        newest_first = sorted(cache_folder().glob(f"*{SUFFIX}"), key=os.path.getmtime, reverse=True)
        for path in newest_first[MAX_CACHED_FILES:]:
            path.unlink()
    return True


def cache_folder() -> Path:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen) / "phishtree-kernels"
    from platformdirs import user_cache_path

    with suppress(RuntimeError):
        if (folder := user_cache_path("phishtree", appauthor=False)).is_absolute():
            return folder / "kernels"
    raise FileNotFoundError("this user has no home folder")


def _read(path: Path) -> ObjectCode | None:
    """A damaged file counts as absent, so it is compiled again and replaced."""
    try:
        checksum, _, body = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    if checksum != _checksum(path, body):
        return None
    imports, _, data = body.partition(b"\n")
    return ObjectCode(data, imports.decode().split())


def _checksum(path: Path, body: bytes) -> bytes:
    return _digest(path.name.encode() + body).encode()


def _prefix(name: str, fingerprint: str, processor: Processor) -> str:
    return f"{name.strip('_<>')}-{processor.name}-{_digest(f'{fingerprint} {processor}'.encode())[:24]}-"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
