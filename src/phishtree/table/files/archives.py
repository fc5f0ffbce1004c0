"""Files inside other files, within limits that keep a small input from costing much."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import BytesIO
from typing import IO

from phishtree.runtime.errors import InputError
from phishtree.table.files.unpacking import InputFile, TooLarge, open_file, require_size, unpacked_size

# How deep archives and attached messages may lie within each other.
MAX_NESTING = 10
# What all the archives in one file may unpack to, and how many members they may have.
MAX_UNPACKED_BYTES = 1 << 30
MAX_MEMBERS = 100_000
# The most of one file that is held in memory, where its format cannot be streamed.
MAX_WHOLE_BYTES = 256 << 20

_ENCRYPTED = 1


@dataclass
class Allowance:
    """What one file, with everything in it, has unpacked to so far."""

    name: str
    max_bytes: int = MAX_UNPACKED_BYTES
    n_bytes: int = 0
    n_members: int = 0

    def spend(self, n_bytes: int, n_members: int = 0) -> None:
        self.n_bytes += n_bytes
        self.n_members += n_members
        require_size(self.n_bytes, self.max_bytes, self.name)
        if self.n_members > MAX_MEMBERS:
            raise TooLarge(f"{self.name} holds more than the {MAX_MEMBERS:,} files that are allowed")

    def require_depth(self, depth: int) -> None:
        if depth > MAX_NESTING:
            raise TooLarge(f"{self.name} has archives or messages nested more than {MAX_NESTING} deep")


class Archive:
    """An open zip file. Its declared sizes are charged at once, and no member is read beyond its own."""

    def __init__(self, file: InputFile, allowance: Allowance) -> None:
        try:
            self._zip = zipfile.ZipFile(file.rewound())
        except (zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
            raise InputError(f"{file.name} is cut short or damaged: {error}") from None
        self._allowance = allowance
        self.members = [member for member in self._zip.infolist() if not member.is_dir()]
        allowance.spend(sum(member.file_size for member in self.members), len(self.members))

    @contextmanager
    def open(self, member: zipfile.ZipInfo, name: str) -> Iterator[InputFile]:
        if member.flag_bits & _ENCRYPTED:
            raise InputError(f"{name} is protected by a password")
        # Python unpacks the other methods without regard to the declared size.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{name} is compressed by a method other than deflate")
        try:
            stream = self._zip.open(member)
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
            raise InputError(f"{name} is cut short or damaged: {error}") from None
        with stream, open_inner(stream, name, self._allowance) as file:
            yield file


@contextmanager
def open_inner(stream: IO[bytes], name: str, allowance: Allowance) -> Iterator[InputFile]:
    """Open a member or an attachment. Formats that are read out of order are first unpacked into memory."""
    with open_file(stream, name) as file:
        if file.stream is not stream:
            allowance.spend(unpacked_size(file.rewound(), allowance.max_bytes - allowance.n_bytes))
        yield file if file.kind == "text" else replace(file, stream=BytesIO(read_whole(file)))


def read_whole(file: InputFile) -> bytes:
    require_size(unpacked_size(file.rewound(), MAX_WHOLE_BYTES), MAX_WHOLE_BYTES, file.name)
    return file.rewound().read()
