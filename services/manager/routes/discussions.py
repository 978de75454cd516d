"""Having the team discuss a topic, and stopping it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from fastapi import APIRouter, Depends, Request, Response
from starlette.background import BackgroundTask

from services.manager.conversations.discussion import Discussion, DiscussionRequest, Ending
from services.manager.conversations.streaming import Watcher
from services.manager.manager import Manager
from services.manager.recordings.transcripts import save_transcript
from services.manager.routes.streams import answer
from shared.errors import Conflict, HomecrewError, InvalidInput, Unavailable
from shared.messages import Message, Wire
from shared.personas import MANAGER
from shared.web.app import json_response, operator_only


class Begun(Wire):
    thread_id: str


class Minutes(Begun):
    messages: list[Message]
    ending: Ending
    transcript: str
    errors: dict[str, str] | None = None


def router(manager: Manager) -> APIRouter:
    routes = APIRouter(tags=["threads"], dependencies=[Depends(operator_only)])

    @routes.post("/discussions", response_model=Minutes, responses={202: {"model": Begun}})
    async def discuss(
        body: DiscussionRequest, request: Request, stream: bool = False, wait: bool = True
    ) -> Response:
        """Run a discussion to its end and save its transcript. It stops if the caller leaves.

        With `wait=false` the answer comes once the topic is accepted, and the discussion goes on by itself.
        """
        if wait:
            return await answer(request, lambda watch: _hold(manager, body, watch), stream=stream)
        if stream:
            raise InvalidInput("A stream needs a caller that waits. Leave out `stream` or `wait`.")
        begun: asyncio.Future[str] = asyncio.Future()
        work = _hold(manager, body, None, begun.set_result)
        holding = asyncio.create_task(request.app.state.requests.until_stopped(work))
        await asyncio.wait([begun, holding], return_when=asyncio.FIRST_COMPLETED)
        if not begun.done():
            await holding

        async def see_it_through() -> None:
            with suppress(HomecrewError):  # The thread tells of it.
                await holding

        response = json_response(Begun(thread_id=begun.result()), 202)
        response.background = BackgroundTask(
            see_it_through
        )  # So a manager that stops waits for the transcript.
        return response

    @routes.post("/threads/{thread_id}/stop", status_code=204)
    async def stop(thread_id: str) -> None:
        """End the thread's discussion now. What was said stays."""
        if not manager.live.stop(thread_id):
            raise Conflict("No discussion is running in that thread. It may have just ended.")

    return routes


async def _hold(
    manager: Manager,
    request: DiscussionRequest,
    watch: Watcher | None,
    on_begun: Callable[[str], None] = lambda _: None,
) -> Minutes:
    discussion = Discussion(request, manager.team, manager.switchboard, watch)
    with manager.scheduler.queue_of(MANAGER).place():
        await discussion.open()
        thread_id = discussion.thread_id
        ending: Ending = "stopped"
        failure: dict[str, str] = {}
        try:
            async with manager.live.discussing(thread_id):
                on_begun(thread_id)
                ending = await discussion.run()
        except HomecrewError as error:
            failure = {"ending": "failure", "text": str(error)}
            raise
        finally:  # One that fails or is interrupted is saved too.
            with suppress(Unavailable):  # The caller must hear the first cause.
                async with manager.record.transaction() as transaction:
                    transaction.event("discussion", failure or {"ending": ending}, thread_id)
            path = await save_transcript(manager.record, manager.settings, thread_id, discussion.topic)
    return Minutes(
        thread_id=thread_id,
        messages=discussion.said,
        ending=ending,
        transcript=str(path),
        errors=discussion.errors or None,
    )
