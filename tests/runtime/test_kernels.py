"""The rule for compiling or interpreting."""

import numpy as np

from phishtree.runtime.kernels import LOAD_SECONDS, always_compile, always_interpret, kernel


def triple(values):
    values[0] *= 3


def test_small_jobs_are_interpreted_until_they_add_up_to_the_time_of_loading():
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
