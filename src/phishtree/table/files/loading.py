"""A whole file as one typed frame."""

import warnings
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import parallel_map, thread_count
from phishtree.table.categories import choose_spelling_key
from phishtree.table.files.column_types import TextColumn, may_have_codes, plain_numbers, without_words
from phishtree.table.files.footers import without_totals
from phishtree.table.files.locales import EITHER
from phishtree.table.files.opening import as_text, open_table
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Batch, TableFile, counted, numbered, require_cells, with_names
from phishtree.table.files.unpacking import Source
from phishtree.table.matching import find_names, listed, quoted

# A column with more distinct texts than this holds names or free text, whose spellings are left alone.
MAX_MERGED_WORDS = 10_000


class ChosenColumns(NamedTuple):
    """Names as the file spells them. `left_out` gives the reason for each column that is neither target nor feature."""

    target: str
    features: list[str]
    categorical: list[str]
    left_out: dict[str, str]


class LoadedColumns(NamedTuple):
    """`other_spellings` lists, by column name, those that were replaced by a commoner one."""

    batch: Batch
    other_spellings: dict[str, tuple[str, ...]]


def read_table(
    path: Source,
    target: str | None = None,
    *,
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    return_weights: bool = False,
    **options: Any,
) -> tuple[Any, ...]:
    """Read a CSV, TSV, ARFF, Parquet or Excel file as a Polars frame of features and a series of labels.

    `path` may also be "-" for standard input, or a file's bytes. `target` is by default the last column.
    Columns named in `categorical` stay text, and those in `ignore` are left out. So is a stored index, unless
    `keep` names it. `return_weights` adds a third result: an ARFF file's row weights, or ones.

    `missing` is a word, or a list of words, to read as a missing value. Where a file is ambiguous, `separator`,
    `header`, `skip`, `encoding`, `decimal`, `dates` and `sheet` settle it. Whatever the reader merges, skips or
    guesses is reported as a `UserWarning`.
    """
    with open_table(path, ReadOptions(**options)) as file:
        chosen = choose_columns(file, target, categorical, ignore, keep)
        names = [*chosen.features, chosen.target]
        batch = load_columns(file, names, chosen.categorical, options.get("max_cells")).batch

    def finished(name: str, column: pl.Series) -> pl.Series:
        if name in chosen.categorical and column.dtype != pl.Enum:
            return as_text(column)
        return column.cast(pl.Int64) if column.dtype == pl.Int8 and not file.typed else column

    *columns, labels = map(finished, names, batch.frame)
    remarks = [*file.notes]
    remarks += [
        f"Left out {quoted(name)}: {why}; keep= overrides." for name, why in chosen.left_out.items() if why != "ignored"
    ]
    if " in " in file.format and not options.get("encoding"):
        remarks.append(f"Read as {file.format}; encoding= overrides.")
    if labels.has_nulls():
        remarks.append(
            f"{quoted(chosen.target)} is missing in {counted(labels.null_count(), 'row')}, which fit refuses."
        )
    if batch.weights is not None and not return_weights:
        remarks.append("The rows have weights; return_weights=True gives them, for fit's sample_weight.")
    for remark in remarks:
        warnings.warn(f"{file.name}: {remark}", stacklevel=2)
    table = with_names(columns, chosen.features), labels.alias(chosen.target)
    if return_weights:
        return (*table, np.ones(len(labels)) if batch.weights is None else batch.weights)
    return table


def choose_columns(
    file: TableFile, target: str | None, categorical: Sequence[str], ignore: Sequence[str], keep: Sequence[str]
) -> ChosenColumns:
    """The user's choices come first, then what the file says of its columns."""
    categorical = resolve_names(file, categorical)
    target = file.target if target is None else resolve_names(file, [target])[0]
    ignored = resolve_names(file, ignore)
    if target in ignored:
        raise InputError(f"{quoted(target)} cannot be both the target and ignored")
    wanted = {target, *categorical, *resolve_names(file, keep)}
    left_out = {name: reason for name, reason in file.not_features.items() if name not in wanted}
    left_out |= dict.fromkeys(ignored, "ignored")
    used = [name for name in file.names if name not in left_out]
    if len(used) < 2:
        hint = "" if left_out or file.typed else "; if it has more, name their separator with --separator"
        if unwanted := [name for name in left_out if name not in ignored]:
            hint = f"; {quoted(unwanted[0])} is {left_out[unwanted[0]]}, and --keep overrides"
        raise InputError(f"{file.name} needs a column to predict and one to learn from, but has only {len(used)}{hint}")
    if target is None:
        target = next((name for name in reversed(used) if name not in file.not_features), used[-1])
    return ChosenColumns(target, [name for name in used if name != target], [*categorical, *file.categorical], left_out)


def resolve_names(file: TableFile, names: Sequence[str]) -> list[str]:
    wanted = [names] if isinstance(names, str) else list(names)
    return [file.names[at] for at in find_names(wanted, file.names, file.name)]


