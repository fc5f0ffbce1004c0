"""A tree under construction: nodes in any order, which kernels can link, relink and cut off."""

from typing import Any, NamedTuple

import numpy as np

from phishtree.learn.simd.views import by_reference
from phishtree.runtime.kernels import inlined, kernel
from phishtree.tree.arrays import AS_MISSING, LEAF, Tree

NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("weight", "f8"),
        ("score", "f8"),
        ("gain", "f8"),
        ("first_link", "i8"),
        ("n_links", "i4"),
        ("column", "i4"),
        ("first_child", "i4"),
        ("n_children", "i4"),
        ("missing_branch", "i4"),
        ("start", "i4"),  # The node's stretch of the rows.
        ("rows", "i4"),
    ],
    align=True,
)
LINK = np.dtype([("level", "i4"), ("branch", "i4")])


class Draft(NamedTuple):
    """Node 0 is the root and siblings are adjacent. A categorical test's links send each level to a branch."""

    nodes: np.ndarray
    sums: np.ndarray  # By node: its weight in each class, or its mean target.
    links: np.ndarray


def lengthened(array: np.ndarray, used: int, wanted: int) -> np.ndarray:
    """The array itself if it is long enough, or else one at least twice as long with the same start."""
    if wanted <= len(array):
        return array
    longer = np.empty((max(wanted, 2 * len(array)), *array.shape[1:]), array.dtype)
    longer[:used].view(np.uint8)[...] = array[:used].view(np.uint8)  # Far quicker than field by field.
    return longer


def with_room(draft: Draft, n_nodes: int, n_links: int, extra: int) -> Draft:
    return Draft(
        lengthened(draft.nodes, n_nodes, n_nodes + extra),
        lengthened(draft.sums, n_nodes, n_nodes + extra),
        lengthened(draft.links, n_links, n_links + extra),
    )


@inlined
def make_leaf(node: Any) -> None:
    node.column, node.threshold, node.score, node.gain = LEAF, 0.0, 0.0, 0.0
    node.first_child = node.n_children = node.missing_branch = node.first_link = node.n_links = 0


class _Arrays(NamedTuple):
    column: np.ndarray
    threshold: np.ndarray
    first_child: np.ndarray
    n_children: np.ndarray
    missing_branch: np.ndarray
    other_branch: np.ndarray
    level_start: np.ndarray
    levels: np.ndarray
    level_branch: np.ndarray
    weight: np.ndarray
    value: np.ndarray
    score: np.ndarray
    gain: np.ndarray


class _Finishing(NamedTuple):
    draft: Draft
    tree: _Arrays
    n_branches: np.ndarray
    sources: np.ndarray
    holds_means: bool


def finish(draft: Draft, n_branches: np.ndarray, holds_means: bool) -> Tree:
    """Number the nodes that the root reaches breadth first, whatever order they were grown in.

    `n_branches` gives, for each column with one branch a value, how many values it declares, and otherwise 0.
    """
    room, n_links = len(draft.nodes) * 3 // 2, len(draft.links)
    whole, real = np.empty((6, room), np.int32), np.empty((4, room))
    tree = _Arrays(
        column=whole[0], first_child=whole[1], n_children=whole[2], missing_branch=whole[3], other_branch=whole[4],
        threshold=real[0], weight=real[1], score=real[2], gain=real[3], value=np.empty((room, draft.sums.shape[1])),
        level_start=np.empty(room + 1, np.int64), levels=np.empty(n_links, np.int32),
        level_branch=np.empty(n_links, np.int32),
    )  # fmt: skip
    n_nodes = _number_nodes(_Finishing(draft, tree, n_branches, whole[5], holds_means))
    n_links = tree.level_start[n_nodes]
    lengths = {"level_start": n_nodes + 1, "levels": n_links, "level_branch": n_links}
    return Tree(**{name: array[: lengths.get(name, n_nodes)] for name, array in tree._asdict().items()})


@kernel
def _number_nodes(finishing: _Finishing) -> int:
    job = by_reference(finishing)
    draft, tree, sources, width = job.draft, job.tree, job.sources, len(job.draft.sums[0])
    sources[0], tree.level_start[0], at, count = 0, 0, 0, 1
    while at < count:
        # The leaf for a test's empty branches is listed as the complement of that test's node.
        empty = sources[at] < 0
        source = ~sources[at] if empty else sources[at]
        node = draft.nodes[source]
        for output in range(width):
            tree.value[at][output] = draft.sums[source][output] / (1.0 if job.holds_means else node.weight)
        tree.weight[at], tree.other_branch[at], first_link = (
            0.0 if empty else node.weight,
            AS_MISSING,
            tree.level_start[at],
        )
        tree.column[at], tree.threshold[at], tree.score[at], tree.gain[at] = LEAF, 0.0, 0.0, 0.0
        tree.first_child[at] = tree.n_children[at] = tree.missing_branch[at] = 0
        tree.level_start[at + 1] = first_link
        if node.n_children > 0 and not empty:
            tree.column[at], tree.threshold[at], tree.missing_branch[at] = (
                node.column,
                node.threshold,
                node.missing_branch,
            )
            tree.score[at], tree.gain[at], tree.first_child[at] = node.score, node.gain, count
            for branch in range(node.n_children):
                sources[count + branch] = node.first_child + branch
            count += node.n_children
            if node.n_links < job.n_branches[node.column]:
                tree.other_branch[at], sources[count] = node.n_children, ~source
                count += 1
            tree.n_children[at] = count - tree.first_child[at]
            for step in range(node.n_links):
                link = draft.links[node.first_link + step]
                tree.levels[first_link + step], tree.level_branch[first_link + step] = link.level, link.branch
            tree.level_start[at + 1] += node.n_links
        at += 1
    return count
