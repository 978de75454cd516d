"""The manager's line to one agent."""

import asyncio
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel

from shared.errors import Failed, HomecrewError, TimedOut, Unavailable, error_for
from shared.http import error_text, lines_of
from shared.messages import Delivery, Reply, Wire
from shared.models.chat import ModelFacts, OnText
from shared.pairing import KEY_HEADER
from shared.personas import Persona
from shared.standing import AgentStatus, SyncAnswer, SyncRequest

Shape = TypeVar("Shape", bound=BaseModel)
QUICK_SECONDS = 2
_FRESH_SECONDS = 30


class Link:
    def __init__(self, agent: Persona, http: httpx.AsyncClient, key: str, patience: float) -> None:
        self._agent = agent
        self._http = http
        self._headers = {KEY_HEADER: key, "content-type": "application/json"}
        self._patience = patience
        self._facts: tuple[ModelFacts, float] | None = None

    async def reply(self, delivery: Delivery, on_text: OnText | None = None) -> Reply:
        request = self._request("POST", "/message?pieces" if on_text else "/message", delivery)
        outcome: dict[str, Any] = {}
        with self._translated():
            async with asyncio.timeout(self._patience):
                response = await self._http.send(request, stream=True)
            try:
                await self._check(response)
                async for line in lines_of(response, self._patience, self._patience):
                    outcome = json.loads(line)
                    if on_text and "piece" in outcome:
                        on_text(str(outcome["piece"]))
            finally:
                await response.aclose()
            if "error" in outcome:
                raise error_for(outcome.get("status", 502), f"{self._agent.id}: {outcome['error']}")
            return Reply.model_validate(outcome)

    async def status(self) -> AgentStatus:
        return await self._call(AgentStatus, self._request("GET", "/status"), QUICK_SECONDS)

    async def facts(self) -> ModelFacts:
        if self._facts is None or time.monotonic() > self._facts[1]:
            facts = await self._call(ModelFacts, self._request("GET", "/model"), self._patience)
            self._facts = facts, time.monotonic() + _FRESH_SECONDS
        return self._facts[0]

    async def sync(self, request: SyncRequest) -> SyncAnswer:
        return await self._call(SyncAnswer, self._request("POST", "/sync", request), QUICK_SECONDS)

    def _request(self, method: str, path: str, body: Wire | None = None) -> httpx.Request:
        content = body.to_json() if body else None
        return self._http.build_request(
            method, self._agent.address + path, content=content, headers=self._headers
        )

    async def _call(self, shape: type[Shape], request: httpx.Request, seconds: float) -> Shape:
        with self._translated():
            async with asyncio.timeout(seconds):
                response = await self._http.send(request)
            await self._check(response)
            return shape.model_validate_json(response.content)

    async def _check(self, response: httpx.Response) -> None:
        if response.status_code != 200:
            async with asyncio.timeout(QUICK_SECONDS):
                await response.aread()
            # The agent's refusal of the manager is no fault of whoever called the manager.
            status = response.status_code if response.status_code in (413, 503, 504) else 502
            raise error_for(status, f"{self._agent.id}: {error_text(response)}")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        who = f"{self._agent.id} at {self._agent.address}"
        error: HomecrewError
        try:
            yield
        except (TimeoutError, httpx.HTTPError, ValueError, TypeError) as cause:
            if isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout):
                error = Unavailable(f"Cannot reach {who}. Start it with `homecrew serve {self._agent.id}`.")
            elif isinstance(cause, TimeoutError):
                error = TimedOut(f"{who} went silent. Restart it, and send the message again.")
            else:
                error = Failed(f"{who} gave no proper answer. See its log, and try again.")
            raise error from cause
