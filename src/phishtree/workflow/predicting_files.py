"""A model's predictions for any number of files, written as one table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from phishtree.runtime.errors import InputError
from phishtree.runtime.workers import current_workers
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Chunk, TableFile
from phishtree.table.files.writing import Destination, EncodedRows
from phishtree.tree.model import Model
from phishtree.workflow.joining import ColumnMapping
from phishtree.workflow.predicting import NO_EXTRAS, Extras, Predictor, open_for
from phishtree.workflow.streaming import ChunkedFile, FileStream


class _Task(NamedTuple):
    """One chunk of rows, its file's metadata, and where the model's columns are in that file."""

    file: TableFile
    positions: list[int]
    chunk: Chunk


class _Predicted(NamedTuple):
    """`unseen` counts, by column, the cells whose category is new to the model."""

    n_rows: int
    encoded: EncodedRows | None
    unseen: Counter[str]


def predict_files(
    model: Model, paths: Sequence[str], options: ReadOptions, out: str | None, extras: Extras = NO_EXTRAS
) -> list[str]:
    """Write every row with its prediction, in order and in flat memory. Gives remarks on how the files were read."""
    destination = Destination(out)
    several = len(paths) > 1
    predictors: list[Predictor] = []
    n_rows: Counter[int] = Counter()

    def tasks(predictor: Predictor) -> Iterator[_Task]:
        # Only the file's metadata is kept: an open workbook holds all its cells.
        metadata = predictor.file.metadata()
        predictors.append(Predictor(model, metadata, predictor.positions))
        for chunk in predictor.file.chunks() if current_workers() else predictor.file.batches():
            yield _Task(metadata, predictor.positions, chunk)

    @contextmanager
    def open_path(path: str) -> Iterator[ChunkedFile[_Task]]:
        with open_for(model, path, options) as predictor:
            yield ChunkedFile(_header_among_others(predictor) if several else predictor.file.names, tasks(predictor))

    def encoded_parts() -> Iterator[EncodedRows]:
        for number, predicted in files.map(partial(_predict_chunk, model, extras, destination)):
            if predicted.encoded is not None:
                predictors[number].unseen.update(predicted.unseen)
                n_rows[number] += predicted.n_rows
                yield predicted.encoded
        if not n_rows:
            subject = "each file" if several else predictors[0].file.name
            raise InputError(f"{subject} has a header but no rows")

    with FileStream(paths, open_path, "Rows") as files:
        destination.write(encoded_parts())
    notes = []
    for number, (predictor, mapping) in enumerate(zip(predictors, files.mappings, strict=True)):
        name = predictor.file.name
        notes += [f"{name}: {note}" if several else note for note in predictor.notes()]
        notes += mapping.notes(name) if n_rows[number] else [f"{name} has a header but no rows."]
    return notes


def _predict_chunk(
    model: Model, extras: Extras, destination: Destination, task: _Task, mapping: ColumnMapping
) -> _Predicted:
    """All the work of one chunk: splitting, typing, predicting and encoding."""
    predictor = Predictor(model, task.file, task.positions)
    batch = predictor.rows_to_predict(task.chunk() if callable(task.chunk) else task.chunk)
    if len(batch.lines) == 0:
        return _Predicted(0, None, predictor.unseen)
    encoded = destination.encode(predictor.predict_batch(batch, extras, mapping))
    return _Predicted(encoded.n_rows, encoded, predictor.unseen)


def _header_among_others(predictor: Predictor) -> list[str]:
    """A file with no header takes the model's names, so that its columns line up with those of other files."""
    file = predictor.file
    model = predictor.model
    if file.named or not model.named:
        return file.names
    names = dict(zip(predictor.positions, (column.name for column in model.columns), strict=True))
    spare = model.target if model.target and model.target not in names.values() else f"column {len(file.names)}"
    return [names.get(at, spare) for at in range(len(file.names))]
