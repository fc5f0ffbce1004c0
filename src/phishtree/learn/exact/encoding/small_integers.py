"""The short cut for columns of small whole numbers: their codes need no sorting."""

import numpy as np

from phishtree.learn.exact.encoding.coding import CHUNK_CELLS, MISSING, TILE, Coding
from phishtree.learn.simd.strided import load_cells, prefetch_cell
from phishtree.learn.simd.vectors import WIDTH, floor, store, where
from phishtree.learn.simd.views import by_reference
from phishtree.runtime.kernels import kernel
from phishtree.runtime.threads import parallel_map

ZERO, UNFIT = 127, 255


def code_small_integers(coding: Coding, threads: int) -> int:
    """Code the columns that qualify, mark them as counted, and give their number."""
    n_rows = coding.n_rows
    if n_rows < WIDTH or coding.level_values.size == 0:
        return 0
    coding.facts["counted"] = True
    n_chunks = max(1, min(n_rows * len(coding.facts) // CHUNK_CELLS, n_rows // WIDTH))
    parallel_map(
        lambda at: _narrow(coding, n_rows * at // n_chunks, n_rows * (at + 1) // n_chunks), range(n_chunks), threads
    )
    return _survey(coding)


@kernel
def _narrow(coding: Coding, start: int, stop: int) -> None:
    """Write rows `start` to `stop` (eight at least) as `value + ZERO`, GAP or UNFIT.

    A column is given up once it is seen to hold an UNFIT; one that is not given up may still hold some.
    """
    job = by_reference(coding)
    for tile in range(start, stop, TILE):
        for column in range(len(job.facts)):
            if not job.facts[column].counted:
                continue
            codes = job.codes[column]
            for step in range(tile, min(tile + TILE, stop), WIDTH):
                row = min(step, stop - WIDTH)
                prefetch_cell(coding.cells, row + TILE + column % WIDTH, column)  # The columns share the next tile.
                values = load_cells(coding.cells, row, column)
                small = (floor(values) == values) & (values > MISSING - ZERO) & (values < UNFIT - ZERO)
                store(codes, row, where(small, values + ZERO, where(values == values, UNFIT, MISSING)))
            if codes[tile] == UNFIT:
                job.facts[column].counted = False


@kernel
def _survey(coding: Coding) -> int:
    job, n_counted = by_reference(coding), 0
    for column in range(len(job.facts)):
        codes, facts, level_values = job.codes[column], job.facts[column], job.level_values[column]
        least, highest, below_lowest = np.uint8(UNFIT), np.uint8(MISSING), np.uint8(UNFIT)
        for row in range(job.n_rows * facts.counted):
            code = np.uint8(codes[row])
            least, highest = min(least, code), max(highest, code)
            below_lowest = min(below_lowest, np.uint8(code - 1))  # A gap wraps round to the top.
        facts.first_code, facts.has_gaps = below_lowest + 1, least == MISSING
        facts.n_values = highest + 1 - facts.first_code
        facts.half_range = (facts.n_values - 1) / 2
        facts.counted = highest != UNFIT and 0 < facts.n_values <= len(level_values)
        for level in range(facts.n_values * facts.counted):
            level_values[level] = facts.first_code - ZERO + level
        n_counted += facts.counted
    return n_counted
