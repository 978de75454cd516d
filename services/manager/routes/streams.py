"""Answering a slow call at its end, or as server-sent events while it goes on."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import Any

from fastapi import Request, Response
from sse_starlette import EventSourceResponse, ServerSentEvent
from sse_starlette.sse import SendTimeoutError
from starlette.types import Receive, Scope, Send

from services.manager.conversations.streaming import Watcher
from shared.errors import HomecrewError
from shared.messages import Wire
from shared.web.app import json_response, while_connected

log = logging.getLogger(__name__)
Work = Callable[[Watcher | None], Awaitable[Wire]]
# Lays one event out for the wire.
Frames = Callable[[str, dict[str, Any]], Iterable[ServerSentEvent]]


class EventStream(EventSourceResponse):
    """Drops a client that has read nothing for a minute."""

    def __init__(self, events: AsyncIterator[ServerSentEvent]) -> None:
        super().__init__(events, send_timeout=60)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        except SendTimeoutError:
            log.warning("Dropped a client that stopped reading its event stream.")


def _named(kind: str, data: dict[str, Any]) -> Iterable[ServerSentEvent]:
    return [ServerSentEvent(json.dumps({"event": kind, **data}), event=kind)]


async def answer(request: Request, work: Work, *, stream: bool, frames: Frames = _named) -> Response:
    """A stream begins with its first event, so whatever fails before that still gets its own status."""
    if not stream:
        return json_response(await while_connected(request, work(None)))
    events: asyncio.Queue[ServerSentEvent | None] = asyncio.Queue()

    def send(kind: str, data: dict[str, object]) -> None:
        for frame in frames(kind, data):
            events.put_nowait(frame)

    async def run() -> None:
        try:
            done = await request.app.state.requests.until_stopped(work(send))
            send("done", json.loads(done.to_json()))
        finally:
            events.put_nowait(None)

    working = asyncio.create_task(run())
    try:
        if (first := await while_connected(request, events.get())) is None:
            await working
    except BaseException:
        working.cancel()
        raise

    async def follow() -> AsyncIterator[ServerSentEvent]:
        try:
            event = first
            while event:
                yield event
                event = await events.get()
            await working
        except HomecrewError as error:
            for frame in frames("error", {"error": str(error), "status": error.status}):
                yield frame
        finally:
            working.cancel()

    return EventStream(follow())
