"""Prediction for many small trees, as boosting grows them.

Rather than walk each row down a tree, a sweep applies every split, parents first, to a whole tile of rows. That is
more comparisons, but they have no branches and the processor makes several at once. It gives what `routing.py` does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phishtree.runtime.kernels import inlined, kernel
from phishtree.table.typed import Column
from phishtree.tree.routing import PackedTrees, RowBlock

TILE_ROWS = 256
# With larger trees, or fewer rows, walking is quicker.
MOST_SPLITS_A_TREE = 72
FEWEST_ROWS = 256
MOST_LEVEL_BITS = 2**28
WORD_BITS = 64

SPLIT = np.dtype(
    [
        ("threshold", "f8"),
        ("node", "i8"),
        ("child", "i8"),
        ("feature", "i8"),  # An index into `Sweep.columns`.
        ("missing_branch", "i8"),
        ("first_word", "i8"),  # A categorical split's range of `level_bits`.
        ("n_words", "i8"),
    ]
)


class Sweep(NamedTuple):
    """Nodes are numbered as in `PackedTrees`. Bit `level + 1` is set if that level goes right; bit 0 is for missing."""

    columns: np.ndarray  # Those that any tree splits.
    is_categorical: np.ndarray
    splits: np.ndarray
    first_split: np.ndarray  # By tree, and the end.
    roots: np.ndarray
    level_bits: np.ndarray
    value: np.ndarray


def plan_sweep(packed: PackedTrees, columns: Sequence[Column]) -> Sweep | None:
    """For trees of one output, or None if they do not suit a sweep."""
    inner = np.flatnonzero(packed.n_children)
    steps = packed.steps[inner]
    n_levels = np.array([len(column.categories) for column in columns])
    n_words = np.where(steps["n_levels"] > 0, n_levels[steps["column"]] // WORD_BITS + 1, 0)
    missing_branch = packed.to_missing[1::2][inner]
    is_two_way = (packed.n_children[inner] == 2) & (packed.other[inner] == steps["child"] + missing_branch)
    is_small = len(inner) <= MOST_SPLITS_A_TREE * len(packed.roots) and n_words.sum() * WORD_BITS <= MOST_LEVEL_BITS
    if not (is_two_way.all() and is_small):
        return None
    splits = np.empty(len(inner), SPLIT)
    used, splits["feature"] = np.unique(steps["column"].astype(np.int64), return_inverse=True)
    splits["threshold"], splits["node"], splits["child"] = steps["threshold"], inner, steps["child"]
    splits["missing_branch"] = missing_branch
    splits["first_word"], splits["n_words"] = n_words.cumsum() - n_words, n_words
    goes_right = np.repeat(missing_branch > 0, n_words * WORD_BITS)
    listing = np.repeat(np.arange(len(inner)), steps["n_levels"])
    listed_bits = splits["first_word"][listing] * WORD_BITS + packed.levels + 1
    goes_right[listed_bits] = packed.level_child > steps["child"][listing]
    return Sweep(
        columns=used,
        is_categorical=n_levels[used] > 0,
        splits=splits,
        first_split=np.append(inner.searchsorted(packed.roots), len(inner)),
        roots=packed.roots,
        level_bits=np.packbits(goes_right, bitorder="little").view("<i8"),
        value=packed.value.ravel(),
    )


def add_swept_values(sweep: Sweep, rows: RowBlock, out: np.ndarray) -> None:
    """Add every tree's value to `out`. The trees take its columns in turn."""
    tile = np.empty((len(sweep.columns), TILE_ROWS))
    _sweep(sweep, rows, tile, tile.view(np.int64), np.empty(TILE_ROWS, np.int64), out)


@kernel
def _sweep(
    sweep: Sweep, rows: RowBlock, numbers: np.ndarray, bits: np.ndarray, nodes: np.ndarray, out: np.ndarray
) -> None:
    """`numbers` and `bits` are the same memory: by feature, a tile's values or the bits of its levels."""
    for start in range(0, rows.n_rows, TILE_ROWS):
        n_rows = np.uint64(min(TILE_ROWS, rows.n_rows - start))
        _fill_tile(sweep, rows, np.uint64(start), n_rows, numbers, bits)
        for tree in range(len(sweep.roots)):
            for row in range(n_rows):
                nodes[row] = sweep.roots[tree]
            for at in range(sweep.first_split[tree], sweep.first_split[tree + 1]):
                split = sweep.splits[at]
                if split["n_words"]:
                    _split_levels(split, sweep.level_bits, bits[split["feature"]], nodes, n_rows)
                else:
                    _split_numbers(split, numbers[split["feature"]], nodes, n_rows)
            totals = out[start:, tree % out.shape[1]]
            for row in range(n_rows):
                totals[row] += sweep.value[np.uint64(nodes[row])]


@inlined
def _fill_tile(
    sweep: Sweep, rows: RowBlock, start: np.uint64, n_rows: np.uint64, numbers: np.ndarray, bits: np.ndarray
) -> None:
    for feature in range(len(sweep.columns)):
        first = start * rows.row_stride + np.uint64(sweep.columns[feature]) * rows.column_stride
        for row in range(n_rows):
            value = rows.cells[first + np.uint64(row) * rows.row_stride]
            if sweep.is_categorical[feature]:
                bits[feature, row] = np.int64(value) + 1 if value == value else 0
            else:
                numbers[feature, row] = value


@inlined
def _split_numbers(split: np.void, values: np.ndarray, nodes: np.ndarray, n_rows: np.uint64) -> None:
    node, left, threshold = split["node"], split["child"], split["threshold"]
    # A missing value fails every comparison, so the way of asking decides where it goes.
    if split["missing_branch"]:
        for row in range(n_rows):
            following = left if values[row] <= threshold else left + 1
            nodes[row] = following if nodes[row] == node else nodes[row]
    else:
        for row in range(n_rows):
            following = left + 1 if values[row] > threshold else left
            nodes[row] = following if nodes[row] == node else nodes[row]


@inlined
def _split_levels(
    split: np.void, level_bits: np.ndarray, bits: np.ndarray, nodes: np.ndarray, n_rows: np.uint64
) -> None:
    node, left, words = split["node"], split["child"], level_bits[split["first_word"] :]
    if split["n_words"] == 1:
        word = words[0]
        for row in range(n_rows):
            following = left + (word >> (bits[row] & WORD_BITS - 1) & 1)
            nodes[row] = following if nodes[row] == node else nodes[row]
    else:
        for row in range(n_rows):
            word = words[np.uint64(bits[row]) // np.uint64(WORD_BITS)]
            following = left + (word >> (bits[row] & WORD_BITS - 1) & 1)
            nodes[row] = following if nodes[row] == node else nodes[row]
