"""Cross-validation: score every row with a model that never saw it."""

from dataclasses import replace
from functools import partial

import numpy as np

from phishtree.learn.exact.single_tree import PARALLEL_FOLD_CELLS
from phishtree.learn.settings import Settings
from phishtree.learn.training import train
from phishtree.runtime.errors import InputError
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import parallel_map, thread_count
from phishtree.runtime.workers import current_workers
from phishtree.table.typed import Table, Target


def assign_folds(target: Target, n_folds: int, seed: int, groups: np.ndarray | None = None) -> np.ndarray:
    """Each row's fold, with the classes evenly spread. Rows with the same number in `groups` stay together."""
    if groups is None:
        first_rows = group_of_row = np.arange(len(target))
    else:
        _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    if not 2 <= n_folds <= len(first_rows):
        kind = "rows" if groups is None else "distinct rows"
        raise InputError(f"cannot make {n_folds} folds of {len(first_rows):,} {kind}")
    order = np.random.default_rng(seed).permutation(len(first_rows))
    if target.classes is not None:
        order = order[target.values[first_rows][order].argsort(kind="stable")]
    fold_of_group = np.empty(len(order), np.int64)
    fold_of_group[order] = np.arange(len(order)) % n_folds
    return fold_of_group[group_of_row]


def score_fold(
    table: Table, target: Target, settings: Settings, folds: np.ndarray, fold: int
) -> tuple[np.ndarray, int]:
    """Train on the other folds; give this fold's scores, and the model's node count."""
    held = folds == fold
    model = train(table.take(~held), target.take(~held), settings)
    return model.predict_proba(table.take(held), settings.n_jobs), model.n_nodes


def cross_predict(table: Table, target: Target, settings: Settings, folds: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Rows by outputs, of class probabilities or the predicted number, and each fold's node count."""
    numbers, threads, workers = np.unique(folds).tolist(), thread_count(settings.n_jobs), current_workers()
    in_parallel = table.values.size <= PARALLEL_FOLD_CELLS
    if workers:
        settings = replace(settings, n_jobs=max(1, workers.threads() // len(numbers)))
    elif in_parallel:
        settings = replace(settings, n_jobs=1)
    work = partial(score_fold, table, target, settings, folds)

    def counted(result: tuple[np.ndarray, int]) -> tuple[np.ndarray, int]:
        progress.advance()
        return result

    with Progress("Cross-validating", len(numbers)) as progress:
        if workers:
            results = list(map(counted, workers.map(work, numbers)))
        else:
            results = parallel_map(lambda fold: counted(work(fold)), numbers, threads if in_parallel else 1)
    scores = np.empty((len(table), results[0][0].shape[1]))
    for fold, (part, _) in zip(numbers, results, strict=True):
        scores[folds == fold] = part
    return scores, [n_nodes for _, n_nodes in results]
