"""The rule for compiling or interpreting."""

import numpy as np
import pytest

from phishtree.runtime.kernels import COMPILE_SECONDS, LOAD_SECONDS, always_compile, always_interpret, kernel


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))


def triple(values):
    values[0] *= 3


def test_small_jobs_are_interpreted_until_they_add_up_to_enough_to_compile():
    job = kernel(triple)
    assert [job.for_job(0.4 * COMPILE_SECONDS) is job for _ in range(3)] == [False, False, True]


def test_machine_code_that_is_on_disk_is_loaded_sooner():
    kernel(triple)(np.ones(1))
    job = kernel(triple)
    assert [job.for_job(0.4 * LOAD_SECONDS) is job for _ in range(3)] == [False, False, True]


def test_machine_code_is_used_once_it_is_loaded_but_only_for_that_kernel():
    loaded, other = kernel(triple), kernel(triple)
    loaded(np.ones(1))
    assert loaded.for_job(0) is loaded
    assert other.for_job(0) is not other


def test_a_caller_can_overrule_the_choice():
    job = kernel(triple)
    with always_interpret():
        assert job.for_job(100) is not job
    with always_compile():
        assert job.for_job(0) is job
    assert job.for_job(0) is not job


def test_interpreted_integers_wrap_around_without_a_warning(recwarn):
    values = np.array([2**62])
    kernel(triple).for_job(0)(values)
    assert (values[0], len(recwarn)) == (-(2**62), 0)
