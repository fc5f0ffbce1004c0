"""Cross-validation: score rows with a model that never saw them."""

from dataclasses import replace
from functools import partial

import numpy as np

from phishtree.learn.folds import PARALLEL_FOLD_CELLS, Fold, RowStructure, list_folds
from phishtree.learn.settings import Settings
from phishtree.learn.training import train
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import parallel_map, thread_count
from phishtree.runtime.workers import current_workers
from phishtree.table.typed import Table, Target


def cross_predict(
    table: Table,
    target: Target,
    settings: Settings,
    folds: np.ndarray,
    weights: np.ndarray | None = None,
    validation: tuple[Table, Target] | None = None,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
) -> tuple[np.ndarray, list[int]]:
    """Rows by outputs, of class probabilities or the predicted number, and each fold's node count.

    `folds` gives each row's fold. A row that is never held out gets NaN.
    """
    masks, threads, workers = list_folds(folds, times is not None), thread_count(settings.n_jobs), current_workers()
    in_parallel = table.values.size <= PARALLEL_FOLD_CELLS
    if workers:
        settings = replace(settings, n_jobs=max(1, workers.threads() // len(masks)))
    elif in_parallel:
        settings = replace(settings, n_jobs=1)
    work = partial(_predict_fold, table, target, settings, weights, validation, RowStructure(groups, times))

    def counted(result: tuple[np.ndarray, int]) -> tuple[np.ndarray, int]:
        progress.advance()
        return result

    with Progress("Cross-validating", len(masks)) as progress:
        if workers:
            results = list(map(counted, workers.map(work, masks)))
        else:
            results = parallel_map(lambda fold: counted(work(fold)), masks, threads if in_parallel else 1)
    predictions = np.full((len(table), results[0][0].shape[1]), np.nan)
    for fold, (part, _) in zip(masks, results, strict=True):
        predictions[fold.held_out] = part
    return predictions, [n_nodes for _, n_nodes in results]


def _predict_fold(
    table: Table,
    target: Target,
    settings: Settings,
    weights: np.ndarray | None,
    validation: tuple[Table, Target] | None,
    structure: RowStructure,
    fold: Fold,
) -> tuple[np.ndarray, int]:
    rows, own = fold.learned, structure.take(fold.learned).without_constants()
    own_weights = None if weights is None else weights[rows]
    model = train(table.take(rows), target.take(rows), settings, own_weights, validation, own.groups, own.times)
    return model.predict_proba(table.take(fold.held_out), settings.n_jobs), model.n_nodes
