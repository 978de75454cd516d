"""The manager's HTTP API, as the commands use it."""

import asyncio
import json
import urllib.error
import urllib.request
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager
from http.client import HTTPException
from typing import Any, Self

import httpx

from shared.errors import Conflict, Unavailable, error_for
from shared.http import CONNECT_TIMEOUT, bearer, error_text, lines_of, tls_context
from shared.personas import Persona, Team
from shared.settings import Settings

_STATUS_SECONDS = 15


class NotRunning(Unavailable):
    pass


def team_status(settings: Settings, manager: Persona) -> dict[str, Any]:
    """Through the standard library, since setting up an httpx client would take a sixth of `homecrew status`."""
    stranger = Conflict(
        f"Port {manager.port} is taken by something that does not answer as Homecrew. "
        f"Free it, or set {manager.port_setting}."
    )
    opener = urllib.request.OpenerDirector()  # Bare, so that it follows no proxy and no redirect.
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler(context=tls_context()))
    request = urllib.request.Request(f"{manager.address}/status", headers=bearer(settings.token))
    try:
        with opener.open(request, timeout=_STATUS_SECONDS) as answer:
            response = httpx.Response(answer.status, content=answer.read())
        body = response.json()
    except urllib.error.URLError as error:
        raise NotRunning(f"No team runs at {manager.address}. Start it with `homecrew up`.") from error
    except (OSError, HTTPException, ValueError) as error:
        raise stranger from error
    if response.status_code in (401, 403, 500, 503):
        raise error_for(response.status_code, error_text(response))
    if not isinstance(body, dict) or "agents" not in body:
        raise stranger
    home = body["manager"]["home"]
    if "HOMECREW_HOME" in settings.environ and home != str(settings.home) and not manager.url:
        raise Conflict(
            f"The team at {manager.address} has its home in {home}, and HOMECREW_HOME is {settings.home}. "
            "Stop that team, give this one other ports, or unset HOMECREW_HOME if you mean that one."
        )
    return body


class Api:
    def __init__(self, http: httpx.AsyncClient, settings: Settings, team: Team) -> None:
        self._http = http
        self.settings = settings
        self.team = team

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings, team: Team) -> AsyncIterator[Self]:
        async with httpx.AsyncClient(
            base_url=team.manager.address,
            headers=bearer(settings.token),
            timeout=httpx.Timeout(None, connect=CONNECT_TIMEOUT),
            trust_env=False,
            verify=tls_context(),
        ) as http:
            yield cls(http, settings, team)

    async def get(self, path: str, **query: Any) -> Any:
        return await self.call("GET", path, None, **query)

    async def post(self, path: str, body: object = None, **query: Any) -> Any:
        return await self.call("POST", path, body, **query)

    async def call(self, method: str, path: str, body: object, **query: Any) -> Any:
        async with self._answer(method, path, body, query) as response:
            await response.aread()
        return (
            response.json()
            if "json" in response.headers.get("content-type", "") and response.content
            else response.text
        )

    async def download(self, path: str, write: Callable[[bytes], object]) -> None:
        async with self._answer("GET", path, None, {}) as response:
            async for piece in response.aiter_bytes():
                write(piece)

    async def status(self) -> dict[str, Any]:
        return await asyncio.to_thread(team_status, self.settings, self.team.manager)

    async def is_serving(self, agent: Persona) -> bool:
        try:
            response = await self._http.get(f"{agent.address}/status", timeout=2)
            return bool(response.json()["agent"] == agent.id)
        except httpx.HTTPError, ValueError, LookupError, TypeError:
            return False

    async def events(self, path: str, body: object = None, **query: Any) -> AsyncGenerator[dict[str, Any]]:
        """The data of each server-sent event."""
        async with self._answer("GET" if body is None else "POST", path, body, query) as response:
            async for line in lines_of(response, None, None):
                if line.startswith(b"data:"):
                    yield json.loads(line[5:])

    @asynccontextmanager
    async def _answer(
        self, method: str, path: str, body: object, query: dict[str, Any]
    ) -> AsyncIterator[httpx.Response]:
        """A successful answer, with its body still to be read."""
        given = {name: value for name, value in query.items() if value is not None}
        content = None if body is None else json.dumps(body)
        try:
            async with self._http.stream(method, path, content=content, params=given) as response:
                if response.is_error:
                    await response.aread()
                    raise error_for(response.status_code, error_text(response))
                yield response
        except httpx.HTTPError as error:
            address = self.team.manager.address
            raise Unavailable(f"Lost the manager at {address}. See `homecrew status`.") from error
