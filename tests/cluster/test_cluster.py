"""Every cluster here is started by the tests, on loopback."""

import gzip
import os
import signal
import socket
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import messages
import numpy as np
import polars as pl
import pytest

from phishtree import ForestClassifier, InputError, on_cluster
from phishtree.cli.app import run
from phishtree.cluster import connection
from phishtree.runtime.workers import distributed_map
from phishtree.table.files import rows
from phishtree.table.files.writing import Destination

distributed = pytest.importorskip("distributed", reason="needs the cluster extra")

import dask  # noqa: E402

from phishtree.cluster import tasks  # noqa: E402

N_ROWS = 3000


def local_cluster(n_workers):
    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(
        host="127.0.0.1", n_workers=n_workers, threads_per_worker=1, processes=True, scheduler_kwargs=no_dashboard,
        dashboard_address=None, worker_dashboard_address=None, memory_limit=0,
    )  # fmt: skip


@pytest.fixture(scope="module")
def cluster():
    # By default a worker that is slow to restart is given up, and a dead one is called for 30 seconds.
    patience = {"distributed.deploy.lost-worker-timeout": "1h", "distributed.comm.timeouts.connect": "10s"}
    with dask.config.set(patience), local_cluster(2) as started:
        yield started


@pytest.fixture
def address(cluster):
    cluster.wait_for_workers(2, timeout=60)
    return cluster.scheduler_address


