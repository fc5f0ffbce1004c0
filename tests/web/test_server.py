"""The server as a process: how it starts, shares itself between fits and checks, and stops."""

import os
import signal
import socket
import subprocess
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import polars as pl
import psutil
import pytest
from serving import serving, wait_until

from phishtree import check_many
from phishtree.cli.app import run
from phishtree.phishing.urls.file import detector_to_bytes, shipped_detector
from phishtree.runtime.errors import install_command
from phishtree.web.checker import MAX_INTERPRETED_LINKS
from phishtree.web.limits import MAX_FITS

SMALL_TABLE = b"a,b\nx,y\nz,w\n"


def begin_long_fit(server):
    """Minutes of work. Closing the connection that this gives abandons it."""
    noise = np.random.default_rng(0).integers(0, 1000, (50_000, 12))
    table = pl.DataFrame(noise).with_columns(pl.last() % 2).write_csv().encode()
    head = "POST /api/train?algorithm=forest&trees=300&folds=20 HTTP/1.1\r\nHost: localhost\r\n"
    connection = socket.create_connection(("127.0.0.1", server.base_url.port), timeout=60)
    connection.sendall(f"{head}Content-Length: {len(table)}\r\n\r\n".encode() + table)
    return connection


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def workers(server):
    children = filter(is_running, psutil.Process(server.process.pid).children())
    return [child for child in children if "--multiprocessing-fork" in child.cmdline()]


def test_fits_are_limited_stall_no_check_and_end_when_their_clients_leave():
    with serving() as server:
        with ExitStack() as stack:
            for _ in range(MAX_FITS):
                stack.enter_context(begin_long_fit(server))
            wait_until(lambda: len(workers(server)) == MAX_FITS)
            refused = server.post("/api/train", content=SMALL_TABLE)
            assert refused.status_code == 503 and "fits" in refused.json()["detail"] and refused.headers["retry-after"]
            assert len(server.post("/api/check", json={"urls": ["a.example"] * 100}).json()) == 100
            assert len(workers(server)) == MAX_FITS
        wait_until(lambda: not workers(server), 10)
        assert server.post("/api/train", content=SMALL_TABLE).status_code == 200


def test_a_worker_that_dies_fails_its_own_fit_alone():
    with serving() as server, begin_long_fit(server) as fit:
        wait_until(lambda: workers(server))
        workers(server)[0].kill()
        assert fit.recv(12) == b"HTTP/1.1 500"
        assert server.post("/api/train", content=SMALL_TABLE).status_code == 200


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_in_a_fit_leaves_no_process_and_no_traceback(stop):
    with serving(stderr=subprocess.PIPE) as server, begin_long_fit(server):
        wait_until(lambda: workers(server))
        children = psutil.Process(server.process.pid).children()
        server.process.send_signal(stop)
        wait_until(lambda: server.process.poll() is not None and not any(map(is_running, children)), 20)
        assert "Traceback" not in server.process.stderr.read()


def test_a_detector_of_ones_own_is_used_from_the_first_request(tmp_path):
    shipped, path = shipped_detector(), tmp_path / "wary.detector"
    path.write_bytes(detector_to_bytes(replace(shipped, calibration=shipped.calibration._replace(intercept=50.0))))
    with serving("--model", str(path), warm=False) as server:
        [pasted] = server.post("/api/check", json={"urls": ["python.org"]}).json()
        [filed] = server.post("/api/check/file", content=b"python.org\n").json()
    assert pasted["verdict"] == filed["verdict"] == "phishing"


def test_a_teams_lists_and_public_name_reach_every_route(tmp_path):
    (tmp_path / "block").write_text("bbc.co.uk")
    options = ["--block", str(tmp_path / "block"), "--public-host", "https://SOC.example/"]
    with serving(*options, warm=False) as server:
        [pasted] = server.post("/api/check", json={"urls": ["bbc.co.uk"]}, headers={"host": "soc.example"}).json()
        [filed] = server.post("/api/check/file", content=b"bbc.co.uk\n").json()
    assert pasted["codes"][0] == filed["codes"][0] == "blocked"


def test_a_port_in_use_is_one_line(server, capsys):
    assert run(["serve", "--port", str(server.base_url.port)]) == 2
    message = capsys.readouterr().err
    assert message.count("\n") == 1 and "in use" in message


def test_a_missing_extra_is_one_line(monkeypatch, capsys):
    monkeypatch.setattr("phishtree.cli.serve.find_spec", lambda name: None)
    assert run(["serve"]) == 2
    assert capsys.readouterr().err == f"phishtree: serve needs the web extra: {install_command('web')}\n"


def test_at_the_first_start_ever_small_checks_do_not_wait_for_the_compiler(tmp_path):
    urls = [f"site-{n}.example/login" for n in range(2 * MAX_INTERPRETED_LINKS)]
    with serving(warm=False, env={**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}) as server:
        wait_until(lambda: workers(server))
        workers(server)[0].suspend()  # So that compiling lasts as long as the test.
        answers = [server.post("/api/check", json={"urls": [url]}).json()[0] for url in urls]
        assert not server.get("/health").json()["warm"] and not list(tmp_path.rglob("*.nbi"))
    assert answers == [result.to_dict() for result in check_many(urls)]
