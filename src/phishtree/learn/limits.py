"""Settings that may be a count or a share, as counts."""

import math

import numpy as np

UNLIMITED = 2**30


def count_rows(size: int | float, n_rows: int) -> int:
    return math.ceil(size * n_rows) if isinstance(size, float | np.floating) else int(min(size, UNLIMITED))


def count_features(choice: int | float | str | None, n_columns: int) -> int:
    if choice is None:
        return n_columns
    if isinstance(choice, str):
        return max(1, int(math.sqrt(n_columns) if choice == "sqrt" else math.log2(n_columns)))
    if isinstance(choice, float | np.floating):
        return max(1, int(choice * n_columns))
    return int(min(choice, n_columns))
