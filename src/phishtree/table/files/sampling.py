"""A sample that stands for a file too large to load, when its columns' types and categories are worked out."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from phishtree.runtime.progress import Progress
from phishtree.table.files.column_types import may_have_codes, plain_numbers, without_words
from phishtree.table.files.footers import without_totals
from phishtree.table.files.locales import clean_text, without_missing_words
from phishtree.table.files.opening import as_text
from phishtree.table.files.rows import Batch, TableFile

SAMPLE_CELLS = 2**22
FEWEST_SAMPLE_ROWS = 20_000
# The sample shows every distinct value of a column that has no more than these.
MOST_TEXTS = 200_000
MOST_NUMBERS = 1_000


class FileSample(NamedTuple):
    file: TableFile  # It has only the sample's rows.
    n_rows: int  # In the whole file.
    has_weights: bool


class _Candidates(NamedTuple):
    batch: Batch
    draws: np.ndarray  # By row: a random number from 0 to 1.
    is_first: np.ndarray  # By row and column: whether no earlier row has that value.

    def thinned(self, share: float, columns: list[int]) -> "_Candidates":
        """That share of the rows, and those that are first in any of `columns`."""
        stays = (self.draws < share) | self.is_first[:, columns].any(axis=1)
        return _Candidates(self.batch.where(pl.Series(stays)), self.draws[stays], self.is_first[stays])


def has_more_cells(file: TableFile, n_cells: int) -> bool:
    """Reads no further than it must."""
    for batch in file.batches():
        n_cells -= len(batch.lines) * len(file.names)
        if n_cells < 0:
            return True
    return False


def sample_file(file: TableFile, target: str, categorical: Collection[str]) -> FileSample:
    """Rows drawn evenly from the whole file, and the first row with each value, so that no rare category is lost."""
    wanted = max(FEWEST_SAMPLE_ROWS, SAMPLE_CELLS // len(file.names))
    random, share = np.random.default_rng(0), 1.0
    seen = {at: pl.Series(dtype=pl.Null) for at in range(len(file.names))}  # For the columns within the limits.
    kept: list[_Candidates] = []
    n_rows, has_weights = 0, False
    with Progress(f"Sampling {file.name}, rows") as job:
        for batch in without_totals(file.filled_batches(), file):
            n_rows += len(batch.lines)
            has_weights |= batch.weights is not None
            # A row that may lack its label may be left out later, so its values do not count as seen.
            is_labelled = _is_plain_label(batch.frame.to_series(file.names.index(target)), file.missing_words(target))
            is_first = np.zeros((len(batch.lines), len(file.names)), bool)
            for at in list(seen):
                column = batch.frame.to_series(at)
                rows = _first_rows_of_new_values(column, is_labelled, seen[at])
                is_first[rows, at] = is_first[_first_rows_of_new_values(column, ~is_labelled, seen[at]), at] = True
                seen[at] = pl.concat([seen[at].cast(column.dtype), column.gather(rows)])
                is_number = len(seen[at]) > MOST_NUMBERS and _are_quantities(seen[at].tail(MOST_NUMBERS))
                if len(seen[at]) > MOST_TEXTS or (is_number and file.names[at] not in categorical):
                    del seen[at]
            kept.append(_Candidates(batch, random.random(len(batch.lines)), is_first).thinned(share, list(seen)))
            if n_rows * share > 1.5 * wanted:
                share = wanted / n_rows
                kept = [each.thinned(share, list(seen)) for each in kept]
            job.advance(len(batch.lines))
    batches = [each.thinned(share, list(seen)).batch for each in kept]
    sample = replace(file, batches=lambda: iter(batches), lazy_batches=None, notes=[], expected={})
    return FileSample(sample, n_rows, has_weights)


def _is_plain_label(labels: pl.Series, missing_words: Sequence[str]) -> pl.Series:
    return without_missing_words(clean_text(as_text(without_words(labels, missing_words)))).is_not_null()


def _first_rows_of_new_values(column: pl.Series, among: pl.Series, seen: pl.Series) -> np.ndarray:
    if column.dtype.is_nested() or not among.any():
        return np.empty(0, np.int64)
    rows = among.arg_true().gather(column.filter(among).arg_unique())
    is_known = column.gather(rows).is_in(seen.cast(column.dtype).implode(), nulls_equal=True)
    return rows.filter(~is_known).to_numpy()


def _are_quantities(values: pl.Series) -> bool:
    if values.dtype != pl.String:
        return values.dtype.is_numeric() or values.dtype.is_temporal()
    return any(plain_numbers(values, mark) is not None for mark in ".,") and not may_have_codes(values)
