"""From the grower's records, which speak of features and bins, to trees that speak of columns and values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phishtree.learn.boosting.binning import MISSING, MOST_BINS
from phishtree.learn.boosting.bundling import BYTE_VALUES, BinnedTable
from phishtree.learn.boosting.state import AS_MISSING, NODE, SPLIT, BoostingState
from phishtree.tree import arrays
from phishtree.tree.joined import JoinedTrees, separate_trees


class GrownTree(NamedTuple):
    """Copies of the state's arrays of these names. `branches` is empty if no column is categorical."""

    nodes: bytes
    splits: bytes
    branches: bytes


def copy_tree(state: BoostingState, n_nodes: int, has_levels: bool) -> GrownTree:
    nodes = state.nodes[:n_nodes]
    branches = state.branches[nodes["first_child"].nonzero()].tobytes() if has_levels else b""
    return GrownTree(nodes.tobytes(), state.splits[:n_nodes].tobytes(), branches)


def make_trees(grown: Sequence[GrownTree], table: BinnedTable) -> list[arrays.Tree]:
    nodes = np.frombuffer(b"".join(tree.nodes for tree in grown), NODE)
    inner = np.flatnonzero(nodes["first_child"])
    splits = np.frombuffer(b"".join(tree.splits for tree in grown), SPLIT)[inner]
    branches = np.frombuffer(b"".join(tree.branches for tree in grown), np.uint8).reshape(-1, BYTE_VALUES)

    def at_splits(name: str, values: np.ndarray | int) -> np.ndarray:
        layout = arrays.LAYOUTS[name]
        by_node = np.full(len(nodes), layout.at_leaf, layout.dtype)
        by_node[inner] = values
        return by_node

    features = splits["feature"]
    is_numeric = np.array([feature.bin_of_level is None for feature in table.features])[features]
    thresholds = table.bins.edges["threshold"][features, np.where(is_numeric, splits["last_left"], 0)]
    split_of_level, levels, level_branch = _list_levels(splits, branches, table)
    joined = JoinedTrees(
        tree_sizes=np.array([len(tree.nodes) // NODE.itemsize for tree in grown]),
        column=at_splits("column", np.array([feature.column for feature in table.features])[features]),
        threshold=at_splits("threshold", np.where(is_numeric, thresholds, 0)),
        first_child=nodes["first_child"].copy(),
        n_children=at_splits("n_children", 2),
        missing_branch=at_splits("missing_branch", splits["missing_branch"]),
        other_branch=at_splits("other_branch", arrays.AS_MISSING),
        n_levels=np.bincount(inner[split_of_level], minlength=len(nodes)),
        levels=levels,
        level_branch=level_branch,
        weight=nodes["count"].copy(),
        value=nodes["value"].copy(),
        score=at_splits("score", splits["gain"]),
        gain=at_splits("gain", splits["gain"]),
        unsmoothed_value=np.empty(0),
    )
    return list(separate_trees(joined))


def _list_levels(splits: np.ndarray, branches: np.ndarray, table: BinnedTable) -> tuple[np.ndarray, ...]:
    """For each level that a split lists: the split, the level and its branch, in order of split and then of level."""
    listed = [(np.empty(0, np.int32),) * 3]
    for number in np.unique(splits["feature"]).tolist():
        bin_of_level = table.features[number].bin_of_level
        if bin_of_level is None:
            continue
        chosen = np.flatnonzero(splits["feature"] == number)
        known = np.flatnonzero(bin_of_level != MISSING)
        level_branch = branches[chosen][:, bin_of_level[known]]
        is_listed = level_branch != AS_MISSING
        if len(known) > MOST_BINS:  # To save space, leave out the levels that go where unlisted ones do.
            is_listed &= level_branch != splits["missing_branch"][chosen, None]
        is_listed[:, 0] |= ~is_listed.any(axis=1)  # A split must list something.
        split, position = is_listed.nonzero()
        listed_branch = level_branch[is_listed]
        listed_branch = np.where(listed_branch == AS_MISSING, splits["missing_branch"][chosen[split]], listed_branch)
        listed.append((chosen[split], known[position], listed_branch))
    split, level, branch = (np.concatenate(parts, dtype=np.int32) for parts in zip(*listed, strict=True))
    order = np.argsort(split, kind="stable")
    return split[order], level[order], branch[order]
