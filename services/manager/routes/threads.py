"""Reading and saving threads."""

from fastapi import APIRouter, Depends
from pydantic import Field

from services.manager.manager import Manager
from services.manager.recordings.transcripts import save_transcript
from shared.messages import Message, Wire
from shared.web.app import operator_only


class Thread(Wire):
    id: str
    messages: list[Message]


class TranscriptRequest(Wire):
    title: str = Field("project", max_length=200)


class Transcript(Wire):
    path: str


def router(manager: Manager) -> APIRouter:
    routes = APIRouter(tags=["threads"], dependencies=[Depends(operator_only)])

    @routes.get("/threads/{thread_id}", response_model_exclude_none=True)
    async def thread(thread_id: str) -> Thread:
        return Thread(id=thread_id, messages=await manager.messages.thread(thread_id))

    @routes.post("/threads/{thread_id}/transcript", status_code=201)
    async def transcript(thread_id: str, body: TranscriptRequest | None = None) -> Transcript:
        """Save the thread as a new file under `recordings/custom-projects/`."""
        title = (body or TranscriptRequest()).title
        return Transcript(path=str(await save_transcript(manager.record, manager.settings, thread_id, title)))

    return routes
