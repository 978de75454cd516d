"""Adding and removing agents that run on other machines."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path
from pydantic import AfterValidator, Field

from services.manager.manager import Manager
from shared.addresses import agent_url
from shared.messages import Wire
from shared.personas import ID_PATTERN
from shared.sealing.didkey import Did
from shared.standing import AgentStatus
from shared.web.app import operator_only

AgentId = Annotated[str, Path(pattern=ID_PATTERN)]


class Whereabouts(Wire):
    url: Annotated[str, Field(max_length=500), AfterValidator(agent_url)]
    identity: Did


class Removal(Wire):
    agent: str
    # Whether a persona of this machine has taken its place.
    replaced: bool


def router(manager: Manager) -> APIRouter:
    routes = APIRouter(tags=["team"], dependencies=[Depends(operator_only)])

    @routes.put("/agents/{agent_id}", operation_id="add_agent", response_model_exclude_none=True)
    async def add(agent_id: AgentId, body: Whereabouts) -> AgentStatus:
        """Add an agent that `homecrew join` runs elsewhere, or give it a new address or key."""
        return await manager.membership.add(agent_id, body.url, body.identity)

    @routes.delete("/agents/{agent_id}")
    async def remove(agent_id: AgentId) -> Removal:
        """Remove an agent that was added. Its messages and strikes stay on record."""
        await manager.membership.remove(agent_id)
        return Removal(agent=agent_id, replaced=agent_id in manager.team.agents)

    return routes
