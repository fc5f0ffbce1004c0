"""scikit-learn's `groups` and `cv`, as the learners take them."""

from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from phishtree.learn.folds import Fold, number_groups
from phishtree.runtime.errors import InputError
from phishtree.table.targets import one_column


def read_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    """Labels of any type, as numbers."""
    if groups is None:
        return None
    numbers = number_groups(one_column(groups, "groups")[1])
    if len(numbers) != n_rows:
        raise InputError(f"groups needs one label for each of the {n_rows:,} rows; it has {len(numbers):,}")
    return numbers


def read_folds(cv: Any, X: Any, y: Any, groups: Any, n_rows: int) -> list[Fold] | None:
    """The folds of a splitter, or of a list of (train, test) pairs. None for a mere number of folds."""
    if cv is None or isinstance(cv, int | np.integer):
        return None
    folds = []
    try:
        for learned, held_out in check_cv(cv).split(X, y, groups):
            fold = Fold(np.zeros(n_rows, bool), np.zeros(n_rows, bool))
            fold.learned[learned] = fold.held_out[held_out] = True
            folds.append(fold)
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"cv cannot split these rows: {error}") from None
    if not folds or not all(fold.learned.any() and fold.held_out.any() for fold in folds):
        raise InputError("cv must give at least one fold, and each needs rows to learn from and rows to hold out")
    return folds
