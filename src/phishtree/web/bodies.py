"""Request and response bodies. A request's body is held in memory, and only up to its limit."""

import asyncio
import json
from typing import Any

import orjson
from starlette.requests import Request
from starlette.responses import Response

from phishtree.runtime.errors import InputError
from phishtree.web.limits import MAX_JSON_BYTES, MAX_UPLOAD_BYTES, MAX_UPLOAD_SECONDS, MAX_URLS, MIB, Refusal

RETRY_SECONDS = 5


async def read_urls(request: Request) -> list[str]:
    body = await _read(request, MAX_JSON_BYTES)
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
    return urls


async def read_upload(request: Request) -> bytes:
    """The body is the file itself. Form parsers spill large files to disk, so forms are refused."""
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise Refusal(415, "send the file itself as the body, not a form: curl --data-binary @FILE")
    try:
        async with asyncio.timeout(MAX_UPLOAD_SECONDS):
            return await _read(request, MAX_UPLOAD_BYTES)
    except TimeoutError:
        raise Refusal(408, f"the file took more than {MAX_UPLOAD_SECONDS} seconds to arrive") from None


async def _read(request: Request, limit: int) -> bytes:
    chunks = []
    size = 0
    if int(request.headers.get("content-length", 0)) <= limit:
        async for chunk in request.stream():  # A chunked body states no length.
            chunks.append(chunk)
            size += len(chunk)
            if size > limit:
                break
        else:
            return b"".join(chunks)
    raise Refusal(413, f"the body is larger than the {limit // MIB} MiB that are allowed")


def to_json(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # A lone surrogate, which only an escape can carry.
        return json.dumps(value).encode()


def json_response(body: bytes, status: int = 200) -> Response:
    return Response(body, status, media_type="application/json")


def refused(refusal: Refusal) -> Response:
    response = json_response(to_json({"detail": refusal.cause}), refusal.status)
    if refusal.status == 503:
        response.headers["retry-after"] = str(RETRY_SECONDS)
    return response
