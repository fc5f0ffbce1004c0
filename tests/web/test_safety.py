import asyncio
import gzip
import io
import socket
import zipfile
from collections import Counter
from contextlib import closing
from functools import partial

import httpx
import polars as pl
import pytest
import uvicorn
from uvicorn.server import ServerState

from phishtree.phishing.urls.checking import detector_of
from phishtree.web import bodies, checker, limits
from phishtree.web.app import create_app
from phishtree.web.connections import TimedProtocol


def refusal(answer):
    return answer.status_code, answer.json()["detail"]


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9000", "127.0.0.1:1", "[::1]:8000"])
def test_loopback_names_are_served_on_any_port(server, host):
    assert server.get("/health", headers={"host": host, "origin": f"http://{host}"}).status_code == 200


@pytest.mark.parametrize("host", ["evil.example", "localhost.evil.example", "127.0.0.1.example", "a@localhost", ""])
def test_a_foreign_host_is_refused(server, host):
    status, cause = refusal(server.get("/", headers={"host": host}))
    assert status == 400 and "Host" in cause


@pytest.mark.parametrize("origin", ["http://evil.example", "null", "http://127.0.0.1:1", "{}.evil.example", ""])
def test_a_foreign_origin_is_refused(server, origin):
    answer = server.post("/api/check", json={"urls": []}, headers={"origin": origin.format(server.address)})
    assert answer.status_code == 403 and "Origin" in answer.json()["detail"]


def test_beyond_loopback_any_host_is_served_but_no_foreign_origin():
    client = httpx.AsyncClient(transport=httpx.ASGITransport(create_app(detector_of(None), loopback=False)))
    for origin, status in [("https://team.example", 200), ("https://evil.example", 403)]:
        assert asyncio.run(client.get("http://team.example/health", headers={"origin": origin})).status_code == status


@pytest.mark.parametrize("path", ["/", "/docs", "/static/page.js", "/health", "/nothing", "/static/%2e%2e/app.py"])
def test_every_answer_carries_the_policy(server, path):
    answer = server.get(path)
    policy = answer.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy and "http" not in policy
    assert answer.status_code == (404 if path.endswith(("nothing", ".py")) else 200)


@pytest.mark.parametrize(
    ("path", "limit"), [("/api/check", limits.MAX_JSON_BYTES), ("/api/train", limits.MAX_UPLOAD_BYTES)]
)
def test_a_large_body_is_refused_whether_chunked_or_only_announced(server, path, limit):
    chunks = (b" " * limits.MIB for _ in range(limit // limits.MIB + 1))
    status, cause = refusal(server.post(path, content=chunks))
    assert status == 413 and f"{limit // limits.MIB} MiB" in cause
    with socket.create_connection(("127.0.0.1", server.base_url.port), timeout=30) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {limit + 1}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


def local_client(**options):
    app = create_app(detector_of(None), **options)
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")


@pytest.mark.parametrize("loopback", [True, False])
@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("soc-tools.example", "https://soc-tools.example", 200),
        ("127.0.0.1:8000", "https://soc-tools.example", 200),
        ("soc-tools.example", "https://evil.example", 403),
        ("evil.example", "http://evil.example", 400),
    ],
)
def test_a_public_name_is_served_and_no_other(loopback, host, origin, status):
    client = local_client(loopback=loopback, public_hosts=["soc-tools.example"])
    assert asyncio.run(client.get("/health", headers={"host": host, "origin": origin})).status_code == status


def test_stalled_bodies_are_few_and_brief_and_keep_out_no_small_check(monkeypatch):
    monkeypatch.setattr(bodies, "MAX_JSON_SECONDS", 2)

    async def stalled():
        yield b" " * limits.MIB
        await asyncio.sleep(60)

    async def scene():
        client = local_client()
        requests = [client.post("/api/check", content=stalled()) for _ in range(100)]
        answers = await asyncio.gather(*requests, client.post("/api/check", json={"urls": ["a.example"]}))
        return Counter(answer.status_code for answer in answers)

    assert asyncio.run(scene()) == {408: limits.MAX_LARGE_BODIES, 503: 100 - limits.MAX_LARGE_BODIES, 200: 1}


def test_a_client_that_never_finishes_its_headers_is_dropped(monkeypatch):
    monkeypatch.setattr(limits, "MAX_IDLE_SECONDS", 0.2)

    async def scene():
        config = uvicorn.Config(create_app(detector_of(None)), log_config=None)
        protocol = partial(TimedProtocol, config, ServerState(), {})
        async with await asyncio.get_running_loop().create_server(protocol, "127.0.0.1", 0) as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            with closing(writer):
                writer.write(b"POST /api/check HTTP/1.1\r\nHost: loc")
                return await asyncio.wait_for(reader.read(), 30)

    assert asyncio.run(scene()) == b""


def test_health_fails_for_as_long_as_checks_do(monkeypatch):
    warmed = checker.Checker(detector_of(None))
    warmed.warm.set()
    monkeypatch.setattr("phishtree.web.app.Checker", lambda _: warmed)

    async def scene():
        client = local_client()
        with monkeypatch.context() as broken:
            broken.setattr(checker, "check_many", lambda *_: 1 / 0)
            assert (await client.post("/api/check", json={"urls": ["a.example"] * 99})).status_code == 500
            failing = await client.get("/health")
        return failing.status_code, failing.json()["status"], (await client.get("/health")).json()["status"]

    assert asyncio.run(scene()) == (503, "failing", "ok")


def packed_large(kind):
    out, count = io.BytesIO(), limits.MAX_UNPACKED_BYTES // limits.MIB + 1
    if kind == "gzip":
        return gzip.compress(b"a" * limits.MIB) * count
    if kind == "parquet":
        pl.select(url=pl.repeat("a.example", count), note=pl.repeat("a" * limits.MIB, count)).write_parquet(out)
    else:
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("xl/sheet", b"a" * limits.MIB * count)
    return out.getvalue()


@pytest.mark.parametrize(
    ("path", "kind"),
    [("train", "gzip"), ("columns", "zip"), ("check/file", "gzip"), ("check/file", "parquet")],
)
def test_a_small_file_that_unpacks_large_is_refused(server, path, kind):
    status, cause = refusal(server.post(f"/api/{path}", content=packed_large(kind)))
    assert status == 413 and "unpacks" in cause


def test_links_are_limited(server):
    urls = ["a.example"] * limits.MAX_URLS
    assert len(server.post("/api/check", json={"urls": urls}).json()) == limits.MAX_URLS
    status, cause = refusal(server.post("/api/check", json={"urls": [*urls, "b.example"]}))
    assert status == 413 and f"{limits.MAX_URLS:,}" in cause
    status, cause = refusal(server.post("/api/check/file", content=b"a.example\n" * (limits.MAX_FILE_LINKS + 1)))
    assert status == 413 and f"{limits.MAX_FILE_LINKS:,}" in cause


def test_cells_are_limited(server):
    table = b"a,b,c,d,e,f,g,h,i,j\n" + b"1,2,3,4,5,6,7,8,9,0\n" * (limits.MAX_CELLS // 10 + 1)
    status, cause = refusal(server.post("/api/train", content=table))
    assert status == 422 and f"{limits.MAX_CELLS:,} cells" in cause


def test_forms_and_compressed_json_are_told_what_to_send(server):
    assert server.post("/api/train", files={"file": b"a,b\n1,2\n"}).status_code == 415
    packed = gzip.compress(b'{"urls": []}')
    assert server.post("/api/check", content=packed, headers={"content-encoding": "gzip"}).status_code == 415
