"""`/v1/models` and `/v1/chat/completions`."""

import time

from fastapi import APIRouter, Depends, Request, Response

from services.manager.conversations.asking import ask
from services.manager.conversations.streaming import Watcher
from services.manager.doors.chat.history import Chat
from services.manager.doors.chat.live import LiveText
from services.manager.doors.chat.request import ChatRequest
from services.manager.doors.chat.response import ChatCompletion, ChatModel, ChatModels, Layout
from services.manager.doors.wording import recipient_of, text_of
from services.manager.manager import Manager
from services.manager.routes.streams import answer
from shared.personas import TEAM
from shared.web.app import operator_only
from shared.web.guard import OPERATOR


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
        team = manager.team
        recipient, speakers = recipient_of(team, body.model), team.addressees(body.model)
        chat, sampling = Chat(manager, body.turns(), body.user), body.sampling(len(speakers))
        layout = Layout(
            body.model, with_usage=bool(body.stream_options and body.stream_options.include_usage)
        )

        async def work(send: Watcher | None) -> ChatCompletion:
            with manager.scheduler.queue_of(speakers[0].id).place():  # New history costs the judge's time.
                message, shown = await chat.open(recipient, sampling)
            if send:
                live = LiveText(
                    manager, lambda text: send("text", {"text": text}), named=team.is_group(recipient)
                )
                try:
                    answered = await ask(manager, message, posted_by=OPERATOR, shown=shown, watch=live.watch)
                finally:
                    live.stop()
                live.finish(answered)
                text = live.text
            else:
                answered = await ask(manager, message, posted_by=OPERATOR, shown=shown)
                text = text_of(team, answered)
            await chat.close(text, answered)
            return layout.completion(text, answered)

        return await answer(request, work, stream=bool(body.stream), frames=layout.frames)

    return routes
