"""`phishtree serve` under load on loopback: request rates as ratios, then errors and memory over a long run.

    python benchmarks/web.py [--requests 100000] [--clients 32] [--rounds 5]

The client is a few lines of asyncio with its requests made beforehand, so that the server is what is measured.
No link is sent twice. Each rate is the median of rounds in which the things compared take turns.
"""

import argparse
import asyncio
import random
import re
import statistics
import sys
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import orjson
import psutil
import uvloop

from phishtree import check_many

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from serving import serving

BATCH, BATCHES_A_ROUND = 1000, 20
SHARE_A_ROUND, STAGES = 20, 5
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
WORDS = ["account", "news", "paypal", "garden", "login", "shop", "secure", "docs", "photo", "verify", "travel", "mail"]


def made_up_links() -> Iterator[str]:
    choose = random.Random(0).choice
    for number in count():
        host = f"{choose(['www', *WORDS])}.{choose(WORDS)}{choose(['', '-'])}{choose(WORDS)}.{choose(['com', 'top'])}"
        yield f"https://{host}/{choose(WORDS)}/{choose(WORDS)}{choose(['', '.php', '.html'])}?id={number}"


def check_request(urls: list[str]) -> bytes:
    body = orjson.dumps({"urls": urls})
    head = (
        f"POST /api/check HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    )
    return head.encode() + b"\r\n\r\n" + body


def send(port: int, requests: list[bytes], clients: int) -> tuple[float, list[bytes]]:
    """Requests a second, and the body of each answer; an empty one where the status was not 200."""
    answers, waiting = [b""] * len(requests), enumerate(requests)

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=1 << 20)
        for at, request in waiting:
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            answers[at] = body if head.startswith(b"HTTP/1.1 200") else b""
        writer.close()

    async def everyone() -> None:
        await asyncio.wait_for(asyncio.gather(*(client() for _ in range(clients))), 120)

    start = time.perf_counter()
    uvloop.run(everyone())
    return len(requests) / (time.perf_counter() - start), answers


def rate(port: int, requests: list[bytes], clients: int) -> float:
    per_second, answers = send(port, requests, clients)
    assert all(answers), "a request failed"
    return per_second


def report(title: str, peer: str, pairs: list[tuple[float, float]]) -> None:
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    ratio = statistics.median(one / other for one, other in pairs)
    print(f"{title:<28}{ours:>9,.0f} links/s   {peer:<11}{theirs:>9,.0f}/s   ratio {ratio:.2f}")


def singles(port: int, links: Iterator[str], n: int, clients: int) -> tuple[float, float]:
    requests = [check_request([url]) for url in islice(links, n)]
    return rate(port, requests, clients), rate(port, [HEALTH] * n, clients)


def batches(port: int, links: Iterator[str]) -> tuple[float, float]:
    lists = [list(islice(links, BATCH)) for _ in range(BATCHES_A_ROUND)]
    start = time.perf_counter()
    for urls in lists:
        check_many(urls)
    direct = len(lists) * BATCH / (time.perf_counter() - start)
    return BATCH * rate(port, list(map(check_request, lists)), 1), direct


def endure(port: int, server: psutil.Process, links: Iterator[str], n: int, clients: int) -> None:
    """An answer counts as an error unless it is exactly what `check_many` gives for that request's link."""
    errors, memory = 0, [server.memory_info().rss]
    for _ in range(STAGES):
        urls = list(islice(links, n // STAGES))
        _, answers = send(port, [check_request([url]) for url in urls], clients)
        expected = (orjson.dumps([result.to_dict()]) for result in check_many(urls))
        errors += sum(answer != right for answer, right in zip(answers, expected, strict=True))
        memory.append(server.memory_info().rss)
    print(f"{n:,} requests from {clients} clients: {errors} errors")
    print("server memory, MiB:", " -> ".join(f"{size / 2**20:.1f}" for size in memory), end="   ")
    print(f"ratio {memory[-1] / memory[0]:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    links, n, rounds = made_up_links(), options.requests // SHARE_A_ROUND, range(options.rounds)
    check_many(islice(links, BATCH))
    with serving() as server:
        port = server.base_url.port
        for clients in (options.clients, 1):
            report(f"one link, clients: {clients}", "health", [singles(port, links, n, clients) for _ in rounds])
        endure(port, psutil.Process(server.process.pid), links, options.requests, options.clients)
        report(f"batches of {BATCH:,}, one client", "check_many", [batches(port, links) for _ in rounds])


if __name__ == "__main__":
    main()
