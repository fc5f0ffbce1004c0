import io
import json
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from shared_data import UCI, needs_shared

from phishtree import InputError
from phishtree.cli.app import run
from phishtree.phishing.uci import download


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache, and a port that refuses connections in place of the real address."""
    monkeypatch.setattr(download, "platformdirs", SimpleNamespace(user_cache_path=lambda name: tmp_path / name))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv(download.MIRROR_VARIABLE, f"http://127.0.0.1:{closed.getsockname()[1]}/table.zip")
        yield tmp_path / "phishtree"


@pytest.fixture
def server(cache, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = 0, 200, b""
        monkeypatch.setenv(download.MIRROR_VARIABLE, f"http://127.0.0.1:{server.server_port}/table.zip")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def table():
    return (UCI / "phishing-websites.arff").read_bytes()


def zipped(data, name=download.MEMBER):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return buffer.getvalue()


def test_offline_it_says_how_to_pass_the_file(cache, capsys):
    assert run(["study"]) == 2
    out, message = capsys.readouterr()
    assert not out and "refused" in message and 'phishtree study "Training Dataset.arff"' in message
    assert not cache.exists()


@needs_shared
def test_the_study_downloads_once(server, table, capsys):
    server.body = zipped(table)
    assert run(["study", "--json", "--no-ensembles"]) == 0
    out, remarks = capsys.readouterr()
    assert len(json.loads(out)) == 22 and "Downloading" in remarks and "11,055 rows" in remarks
    assert download.cached_table().read_bytes() == table and server.requests == 1


@needs_shared
def test_a_damaged_cache_is_fetched_again_whatever_the_line_endings(server, table):
    served = b"\r\n".join(table.splitlines())
    server.body = zipped(served)
    download.cached_table().write_bytes(table[:5000])
    assert download.cached_table().read_bytes() == served and server.requests == 2


@needs_shared
def test_one_changed_label_is_refused(server, table, cache):
    rows, _, label = table.rstrip().rpartition(b",")
    server.body = zipped(rows + b",%d" % -int(label))
    with pytest.raises(InputError, match="not the published"):
        download.cached_table()
    assert not cache.exists()


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (404, b"", "Not Found"),
        (200, b"<html>Sign in to this network</html>", "not a zip"),
        (200, zipped(b"a,b\n1,2\n")[:-9], "not a zip"),
        (200, zipped(b"", "other.arff"), "has no Training"),
        (200, zipped(b""), "not the published"),
        (200, zipped(bytes(download.MAX_BYTES + 1)), "larger than"),
    ],
    ids=["missing", "page", "cut short", "other file", "empty", "huge"],
)
def test_a_bad_download_names_its_cause_and_is_not_kept(server, cache, status, body, cause):
    server.status, server.body = status, body
    with pytest.raises(InputError, match=cause):
        download.cached_table()
    assert not cache.exists()
