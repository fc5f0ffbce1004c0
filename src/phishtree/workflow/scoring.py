"""How good a model's answers are, on held-out folds or on another file."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import polars as pl

from phishtree.learn import metrics
from phishtree.runtime.errors import InputError
from phishtree.table.cells import MISSING, read_cells, recode
from phishtree.table.files.column_types import TextColumn
from phishtree.table.files.loading import resolve_names
from phishtree.table.files.locales import clean_text
from phishtree.table.files.opening import as_text
from phishtree.table.files.rows import Batch
from phishtree.table.matching import listed, quoted
from phishtree.table.typed import Target
from phishtree.workflow.predicting import Predictor, find_spellings
from phishtree.workflow.preparing import MOST_SPARSE_CLASSES, require_finite, require_labels


@dataclass(frozen=True)
class ClassReport:
    label: Any
    rows: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Scores:
    """Either the figures for classes or those for a quantity; the others are None.

    `baseline` is the commonest class's share. Precision, recall and F1 are plain means over the classes.
    `confusion` counts rows by actual class, then predicted class.
    """

    rows: int
    accuracy: float | None = None
    baseline: float | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    roc_auc: float | None = None
    classes: list[ClassReport] = field(default_factory=list)
    confusion: list[list[int]] = field(default_factory=list)
    r2: float | None = None
    rmse: float | None = None
    mae: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value not in (None, [])}


def score(target: Target, answers: np.ndarray) -> Scores:
    """`answers` is rows by outputs: the probabilities of the classes, or the predicted number."""
    actual = target.values
    if target.classes is None:
        pair = actual, answers[:, 0]
        return Scores(len(actual), r2=metrics.r2(*pair), rmse=metrics.rmse(*pair), mae=metrics.mae(*pair))
    predicted = answers.argmax(axis=1)
    confusion = metrics.confusion_matrix(actual, predicted, len(target.classes))
    sizes = confusion.sum(axis=1).tolist()
    two_classes = len(sizes) == answers.shape[1] == 2 and all(sizes)
    return Scores(
        len(actual),
        metrics.accuracy(actual, predicted),
        max(sizes) / len(actual),
        *metrics.class_scores(confusion),
        roc_auc=metrics.roc_curve(actual == 1, answers[:, 1]).area if two_classes else None,
        classes=[
            ClassReport(label, sizes[at], *metrics.class_scores(confusion, at))
            for at, label in enumerate(target.classes.tolist())
        ],
        confusion=confusion.tolist(),
    )


def evaluate_file(
    predictor: Predictor, target: str | None = None, relabel: Callable[[pl.Series], pl.Series] | None = None
) -> Scores:
    """Score a model on a labelled file. `relabel` puts the file's labels into the model's words."""
    model, file = predictor.model, predictor.file
    position = _target_position(predictor, target)
    parts, answers = [], []
    for batch in predictor.batches():
        answers.append(model.predict_proba(predictor.table(batch)))
        parts.append(_labels(batch, position, predictor))
    if not parts:
        raise InputError(f"{file.name} has a header but no rows")
    labels, name = pl.concat(parts), file.names[position]
    if model.classes is None:
        return score(Target(name, labels.to_numpy()), np.concatenate(answers))
    cells, known = read_cells(relabel(labels) if relabel else labels, categorical=True), model.labels
    codes = np.array(find_spellings(cells.categories, tuple(known)))
    unseen = [label for label, code in zip(cells.categories, codes, strict=True) if code == MISSING]
    if len(unseen) == len(codes) or len(unseen) > MOST_SPARSE_CLASSES:
        raise InputError(
            f"{file.name}: {quoted(name)} holds {listed(unseen, 4)}, none of the model's classes "
            f"({listed(known, 4)}); name the column of labels with --target"
        )
    codes[codes == MISSING] = len(known) + np.arange(len(unseen))
    actual = Target(name, recode(cells.values, codes), np.array(known + unseen, object))
    return score(actual, np.concatenate(answers))


def _target_position(predictor: Predictor, name: str | None) -> int:
    """The column named as the model's target or, where names cannot tell, the one that is left over."""
    model, file = predictor.model, predictor.file
    spare = sorted(set(range(len(file.names))).difference(predictor.positions))
    unnamed = not (model.named and file.named) or model.target in ("", "target")
    if name is None and unnamed and len(spare) == 1:
        return spare[0]
    try:
        return file.names.index(resolve_names(file, [model.target if name is None else name])[0])
    except InputError as error:
        raise InputError(f"{error}; name the column of labels with --target") from None


def _labels(batch: Batch, position: int, predictor: Predictor) -> pl.Series:
    file = predictor.file
    labels, name = batch.frame.to_series(position), file.names[position]
    if predictor.model.classes is not None:
        labels = (
            as_text(labels.fill_nan(None) if labels.dtype.is_float() else labels) if file.typed else clean_text(labels)
        )
    elif labels.dtype.is_numeric():
        labels = labels.cast(pl.Float64)
    else:
        labels = TextColumn(name, as_text(labels), batch.lines, file).as_kind("numeric")
    require_labels(labels, name, batch.lines, file)
    require_finite(labels, name, batch.lines, file)
    return labels
