"""Each row's gradient and hessian, rounded to 30-bit integers.

Sums of integers are exact. So a histogram is the same whichever threads added it up, and subtracting one from its
parent's loses nothing. A first pass measures the derivatives, to choose their units, and a second stores them.
"""

import numpy as np

from phishtree.learn.boosting.loss import BINOMIAL, MULTINOMIAL, PINBALL, POISSON
from phishtree.learn.boosting.state import CHUNK_ROWS, BoostingState, Rows
from phishtree.learn.simd.exponential import exp
from phishtree.learn.simd.instructions import WIDTH
from phishtree.learn.simd.intrinsics import Lanes
from phishtree.learn.simd.pairs import store_halves
from phishtree.learn.simd.reductions import extract_lane, horizontal_max, prefix_sum
from phishtree.learn.simd.vectors import broadcast, load, store, where
from phishtree.runtime.kernels import helper, inlined

ROW_BITS = 30
# A float holds any sum of this many bits exactly.
EXACT_BITS = 52
SMALLEST_UNIT = 2.0**-1000


@inlined
def _derivatives(rows: Rows, loss: int, quantile: float, output: int, row: int) -> tuple[Lanes, Lanes]:
    """For eight rows, times their weights. They are 0 in rows that are only scored."""
    scores, targets = load(rows.scores[output], row), load(rows.targets, row)
    gradients, hessians = scores - targets, broadcast(1.0)
    if loss == BINOMIAL:
        probabilities = 1.0 / (1.0 + exp(0.0 - scores))
        gradients, hessians = probabilities - targets, probabilities * (1.0 - probabilities)
    elif loss == MULTINOMIAL:
        probabilities = exp(scores - load(rows.softmax[0], row)) / load(rows.softmax[1], row)
        gradients = probabilities - where(targets == output, 1.0, 0.0)
        hessians = probabilities * (1.0 - probabilities)
    elif loss == POISSON:
        hessians = exp(scores)
        gradients = hessians - targets
    elif loss == PINBALL:  # It has no second derivative, so `leaves.py` finds the leaf values another way.
        gradients = where(scores > targets, 1.0 - quantile, where(scores < targets, -quantile, 0.0))
    weights = load(rows.is_training, row)
    if len(rows.weights):
        weights = weights * load(rows.weights, row)
    return gradients * weights, hessians * weights


@helper
def measure_derivatives(state: BoostingState, shard: int) -> None:
    rows, loss, quantile, output = state.rows, state.rules.loss, state.rules.quantile, state.task[0].output
    for chunk in range(shard, len(state.chunks), state.n_shards):
        start, stop = chunk * CHUNK_ROWS, min((chunk + 1) * CHUNK_ROWS, state.n_rows)
        if loss == MULTINOMIAL and output == 0:
            _prepare_softmax(rows, start, stop)
        largest_square = largest_hessian = square_sums = hessian_sums = broadcast(0.0)
        for row in range(start, stop, WIDTH):
            gradients, hessians = _derivatives(rows, loss, quantile, output, row)
            squares = gradients * gradients
            largest_square = where(squares > largest_square, squares, largest_square)
            largest_hessian = where(hessians > largest_hessian, hessians, largest_hessian)
            square_sums += squares
            hessian_sums += hessians
        summary = state.chunks[chunk]
        summary.largest_gradient = np.sqrt(horizontal_max(largest_square))
        summary.largest_hessian = horizontal_max(largest_hessian)
        summary.squares = extract_lane(prefix_sum(square_sums), WIDTH - 1)
        summary.hessian = extract_lane(prefix_sum(hessian_sums), WIDTH - 1)


@inlined
def _prepare_softmax(rows: Rows, start: int, stop: int) -> None:
    for row in range(start, stop, WIDTH):
        highest = load(rows.scores[0], row)
        for output in range(1, len(rows.scores)):
            scores = load(rows.scores[output], row)
            highest = where(scores > highest, scores, highest)
        total = broadcast(0.0)
        for output in range(len(rows.scores)):
            total += exp(load(rows.scores[output], row) - highest)
        store(rows.softmax[0], row, highest)
        store(rows.softmax[1], row, total)


@helper
def choose_units(state: BoostingState) -> bool:
    """The finest powers of two in which each row's derivatives, and any sum of them, fit their bits.

    Gives False if the derivatives have grown beyond what floats hold.
    """
    largest_gradient = largest_hessian = squares = hessian = 0.0
    for chunk in range(len(state.chunks)):
        summary = state.chunks[chunk]
        largest_gradient = max(largest_gradient, summary.largest_gradient)
        largest_hessian = max(largest_hessian, summary.largest_hessian)
        squares += summary.squares
        hessian += summary.hessian
    task = state.task[0]
    gradient_bound = np.sqrt(squares) * np.sqrt(state.n_rows)  # No sum of gradients is larger.
    task.gradient_unit = max(_unit(largest_gradient, ROW_BITS), _unit(gradient_bound, EXACT_BITS))
    task.hessian_unit = max(_unit(largest_hessian, ROW_BITS), _unit(hessian, min(EXACT_BITS, 62 - state.count_bits)))
    task.chance_gain = squares / max(hessian, SMALLEST_UNIT)
    return squares + hessian < np.inf


@inlined
def _unit(largest: float, n_bits: int) -> float:
    return max(2.0 ** (np.ceil(np.log2(max(largest, SMALLEST_UNIT))) - n_bits), SMALLEST_UNIT)


@helper
def store_derivatives(state: BoostingState, shard: int) -> None:
    rows, loss, quantile, task = state.rows, state.rules.loss, state.rules.quantile, state.task[0]
    output, gradient_scale, hessian_scale = task.output, 1 / task.gradient_unit, 1 / task.hessian_unit
    for start in range(shard * CHUNK_ROWS, state.n_rows, state.n_shards * CHUNK_ROWS):
        for row in range(start, min(start + CHUNK_ROWS, state.n_rows), WIDTH):
            gradients, hessians = _derivatives(rows, loss, quantile, output, row)
            store_halves(rows.derivatives, row, gradients * gradient_scale, hessians * hessian_scale)


@inlined
def gradient_of(derivatives: int) -> int:
    return derivatives >> 32


@inlined
def hessian_of(derivatives: int) -> int:
    return derivatives & 0xFFFFFFFF
