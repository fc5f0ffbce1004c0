"""Connecting to a Dask scheduler, with one clear line for each way in which that fails."""

import logging
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from urllib.parse import urlsplit

from phishtree.runtime.errors import InputError, install_command
from phishtree.runtime.workers import using

CONNECT_SECONDS = 5


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Inside this block, forests grow on the Dask cluster whose scheduler is at `address`.

    They are the same forests as would grow here. With None, the work stays on this machine.
    """
    if address is None:
        yield
        return
    if find_spec("distributed") is None:
        raise InputError(f"a cluster needs Dask, which is not installed: {install_command('cluster')}")
    _require_scheduler(address)

    from distributed import Client

    from phishtree.cluster.tasks import DaskWorkers

    with ExitStack() as stack:
        # Dask logs tracebacks for the faults that it recovers from, and for those that are raised here.
        logger = logging.getLogger("distributed")
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:  # Whatever else listens there may answer with anything.
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise InputError(f"{address} does not answer as a Dask scheduler: {cause}") from None
        stack.callback(client.close)
        workers = DaskWorkers(client, address)
        workers.require_same_release()
        with using(workers):
            yield


def _require_scheduler(address: str) -> None:
    """Dask would keep retrying a closed port, and wait for ever on a silent one, such as its dashboard's."""
    scheme, host, port = _parts(address)
    try:
        connection = socket.create_connection((host, port), CONNECT_SECONDS)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot reach a cluster at {address}: {getattr(error, 'strerror', None) or error}") from None
    with connection, suppress(OSError):
        if scheme == "tls" or connection.recv(1):  # Unless it awaits a TLS handshake, a scheduler speaks first.
            return
    raise InputError(f"{address} does not answer as a Dask scheduler, whose port is usually 8786")


def _parts(address: str) -> tuple[str, str, int]:
    """Of Dask's other schemes, one would make it probe the internet to learn this machine's address."""
    with suppress(ValueError):
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        if parts.scheme in ("tcp", "tls") and parts.hostname and parts.port:
            return parts.scheme, parts.hostname, parts.port
    raise InputError(f"a cluster's address is tcp://HOST:PORT or tls://HOST:PORT, not {address!r}")