@pytest.fixture
def table(tmp_path, monkeypatch):
    """Files of many small chunks, and a forest for them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(rows, "BATCH_CHARACTERS", 4000)
    random = np.random.default_rng(0)
    size, colour = random.normal(size=N_ROWS).round(3), random.choice(["red", "green", "a, b"], N_ROWS)
    kind = np.where(size + (colour == "red") + random.normal(size=N_ROWS) > 0, "yes", "no")
    frame = pl.DataFrame({"id": np.arange(N_ROWS), "size": size, "colour": colour, "kind": kind})
    frame.write_csv("a.csv")
    odd = frame.with_columns(
        pl.col("id") + N_ROWS, pl.col("colour").replace("green", "blue"), note=pl.lit('=two\n"lines"')
    )
    odd[:, ::-1].write_csv("b.csv", separator=";")
    frame.with_columns(pl.col("id") + 2 * N_ROWS).write_parquet("c.parquet")
    lines = "".join(f"{3 * N_ROWS + at},{size[at]},red\n" for at in range(N_ROWS))
    Path("d.arff").write_text(
        f"@relation d\n@attribute id integer\n@attribute size real\n@attribute colour {{red}}\n@data\n{lines}"
    )
    assert run(["train", "a.csv", "-o", "m.json", "--algorithm", "forest", "--trees", "5", "--folds", "0"]) == 0
    links = (f"http://{('example.com', 'paypa1-login.example', '[')[at % 3]}/{at}" for at in range(N_ROWS))
    pl.DataFrame({"id": np.arange(N_ROWS), "url": list(links)}).write_csv("links.csv")
    Path("links.txt").write_text("http://example.org/\n\nhttp://192.0.2.1/login\n")
    Path("inbox").write_bytes(messages.mailbox(messages.message(html="<a href=http://a.com>paypal.com</a>")))
    return frame


def outcome(command, capsys, *more):
    """All that a user sees of a run, less its progress. The output file is taken away."""
    capsys.readouterr()
    status, (out, remarks) = run([*command.split(), *more]), capsys.readouterr()
    written = {path.name: path.read_bytes() for path in Path().glob("out.*")}
    for name in written:
        Path(name).unlink()
    assert not list(Path().glob(".*.part"))
    return status, out, [line for line in remarks.splitlines() if "compiling" not in line], written


@pytest.mark.parametrize(
    "command",
    [
        "predict m.json a.csv b.csv c.parquet d.arff --every-class",
        "predict m.json b.csv a.csv -o out.tsv.gz",
        "check -f links.csv -f links.txt --fail-on invalid",
        "check -f links.txt -f links.csv -o out.json",
        "check -f inbox -f links.csv --by domain",
        "train a.csv -o out.json --algorithm forest --trees 7 --folds 3 --json",
        "train a.csv -o out.json --algorithm forest --trees 1 --folds 0",
        "train a.csv -o out.json --target size --json",
    ],
)
def test_a_cluster_gives_what_one_process_does(table, cluster, address, capsys, command):
    alone, before = outcome(command, capsys), cluster.scheduler.n_tasks
    assert alone[0] == ("--fail-on" in command)
    assert outcome(command, capsys, "--cluster", address) == alone
    assert cluster.scheduler.n_tasks > before


def test_parquet_output_is_the_same_table(table, address):
    command = ["predict", "m.json", "a.csv", "c.parquet", "b.csv", "-o"]
    assert run([*command, "one.parquet"]) == run([*command, "many.parquet", "--cluster", address]) == 0
    assert pl.read_parquet("many.parquet").equals(pl.read_parquet("one.parquet"))


def test_the_first_bad_row_is_the_one_named_and_nothing_is_written(table, address, capsys):
    text = Path("a.csv").read_text()
    Path("bad.csv.gz").write_bytes(gzip.compress(f"{text}1,big,red,no\n{text[20:6000]}".encode())[:-8])
    command = "predict m.json a.csv bad.csv.gz -o out.csv"
    assert outcome(command, capsys, "--cluster", address) == outcome(command, capsys)
    Path("bad.csv").write_text(f'{text}1,big,red,no\n{text[20:]}"')
    command = "predict m.json bad.csv -o out.csv"
    status, _, (message,), written = outcome(command, capsys, "--cluster", address)
    assert status == 2 and f"line {N_ROWS + 2}: 'big'" in message and not written


def test_a_weighted_forest_from_python(table, cluster, address):
    X, y, weights = table["size", "colour"], table["kind"], np.arange(N_ROWS) % 3
    alone, before = ForestClassifier(n_estimators=5).fit(X, y, weights), cluster.scheduler.n_tasks
    with on_cluster(address):
        spread_out = ForestClassifier(n_estimators=5).fit(X, y, weights)
    assert cluster.scheduler.n_tasks == before + 3  # The table, and a batch of trees for each worker.
    assert np.array_equal(spread_out.predict_proba(X), alone.predict_proba(X))


def test_reading_stays_a_few_chunks_ahead(address):
    read = []
    with on_cluster(address):
        for done, result in enumerate(distributed_map(partial(pow, 2), (read.append(n) or n for n in range(40)))):
            assert result == 2**done and len(read) - done <= 2 * tasks.ITEMS_PER_THREAD
    assert len(read) == 40


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize(
    ("command", "n_killed"), [("predict m.json a.csv b.csv -o out.csv", 1), ("check -f links.csv -o out.csv", 2)]
)
def test_killed_workers_lose_and_double_no_row(table, cluster, address, capsys, monkeypatch, command, n_killed):
    """With both dead, no copy of the model is left on any worker."""
    alone, write, seen = outcome(command, capsys), Destination.write, {}

    def killing(parts):
        for number, part in enumerate(parts):
            if number == 3:
                seen["lost"] = kill_workers(cluster, n_killed)
            yield part
            seen["last"] = number

    monkeypatch.setattr(Destination, "write", lambda self, parts: write(self, killing(parts)))
    status, _, remarks, written = outcome(command, capsys, "--cluster", address)
    assert seen["lost"] and seen["last"] > 15
    assert (status, remarks, written) == (0, alone[2], alone[3])
    ids = pl.read_csv(written["out.csv"])["id"].to_list()
    assert ids == list(range(N_ROWS * (2 if "b.csv" in command else 1)))


def kill_workers(cluster, n_killed):
    """Kill the workers that hold the most results, and give the chunks that are lost with them."""
    scheduler = cluster.scheduler
    wait_until(lambda: not any(worker.processing for worker in list(scheduler.workers.values())))
    nannies = sorted(cluster.workers.values(), key=lambda nanny: -len(scheduler.workers[nanny.worker_address].has_what))
    victims = {nanny.pid: scheduler.workers[nanny.worker_address] for nanny in nannies[:n_killed]}
    lost = [task.key for worker in victims.values() for task in worker.has_what if isinstance(task.key, tuple)]
    for pid in victims:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not any(worker.address in scheduler.workers for worker in victims.values()))
    return lost


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_worker_that_dies_inside_a_task(address, tmp_path):
    """The second item kills the worker that runs it, the first time."""
    mark = tmp_path / "died"
    dies_once = f"import os; p = {str(mark)!r}; os.path.exists(p) or (open(p, 'w'), os.kill(os.getpid(), 9))"
    with on_cluster(address):
        results = list(distributed_map(eval, ["0", f"exec({dies_once!r}) or 1", *map(str, range(2, 20))]))
    assert mark.exists() and results == list(range(20))


def test_a_worker_of_another_release(address, monkeypatch):
    monkeypatch.setattr(tasks, "__version__", "0.0.1")
    with pytest.raises(InputError, match=r"install phishtree 0\.0\.1 on every worker"), on_cluster(address):
        pass


def test_a_cluster_with_no_workers(monkeypatch):
    monkeypatch.setattr(tasks, "NO_WORKER_SECONDS", 0.2)
    with local_cluster(0) as empty, pytest.raises(InputError, match="no workers"), on_cluster(empty.scheduler_address):
        pass


def test_a_scheduler_that_goes_away():
    with local_cluster(1) as doomed, on_cluster(doomed.scheduler_address):
        results = distributed_map(abs, range(100))
        assert next(results) == 0
        doomed.close()
        with pytest.raises(InputError, match="lost the connection"):
            list(results)


def test_the_client_connects_to_the_scheduler_alone(table, address):
    script = (
        "import sys; from phishtree.cli.app import run; seen = set()\n"
        "sys.addaudithook(lambda event, args: event in ('socket.connect', 'socket.sendto') and seen.add(args[1]))\n"
        f"print(run(['predict', 'm.json', 'a.csv', '-o', 'out.csv', '--cluster', {address!r}]), *seen)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == f"0 ('127.0.0.1', {address.rpartition(':')[2]})\n" and "Warning" not in done.stderr


@pytest.mark.parametrize("command", ["predict m.json a.csv", "check -f links.txt", "train a.csv"])
def test_a_closed_port(table, capsys, command):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        status, out, (message,), written = outcome(f"{command} -o out.csv --cluster {address}", capsys)
    assert (status, out, written) == (2, "", {}) and f"cannot reach a cluster at {address}" in message


def test_a_listener_that_is_no_scheduler(monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match="does not answer as a Dask scheduler"), on_cluster(address):
            pass


@pytest.mark.parametrize("bad", ["", "127.0.0.1", "127.0.0.1:port", "127.0.0.1:99999", "inproc://127.0.0.1:1"])
def test_a_bad_address(bad):
    with pytest.raises(InputError, match="tcp://HOST:PORT"), on_cluster(bad):
        pass


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"pip install .*distributed"), on_cluster("127.0.0.1:1"):
        pass
