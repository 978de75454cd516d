"""The HTTP client for the team's own traffic."""

import asyncio
import math
import ssl
from collections.abc import AsyncGenerator, Mapping
from functools import lru_cache

import httpx

CONNECT_TIMEOUT = 5


def local_client() -> httpx.AsyncClient:
    """A client that ignores the environment's proxies. Callers set their own deadlines."""
    from shared.transport import Transport  # Slow to import, and the command line seldom needs it.

    # Idle connections close before a server's usual five seconds, so none is reused as it is being dropped.
    limits = httpx.Limits(max_connections=None, keepalive_expiry=4)
    return httpx.AsyncClient(
        transport=Transport(limits=limits, verify=tls_context()),
        timeout=httpx.Timeout(None, connect=CONNECT_TIMEOUT),
        trust_env=False,
    )


def tls_context() -> ssl.SSLContext:
    import truststore

    # The system's own certificates, read only once an https address is used.
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def request_for(method: str, url: str, json: str | bytes | None, headers: Mapping[str, str]) -> httpx.Request:
    """For the calls on a message's path. A client's `build_request` takes several times as long."""
    from opentelemetry.propagate import inject  # The command line seldom needs it.

    inject(headers := {"content-type": "application/json", **headers})
    timeout = {"connect": CONNECT_TIMEOUT}
    return httpx.Request(method, _parsed(url), content=json, headers=headers, extensions={"timeout": timeout})


_parsed = lru_cache(maxsize=256)(httpx.URL)


def bearer(secret: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {secret}"} if secret else {}


def error_text(response: httpx.Response) -> str:
    """The `error` of a failed answer whose body has been read."""
    try:
        return str(response.json()["error"])
    except ValueError, KeyError, TypeError:
        return f"HTTP {response.status_code}"


async def lines_of(
    response: httpx.Response, first: float | None, later: float | None, longest: float = math.inf
) -> AsyncGenerator[bytes]:
    """The lines of a stream, raising TimeoutError after `first`, then `later`, seconds of silence.

    httpx's own `aiter_lines` also breaks at characters that JSON leaves inside its strings.
    """
    pieces, rest, patience = response.aiter_bytes(), b"", first
    while True:
        async with asyncio.timeout(patience):
            piece = await anext(pieces, b"")
        *whole, rest = (rest + (piece or b"\n")).split(b"\n")
        for line in filter(bytes.strip, whole):
            yield line
        if len(rest) > longest:
            raise httpx.DecodingError(f"A line is over {longest} bytes.")
        if not piece:
            return
        patience = later
