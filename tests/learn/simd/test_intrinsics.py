"""Each intrinsic's machine code must equal its plain Python twin, bit for bit."""

import importlib
import pkgutil
from typing import NamedTuple

import numpy as np
import pytest
from numba.core.errors import TypingError

from phishtree.learn import simd
from phishtree.learn.simd.atomics import atomic_load, compare_and_swap, yield_processor
from phishtree.learn.simd.bytes import add_to_counters, clear_counters, transpose_block
from phishtree.learn.simd.compress import compress_copy, compress_words
from phishtree.learn.simd.exponential import exp, power_of_two
from phishtree.learn.simd.intrinsics import Intrinsic
from phishtree.learn.simd.masked import gather, is_odd, masked_load, popcount, to_bitmask, trailing_zeros
from phishtree.learn.simd.pairs import add_pair, load_pairs, store_halves
from phishtree.learn.simd.reductions import broadcast_last, extract_lane, horizontal_max, prefix_sum
from phishtree.learn.simd.strided import DTYPES, StridedArray, cell, load_cells, locate, prefetch_cell
from phishtree.learn.simd.vectors import broadcast, floor, load, multiply_add, split_exponent, store, where
from phishtree.learn.simd.views import by_reference, copy, prefetch, viewed_like
from phishtree.learn.simd.words import gather_words, load_words, low_bits, with_low_bits
from phishtree.runtime.kernels import kernel


class Memory(NamedTuple):
    floats: np.ndarray
    integers: np.ndarray
    words: np.ndarray
    table: np.ndarray
    small: np.ndarray
    bytes: np.ndarray
    starts: np.ndarray
    cells: StridedArray


def random_memory(seed, cells):
    random = np.random.default_rng(seed)
    floats = random.normal(size=(16, 8)) * 10.0 ** random.integers(-3, 4, (16, 8))
    floats[2] = random.choice([0.0, -0.0, 1.0, np.inf, -np.inf, 5e-324, 1e308], 8)
    return Memory(
        floats=floats,
        integers=random.integers(-(2**63), 2**63, 32),
        words=random.integers(0, 16, 64, np.uint32),
        table=random.integers(0, 2**32, 64, np.uint32),
        small=random.integers(-3, 4, 8, np.int32),
        bytes=random.integers(0, 6, (4, 128), np.uint8),
        starts=random.integers(0, 100, 8),
        cells=locate(cells),
    )


@kernel
def arithmetic(memory, chosen):
    out = by_reference(memory).floats
    a, b, odd = load(out[0], 0), load(out[1], 0), load(out[2], 0)
    same = a
    same += b
    store(out[3], 0, where((a > b) & (a <= 1.0) | (odd == 0.0), a * b - same, 2.0 / odd))
    store(out[4], 0, floor(a) + broadcast(chosen))
    store(out[5], 0, multiply_add(a, b, -(out[0][0] * out[1][0])))
    exponent, mantissa = split_exponent(a * a)
    store(out[6], 0, exponent)
    store(out[7], 0, mantissa)
    out[8][0], out[8][1] = split_exponent(out[2][0])
    out[8][2] = multiply_add(out[0][1], out[1][1], -(out[0][1] * out[1][1]))
    store(out[9], 0, prefix_sum(a))
    store(out[10], 0, broadcast_last(b))
    out[11][0], out[11][1] = horizontal_max(odd), extract_lane(a, chosen & 7)
    return to_bitmask(a >= b), trailing_zeros(chosen), popcount(chosen - 9)


@kernel
def masks(memory, chosen):
    view = by_reference(memory)
    eight = chosen & 255
    store(view.floats[3], 0, masked_load(view.floats[0], 0, eight) + masked_load(view.small, 0, eight))
    store(view.floats[4], 0, gather(view.floats[0], view.words, 3, eight))
    words = gather_words(view.table, view.words, 1, chosen)
    compress_words(view.table, 0, load_words(view.words, 1, chosen & 7), chosen & 7)
    after_words = compress_words(view.table, 20, with_low_bits(words, chosen * 77), chosen)
    after_copy = compress_copy(view.integers, 1, view.integers, 4, eight, eight & 0b10110111)
    return to_bitmask(is_odd(view.small, 0, eight)), low_bits(words), after_words, after_copy


