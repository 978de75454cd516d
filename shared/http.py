"""The HTTP client for the team's own traffic."""

import ssl

import httpx

CONNECT_TIMEOUT = 5


def local_client() -> httpx.AsyncClient:
    """A client that ignores the environment's proxies. Callers set their own deadlines."""
    from httpx_aiohttp import AiohttpTransport  # Slow to import, and the command line seldom needs it.

    # Idle connections close before a server's usual five seconds, so none is reused as it is being dropped.
    limits = httpx.Limits(max_connections=None, keepalive_expiry=4)
    return httpx.AsyncClient(
        transport=AiohttpTransport(limits=limits, verify=_tls()),
        timeout=httpx.Timeout(None, connect=CONNECT_TIMEOUT),
        trust_env=False,
    )


def _tls() -> ssl.SSLContext:
    import truststore

    # The system's own certificates, read only once an https address is used.
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def bearer(secret: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {secret}"} if secret else {}


def error_text(response: httpx.Response) -> str:
    """The `error` of a failed answer whose body has been read."""
    try:
        return str(response.json()["error"])
    except (ValueError, KeyError, TypeError):
        return f"HTTP {response.status_code}"
