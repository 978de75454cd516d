"""The record's events: the latest ones, or a live stream."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request
from sse_starlette import EventSourceResponse, ServerSentEvent

from services.manager.manager import Manager
from services.manager.recordings.record import Record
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
    async def log(limit: Annotated[int, Query(ge=1, le=10_000)] = 50, thread: str | None = None) -> Log:
        """The latest events, oldest first."""
        last = record.last_event
        events = await record.events(thread_id=thread, limit=limit, latest=True)
        return Log(
            events=[event.public() for event in events], last_event_id=max([last, *(e.id for e in events)])
        )

    @routes.get("/events", response_class=EventSourceResponse)
    async def events(
        request: Request,
        last_event_id: Annotated[int | None, Header(ge=0, le=_LARGEST_ID)] = None,
        after: Annotated[int | None, Query(ge=0, le=_LARGEST_ID)] = None,
    ) -> EventSourceResponse:
        """Server-sent events from now on, or from after the id in `Last-Event-ID` or `after`."""
        start = next(known for known in (last_event_id, after, record.last_event) if known is not None)
        stream = _follow(record, min(start, record.last_event), request.app.state.requests.stopping)
        return EventSourceResponse(stream, send_timeout=60)

    return routes


async def _follow(record: Record, after: int, stopping: asyncio.Event) -> AsyncIterator[ServerSentEvent]:
    """Each client reads the record at its own pace, so a slow one holds up nobody and costs no memory."""
    stopped = asyncio.create_task(stopping.wait())
    try:
        yield ServerSentEvent(comment="connected")
        while not stopped.done():
            known = record.last_event
            events = await record.events(after=after)
            for event in events:
                yield ServerSentEvent(event.public().to_json(), event=event.kind, id=str(event.id))
            after = events[-1].id if events else max(after, known)
            more = asyncio.create_task(record.wait_past(after))
            try:
                await asyncio.wait([more, stopped], return_when=asyncio.FIRST_COMPLETED)
            finally:
                more.cancel()
    finally:
        stopped.cancel()
