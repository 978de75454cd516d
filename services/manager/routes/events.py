"""The record's events: the latest ones, or a live stream."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import nullcontext
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request
from sse_starlette import EventSourceResponse, ServerSentEvent

from services.manager.conversations.live import Live
from services.manager.manager import Manager
from services.manager.recordings.record import Record
from services.manager.routes.streams import EventStream
from shared.events import Event
from shared.messages import Wire
from shared.web.app import operator_only

_LARGEST_ID = 2**63 - 1


class Log(Wire):
    events: list[Event]
    last_event_id: int


def router(manager: Manager) -> APIRouter:
    routes = APIRouter(tags=["events"], dependencies=[Depends(operator_only)])
    record = manager.record

    @routes.get("/log", response_model_exclude_none=True)
    async def log(
        limit: Annotated[int, Query(ge=1, le=10_000)] = 50,
        thread: str | None = None,
        before: Annotated[int | None, Query(ge=0, le=_LARGEST_ID)] = None,
    ) -> Log:
        """The latest events, or the latest with an id below `before`, oldest first."""
        last = record.last_event
        events = await record.events(thread_id=thread, before=before, limit=limit, latest=True)
        return Log(
            events=[event.public() for event in events], last_event_id=max([last, *(e.id for e in events)])
        )

    @routes.get("/events", response_class=EventSourceResponse)
    async def events(
        request: Request,
        last_event_id: Annotated[int | None, Header(ge=0, le=_LARGEST_ID)] = None,
        after: Annotated[int | None, Query(ge=0, le=_LARGEST_ID)] = None,
        live: bool = False,
    ) -> EventSourceResponse:
        """Server-sent events from now on, or from after the id in `Last-Event-ID` or `after`.

        With `live` there are also `live` events, which hold the replies under way and the running discussions.
        """
        start = next(known for known in (last_event_id, after, record.last_event) if known is not None)
        stopping = request.app.state.requests.stopping
        stream = _follow(record, min(start, record.last_event), stopping, manager.live if live else None)
        return EventStream(stream)

    return routes


async def _follow(
    record: Record, after: int, stopping: asyncio.Event, live: Live | None
) -> AsyncIterator[ServerSentEvent]:
    """Each client reads the record at its own pace, so a slow one holds up nobody and costs no memory."""
    changed, shown = asyncio.Event(), None
    with live.viewing(changed) if live else nullcontext():
        yield ServerSentEvent(comment="connected")
        if live:  # Its id lets a client resume even if the stream breaks before the first event.
            yield ServerSentEvent("{}", event="ready", id=str(after))
        while not stopping.is_set():
            changed.clear()
            # Taken before the record is read, so that a reply arrives before its draft goes.
            moment, known = live.moment().to_json() if live else None, record.last_event
            while after < known and not stopping.is_set():
                events = await record.events(after=after)
                for event in events:
                    yield ServerSentEvent(event.public().to_json(), event=event.kind, id=str(event.id))
                after = events[-1].id if events else known
            if moment != shown:
                yield ServerSentEvent(shown := moment, event="live")
            await _first_of(record.wait_past(after), changed.wait(), stopping.wait())


async def _first_of(*waits: Coroutine[None, None, object]) -> None:
    tasks = [asyncio.create_task(wait) for wait in waits]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
