"""The HTTP API of an agent, and what it takes to run one."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import StreamingResponse

from services.agents.agent import Agent
from services.agents.drafts import Draft, Drafts
from services.agents.journal import Journal
from shared import notices
from shared.errors import Busy, Failed, Forbidden
from shared.http import local_client
from shared.messages import Delivery, Message, Reply, Wire
from shared.models.chat import ModelFacts, OnText
from shared.models.choice import RoleModel
from shared.models.servers import server_for
from shared.moderation.policy import load_policy
from shared.moderation.words import WordList
from shared.pairing import Pairing
from shared.personas import MANAGER, Introduction, Persona, Team
from shared.settings import Settings
from shared.speaking.script import Script
from shared.speaking.speaker import Speaker
from shared.standing import AgentStatus, SyncAnswer, SyncRequest, WarningAnswer, WarningRequest
from shared.web.app import caller_of, json_response, new_app, while_connected
from shared.web.server import serving

_LINES = "application/x-ndjson"


@asynccontextmanager
async def running(
    settings: Settings, team: Team, me: Persona, listener: socket.socket
) -> AsyncIterator[None]:
    policy = load_policy(settings)
    limit = policy.strike_limit(me.id, me.max_warnings)
    async with local_client() as http, Journal.open(settings, me.id, limit) as journal:
        pairing, manager = Pairing(settings, me, http), team.manager
        pairing.trust(manager)
        # A manager on another machine need not be reachable. It calls by itself.
        line = None if manager.identity else pairing.line_to(manager)
        model = RoleModel(server_for(me, http, settings), me.chosen_model, me.model)
        speaker = Speaker(me, Script(team), model, settings)
        agent = Agent(me, team, model, speaker, WordList(policy), journal, line)
        async with serving(create_app(settings, agent, pairing), listener, pairing):
            await agent.call_manager()
            yield


def create_app(settings: Settings, agent: Agent, pairing: Pairing) -> FastAPI:
    app, drafts = new_app(settings, agent.me, pairing.keys), Drafts()
    heartbeat, places = min(1, settings.silence_timeout / 4), asyncio.Semaphore(settings.queue)

    @app.post("/message", response_model=Message)
    async def message(delivery: Delivery, request: Request) -> Response:
        """Answer a message. Only the manager may send `history` and `prompt`."""
        if caller_of(request) == MANAGER:
            return await _answer_manager(agent, drafts, delivery, request, heartbeat)
        if delivery.history or delivery.prompt:
            raise Forbidden("Only the manager may send `history` or `prompt`. Send the message through it.")
        if places.locked():
            raise Busy(f"{settings.queue} messages already wait for {agent.me.id}. Try again shortly.")
        async with places:
            reply = await while_connected(request, agent.answer_directly(delivery.message()))
        if reply.metadata.get("notice") == "refused":
            raise notices.Refused(reply)
        return json_response(reply)

    @app.post("/warning")
    async def warning(body: WarningRequest | None = None) -> WarningAnswer:
        """Give this agent a strike."""
        return await agent.warn((body or WarningRequest()).reason)

    @app.get("/status", response_model_exclude_none=True)
    async def status() -> AgentStatus:
        return await agent.status()

    @app.get("/model")
    async def model() -> ModelFacts:
        """The model that runs, its context size and its capabilities."""
        return await agent.model.facts()

    for_manager = APIRouter(include_in_schema=False, dependencies=[Depends(_manager_only)])

    @for_manager.post("/sync")
    async def sync(body: SyncRequest) -> SyncAnswer:
        agent.silenced, agent.journal.limit = body.silenced, body.limit or agent.journal.limit
        if body.allowed != agent.words.also_allowed:
            agent.words.allow(body.allowed)
        if agent.is_managed_here:
            agent.model.choose(body.model or agent.me.named_model)
        if body.forget:
            drafts.forget()
        return SyncAnswer(notes=await agent.journal.sync(body))

    @for_manager.get("/persona")
    async def persona() -> Introduction:
        return agent.me

    @for_manager.delete("/drafts/{ticket}")
    async def abandon(ticket: str) -> Wire:
        drafts.abandon(ticket)
        return Wire()

    app.include_router(for_manager)
    return app


async def _manager_only(request: Request) -> None:
    if caller_of(request) != MANAGER:
        raise Forbidden("Only the manager may do this. To clear strikes, use its /agents/{id}/reinstate.")


async def _answer_manager(
    agent: Agent, drafts: Drafts, delivery: Delivery, request: Request, heartbeat: float
) -> Response:
    """With a `ticket` the reply goes on if the connection breaks, and is taken up again after `heard` pieces."""
    query, requests = request.query_params, request.app.state.requests
    ticket, heard = query.get("ticket", ""), int(query.get("heard", 0))

    async def write(on_text: OnText) -> Reply:
        replying = agent.answer_manager(delivery, on_text if "pieces" in query else None)
        reply: Reply = await requests.until_stopped(replying)
        return reply

    if heard and not drafts.get(ticket):
        raise Failed("The reply failed or was lost while the link was cut. Send the message again.")
    draft = drafts.get(ticket) or Draft(write, heartbeat)
    if ticket:
        drafts.keep(ticket, draft)

    async def follow() -> AsyncIterator[str]:
        try:
            text, seen, is_last = first
            yield text
            while not is_last:
                text, seen, is_last = await draft.after(seen)
                yield text
        finally:
            if not ticket:
                draft.work.cancel()

    first = await draft.after(heard)
    if first.is_last:
        return Response(first.text, media_type=_LINES)
    return StreamingResponse(follow(), media_type=_LINES)
