"""`/v1/models` and `/v1/chat/completions`."""

import time

from fastapi import APIRouter, Depends, Request, Response

from services.manager.doors.chat.answering import Answering
from services.manager.doors.chat.request import ChatRequest
from services.manager.doors.chat.response import ChatCompletion, ChatModel, ChatModels
from services.manager.doors.wording import recipient_of
from services.manager.manager import Manager
from services.manager.routes.streams import answer
from shared.personas import TEAM
from shared.web.app import operator_only


def router(manager: Manager) -> APIRouter:
    routes = APIRouter(prefix="/v1", tags=["other tools"], dependencies=[Depends(operator_only)])
    started = int(time.time())

    @routes.get("/models")
    async def models() -> ChatModels:
        """Each member, and the team."""
        return ChatModels(data=[await model(name) for name in (*(m.id for m in manager.team.everyone), TEAM)])

    @routes.get("/models/{name}")
    async def model(name: str) -> ChatModel:
        team = manager.team
        if team.is_group(name):
            about = "Its agents answer in turn."
            return ChatModel(id=recipient_of(team, name), name="The team", description=about, created=started)
        member = team.member(name)
        return ChatModel(id=member.id, name=member.name, description=member.role, created=started)

    @routes.post(
        "/chat/completions",
        response_model=ChatCompletion,
        responses={200: {"content": {"text/event-stream": {}}}},
    )
    async def complete(body: ChatRequest, request: Request) -> Response:
        """OpenAI's chat API. The chat is moderated and recorded like any other thread."""
        turn = Answering(manager, body)
        return await answer(request, turn.work, stream=bool(body.stream), frames=turn.layout.frames)

    return routes
