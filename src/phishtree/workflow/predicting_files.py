"""A model's answers for any number of files, written as one table, here or by a cluster."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from phishtree.runtime.errors import InputError
from phishtree.runtime.progress import Progress
from phishtree.runtime.workers import current_workers, spread
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Chunk, TableFile
from phishtree.table.files.writing import Destination, EncodedRows
from phishtree.tree.model import Model
from phishtree.workflow.joining import ColumnMapping, surveyed
from phishtree.workflow.predicting import Predictor, open_for


class _Task(NamedTuple):
    """One chunk, with all that it takes to answer it but the model."""

    file_number: int
    file: TableFile
    positions: list[int]
    placing: ColumnMapping
    chunk: Chunk


def answer_files(
    model: Model, paths: Sequence[str], options: ReadOptions, out: str | None, every_class: bool = False
) -> list[str]:
    """Write every row with its answer, in order and in flat memory. Gives remarks on how the files were read."""
    destination, several = Destination(out), len(paths) > 1
    predictors: list[Predictor] = []
    n_rows: Counter[int] = Counter()

    def tasks() -> Iterator[_Task]:
        for number, (opener, placing) in enumerate(files):
            with opener() as predictor:
                # The copy has the file's description alone: an open workbook holds all its cells.
                predictors.append(Predictor(model, file := predictor.file.metadata(), predictor.positions))
                for chunk in predictor.file.chunks() if current_workers() else predictor.file.batches():
                    yield _Task(number, file, predictor.positions, placing, chunk)

    def parts() -> Iterator[EncodedRows]:
        for number, part, unseen in spread(partial(_answer, model, every_class, destination), tasks()):
            if part is not None:
                predictors[number].unseen.update(unseen)
                n_rows[number] += part.n_rows
                job.advance(part.n_rows)
                yield part
        if not n_rows:
            subject = "each file" if several else predictors[0].file.name
            raise InputError(f"{subject} has a header but no rows")

    header_of = _header_among_others if several else lambda predictor: predictor.file.names
    with surveyed(paths, partial(open_for, model, options=options), header_of) as files, Progress("Rows") as job:
        destination.write(parts())
    notes = []
    for number, (predictor, (_, placing)) in enumerate(zip(predictors, files, strict=True)):
        name = predictor.file.name
        notes += [f"{name}: {note}" if several else note for note in predictor.notes()]
        notes += placing.notes(name) if n_rows[number] else [f"{name} has a header but no rows."]
    return notes


def _answer(
    model: Model, every_class: bool, destination: Destination, task: _Task
) -> tuple[int, EncodedRows | None, Counter[str]]:
    """All the work of one chunk: splitting, typing, predicting and encoding."""
    predictor = Predictor(model, task.file, task.positions)
    batch = predictor.rows_to_predict(task.chunk() if callable(task.chunk) else task.chunk)
    if len(batch.lines) == 0:
        return task.file_number, None, predictor.unseen
    return (
        task.file_number,
        destination.encode(predictor.predict_batch(batch, every_class, task.placing)),
        predictor.unseen,
    )


def _header_among_others(predictor: Predictor) -> list[str]:
    """A file with no header takes the model's names, so that its columns line up with those of other files."""
    file, model = predictor.file, predictor.model
    if file.named or not model.named:
        return file.names
    names = dict(zip(predictor.positions, (column.name for column in model.columns), strict=True))
    spare = model.target if model.target and model.target not in names.values() else f"column {len(file.names)}"
    return [names.get(at, spare) for at in range(len(file.names))]
