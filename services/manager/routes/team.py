"""The team's status, warnings and reinstatement."""

import asyncio
import shlex
from typing import Literal

from fastapi import APIRouter, Depends, Request
from pydantic import Field

from services.manager.manager import Manager
from services.manager.scheduling.queue import QueueStatus
from services.manager.scheduling.usage import Tally
from shared.downloads import is_downloading
from shared.errors import Forbidden
from shared.messages import Wire
from shared.moderation.secrets import mask
from shared.standing import AgentStatus, WarningAnswer, WarningRequest
from shared.web.app import caller_of, operator_only
from shared.web.guard import OPERATOR


class ManagerStatus(Wire):
    status: Literal["online"] = "online"
    name: str
    role: str
    model: str | None = None
    model_error: str | None = None
    downloading: bool | None = Field(None, description="A command on this machine is fetching a model.")
    recordings_error: str | None = None
    home: str
    command: str | None = Field(None, description="What it was started with, where that is not `homecrew`.")


class TeamStatus(Wire):
    manager: ManagerStatus
    moderation: dict[str, str]
    agents: dict[str, AgentStatus]
    queues: dict[str, QueueStatus]
    usage: dict[str, Tally]


def router(manager: Manager) -> APIRouter:
    routes, operator = APIRouter(tags=["team"]), [Depends(operator_only)]
    roster, strikes = manager.roster, manager.strikes
    command = manager.settings.environ.get("HOMECREW_COMMAND")

    @routes.get("/status", dependencies=operator, response_model_exclude_none=True)
    async def status() -> TeamStatus:
        (model, model_error), agents = await asyncio.gather(manager.model.status(), roster.statuses())
        layers = manager.moderator.status()
        if layers["judge"] != "off":
            is_shared = manager.judge_model is manager.model
            if judge_error := model_error if is_shared else (await manager.judge_model.status())[1]:
                layers["judge"] = judge_error
            else:
                manager.moderator.look_for_judge()
        own = ManagerStatus(
            name=manager.team.manager.name,
            role=manager.team.manager.role,
            model=model,
            model_error=model_error,
            downloading=is_downloading(manager.settings.cache_dir) or None,
            recordings_error=manager.mirror.problem,
            home=str(manager.settings.home),
            command=command and shlex.quote(command),
        )
        return TeamStatus(
            manager=own,
            moderation=layers,
            agents=agents,
            queues=manager.scheduler.status(),
            usage=manager.usage.roles,
        )

    @routes.post("/agents/{agent_id}/warning", dependencies=operator)
    async def warn(agent_id: str, body: WarningRequest | None = None) -> WarningAnswer:
        """Give an agent a strike, whether or not it is running."""
        agent = roster.agent(agent_id)
        await roster.warn(agent, mask((body or WarningRequest()).reason))
        count, shut_down = strikes.count(agent.id), strikes.is_shut_down(agent.id)
        return WarningAnswer(agent_id=agent.id, warning_count=count, shut_down=shut_down)

    @routes.post("/agents/{agent_id}/reinstate", dependencies=operator, response_model_exclude_none=True)
    async def reinstate(agent_id: str) -> AgentStatus:
        """Clear an agent's strikes, and bring it back if it was shut down."""
        return await roster.reinstate(roster.agent(agent_id))

    @routes.post("/agents/{agent_id}/sync", status_code=204, include_in_schema=False)
    async def sync(agent_id: str, request: Request) -> None:
        agent = roster.agent(agent_id)
        if caller_of(request) not in (OPERATOR, agent.id):
            raise Forbidden("An agent can speak only for itself. Use its own id.")
        await roster.sync(agent.id)

    return routes
