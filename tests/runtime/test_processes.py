"""Fits beside threads, forks and signals, and the kernel cache between runs."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import phishtree as pt
from phishtree.runtime import progress
from phishtree.runtime.threads import _container_quota, parallel_map


def count_nodes(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(30_000, 8))
    return pt.CARTClassifier(pruning="none", n_jobs=3).fit(X, X[:, 0] > random.normal(size=30_000)).get_n_nodes()


def test_fits_from_several_threads_agree():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count_nodes, range(8))) == list(map(count_nodes, range(8)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_fit():
    expected, context = count_nodes(0), multiprocessing.get_context("fork")
    child = context.Process(target=lambda: os._exit(count_nodes(0) != expected), daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_a_failure_in_one_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda outer: parallel_map(lambda inner: 1 / (outer - inner), range(3, 6), 2), range(4), 3)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, None),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_a_container_s_cpu_quota_is_read(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert _container_quota(tmp_path) == cores


ONE_THREAD = """
import threading, numpy as np, pandas as pd, phishtree as pt
X = pd.DataFrame({"number": np.arange(120_000) % 999 / 7, "text": ["a", "b", "c"] * 40_000})
for model in (pt.CARTClassifier(), pt.ForestClassifier(n_estimators=2), pt.BoostedClassifier(n_estimators=2)):
    model.set_params(n_jobs=1).fit(X, X["number"] > 9).predict(X)
print(threading.active_count())
"""


def test_one_job_starts_no_thread():
    assert subprocess.check_output([sys.executable, "-c", ONE_THREAD], text=True) == "1\n"


CHECK_AFTER_FIT = """
import os, sys, phishtree as pt
pt.CARTClassifier().fit([[0], [1]] * 9, [0, 1] * 9)
os.environ["NUMBA_CACHE_DIR"] = sys.argv[1]
pt.check("paypa1.example/login")
"""


def test_one_check_after_a_fit_compiles_nothing(tmp_path):
    subprocess.run([sys.executable, "-c", CHECK_AFTER_FIT, tmp_path], check=True)
    assert list(tmp_path.iterdir()) == []


ENDLESS_FIT = """
import numpy as np, phishtree as pt
X = np.random.default_rng(0).normal(size=(200_000, 20))
pt.ForestClassifier(n_estimators=2).fit(X[:500], X[:500, 0] > 0)
print(flush=True)
pt.ForestClassifier(n_estimators=1_000_000).fit(X, X[:, 0] * X[:, 1] > 0)
"""


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_ends_a_fit_and_its_threads():
    with subprocess.Popen([sys.executable, "-c", ENDLESS_FIT], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as fit:
        try:
            fit.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                fit.wait(1)
            fit.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in fit.communicate(timeout=60)[1]
        finally:
            fit.kill()


def test_only_long_outer_work_shows_progress(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress.Progress("Quick", 2) as quick:
        quick.advance()
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    with progress.Progress("Outer", 4) as outer, progress.Progress("Inner", 2) as inner:
        inner.advance()
        outer.advance()
    assert capsys.readouterr().err == "\rOuter: 25%\x1b[K\r\x1b[K"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
@pytest.mark.parametrize("stderr", ["None", "open('/dev/full', 'w')"])
def test_remarks_that_cannot_be_written_stop_nothing(stderr, tmp_path):
    script = f"""
import os, sys
from phishtree.runtime import kernels, progress
sys.stderr, progress.QUIET_SECONDS = {stderr}, 0
progress.log_progress()
with progress.Progress("Adding", 2) as job:
    job.advance()
    print(kernels.kernel(lambda number: number + 1)(1), flush=True)
os._exit(0)
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "2\n"


FORK_WHILE_LOADING = """
import multiprocessing, threading, time
from phishtree.runtime.kernels import kernel
from phishtree.runtime.machine_code import store

def find_slowly(name):
    loading.set()
    time.sleep(0.3)

loading, add_one, store.find = threading.Event(), kernel(lambda number: number + 1), find_slowly
threading.Thread(target=add_one, args=(1,)).start()
loading.wait()
child = multiprocessing.get_context("fork").Process(target=add_one, args=(1,), daemon=True)
child.start()
child.join(30)
print(child.exitcode)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_while_another_thread_loads_a_kernel_can_run_it(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", FORK_WHILE_LOADING], env=environment, text=True) == "0\n"
