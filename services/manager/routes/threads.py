"""Finding, reading, summing up and saving threads."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field

from services.manager.conversations.export import as_markdown
from services.manager.conversations.index import ThreadInfo
from services.manager.manager import Manager
from services.manager.recordings.transcripts import save_transcript
from shared.errors import Failed
from shared.messages import Cue, Id, Message, Text, Wire, new_id
from shared.personas import MANAGER, TEAM
from shared.spellings import ANY_CASE
from shared.web.app import json_response, operator_only, while_connected
from shared.web.guard import OPERATOR


class Thread(Wire):
    id: str
    messages: list[Message]


class Threads(Wire):
    threads: list[ThreadInfo]


class Remark(Wire):
    content: Text
    id: Id = Field(default_factory=new_id, description="A remark that is sent twice with one id counts once.")


class Summary(Wire):
    summary: str


class TranscriptRequest(Wire):
    title: str = Field("project", max_length=200)


class Transcript(Wire):
    path: str


def router(manager: Manager) -> APIRouter:
    routes = APIRouter(tags=["threads"], dependencies=[Depends(operator_only)])

    @routes.get("/threads", response_model_exclude_none=True)
    async def threads(
        q: Annotated[str | None, Query(max_length=500)] = None,
        limit: Annotated[int, Query(ge=1, le=1000)] = 50,
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    ) -> Threads:
        """The latest threads, or those with a message that holds every word of `q`."""
        index = manager.index
        return Threads(threads=await (index.search(q, limit, offset) if q else index.latest(limit, offset)))

    @routes.get("/threads/{thread_id}", response_model_exclude_none=True)
    async def thread(thread_id: str) -> Thread:
        return Thread(id=thread_id, messages=await manager.messages.thread(thread_id))

    @routes.get(
        "/threads/{thread_id}/export",
        response_model=Thread,
        responses={200: {"content": {"text/markdown": {}}}},
    )
    async def export(
        thread_id: str, format: Annotated[Literal["markdown", "json"], ANY_CASE] = "markdown"
    ) -> Response:
        whole = await thread(thread_id)
        if format == "json":
            return json_response(whole)
        return Response(as_markdown(manager.team, thread_id, whole.messages), media_type="text/markdown")

    @routes.post("/threads/{thread_id}/summary")
    async def summary(thread_id: str, request: Request) -> Summary:
        """Have the Overseer sum the thread up. The summary becomes part of it."""
        await manager.messages.require_thread(thread_id)
        direction = Message(
            sender=MANAGER,
            recipient=MANAGER,
            performative="request",
            content=manager.script.wording.sum_up_thread,
            thread_id=thread_id,
            cue=Cue(to="user", performative="inform", sentences=6),
        )
        with manager.scheduler.queue_of(MANAGER).place():
            exchange = await while_connected(request, manager.switchboard.send(direction))
        if exchange.flagged:
            raise Failed(f"Moderation withheld the summary. {exchange.reason} Try again.")
        return Summary(summary=exchange.reply.content)

    @routes.post("/threads/{thread_id}/remarks", status_code=201, response_model_exclude_none=True)
    async def remark(thread_id: str, body: Remark) -> Message:
        """Say something that every later speaker sees, without asking for a reply."""
        await manager.messages.require_thread(thread_id)
        said = Message(
            sender="user",
            recipient=TEAM,
            performative="inform",
            content=body.content,
            thread_id=thread_id,
            id=body.id,
            metadata={"remark": True},
        )
        async with manager.switchboard.announced(said, posted_by=OPERATOR) as posted:
            return posted

    @routes.post("/threads/{thread_id}/transcript", status_code=201)
    async def transcript(thread_id: str, body: TranscriptRequest | None = None) -> Transcript:
        """Save the thread as a new file under `recordings/custom-projects/`."""
        await manager.messages.require_thread(thread_id)
        title = (body or TranscriptRequest()).title
        return Transcript(path=str(await save_transcript(manager.record, manager.settings, thread_id, title)))

    return routes
