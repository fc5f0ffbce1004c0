"""A whole file as one typed frame."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import parallel_map, thread_count
from phishtree.table.categories import spelling_key
from phishtree.table.files.column_types import TextColumn, has_codes, plain_numbers
from phishtree.table.files.locales import EITHER
from phishtree.table.files.opening import as_text, open_table
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Batch, TableFile, numbered, require_cells, with_names
from phishtree.table.files.unpacking import Source
from phishtree.table.matching import find_names, quoted


def read_table(
    path: Source,
    target: str | None = None,
    *,
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    **options: Any,
) -> tuple[pl.DataFrame, pl.Series]:
    """Read a CSV, TSV, ARFF, Parquet or xlsx file as a frame of features and a series of labels.

    `path` may also be "-" for standard input, or a file's bytes. `target` is by default the last column.
    Columns named in `categorical` stay text, and those in `ignore` are left out. Where a file is ambiguous,
    `separator`, `header`, `skip`, `encoding`, `decimal`, `dates` and `sheet` settle it.
    """
    with open_table(path, ReadOptions(**options)) as file:
        target, features, categorical = choose_columns(file, target, categorical, ignore)
        names = [*features, target]
        frame = load_columns(file, names, categorical, options.get("max_cells")).frame

    def finished(name: str, column: pl.Series) -> pl.Series:
        if name in categorical and column.dtype != pl.Enum:
            return as_text(column)
        return column.cast(pl.Int64) if column.dtype == pl.Int8 and not file.typed else column

    *columns, labels = map(finished, names, frame)
    return with_names(columns, features), labels.alias(target)


def choose_columns(
    file: TableFile, target: str | None, categorical: Sequence[str], ignore: Sequence[str]
) -> tuple[str, list[str], list[str]]:
    """The target, the features and the categorical columns, as the file spells them."""
    ignored = resolve_names(file, ignore)
    kept = [name for name in file.names if name not in ignored]
    if len(kept) < 2:
        raise InputError(
            f"{file.name} needs a column to predict and one to learn from, but has only {len(kept)}"
            + ("" if ignored or file.typed else "; if it has more, name their separator with --separator")
        )
    target = kept[-1] if target is None else resolve_names(file, [target])[0]
    if target in ignored:
        raise InputError(f"{quoted(target)} cannot be both the target and ignored")
    return target, [name for name in kept if name != target], resolve_names(file, categorical)


def resolve_names(file: TableFile, names: Sequence[str]) -> list[str]:
    wanted = [names] if isinstance(names, str) else list(names)
    return [file.names[at] for at in find_names(wanted, file.names, file.name)]


def load_columns(
    file: TableFile, names: Sequence[str], categorical: Collection[str] = (), max_cells: int | None = None
) -> Batch:
    """The named columns, typed; the last is the target. Those in `categorical` are plain numbers or text."""
    positions = find_names(names, file.names, file.name)
    parts, lines = _gather(file, positions, max_cells)
    if len(lines) == 0:
        raise InputError(f"{file.name} has a header but no rows")
    if mixed := [at for at in positions if not file.typed and _needs_text(parts[at])]:
        texts = pl.concat([batch.frame[:, mixed] for batch in file.filled_batches()])
        parts |= {at: [column] for at, column in zip(mixed, texts, strict=True)}

    def typed(name: str, at: int) -> pl.Series:
        pieces = parts.pop(at)
        if len({piece.dtype for piece in pieces}) > 1:
            pieces = [piece.cast(pl.Float64) for piece in pieces]
        column = pl.concat(pieces, rechunk=True)
        if file.typed:
            return column
        if column.dtype == pl.String:
            cells = TextColumn(name, column, lines, file)
            column = cells.as_text() if name in categorical else cells.inferred()
        if column.dtype != pl.String:
            return _whole_if_exact(column) if column.dtype == pl.Float64 else column
        column = _one_spelling(column, name, file.notes)
        return column if at == positions[-1] else _booleans(column)  # Labels come back as they were spelled.

    return Batch(numbered(map(typed, names, positions)), lines)


def _gather(
    file: TableFile, positions: list[int], max_cells: int | None
) -> tuple[dict[int, list[pl.Series]], np.ndarray]:
    """Each column in pieces. Plain numbers are converted at once, since text takes far more memory."""
    parts: dict[int, list[pl.Series]] = {at: [] for at in positions}
    lines = [np.empty(0, np.int64)]
    n_cells = 0

    def add(at: int) -> None:
        column = batch.frame.to_series(at)
        pieces = parts[at]
        if not file.typed and (not pieces or pieces[-1].dtype != pl.String):
            column = _as_numbers(column, file.locale.decimal)
            # Polars knows only the decimal point, and small integers are the quickest for it to read.
            if column.dtype == pl.String or (column.dtype == pl.Float64 and file.locale.decimal in (",", EITHER)):
                file.expected.pop(at, None)
            elif file.expected.get(at) != pl.Float64:
                file.expected[at] = column.dtype
        pieces.append(column)

    with Progress(f"Reading {file.name}, rows") as job:
        for batch in file.filled_batches():
            n_cells += len(batch.lines) * len(file.names)
            require_cells(n_cells, max_cells, file.name)
            parallel_map(add, positions, thread_count(None))
            lines.append(batch.lines)
            job.advance(len(batch.lines))
    file.expected.clear()
    return parts, np.concatenate(lines)


def _as_numbers(column: pl.Series, decimal: str | None) -> pl.Series:
    if column.dtype != pl.String:
        return column
    numbers = plain_numbers(column, decimal)
    return column if numbers is None or has_codes(column) else numbers


def _needs_text(pieces: list[pl.Series]) -> bool:
    """Whether a late cell is not a plain number, or may be a code with more digits than a float holds."""
    if len({piece.dtype == pl.String for piece in pieces}) > 1:
        return True
    return any(piece.dtype == pl.Float64 and (piece.to_numpy() >= 9e15).any() for piece in pieces)


def _whole_if_exact(numbers: pl.Series) -> pl.Series:
    values = numbers.to_numpy()
    missing = np.isnan(values)
    if missing.sum() > numbers.null_count():
        numbers = numbers.fill_nan(None)
    for part in (slice(16), slice(None)):  # The first few values usually settle it.
        if not (missing[part] | ((values[part] == np.floor(values[part])) & (abs(values[part]) <= 2**53))).all():
            return numbers
    return numbers.cast(pl.Int64)


def _one_spelling(words: pl.Series, name: str, notes: list[str]) -> pl.Series:
    """Give a word that was typed in several ways its commonest spelling."""
    counts = words.drop_nulls().alias("word").value_counts().sort("count", "word", descending=True)
    if len(counts) > 10_000:  # Names or free text, not keywords.
        return words
    commonest: dict[str, str] = {}
    spellings = {word: commonest.setdefault(spelling_key(word), word) for word in counts["word"]}
    if changes := {word: usual for word, usual in spellings.items() if word != usual}:
        shown = ", ".join(f"{quoted(word)} as {quoted(usual)}" for word, usual in list(changes.items())[:3])
        notes.append(f"Read {shown}{', ...' if len(changes) > 3 else ''} in {quoted(name)}.")
        return words.replace(changes)
    return words


def _booleans(words: pl.Series) -> pl.Series:
    for part in (words.head(8), words):
        lower = part.str.to_lowercase()
        if not lower.is_in(["true", "false"]).all():
            return words
    return lower == "true"
