"""Rows written batch by batch, with no cell that a spreadsheet would run."""

import gzip
import os
import re
import sys
import tempfile
from collections.abc import Collection, Iterable
from contextlib import nullcontext
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple, cast

import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable, replacing
from phishtree.table.files.opening import as_text
from phishtree.table.files.rows import numbered

_FORMULA = r"^(?:[\t\r]|\s*[-=+@＝＋－＠])"
# A signed number is no formula, and neither is a lone sign, which some tables use as a class or a gap.
_HARMLESS = r"^ *[+-](?:[0-9.,]*[0-9][.,]?(?:[eE][+-]?[0-9]+)?%?|-?) *$"


class Vetted(NamedTuple):
    """A frame, and the positions of text columns that are known to hold bare numbers and need no check."""

    frame: pl.DataFrame
    numbers: Collection[int] = ()


def write_batches(frames: Iterable[pl.DataFrame | Vetted], path: str | os.PathLike[str] | None = None) -> int:
    """Write frames that share their columns, and give the number of rows.

    None or "-" is CSV on standard output. A file is replaced whole or not at all, and its suffix picks
    the format: .tsv, .parquet, or else CSV, with .gz after it to compress.
    """
    batches = (each if isinstance(each, Vetted) else Vetted(each) for each in frames)
    if path is None or path == "-":
        return _write_text(batches, sys.stdout.buffer, ",", sys.stdout.isatty())
    name = Path(path).name.lower()
    if name.endswith((".xlsx", ".xls", ".arff", ".json")):
        raise InputError(f"cannot write {path}: use .csv, .tsv or .parquet")
    with replacing(path) as file:
        if name.endswith(".parquet"):
            return _write_parquet((each.frame for each in batches), file)
        packed = name.endswith(".gz")
        with gzip.GzipFile("", "wb", 3, file, mtime=0) if packed else nullcontext(file) as stream:
            separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
            return _write_text(batches, cast(IO[bytes], stream), separator)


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


def _write_text(batches: Iterable[Vetted], out: IO[bytes], separator: str, terminal: bool = False) -> int:
    n_rows = 0
    for number, (frame, numbers) in enumerate(batches):
        data = csv_bytes(frame, number == 0, separator, numbers)
        if terminal:
            data = re.sub("[^\n]+", lambda line: printable(line[0]), data.decode()).encode()
        out.write(data)
        n_rows += len(frame)
    out.flush()
    return n_rows


def _write_parquet(frames: Iterable[pl.DataFrame], out: IO[bytes]) -> int:
    """Polars cannot add to a Parquet file, so the batches wait on disk and are joined in one stream."""
    with tempfile.TemporaryDirectory() as folder:
        parts, n_rows = [], 0
        for number, frame in enumerate(frames):
            parts.append(Path(folder, f"{number}.parquet"))
            frame.write_parquet(parts[-1], compression="lz4", statistics=False)
            n_rows += len(frame)
        pl.scan_parquet(parts, glob=False).sink_parquet(out)
    return n_rows
