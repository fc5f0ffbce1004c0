"""Calling machine code, and keeping it on disk."""

import os
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest

from phishtree.runtime.kernels import frozen, kernel
from phishtree.runtime.machine_code import store


class Job(NamedTuple):
    values: np.ndarray
    scale: float


def summarise(job, offset: int):
    total = 0.0
    for row in range(job.values.shape[0]):
        total += job.values[row, 1] * job.scale
    return total, (offset + 1, np.uint64(offset), total > 0)


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return store.cache_folder()


def test_each_dtype_and_layout_gets_machine_code_of_its_own():
    compiled, values = kernel(summarise), np.arange(12).reshape(3, 4)
    for array in (values, values.astype(np.float32), values.T, values[::-2], values, values[:0]):
        total = 2.0 * array[:, 1].sum()
        assert compiled(Job(array, 2.0), -1) == (total, (0, 2**64 - 1, total > 0))
    assert len(compiled.machine_code.loaded) == 3


def test_kinds_of_number_and_read_only_arrays_share_machine_code():
    compiled, values = kernel(summarise), np.ones((1, 2))
    for scale, offset in [(2, 1), (2.0, True), (np.float32(2), np.int8(1)), (np.int64(2), np.int64(1))]:
        assert compiled(Job(frozen(values), scale), offset) == compiled(Job(values, scale), offset) == (2, (2, 1, True))
    assert len(compiled.machine_code.loaded) == 1


@pytest.mark.parametrize(
    ("arguments", "error"), [((2**63,), OverflowError), (("1",), TypeError), ((), TypeError), ((1, 1), TypeError)]
)
def test_wrong_arguments_raise(arguments, error):
    compiled, job = kernel(summarise), Job(np.ones((1, 2)), 1.0)
    compiled(job, 0)
    with pytest.raises(error):
        compiled(job, *arguments)


def test_a_call_keeps_no_reference():
    compiled, job = kernel(summarise), Job(np.ones((1, 2)), 1.0)
    compiled(job, 0)
    before = [sys.getrefcount(each) for each in (job, job.values)]
    for _ in range(100):
        compiled(job, 0)
    assert [sys.getrefcount(each) for each in (job, job.values)] == before


def test_an_error_in_a_kernel_reaches_the_caller():
    with pytest.raises(RuntimeError, match="raised an error"):
        kernel(lambda step: len(range(0, 5, step)))(0)


def test_other_people_s_use_of_numba_is_left_alone():
    kernel(summarise)(Job(np.ones((1, 2)), 1.0), 0)
    scope = {}
    exec("def double(x):\n    return x.copy() * 2", scope)
    assert numba.njit(scope["double"])(np.ones(1)) == 2


SOURCES = {
    "constants.py": "STEP = 1\n",
    "helpers.py": "from constants import STEP\nfrom phishtree.runtime.kernels import helper\n"
    "add = helper(lambda number: number + STEP)\n",
    "main.py": "import sys\nfrom helpers import add\nfrom phishtree.runtime.kernels import kernel\n"
    "print(kernel(lambda number: add(number))(10), 'numba' in sys.modules)\n",
}


@pytest.fixture
def run(tmp_path):
    """Gives what a small program prints: its answer, and whether it had to import Numba to compile."""
    for name, text in SOURCES.items():
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-B", tmp_path / "main.py"]
    return lambda: subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def test_the_cache_goes_by_content_and_not_by_file_times(run, tmp_path):
    assert run() == "11 True"
    for name in SOURCES:
        os.utime(tmp_path / name, (0, 0))
    assert run() == "11 False"
    (tmp_path / "constants.py").write_text("STEP = 2\n")
    assert run() == "12 True"
    (tmp_path / "helpers.py").write_text(SOURCES["helpers.py"].replace("+", "-"))
    assert run() == "8 True"


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-100], lambda data: data[:400] + bytes(50) + data[450:]]
)
def test_a_damaged_file_is_compiled_again(cache, damage):
    job = Job(np.ones((1, 2)), 1.0)
    expected = kernel(summarise)(job, 0)
    (path,) = cache.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert store.find(path.name) is None
    assert kernel(summarise)(job, 0) == expected
    assert store.find(path.name)


def test_kernels_run_where_nothing_can_be_written(run, tmp_path):
    (tmp_path / "cache").touch()  # Even root cannot make a folder where a file is.
    assert run() == "11 True"


def test_the_cache_does_not_grow_for_ever(cache, monkeypatch):
    monkeypatch.setattr(store, "MAX_CACHED_FILES", 2)
    for dtype in ("f8", "f4", "i8"):
        kernel(summarise)(Job(np.ones((1, 2), dtype), 1.0), 0)
    assert len(list(cache.iterdir())) == 2
