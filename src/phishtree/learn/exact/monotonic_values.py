"""Make a finished tree monotonic.

Growing allows a split on a constrained column only in its direction. But a later split on any column could still
carry a leaf past one on the other side. So each such split bounds both subtrees at the middle of its two values.
"""

from dataclasses import replace

import numpy as np

from phishtree.runtime.kernels import frozen, kernel
from phishtree.tree.arrays import Tree


def clip_to_monotonic(tree: Tree, directions: np.ndarray) -> Tree:
    """`directions` is by column. With two classes, it applies to the second's probability."""
    if not directions.any() or len(tree) == 1:
        return tree
    values = tree.value[:, -1].copy()
    lowest, highest = np.full(len(tree), -np.inf), np.full(len(tree), np.inf)
    _clip(frozen(tree.first_child), frozen(tree.n_children), directions[tree.column], lowest, highest, values)
    if tree.value.shape[1] == 1:
        return replace(tree, value=values[:, None])
    frequencies = tree.value if tree.unsmoothed_value is None else tree.unsmoothed_value
    return replace(tree, value=np.column_stack([1 - values, values]), unsmoothed_value=frequencies)


@kernel
def _clip(
    first_child: np.ndarray,
    n_children: np.ndarray,
    directions: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
    values: np.ndarray,
) -> None:
    for node in range(len(values)):
        if n_children[node] == 0:
            continue
        left, right = first_child[node], first_child[node] + 1
        for child in range(left, right + 1):
            lowest[child], highest[child] = lowest[node], highest[node]
            values[child] = min(max(values[child], lowest[node]), highest[node])
        if directions[node] != 0:
            lower, upper = (left, right) if directions[node] > 0 else (right, left)
            middle = 0.5 * values[left] + 0.5 * values[right]
            highest[lower] = lowest[upper] = middle
            values[lower], values[upper] = min(values[lower], middle), max(values[upper], middle)