@kernel
def bytes_and_views(memory, chosen):
    view = by_reference(memory)
    prefetch(view.words, 10**6)
    add_to_counters(view.bytes[0], view.bytes[1][110:], chosen & 3, chosen & 255)
    transpose_block(view.bytes[0], view.starts, view.bytes[2][100:], 9)
    clear_counters(view.bytes[1])
    store(view.bytes[1], 5, load(view.bytes[2], 0) + 0.0)
    copy(viewed_like(view.integers, view.words), view.words[3:], chosen & 31)
    view.small[0] = view.table[0] + view.small[1]
    return len(view.words[5 : chosen & 127]), len(view.floats[:3]), len(view.words[70:]), view.words[2:9][6]


@kernel
def strided(memory, chosen):
    prefetch_cell(memory.cells, 10**6, 0)
    store(by_reference(memory).floats[0], 0, load_cells(memory.cells, chosen & 1, 2))
    return cell(memory.cells, chosen & 7, 1)


@kernel
def pairs_and_flags(memory, chosen):
    view = by_reference(memory)
    out, integers = view.floats, view.integers
    add_pair(integers, 3, chosen, -chosen)
    firsts, high, low = load_pairs(integers, 1, chosen & 31)
    store(out[3], 0, firsts + high)
    store(out[4], 0, low)
    store_halves(integers, 20, load(out[0], 0), load(view.bytes[0], 0) * 0.5)
    store(out[5], 0, power_of_two(load(view.bytes[1], 0) * 300.0 - 700.0))
    store(out[6], 0, exp(load(out[1], 0)))
    yield_processor()
    return compare_and_swap(integers, 0, integers[chosen & 1], 7), atomic_load(integers, 0)


CASES = [arithmetic, masks, bytes_and_views, strided, pairs_and_flags]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_machine_code_equals_plain_python(case):
    for seed in range(60):
        random = np.random.default_rng(seed)
        cells = random.integers(-100, 100, (18, 3)).astype(DTYPES[seed % len(DTYPES)])[::2, ::-1]
        chosen = [0, 2**16 - 1][seed] if seed < 2 else int(random.integers(2**16))
        compiled, plain = random_memory(seed, cells), random_memory(seed, cells)
        assert case(compiled, chosen) == case.checked(plain, chosen)
        for name in Memory._fields[:-1]:
            assert getattr(compiled, name).tobytes() == getattr(plain, name).tobytes(), (name, seed)


def test_every_intrinsic_is_among_the_cases():
    used = {name for each in [*CASES, cell, load_cells, prefetch_cell] for name in each.function.__code__.co_names}
    for module in pkgutil.iter_modules(simd.__path__, f"{simd.__name__}."):
        members = vars(importlib.import_module(module.name))
        assert {name for name, member in members.items() if isinstance(member, Intrinsic)} <= used


@pytest.mark.parametrize(
    "fault",
    [
        lambda view: view.words[-1],
        lambda view: view.words[-1:],
        lambda view: view.words[2:5][3],
        lambda view: view.floats[0][8],
        lambda view: load(view.floats[0], 1),
        lambda view: store(view.floats[0], 1, broadcast(0.0)),
        lambda view: masked_load(view.floats[0], 7, 0b10),
        lambda view: gather(view.floats[0][:0], view.words, 0, 1),
        lambda view: compress_words(view.words, 63, load_words(view.words, 0, 3), 3),
        lambda view: copy(view.small, view.words, 9),
        lambda view: add_to_counters(view.bytes[0], view.bytes[3][100:], 0, 1),
        lambda view: cell(view.cells, 9, 0),
    ],
)
def test_plain_python_refuses_to_touch_memory_out_of_bounds(fault):
    cells = np.zeros((9, 3))
    with pytest.raises(IndexError):
        kernel(lambda memory: fault(by_reference(memory))).checked(random_memory(0, cells))


def test_a_slice_with_a_step_is_refused():
    @kernel
    def every_other(memory):
        return by_reference(memory).words[::2][1]

    with pytest.raises(TypingError, match="cannot have a step"):
        every_other(random_memory(0, np.zeros((9, 3))))
