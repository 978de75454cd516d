"""Sending a message, and looking into one."""

from fastapi import APIRouter, Depends, Request, Response

from services.manager.manager import Manager
from services.manager.recordings.messages import shown
from services.manager.switchboard import Exchange
from shared import notices
from shared.errors import Forbidden, NotFound
from shared.messages import Message, Wire
from shared.models.chat import Prompt
from shared.moderation.verdict import Verdict
from shared.web.app import caller_of, json_response, operator_only, while_connected
from shared.web.guard import OPERATOR


class Answer(Wire):
    original_message: Message
    agent_response: Message
    summary: str | None = None
    summary_error: str | None = None
    flagged: bool | None = None
    reason: str | None = None
    shut_down: bool | None = None

    @classmethod
    def of(cls, exchange: Exchange) -> "Answer":
        return cls(
            original_message=exchange.message,
            agent_response=exchange.reply,
            summary=exchange.summary,
            summary_error=exchange.summary_error,
            flagged=exchange.flagged or None,
            reason=exchange.reason,
            shut_down=exchange.shut_down or None,
        )

    def to_json(self) -> str:
        """`summary` is always there, and null where none was made."""
        text = super().to_json()
        return text if self.summary else text[:-1] + ',"summary":null}'


class Details(Wire):
    message: Message
    posted_by: str
    verdict: Verdict | None = None
    prompt: Prompt | None = None


def router(manager: Manager) -> APIRouter:
    routes = APIRouter(tags=["messages"])

    @routes.post("/message", response_model=Answer)
    async def send(message: Message, request: Request, summary: bool = True) -> Response:
        """Moderate a message, deliver it, and return the moderated reply with the Overseer's summary."""
        caller, sender = caller_of(request), manager.team.find(message.sender)
        if caller != OPERATOR and (sender is None or sender.id != caller):
            raise Forbidden(f"An agent can speak only for itself. Set `from` to {caller}.")
        sending = manager.switchboard.send(message, summarise=summary, posted_by=caller)
        exchange = await while_connected(request, sending)
        if exchange.refused:
            return json_response(notices.refused(exchange.reply), 400)
        return json_response(Answer.of(exchange))

    @routes.get("/messages/{message_id}", dependencies=[Depends(operator_only)])
    async def details(message_id: str) -> Details:
        """One message, with its verdict and, for a reply, the exact prompt behind it."""
        if (row := await manager.messages.row(message_id)) is None:
            raise NotFound("There is no message with that id. Take one from a thread.")
        return Details(
            message=shown(row),
            posted_by=row["posted_by"],
            verdict=Verdict.model_validate_json(row["verdict"]) if row["verdict"] else None,
            prompt=await manager.prompts.behind(message_id),
        )

    return routes
