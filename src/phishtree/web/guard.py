"""What every request passes through: who may ask, and what a browser may do with the answer."""

import ipaddress
import re
from functools import lru_cache

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from phishtree.web.bodies import refused
from phishtree.web.limits import Refusal

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]
_HOST = re.compile(rb"(?:\[([0-9a-f:.]+)\]|([a-z0-9.]+))(?::[0-9]+)?")


class Guard:
    """Refuses other sites' pages. On loopback it refuses other hosts' names too, which DNS rebinding relies on."""

    def __init__(self, app: ASGIApp, loopback: bool) -> None:
        self._app = app
        self._loopback = loopback

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        refusal = self._refusal(dict(scope["headers"])) if scope["type"] == "http" else None
        respond = refused(refusal) if refusal else self._app
        await respond(scope, receive, send_guarded)

    def _refusal(self, headers: dict[bytes, bytes]) -> Refusal | None:
        host = headers.get(b"host", b"").lower()
        origin = headers.get(b"origin")
        if self._loopback and not _names_loopback(host):
            return Refusal(400, "the Host header must be localhost or a loopback address")
        if origin is not None and origin.lower() not in (b"http://" + host, b"https://" + host):
            return Refusal(403, "the Origin header names another site; only this server's own page may call it")
        return None


@lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    match = _HOST.fullmatch(host)
    name = (match[1] or match[2]).decode() if match else ""
    try:
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
