"""Who may call a service, and how much they may send."""

import hmac
import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from shared.addresses import host_of, is_loopback
from shared.errors import Forbidden, HomecrewError, TooLarge, Unauthorized
from shared.pairing import KEY_HEADER
from shared.personas import Persona
from shared.settings import Settings
from shared.web.bodies import gathered, starting_with

OPERATOR = "operator"
MAX_BODY = 2 * 2**20
# The API's description and the dashboard's files hold no data, and a browser cannot send a token for them.
_OPEN_PAGES = ("/", "/docs", "/redoc", "/openapi.json")
_OPEN_FOLDERS = ("/static-offline-docs/", "/dashboard/")
# A web project on trial has no origin, and can send no token. The key in its path is what lets it in.
_TRYOUT = "/tryout/"


class Guard:
    """Checks Host, Origin and credentials, names the caller, and has the body read as JSON of bounded size."""

    def __init__(self, app: ASGIApp, settings: Settings, me: Persona, keys: Mapping[str, str]) -> None:
        self._app = app
        self._token = settings.token
        self._keys = keys
        self._me = me
        self._open_to_all = not settings.token and (is_loopback(settings.bind) or settings.container)
        # DNS rebinding needs a name, so a bare address is safe where callers must prove themselves anyway.
        self._any_address = not self._open_to_all and not is_loopback(settings.bind)
        self._listed = {_split(name)[0] for name in settings.allowed_hosts.replace(",", " ").split()}
        self._own_names = self._listed | {host_of(me.address)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        try:
            path = scope["path"]
            self._check_site(headers, any_origin=path.startswith(_TRYOUT))
            if path not in _OPEN_PAGES and not path.startswith((*_OPEN_FOLDERS, _TRYOUT)):
                scope.setdefault("state", {})["caller"] = self._caller(headers)
            if scope["method"] not in ("GET", "HEAD"):
                receive = await _buffered(headers, receive)
                others = [header for header in scope["headers"] if header[0] != b"content-type"]
                scope["headers"] = [*others, (b"content-type", b"application/json")]
        except HomecrewError as error:
            challenge = {"WWW-Authenticate": "Bearer"} if isinstance(error, Unauthorized) else None
            await JSONResponse({"error": str(error)}, error.status, challenge)(scope, receive, send)
            return
        await self._app(scope, receive, send)

    def _check_site(self, headers: Headers, *, any_origin: bool) -> None:
        host, port = _split(headers.get("host", "localhost"))
        if not (host in self._own_names or is_loopback(host) or (self._any_address and _is_address(host))):
            raise Forbidden("That Host is not this service's. To allow it, add it to HOMECREW_ALLOWED_HOSTS.")
        if not any_origin and (origin := headers.get("origin")) is not None:
            page, page_port = _split(origin)
            same_host = page == host or (is_loopback(page) and is_loopback(host))
            if not ((same_host and page_port == port) or page in self._listed):
                raise Forbidden("Pages of that Origin may not call. To allow it, use HOMECREW_ALLOWED_HOSTS.")

    def _caller(self, headers: Headers) -> str:
        if (offered := headers.get(KEY_HEADER)) is not None:
            for caller, key in self._keys.items():
                if _same(offered, key):
                    return caller
            raise Unauthorized(
                f"{self._me.id} does not know that key. Start the manager and the agent with the same "
                "HOMECREW_HOME and HOMECREW_ENCRYPT, or join them with `homecrew join`."
            )
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if self._open_to_all or (self._token and scheme.lower() == "bearer" and _same(token, self._token)):
            return OPERATOR
        raise Unauthorized("The token is missing or wrong. Send `Authorization: Bearer <HOMECREW_TOKEN>`.")


def _same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.strip().encode(), secret.encode())


def _split(address: str) -> tuple[str, int | None]:
    """The host and port of a URL or a Host header; a name that matches nothing if it is neither."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        return (parts.hostname if parts.hostname and parts.username is None else "?"), parts.port
    except ValueError:
        return "?", None


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


async def _buffered(headers: Headers, receive: Receive) -> Receive:
    too_large = TooLarge(f"The body is over {MAX_BODY // 2**20} MiB. Send less at a time.")
    if int(headers.get("content-length", 0)) > MAX_BODY:
        raise too_large
    whole = await gathered(receive, MAX_BODY)
    if len(whole["body"]) > MAX_BODY:
        raise too_large
    return starting_with(whole, receive)
