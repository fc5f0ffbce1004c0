"""What every request passes through: who may ask, and what a browser may do with the answer."""

import ipaddress
import re
from collections.abc import Sequence
from functools import lru_cache

import can_ada
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from phishtree.runtime.errors import InputError
from phishtree.web.bodies import refused
from phishtree.web.limits import MAX_REQUESTS, Refusal, Slots

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-src 'self'; frame-ancestors 'self'"
)
_HEADERS = [
    (b"content-security-policy", POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]
_HOST = re.compile(rb"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]+)?")


class Guard:
    """Gives each request a slot, and refuses other sites' pages.

    On loopback, or once its public names are known, it refuses other hosts' names too, which DNS rebinding relies on.
    """

    def __init__(self, app: ASGIApp, loopback: bool, public_hosts: Sequence[str] = ()) -> None:
        self._app = app
        self._loopback = loopback
        self._public_names = {_name_of(host.encode()) for host in public_hosts}
        self._public_origins = {f"{scheme}://{host}".encode() for host in public_hosts for scheme in ("http", "https")}
        self._slots = Slots(MAX_REQUESTS, "requests")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        try:
            self._require_own_page(dict(scope["headers"]))
            with self._slots.one():
                await self._app(scope, receive, send_guarded)
        except Refusal as refusal:
            await refused(refusal)(scope, receive, send_guarded)

    def _require_own_page(self, headers: dict[bytes, bytes]) -> None:
        host = headers.get(b"host", b"").lower()
        origin = headers.get(b"origin")
        if (self._loopback or self._public_names) and not self._is_own_name(_name_of(host)):
            raise Refusal(400, "the Host header must be localhost, a loopback address or a name given by --public-host")
        if origin is not None and origin.lower() not in (b"http://" + host, b"https://" + host, *self._public_origins):
            raise Refusal(403, "the Origin header names another site; only this server's own page may call it")

    def _is_own_name(self, name: str) -> bool:
        if name == "localhost" or name in self._public_names:
            return True
        address = _address_of(name)
        return address is not None and (address.is_loopback or not self._loopback)


def public_host(text: str) -> str:
    """A name, with its port if it has one, as a browser would send it. It may be given as the page's address."""
    address = text if "://" in text else f"https://{text}"
    host = can_ada.parse(address).host if can_ada.can_parse(address) else ""
    if not _name_of(host.encode()):
        raise InputError(f"--public-host takes a host name, such as phishtree.example.com, not {text!r}")
    return host


def _name_of(host: bytes) -> str:
    match = _HOST.fullmatch(host)
    return (match[1] or match[2]).decode() if match else ""


@lru_cache(maxsize=16)
def _address_of(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
