"""Listen, and serve until stopped."""

import gc
import ipaddress
import socket
import sys
from collections.abc import Sequence

import uvicorn

from phishtree.phishing.urls.detector import Detector
from phishtree.runtime.errors import InputError
from phishtree.web.app import create_app
from phishtree.web.connections import TimedProtocol
from phishtree.web.guard import public_host

BACKLOG = 2048
SHUTDOWN_SECONDS = 1
# With Python's default threshold, the garbage collector scans a batch's results many times over. With the command
# line's, garbage would pile up in a long-running server.
GC_THRESHOLD = 20_000


def run_server(host: str, port: int, detector: Detector, public_hosts: Sequence[str] = ()) -> None:
    public_hosts = list(map(public_host, public_hosts))
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        loopback = ipaddress.ip_address(address).is_loopback
        config = uvicorn.Config(
            create_app(detector, loopback, public_hosts),
            http=TimedProtocol,
            log_level="warning",
            access_log=False,
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        if not loopback:
            print("phishtree: anyone who can reach this address can use the server; it has no login", file=sys.stderr)
        shown = f"[{address}]" if ":" in address else address
        print(f"Serving on http://{shown}:{port} (Ctrl-C stops it)", flush=True)
        gc.freeze()
        gc.set_threshold(GC_THRESHOLD)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    """Bound here rather than by Uvicorn, so that a failure is one line, and port 0 can be reported."""
    if not host:  # To the system this means every address, but it is more often an unset variable.
        raise InputError("--host is empty; name an address, such as 127.0.0.1")
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=BACKLOG
        )
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(f"cannot listen on {host} port {port}: {cause}; see --host and --port") from None
