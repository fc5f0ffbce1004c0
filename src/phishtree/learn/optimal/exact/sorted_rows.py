"""A node's rows in the order of every ordering, ready for the depth-two solver."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.optimal.problem import SearchProblem
from phishtree.learn.simd.views import by_reference
from phishtree.runtime.kernels import helper, kernel
from phishtree.runtime.threads import parallel_map

MIXED = -1
# Rows of one class that follow each other in an ordering. The best single split never cuts through a run.
RUN = np.dtype([("weight_so_far", "f8"), ("label", "i4"), ("ends_rank", "i4")])
# The rows that share a rank. `label` is their class, or MIXED.
GROUP = np.dtype([("weight_so_far", "f8"), ("label", "i4"), ("rank", "i4")])
LENGTHS = np.dtype([("n_rows", "i8"), ("n_runs", "i8"), ("n_groups", "i8")])


class SortedRows(NamedTuple):
    ranks: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    all_rows: np.ndarray  # By ordering: all the problem's rows, sorted by rank and then class.
    # By ordering, for the node's rows alone.
    rows: np.ndarray
    run_of: np.ndarray  # By position in `rows`.
    runs: np.ndarray
    groups: np.ndarray
    lengths: np.ndarray


def sort_rows(problem: SearchProblem, threads: int) -> np.ndarray:
    """The `all_rows` of `SortedRows`. The problem's rows are sorted by class already."""

    def sort_by(ranks: np.ndarray) -> np.ndarray:
        # With each row's number in its low bits, a plain sort does the job of a slower stable one.
        return np.sort(ranks.astype(np.int64) << 32 | np.arange(len(ranks))).astype(np.int32)

    return np.array(parallel_map(sort_by, list(problem.ranks), threads))


def allocate_sorted_rows(problem: SearchProblem, all_rows: np.ndarray) -> SortedRows:
    n_orderings, n_rows = all_rows.shape
    return SortedRows(
        ranks=problem.ranks,
        labels=problem.labels,
        weights=problem.weights,
        sizes=problem.sizes,
        all_rows=all_rows,
        rows=np.empty((n_orderings, n_rows + 1), np.int32),
        run_of=np.empty((n_orderings, n_rows), np.int32),
        runs=np.empty((n_orderings, n_rows), RUN),
        groups=np.empty((n_orderings, problem.ranks.max() + 1), GROUP),
        lengths=np.empty(n_orderings, LENGTHS),
    )


@kernel
def select_rows(sorted_rows: SortedRows, is_selected: np.ndarray) -> None:
    """Fill in the lists for the node that has the marked rows."""
    node = by_reference(sorted_rows)
    for ordering in range(len(node.lengths)):
        all_rows, rows, n_rows = node.all_rows[ordering], node.rows[ordering], 0
        for position in range(len(all_rows)):
            rows[n_rows] = all_rows[position]
            n_rows += is_selected[all_rows[position]]
        node.lengths[ordering].n_rows = n_rows
        _find_groups(node, ordering)
        _find_runs(node, ordering)


@helper
def _find_groups(node: SortedRows, ordering: int) -> None:
    rows, ranks, groups = node.rows[ordering], node.ranks[ordering], node.groups[ordering]
    n_groups, weight, previous_rank, first_label = 0, 0.0, -1, 0
    for position in range(node.lengths[ordering].n_rows):
        row = rows[position]
        rank, label = ranks[row], node.labels[row]
        n_groups += rank != previous_rank
        first_label = label if rank != previous_rank else first_label
        weight += node.weights[row]
        group = groups[n_groups - 1]
        group.weight_so_far, group.rank = weight, rank
        group.label = label if label == first_label else MIXED
        previous_rank = rank
    node.lengths[ordering].n_groups = n_groups


@helper
def _find_runs(node: SortedRows, ordering: int) -> None:
    rows, groups, runs, run_of = node.rows[ordering], node.groups[ordering], node.runs[ordering], node.run_of[ordering]
    lengths = node.lengths[ordering]
    n_runs, n_groups, weight = 0, 0, 0.0
    for position in range(lengths.n_rows):
        label = node.labels[rows[position]]
        weight += node.weights[rows[position]]
        group, next_group = groups[n_groups], groups[min(n_groups + 1, lengths.n_groups - 1)]
        ends_rank = weight == group.weight_so_far
        next_label = node.labels[rows[min(position + 1, lengths.n_rows - 1)]]
        run_of[position] = n_runs
        run = runs[n_runs]
        run.weight_so_far, run.label, run.ends_rank = weight, label, ends_rank
        n_runs += (label != next_label) | (ends_rank & ((group.label == MIXED) | (next_group.label == MIXED)))
        n_groups += ends_rank
    lengths.n_runs = run_of[lengths.n_rows - 1] + 1
