"""The HTTP API of an agent, and what it takes to run one."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse

from services.agents.agent import Agent
from services.agents.journal import Journal
from shared import notices
from shared.errors import Forbidden, HomecrewError
from shared.http import local_client
from shared.messages import Delivery, Message
from shared.models.chat import ModelFacts
from shared.models.choice import RoleModel
from shared.models.servers import server_for
from shared.moderation.policy import load_policy
from shared.moderation.words import WordList
from shared.pairing import pairing_key
from shared.personas import MANAGER, Persona, Team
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
        key = pairing_key(settings, me)
        model = RoleModel(server_for(me, http, settings), me.chosen_model, me.model)
        speaker = Speaker(me, Script(team), model, settings)
        agent = Agent(me, team, model, speaker, WordList(policy), journal, http, key)
        async with serving(create_app(settings, agent, key), listener):
            await agent.call_manager()
            yield


def create_app(settings: Settings, agent: Agent, key: str) -> FastAPI:
    app = new_app(settings, agent.me, {MANAGER: key})

    @app.post("/message", response_model=Message)
    async def message(delivery: Delivery, request: Request) -> Response:
        """Answer a message. Only the manager may send `history` and `prompt`."""
        if caller_of(request) == MANAGER:
            return await _answer_manager(
                agent, delivery, request, heartbeat=min(1, settings.silence_timeout / 4)
            )
        if delivery.history or delivery.prompt:
            raise Forbidden("Only the manager may send `history` or `prompt`. Send the message through it.")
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

    @app.post("/sync", include_in_schema=False)
    async def sync(body: SyncRequest, request: Request) -> SyncAnswer:
        if caller_of(request) != MANAGER:
            raise Forbidden("Only the manager may set an agent's strikes. Use its /agents/{id}/reinstate.")
        agent.silenced = body.silenced
        return SyncAnswer(notes=await agent.journal.sync(body))

    return app


async def _answer_manager(agent: Agent, delivery: Delivery, request: Request, heartbeat: float) -> Response:
    """JSON lines: pieces of text if they are asked for, then the reply or an error.

    Blank lines in between let the manager tell a slow model from a hung agent.
    """
    lines: asyncio.Queue[str | None] = asyncio.Queue()

    def on_text(piece: str) -> None:
        lines.put_nowait(json.dumps({"piece": piece}) + "\n")

    async def outcome() -> str:
        try:
            replying = agent.answer_manager(delivery, on_text if "pieces" in request.query_params else None)
            return str((await request.app.state.requests.until_stopped(replying)).to_json())
        except HomecrewError as error:
            return json.dumps({"error": str(error), "status": error.status})
        finally:
            lines.put_nowait(None)

    async def next_line() -> str | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(heartbeat):
                return await lines.get()
        return "\n"

    async def follow(line: str | None) -> AsyncIterator[str]:
        try:
            while line is not None:
                yield line
                line = await next_line()
            yield await work
        finally:
            work.cancel()

    work = asyncio.create_task(outcome())
    if (first := await next_line()) is None:
        return Response(await work, media_type=_LINES)
    return StreamingResponse(follow(first), media_type=_LINES)
