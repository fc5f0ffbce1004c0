"""Opening a table of any format, which is told from the file's content rather than its name."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.table.files.arff import is_arff, open_arff
from phishtree.table.files.delimited import open_delimited
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.parquet import open_parquet
from phishtree.table.files.rows import TableFile, with_names
from phishtree.table.files.text import TextFile
from phishtree.table.files.unpacking import InputFile, Source, open_file

HEAD_CHARACTERS = 1 << 17


@contextmanager
def open_table(source: Source, options: ReadOptions | None = None, name: str = "") -> Iterator[TableFile]:
    """Open a path, "-" for standard input, or a file's bytes. `name` is what messages call it."""
    with open_file(source, name) as file:
        options = options or ReadOptions()
        table = _open_format(file, options)
        table.set_missing(options.missing)
        yield table


def read_batches(source: Source, options: ReadOptions | None = None, name: str = "") -> Iterator[pl.DataFrame]:
    """A file's rows, in order and in flat memory, as frames of text. There is always at least one frame.

    Cells are as written: not trimmed, and null or "" where empty. Empty rows are left out.
    """
    with open_table(source, options, name) as file:
        empty = True
        for batch in file.filled_batches():
            empty = False
            yield with_names(map(as_text, batch.frame), file.names)
        if empty:
            yield pl.DataFrame(schema=dict.fromkeys(file.names, pl.String))


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        texts = [None if value is None else str(value) for value in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    return column.cast(pl.String)


def _open_format(opened: InputFile, options: ReadOptions) -> TableFile:
    name = opened.name
    stream = opened.rewound()
    if opened.kind == "parquet":
        return open_parquet(io.BytesIO(stream.read()) if isinstance(stream, gzip.GzipFile) else stream, name, options)
    if opened.kind in ("zip", "ole"):
        from phishtree.table.files.workbook import open_workbook

        return open_workbook(stream, name, options)
    source = TextFile(stream, name, options)
    with source.reading(options.skip or 0) as text:
        head = _head(source, text)
    # Text may hold a stray control character or two, but not most of them.
    if not options.lenient and sum(chr(code) in head for code in range(32)) > 16:
        raise InputError(f"{name} is not a table: CSV, TSV, ARFF, Parquet and Excel can be read")
    file = open_arff(source) if is_arff(head) else open_delimited(source, head, options)
    if not source.encoding.startswith("utf-8"):
        file.format += f" in {source.encoding}"
    return file


def _head(source: TextFile, text: TextIO) -> str:
    """Enough lines to show the layout, even of a very wide table."""
    head = ""
    for block in source.blocks(text, HEAD_CHARACTERS):
        head += block
        if head.count("\n") >= 20 or len(head) > 64 * HEAD_CHARACTERS:
            break
    return head
