"""Request and response bodies. A request's body is held in memory, and only up to its limit."""

import asyncio
import json
from contextlib import ExitStack
from typing import Any

import orjson
from starlette.requests import Request
from starlette.responses import Response

from phishtree.phishing.urls.finding import may_hold_several
from phishtree.runtime.errors import InputError
from phishtree.web.limits import (
    MAX_JSON_BYTES,
    MAX_JSON_SECONDS,
    MAX_PROSE_CHARACTERS,
    MAX_UPLOAD_BYTES,
    MAX_UPLOAD_SECONDS,
    MAX_URLS,
    MIB,
    SMALL_BODY_BYTES,
    Refusal,
    Slots,
)

RETRY_SECONDS = 5


async def read_urls(request: Request, large_bodies: Slots) -> list[str]:
    body = await _read(request, MAX_JSON_BYTES, MAX_JSON_SECONDS, large_bodies)
    try:
        document = json.loads(body)
    except (ValueError, RecursionError) as error:
        if "content-encoding" in request.headers:
            raise Refusal(415, "send the JSON as it is, with no Content-Encoding") from None
        raise Refusal(400, f"the body is not JSON: {error}") from None
    urls = document.get("urls") if isinstance(document, dict) else None
    if not isinstance(urls, list):
        raise InputError('the body must be an object with a list of links: {"urls": ["example.com"]}')
    if len(urls) > MAX_URLS:
        raise Refusal(413, f"{len(urls):,} links are more than the {MAX_URLS:,} that one request may hold")
    for at, url in enumerate(urls):
        if not isinstance(url, str):
            raise InputError(f"urls[{at}] is not a string")
    if len(body) > MAX_PROSE_CHARACTERS and sum(map(len, filter(may_hold_several, urls))) > MAX_PROSE_CHARACTERS:
        raise Refusal(413, f"send more than {MAX_PROSE_CHARACTERS:,} characters of free text to /api/check/file")
    return urls


async def read_upload(request: Request) -> bytes:
    """The body is the file itself. Form parsers spill large files to disk, so forms are refused."""
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise Refusal(415, "send the file itself as the body, not a form: curl --data-binary @FILE")
    return await _read(request, MAX_UPLOAD_BYTES, MAX_UPLOAD_SECONDS)


async def _read(request: Request, limit: int, seconds: float, large_bodies: Slots | None = None) -> bytes:
    """A body takes a slot as it grows large, so that stalled clients hold little memory and keep out no small one."""
    too_large = Refusal(413, f"the body is larger than the {limit // MIB} MiB that are allowed")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        with ExitStack() as slot:
            async with asyncio.timeout(seconds):
                async for chunk in request.stream():  # A chunked body states no length.
                    if large_bodies and len(body) <= SMALL_BODY_BYTES < len(body) + len(chunk):
                        slot.enter_context(large_bodies.one())
                    body += chunk
                    if len(body) > limit:
                        raise too_large
        return bytes(body)
    except TimeoutError:
        raise Refusal(408, f"the body took more than {seconds} seconds to arrive") from None
    finally:
        body.clear()  # An error's traceback would keep it until the next collection of garbage.


def to_json(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # A lone surrogate, which only an escape can carry.
        return json.dumps(value).encode()


def json_response(body: bytes, status: int = 200) -> Response:
    return Response(body, status, media_type="application/json")


def refused(refusal: Refusal) -> Response:
    response = json_response(to_json({"detail": refusal.cause, **refusal.choices}), refusal.status)
    if refusal.status == 503:
        response.headers["retry-after"] = str(RETRY_SECONDS)
    return response
