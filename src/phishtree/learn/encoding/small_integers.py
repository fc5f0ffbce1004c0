"""The short cut for columns of small whole numbers: their codes need no sorting."""

from typing import NamedTuple

import numpy as np

from phishtree.learn.machine.cells import Cells, cells_below
from phishtree.learn.machine.lanes import WIDTH, floor, store, where
from phishtree.learn.machine.spans import by_reference
from phishtree.runtime.kernels import kernel

GAP, ZERO, UNFIT = 0, 127, 255
# A tile of rows stays in the cache while each of its columns is read.
TILE = 128


class Narrowing(NamedTuple):
    cells: Cells
    codes: np.ndarray
    fits: np.ndarray


@kernel
def narrow(narrowing: Narrowing, start: int, stop: int) -> None:
    """Write rows `start` to `stop` (eight at least) as `value + ZERO`, GAP or UNFIT.

    A column is given up once it is seen to hold an UNFIT; one that is not given up may still hold some.
    """
    job = by_reference(narrowing)
    for tile in range(start, stop, TILE):
        for column in range(len(job.fits)):
            if not job.fits[column]:
                continue
            codes = job.codes[column]
            for step in range(tile, min(tile + TILE, stop), WIDTH):
                row = min(step, stop - WIDTH)
                values = cells_below(narrowing.cells, row, column)
                small = (floor(values) == values) & (values > GAP - ZERO) & (UNFIT - ZERO > values)  # noqa: SIM300
                store(codes, row, where(small, values + ZERO, where(values == values, UNFIT, GAP)))
            if codes[tile] == UNFIT:
                job.fits[column] = False
