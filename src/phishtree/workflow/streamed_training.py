"""Boost from a file without loading it: one pass draws a sample to choose the bins, and a second bins every row."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from phishtree.learn.boosting.streaming import StreamedRows
from phishtree.learn.settings import Settings
from phishtree.learn.training import make_model
from phishtree.learn.training_set import make_training_set, require_few_enough_rows
from phishtree.learn.weights import weigh_classes
from phishtree.runtime.errors import InputError
from phishtree.table.files.matched import MatchedFile
from phishtree.table.files.opening import open_table
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import TableFile
from phishtree.table.files.sampling import has_more_cells, sample_file
from phishtree.table.files.unpacking import Source
from phishtree.table.matching import quoted
from phishtree.table.typed import Table
from phishtree.workflow.class_weights import parse_class_weight
from phishtree.workflow.holdout import TrainingSchema
from phishtree.workflow.preparing import Dataset, choose, class_sizes, prepare_open
from phishtree.workflow.roles import ROW_NUMBER, Roles, reason_to_leave_out
from phishtree.workflow.scoring import score
from phishtree.workflow.training import Training, check_folds, roles_for, train_and_score, with_coverage

MOST_LOADED_CELLS = 2**24
# Scores come from one fold, of at most about this many rows.
MOST_TEST_ROWS = 250_000


def train_file(
    source: Source, roles: Roles, options: ReadOptions, settings: Settings, folds: int, class_weight: str | None = None
) -> Training:
    """Stream the file if it is large and that can be done, and otherwise load it."""
    check_folds(folds)
    roles = roles_for(settings, roles)
    can_stream = settings.algorithm == "boosted" and not (roles.group or roles.time or roles.validation)
    with open_table(source, options) as file:
        if can_stream and has_more_cells(file, MOST_LOADED_CELLS):
            sample, n_rows = _prepare_sample(file, roles, options)
            if sample is not None:
                return _train_streamed(file, sample, n_rows, settings, folds, class_weight)
        data = prepare_open(file, roles, options)
    return train_and_score(data, settings, folds, class_weight)


def _prepare_sample(file: TableFile, roles: Roles, options: ReadOptions) -> tuple[Dataset | None, int]:
    """Also gives the number of rows in the file. There is no sample if they have weights, which need loading."""
    file.not_features |= _row_numbers(file)
    chosen = choose(file, roles, {})
    sample = sample_file(file, chosen.target, chosen.categorical)
    require_few_enough_rows(sample.n_rows)
    if sample.has_weights:
        return None, sample.n_rows
    data = prepare_open(sample.file, roles, options)
    for note in sample.file.notes:
        if not note.startswith("Left out"):  # Those count the sample's rows, and the second pass counts them all.
            file.note(note)
    return data, sample.n_rows


def _row_numbers(file: TableFile) -> dict[str, str]:
    """A sample would hide that a column counts the rows, so the first batch is asked."""
    first = next(file.filled_batches()).frame
    return {
        name: ROW_NUMBER
        for name, column in zip(file.names, first, strict=True)
        if (column.dtype == pl.String or column.dtype.is_numeric())
        and reason_to_leave_out(name, column.cast(pl.Float64, strict=False)) == ROW_NUMBER
    }


def _train_streamed(
    file: TableFile, sample: Dataset, n_rows: int, settings: Settings, folds: int, class_weight: str | None
) -> Training:
    by_class = parse_class_weight(class_weight, sample.target)
    n_missing = np.zeros(len(sample.table.columns), np.int64)
    training_set = make_training_set(sample.table, sample.target, None, settings)
    rows = StreamedRows(training_set, _batches(file, sample, n_missing), n_rows)
    test_share = min(1 / folds, MOST_TEST_ROWS / len(rows.target)) if folds else 0.0
    fitted, test_target, test_scores = rows.fit(weigh_classes(rows.target, by_class, None), test_share)
    model = make_model(sample.table, rows.target, settings, fitted)
    if by_class is not None:
        model = replace(model, parameters=model.parameters | {"class_weight": by_class})
    counted = zip(sample.reading.columns, n_missing.tolist(), strict=True)
    reading = replace(
        sample.reading,
        rows=len(rows.target),
        classes=class_sizes(rows.target),
        columns=[replace(column, n_missing=count) for column, count in counted],
        notes=file.notes,
    )
    if len(test_target) == 0:
        return Training(model, settings, reading)
    predictions = model.from_scores(test_scores)
    scores = with_coverage(score(test_target, predictions), settings, test_target, predictions)
    return Training(model, settings, reading, 1, f"one fold of {len(test_target):,} rows", scores)


def _batches(file: TableFile, sample: Dataset, n_missing: np.ndarray) -> Iterator[tuple[Table, np.ndarray]]:
    """The labelled rows, read as the sample's were. This also counts each column's missing values."""
    columns, target = sample.table.columns, sample.target
    positions = [file.names.index(column.name) for column in columns]
    matched = MatchedFile(TrainingSchema(columns, file.named, target.name, target.classes), file, positions)
    for table, labels in matched.labelled_batches(target.name):
        values = matched.match_labels(labels).values
        if target.classes is not None and values.max() >= len(target.classes):
            raise InputError(f"{file.name}: {quoted(target.name)} has too many classes to learn from so large a file")
        n_missing += np.isnan(table.values).sum(axis=0)
        yield table, values
    file.notes[:] = matched.notes()
