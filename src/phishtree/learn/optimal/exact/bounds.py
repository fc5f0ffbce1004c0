"""What the thresholds that have been tried say about those between them (Brita, van der Linden and Demirovic, 2025)."""

import numpy as np

from phishtree.learn.kernel_types import Floats
from phishtree.runtime.kernels import inlined


@inlined
def side_bound(with_fewer_rows: float, with_more_rows: float, lost_weight: Floats) -> Floats:
    """The least that the best subtree can cost on some rows, given its cost on a subset and on a superset of them.

    Adding rows never lowers the cost, and taking rows away lowers it by no more than their weight. That holds only
    where leaves may be of any size.
    """
    return np.maximum(with_fewer_rows, with_more_rows - lost_weight)
