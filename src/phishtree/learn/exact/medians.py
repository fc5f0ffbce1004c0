"""A tree grown for absolute error predicts medians. Growing leaves each node's rows side by side, to take them from."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.builder import TreeBuilder
from phishtree.learn.exact.sample import Sample
from phishtree.learn.simd.sorting import SortBuffers, make_sort_buffers, ranked, sort, sortable
from phishtree.learn.simd.views import by_reference
from phishtree.runtime.kernels import kernel

# Weights that differ by less than this share of the node's are equal but for rounding.
ROUNDING = 1e-12


class _MedianFinding(NamedTuple):
    builder: TreeBuilder
    sample: Sample
    keys: np.ndarray
    buffers: SortBuffers


def replace_means_by_medians(builder: TreeBuilder, sample: Sample) -> None:
    n_rows = len(sample.rows)
    _find_medians(_MedianFinding(builder, sample, np.empty(n_rows, np.int64), make_sort_buffers(n_rows)))


@kernel
def _find_medians(finding: _MedianFinding) -> None:
    """Where exactly half the weight lies up to one target, the median is midway between it and the next."""
    job = by_reference(finding)
    for number in range(len(job.builder.nodes)):
        node = job.builder.nodes[number]
        targets, weights = job.sample.targets[node.start :], job.sample.weights[node.start :]
        for position in range(node.n_rows):
            job.keys[position] = sortable(targets[position])
        sort(job.keys, node.n_rows, job.buffers)
        rank, weight_so_far = -1, 0.0
        while weight_so_far < node.weight * (0.5 - ROUNDING):
            rank += 1
            weight_so_far += weights[ranked(job.buffers, rank)] if job.sample.weighted else 1.0
        median = targets[ranked(job.buffers, rank)]
        if weight_so_far <= node.weight * (0.5 + ROUNDING):
            median = 0.5 * median + 0.5 * targets[ranked(job.buffers, rank + 1)]
        job.builder.sums[number][0] = median
