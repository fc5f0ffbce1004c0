"""Parquet files."""

import json
from collections.abc import Iterator
from typing import IO

import numpy as np
import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Batch, TableFile, as_input_error, numbered, require_cells

BATCH_CELLS = 1 << 20


def open_parquet(stream: IO[bytes], name: str, options: ReadOptions) -> TableFile:
    def batches() -> Iterator[Batch]:
        step = max(1, BATCH_CELLS // len(names))
        first = 1
        with as_input_error(name, "Parquet file", pl.exceptions.PolarsError, pl.exceptions.PanicException):
            for frame in scan.collect_batches(chunk_size=step, lazy=True):
                yield Batch(numbered(frame), np.arange(first, first + len(frame)))
                first += len(frame)

    with as_input_error(name, "Parquet file", pl.exceptions.PolarsError, pl.exceptions.PanicException):
        scan = pl.scan_parquet(stream)
        names = scan.collect_schema().names()
        n_rows = scan.select(pl.len()).collect().item()
        metadata = pl.read_parquet_metadata(stream)  # Last, since it moves the file's position behind Python's back.
    if not names:
        raise InputError(f"{name} has no columns")
    require_cells(n_rows * len(names), options.max_cells, name)
    file = TableFile(name, "Parquet", names, batches, typed=True, unit="row")
    file.not_features = {
        column: "the index that pandas stored" for column in _pandas_index(metadata) if column in names
    }
    file.ordered = _pandas_ordered(metadata)
    return file


def _pandas_index(metadata: dict[str, str]) -> list[str]:
    """pandas saves a frame's index as its last columns, and names them in the file's metadata."""
    try:
        return [column for column in json.loads(metadata["pandas"])["index_columns"] if isinstance(column, str)]
    except (KeyError, TypeError, ValueError, RecursionError):
        return []


def _pandas_ordered(metadata: dict[str, str]) -> list[str]:
    """The columns that were ordered categories. Polars reads their values, but not their order."""
    try:
        columns = json.loads(metadata["pandas"])["columns"]
        return [
            each["name"] for each in columns if each["pandas_type"] == "categorical" and each["metadata"]["ordered"]
        ]
    except (KeyError, TypeError, ValueError, RecursionError):
        return []
