"""Sending a message, and looking into one."""

from fastapi import APIRouter, Depends, Request, Response

from services.manager.conversations.asking import ask
from services.manager.conversations.retrying import Edit, edit, retry
from services.manager.conversations.streaming import Watcher
from services.manager.exchange import Answer
from services.manager.manager import Manager
from services.manager.recordings.messages import shown
from services.manager.routes.streams import answer
from shared.errors import Forbidden
from shared.messages import Message, Wire
from shared.models.chat import Prompt
from shared.moderation.verdict import SideCall, Verdict
from shared.web.app import caller_of, operator_only
from shared.web.guard import OPERATOR


class Details(Wire):
    message: Message
    posted_by: str
    verdict: Verdict | None = None
    prompt: Prompt | None = None
    # The judge's and the summaries'. Those of a blocked message are with its flag.
    calls: list[SideCall]


def router(manager: Manager) -> APIRouter:
    routes = APIRouter(tags=["messages"])

    @routes.post("/message", response_model=Answer)
    async def send(
        message: Message, request: Request, summary: bool = True, stream: bool = False
    ) -> Response:
        """Moderate a message, deliver it, and return the moderated reply with the Overseer's summary."""
        caller, sender = caller_of(request), manager.team.find(message.sender)
        if caller != OPERATOR and (sender is None or sender.id != caller):
            raise Forbidden(f"An agent can speak only for itself. Set `from` to {caller}.")

        async def work(watch: Watcher | None) -> Answer:
            return await ask(manager, message, posted_by=caller, summarise=summary, watch=watch)

        return await answer(request, work, stream=stream)

    @routes.get("/messages/{message_id}", dependencies=[Depends(operator_only)])
    async def details(message_id: str) -> Details:
        """One message, with its verdict and, for a reply, the exact prompt behind it."""
        row = await manager.messages.require(message_id)
        return Details(
            message=shown(row),
            posted_by=row["posted_by"],
            verdict=Verdict.model_validate_json(row["verdict"]) if row["verdict"] else None,
            prompt=await manager.prompts.behind(message_id),
            calls=[] if row["kind"] == "blocked" else await manager.prompts.calls_about(message_id),
        )

    @routes.post("/messages/{message_id}/retry", response_model=Answer, dependencies=[Depends(operator_only)])
    async def again(message_id: str, request: Request, stream: bool = False) -> Response:
        """Deliver a message that failed again, or have a reply written anew in place of itself and all after it."""
        return await answer(request, lambda watch: retry(manager, message_id, watch), stream=stream)

    @routes.post("/messages/{message_id}/edit", response_model=Answer, dependencies=[Depends(operator_only)])
    async def reword(message_id: str, body: Edit, request: Request, stream: bool = False) -> Response:
        """Send a message again in other words. It replaces the old one and all that followed."""
        return await answer(request, lambda watch: edit(manager, message_id, body, watch), stream=stream)

    return routes
