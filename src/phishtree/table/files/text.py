"""Text files in blocks of whole lines, and the quick way through a block of regular rows."""

import io
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, repeat
from typing import IO, TextIO

import numpy as np
import polars as pl
from chardetng_py import EncodingDetector

from phishtree.runtime.errors import InputError
from phishtree.table.files import rows
from phishtree.table.files.options import ReadOptions

MAX_LINE = 1 << 24
FIRST_BLOCK = 1 << 18
# By these names browsers mean what Windows writes, and Python an older, smaller character set.
_PYTHON_CODECS = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "Big5": "big5hkscs"}
_QUOTE, _NEWLINE, _ZERO = b'"\n0'


class TextFile:
    """Seekable bytes as text, with any kind of line end read as a newline."""

    def __init__(self, stream: IO[bytes], name: str, options: ReadOptions) -> None:
        self.name = name
        self._stream = stream
        self._lenient = options.lenient
        self.encoding = (options.encoding or _detect_encoding(stream)).lower()

    @contextmanager
    def reading(self, skip: int = 0) -> Iterator[TextIO]:
        """The text from the start, less the first `skip` lines."""
        self._stream.seek(0)
        encoding = "utf-8-sig" if self.encoding in ("utf-8", "utf8") else self.encoding
        text = io.TextIOWrapper(self._stream, encoding, "replace" if self._lenient else "strict")
        try:
            for _ in zip(range(skip), self.lines(text), strict=False):
                pass
            yield text
        except UnicodeError:
            raise InputError(
                f"{self.name} is not all {self.encoding} text; name its encoding with --encoding"
            ) from None
        finally:
            if not text.closed:
                text.detach()

    def lines(self, text: TextIO) -> Iterator[str]:
        while line := text.readline(MAX_LINE):
            if len(line) == MAX_LINE:
                raise InputError(f"{self.name} has a line of more than {MAX_LINE:,} characters")
            yield line

    def blocks(self, text: TextIO, size: int | None = None) -> Iterator[str]:
        """Each block ends with a newline. The first is short, so that it quickly shows what to expect."""
        size = size or rows.BATCH_CHARACTERS
        for limit in chain([min(size, FIRST_BLOCK)], repeat(size)):
            if not (block := text.read(limit)):
                return
            if not block.endswith("\n"):
                block += next(self.lines(text), "").removesuffix("\n") + "\n"
            yield block


def regular_rows(
    block: str, separator: str, width: int, expected: Mapping[int, pl.DataType] | None = None
) -> pl.DataFrame | None:
    """The block as columns, if every line is one row of `width` cells and quotes enclose whole cells.

    Columns are text, but for those that prove to be the numbers that are `expected`.
    """
    # The extra line keeps Polars from taking the first bytes for a compression header or a byte-order mark.
    data = b"\n" + block.encode()
    if data.endswith(b"\n\n"):
        data = data.rstrip(b"\n") + b"\n"
    chars = np.frombuffer(data, np.uint8)
    separators = chars == ord(separator)
    newlines = chars == _NEWLINE
    n_lines = np.count_nonzero(newlines) - 1
    if _QUOTE in data:
        quotes = chars == _QUOTE
        if not _quotes_enclose_cells(quotes, chars, separator):
            return None
        separators &= ~np.logical_xor.accumulate(quotes)
    if np.count_nonzero(separators) != n_lines * (width - 1) or (width == 1 and b"\n\n" in data):
        return None
    frame = None
    if expected:
        coded = _columns_with_leading_zeros(chars, separators | newlines, width)
        frame = _parse(data, separator, width, {at: expected[at] for at in expected.keys() - coded})
    if frame is None:
        frame = _parse(data, separator, width, {})
    return frame if frame is not None and len(frame) == n_lines else None


def ends_with_a_row(block: str, separator: str) -> bool:
    """Whether it is plain, without splitting the block, that no quoted cell runs on past it."""
    if '"' not in block:
        return True
    chars = np.frombuffer(b"\n" + block.encode(), np.uint8)
    return _quotes_enclose_cells(chars == _QUOTE, chars, separator)


def _quotes_enclose_cells(quotes: np.ndarray, chars: np.ndarray, separator: str) -> bool:
    """Whether the quotes come in pairs around whole cells."""
    at = np.flatnonzero(quotes)
    borders = [ord(separator), _NEWLINE, _QUOTE]
    outsides = np.concatenate([chars[at[::2] - 1], chars[at[1::2] + 1]])
    return len(at) % 2 == 0 and bool(np.isin(outsides, borders).all())


def _parse(data: bytes, separator: str, width: int, numbers: dict[int, pl.DataType]) -> pl.DataFrame | None:
    schema = {str(at): numbers.get(at, pl.String) for at in range(width)}
    missing = None  # Polars takes one word for a missing value in each column.
    if numbers and b"?" in data:
        missing = dict.fromkeys(map(str, numbers), "?")
    elif numbers and b"N" in data:
        missing = dict.fromkeys(map(str, numbers), "NA")
    try:
        return pl.read_csv(
            data, has_header=False, separator=separator, schema=schema, skip_lines=1, null_values=missing
        )
    except pl.exceptions.PolarsError:
        return None


def _columns_with_leading_zeros(chars: np.ndarray, borders: np.ndarray, width: int) -> set[int]:
    """Polars would read 007 as 7."""
    before = borders[:-2] | (chars[:-2] <= _QUOTE)  # A separator, padding or a quote.
    zeros = before & (chars[1:-1] == _ZERO) & (chars[2:] - _ZERO < 10)
    if not zeros.any():
        return set()
    cells = np.searchsorted(np.flatnonzero(borders), np.flatnonzero(zeros), "right") - 1
    return set(np.unique(cells % width).tolist())


def _detect_encoding(stream: IO[bytes]) -> str:
    """Firefox's detector decides, from the first block that is not ASCII. It leaves UTF-16 to the byte-order mark."""
    stream.seek(0)
    if stream.read(2) in (BOM_UTF16_LE, BOM_UTF16_BE):
        return "utf-16"
    stream.seek(0)
    while (block := stream.read(1 << 16) + stream.readline(1 << 16)) and block.isascii():
        pass
    detector = EncodingDetector()
    detector.feed(block, last=False)
    name = detector.guess(tld=None, allow_utf8=True)
    return _PYTHON_CODECS.get(name, name)
