"""Rows written batch by batch, with no cell that a spreadsheet would run."""

import gzip
import os
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import nullcontext
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple

import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable, replacing
from phishtree.table.files.opening import as_text
from phishtree.table.files.rows import numbered

# Any other suffix promises a format that is not written.
_SUFFIXES = (".csv", ".tsv", ".parquet", ".txt", ".out", ".tmp", ".dat")
_FORMULA = r"^(?:[\t\r]|\s*[-=+@＝＋－＠])"
# A signed number is no formula, and neither is a lone sign, which some tables use as a class or a missing value.
_HARMLESS = r"^ *[+-](?:[0-9.,]*[0-9][.,]?(?:[eE][+-]?[0-9]+)?%?|-?) *$"


class OutputRows(NamedTuple):
    """A frame, and the positions of text columns that are known to hold plain numbers, and so no formula."""

    frame: pl.DataFrame
    numbers: Collection[int] = ()


class EncodedRows(NamedTuple):
    """Rows as the bytes that a file will hold, without their header."""

    names: list[str]
    n_rows: int
    data: bytes


class Destination:
    """Where rows go. It pickles, so that other processes can `encode` what this one will `write`.

    None or "-" is CSV on standard output. A file is replaced whole or not at all, and its suffix picks
    the format: .tsv, .parquet, or else CSV, with .gz after it to compress.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = None if path == "-" else path
        name = Path(self.path or "").name.lower()
        suffix = Path(name.removesuffix(".gz")).suffix
        if (suffix[1:2].isalpha() and suffix not in _SUFFIXES) or name.endswith(".parquet.gz"):
            raise InputError(f"cannot write {path}: use .csv, .tsv or .parquet")
        self._parquet = name.endswith(".parquet")
        self._gzipped = name.endswith(".gz")
        self._separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
        self._terminal = self.path is None and sys.stdout.isatty()

    def encode(self, rows: pl.DataFrame | OutputRows) -> EncodedRows:
        frame, numbers = rows if isinstance(rows, OutputRows) else OutputRows(rows)
        if not self._parquet:
            return EncodedRows(frame.columns, len(frame), self._text(frame, numbers))
        frame.write_parquet(data := BytesIO(), compression="lz4", statistics=False)
        return EncodedRows(frame.columns, len(frame), data.getvalue())

    def write(self, parts: Iterable[EncodedRows]) -> int:
        """Write parts that share their column names, and give the number of rows."""
        with nullcontext(sys.stdout.buffer) if self.path is None else replacing(self.path) as out:
            if self._parquet:
                return _write_parquet(parts, out)
            n_rows = 0
            for number, part in enumerate(parts):
                if number == 0:
                    out.write(self._text(pl.DataFrame([part.names], orient="row")))
                out.write(part.data)
                n_rows += part.n_rows
            out.flush()
            return n_rows

    def _text(self, frame: pl.DataFrame, numbers: Collection[int] = ()) -> bytes:
        data = csv_bytes(frame, False, self._separator, numbers)
        if self._terminal:
            data = re.sub("[^\n]+", lambda line: printable(line[0]), data.decode()).encode()
        return gzip.compress(data, 3, mtime=0) if self._gzipped else data  # Gzip streams may be joined end to end.


def csv_bytes(frame: pl.DataFrame, header: bool = True, separator: str = ",", numbers: Collection[int] = ()) -> bytes:
    """A frame as UTF-8 CSV. A cell or name that would be a formula gets an apostrophe before it."""
    out = BytesIO()
    if header:
        out.write(csv_bytes(pl.DataFrame([frame.columns], orient="row"), False, separator))
    frame = numbered(frame)
    suspects = [column for at, column in enumerate(frame) if at not in numbers and not _is_plain(column)]
    frame = frame.with_columns(_defused(as_text(column)) for column in suspects)
    frame.write_csv(out, include_header=False, separator=separator)
    return out.getvalue()


def _is_plain(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.Boolean


def _defused(texts: pl.Series) -> pl.Series:
    suspects = texts.str.contains(_FORMULA)
    if not suspects.any() or texts.filter(suspects).str.contains(_HARMLESS).all():
        return texts
    return ("'" + texts).zip_with(suspects & ~texts.str.contains(_HARMLESS), texts).alias(texts.name)


def _write_parquet(parts: Iterable[EncodedRows], out: IO[bytes]) -> int:
    """Polars cannot add to a Parquet file, so the parts wait on disk and are joined in one stream."""
    with tempfile.TemporaryDirectory() as folder:
        paths = []
        n_rows = 0
        types = defaultdict(set)
        for number, part in enumerate(parts):
            paths.append(Path(folder, f"{number}.parquet"))
            paths[-1].write_bytes(part.data)
            n_rows += part.n_rows
            for name, dtype in pl.read_parquet_schema(BytesIO(part.data)).items():
                types[name].add(dtype)
        if common := {name: _common_type(found) for name, found in types.items() if len(found) > 1}:
            for path in paths:
                columns = pl.read_parquet(path.read_bytes())
                pl.DataFrame([_as_type(column, common.get(column.name)) for column in columns]).write_parquet(path)
        pl.scan_parquet(paths, glob=False).sink_parquet(out)
    return n_rows


def _common_type(types: set[pl.DataType]) -> pl.DataType:
    """For a column whose parts come from different files: the widest of one kind of number, or else text."""
    known = [dtype for dtype in types if dtype != pl.Null]
    if len(known) == 1 or all(dtype.is_integer() for dtype in known) or all(dtype.is_float() for dtype in known):
        return pl.concat([pl.DataFrame(schema={"x": dtype}) for dtype in known], how="vertical_relaxed").dtypes[0]
    return pl.String()


def _as_type(column: pl.Series, dtype: pl.DataType | None) -> pl.Series:
    return as_text(column) if dtype == pl.String else column.cast(dtype or column.dtype)