def load_columns(
    file: TableFile, names: Sequence[str], categorical: Collection[str] = (), max_cells: int | None = None
) -> LoadedColumns:
    """The named columns, typed; the last is the target. Those in `categorical` are plain numbers or text."""
    positions = find_names(names, file.names, file.name)
    parts, lines, weights = _gather(file, positions, max_cells)
    if len(lines) == 0:
        raise InputError(f"{file.name} has a header but no rows")
    if mixed := [at for at in positions if not file.typed and _needs_text(parts[at])]:
        texts = pl.concat([batch.frame[:, mixed] for batch in file.filled_batches()]).head(len(lines))
        parts |= {at: [column] for at, column in zip(mixed, texts, strict=True)}
    if ordered := [name for name in names[:-1] if name in file.ordered]:
        file.note(f"The order of the categories in {listed(ordered)} cannot be read; save them as numbers to keep it.")
    other_spellings = {}

    def typed(name: str, at: int) -> pl.Series:
        pieces = parts.pop(at)
        if len({piece.dtype for piece in pieces}) > 1:
            pieces = [piece.cast(pl.Float64) for piece in pieces]
        missing_words = file.missing_words(name)
        column = without_words(pl.concat(pieces, rechunk=True), missing_words)
        if file.typed:
            return column
        if column.dtype == pl.String:
            cells = TextColumn(name, column, lines, file)
            column = without_words(cells.as_text() if name in categorical else cells.inferred(), missing_words)
        if column.dtype != pl.String:
            return _whole_if_exact(column) if column.dtype == pl.Float64 else column
        if changes := _usual_spellings(column, name, file):
            other_spellings[name] = tuple(changes)
            column = column.replace(changes)
        return column if at == positions[-1] else _booleans(column)  # Labels come back as they were spelled.

    batch = Batch(numbered(map(typed, names, positions)), lines, weights)
    _refuse_repeated_header(batch, names, file)
    return LoadedColumns(batch, other_spellings)


def _refuse_repeated_header(batch: Batch, names: Sequence[str], file: TableFile) -> None:
    """Files that were joined end to end repeat it. In a column of numbers it has been refused already."""
    if set(batch.frame.dtypes) == {pl.String}:
        same = pl.all_horizontal(pl.nth(at) == name for at, name in enumerate(names))
        repeats = batch.frame.select(same).to_series().arg_true()
        if len(repeats):
            raise file.error(batch.lines[repeats[0]], "this row repeats the header; remove it")


def _gather(
    file: TableFile, positions: list[int], max_cells: int | None
) -> tuple[dict[int, list[pl.Series]], np.ndarray, np.ndarray | None]:
    """Each column in pieces, and each row's line and weight.

    Plain numbers are converted at once, since text takes far more memory.
    """
    parts: dict[int, list[pl.Series]] = {at: [] for at in positions}
    lines = [np.empty(0, np.int64)]
    weights: dict[int, np.ndarray] = {}  # By the first row of each batch that has any.
    n_rows = 0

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
        for batch in without_totals(file.filled_batches(), file):
            if batch.weights is not None:
                weights[n_rows] = batch.weights
            n_rows += len(batch.lines)
            require_cells(n_rows * len(file.names), max_cells, file.name)
            parallel_map(add, positions, thread_count(None))
            lines.append(batch.lines)
            job.advance(len(batch.lines))
    file.expected.clear()
    if not weights:
        return parts, np.concatenate(lines), None
    all_weights = np.ones(n_rows)
    for first, part in weights.items():
        all_weights[first : first + len(part)] = part
    return parts, np.concatenate(lines), all_weights


def _as_numbers(column: pl.Series, decimal: str | None) -> pl.Series:
    if column.dtype != pl.String:
        return column
    numbers = plain_numbers(column, decimal)
    return column if numbers is None or may_have_codes(column) else numbers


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


def _usual_spellings(words: pl.Series, name: str, file: TableFile) -> dict[str, str]:
    """For each word that was typed in several ways, the commonest spelling by each of the others."""
    counts = words.drop_nulls().alias("word").value_counts().sort("count", "word", descending=True)
    if len(counts) > MAX_MERGED_WORDS:
        return {}
    spelling_key = choose_spelling_key(counts["word"])
    commonest: dict[str, str] = {}
    spellings = {word: commonest.setdefault(spelling_key(word), word) for word in counts["word"]}
    changes = {word: usual for word, usual in spellings.items() if word != usual}
    if changes:
        shown = ", ".join(f"{quoted(word)} as {quoted(usual)}" for word, usual in list(changes.items())[:3])
        file.note(f"Read {shown}{', ...' if len(changes) > 3 else ''} in {quoted(name)}.")
    return changes


def _booleans(words: pl.Series) -> pl.Series:
    for part in (words.head(8), words):
        lower = part.str.to_lowercase()
        if not lower.is_in(["true", "false"]).all():
            return words
    return lower == "true"
