"""Monotonic constraints: columns along which a prediction may only rise, or only fall."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from phishtree.runtime.errors import InputError
from phishtree.table.typed import Column, Target


def monotonic_directions(given: Any, columns: Sequence[Column], target: Target) -> np.ndarray:
    """For each column: 1 for rising, -1 for falling, or 0. With two classes, it is the second's probability.

    `given` is None, a list with an entry for every column, or a dict whose keys are names or positions.
    """
    directions = np.zeros(len(columns), np.int64)
    if given is None:
        return directions
    if not isinstance(given, Mapping):
        if len(given) != len(columns):
            raise InputError(f"monotonic_cst needs an entry for each of the {len(columns)} columns; got {len(given)}")
        given = dict(enumerate(given))
    positions: dict[Any, int] = {position: position for position in range(len(columns))}
    positions |= {column.name: position for position, column in enumerate(columns)}
    for key, direction in given.items():
        if key not in positions:
            raise InputError(f"monotonic_cst names {key!r}, which is not a column")
        column = columns[positions[key]]
        if not np.isscalar(direction) or direction not in (-1, 0, 1):
            raise InputError(f"monotonic_cst must be 1, -1 or 0 for {column.name!r}; got {direction!r}")
        if direction and not has_order(column):
            raise InputError(f"monotonic_cst cannot apply to {column.name!r}, whose categories have no order")
        directions[positions[key]] = direction
    if directions.any() and target.classes is not None and len(target.classes) > 2:
        raise InputError(f"monotonic_cst needs two classes or a number to predict; there are {len(target.classes)}")
    return directions


def has_order(column: Column) -> bool:
    """Numbers, dates and ordered categories have an order, and False comes before True."""
    return column.kind != "categorical" or column.ordered or column.categories == (False, True)
