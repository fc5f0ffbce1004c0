"""A real `phishtree serve` on a free loopback port, for tests, benchmarks and pictures."""

import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


@contextmanager
def serving(*arguments, warm=True, **popen):
    """Gives a client for the server, whose `.process` is the server's and whose `.address` is its page's."""
    command = [sys.executable, "-m", "phishtree", "serve", "--port", "0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **popen) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            with httpx.Client(base_url=address, timeout=300, trust_env=False) as client:
                client.process, client.address = process, address
                wait_until(lambda: client.get("/health").json()["warm"] or not warm)
                yield client
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(20)
            finally:
                process.kill()
