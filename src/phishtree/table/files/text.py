"""Text files in blocks of whole lines, and the quick way through a block of regular rows."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TextIO

import numpy as np
import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.table.files import rows
from phishtree.table.files.options import ReadOptions

MAX_LINE = 1 << 24
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")
_QUOTE, _NEWLINE = b'"\n'


class TextFile:
    """Seekable bytes as text, with any kind of line end read as a newline."""

    def __init__(self, stream: IO[bytes], name: str, options: ReadOptions) -> None:
        self.name, self._stream, self._lenient = name, stream, options.lenient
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
        """Each block ends with a newline."""
        while block := text.read(size or rows.BATCH_CHARACTERS):
            if not block.endswith("\n"):
                block += next(self.lines(text), "").removesuffix("\n") + "\n"
            yield block


def regular_rows(block: str, separator: str, width: int) -> pl.DataFrame | None:
    """The block as text columns, if every line is one row of `width` cells with orderly quotes."""
    # The extra line keeps Polars from taking the first bytes for a compression header or a byte-order mark.
    data = b"\n" + block.encode().rstrip(b"\n") + b"\n"
    chars = np.frombuffer(data, np.uint8)
    separators, n_lines = chars == ord(separator), np.count_nonzero(chars == _NEWLINE) - 1
    if _QUOTE in data:
        quotes = chars == _QUOTE
        at, borders = np.flatnonzero(quotes), [ord(separator), _NEWLINE, _QUOTE]
        outsides = np.concatenate([chars[at[::2] - 1], chars[at[1::2] + 1]])
        if len(at) % 2 or not np.isin(outsides, borders).all():
            return None
        separators &= ~np.logical_xor.accumulate(quotes)
    if np.count_nonzero(separators) != n_lines * (width - 1) or (width == 1 and b"\n\n" in data):
        return None
    schema = {str(at): pl.String for at in range(width)}
    try:
        frame = pl.read_csv(data, has_header=False, separator=separator, schema=schema, skip_lines=1)
    except pl.exceptions.PolarsError:
        return None
    return frame if len(frame) == n_lines else None


def _detect_encoding(stream: IO[bytes]) -> str:
    """Only text beyond ASCII tells encodings apart, so the detector is shown the first stretch of it."""
    stream.seek(0)
    while stretch := stream.read(1 << 16) + stream.readline(1 << 16):
        if not stretch.isascii() or b"\0" in stretch:
            import chardet

            if b"\0" not in stretch:  # Figures and repeats would drown the few words that matter.
                words = dict.fromkeys(re.split(rb"[\t-\r,;]", stretch))
                stretch = b" ".join(word for word in words if not word.isascii())
            return chardet.detect(stretch, include_encodings=ENCODINGS)["encoding"] or "utf-8"
    return "utf-8"
