"""Having the team discuss a topic."""

from fastapi import APIRouter, Depends, Request, Response

from services.manager.conversations.discussion import Discussion, DiscussionRequest, Ending
from services.manager.conversations.streaming import Watcher
from services.manager.manager import Manager
from services.manager.recordings.transcripts import save_transcript
from services.manager.routes.streams import answer
from shared.messages import Message, Wire
from shared.personas import MANAGER
from shared.web.app import operator_only


class Minutes(Wire):
    thread_id: str
    messages: list[Message]
    ending: Ending
    transcript: str
    errors: dict[str, str] | None = None


def router(manager: Manager) -> APIRouter:
    routes = APIRouter(tags=["threads"], dependencies=[Depends(operator_only)])

    @routes.post("/discussions", response_model=Minutes)
    async def discuss(body: DiscussionRequest, request: Request, stream: bool = False) -> Response:
        """Run a discussion to its end and save its transcript. It stops if the caller leaves."""

        async def work(watch: Watcher | None) -> Minutes:
            discussion = Discussion(body, manager.team, manager.switchboard, watch)
            try:
                with manager.scheduler.queue_of(MANAGER).place():
                    ending = await discussion.run()
            finally:  # One that fails or is interrupted is saved too.
                if discussion.thread_id:
                    path = await save_transcript(
                        manager.record, manager.settings, discussion.thread_id, body.topic
                    )
            return Minutes(
                thread_id=discussion.thread_id,
                messages=discussion.said,
                ending=ending,
                transcript=str(path),
                errors=discussion.errors or None,
            )

        return await answer(request, work, stream=stream)

    return routes
