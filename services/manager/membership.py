"""Who is on the team: linking up with each agent, and taking one in or out while the team runs."""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass, field

from services.manager.link import Link
from services.manager.roster import Roster
from services.manager.scheduling.scheduler import Scheduler
from services.manager.strikes import Strikes
from shared.errors import Conflict, Forbidden, InvalidInput, NotFound
from shared.http import CONNECT_TIMEOUT
from shared.joined import Joined, read_joined, write_joined
from shared.moderation.words import WordList
from shared.pairing import Pairing
from shared.personas import MANAGER, Persona, Team, load_team
from shared.settings import Settings
from shared.standing import AgentStatus

# A joined agent cannot call a manager that listens on loopback, so the manager calls it.
VISIT_SECONDS = 5


@dataclass
class Membership:
    settings: Settings
    team: Team
    pairing: Pairing
    roster: Roster
    strikes: Strikes
    scheduler: Scheduler
    words: WordList
    _changing: asyncio.Lock = field(default_factory=asyncio.Lock)

    def __post_init__(self) -> None:
        for agent in self.team.agents.values():
            self._link_up(agent)

    def _link_up(self, agent: Persona) -> None:
        self.pairing.trust(agent)
        self.roster.links[agent.id] = self._link_to(agent)

    def _link_to(self, agent: Persona) -> Link:
        return Link(agent, self.pairing.line_to(agent), self.settings, self.roster.hearsay)

    def visit(self, agent: Persona) -> None:
        """Collect what the agent did alone, and tell it what happened meanwhile."""

        async def visits() -> None:
            await self.roster.sync(agent.id)
            while agent.identity:
                await asyncio.sleep(VISIT_SECONDS)
                await self.roster.sync(agent.id)

        self.roster.links[agent.id].spawn(visits())

    async def aclose(self) -> None:
        await asyncio.gather(*(link.aclose() for link in self.roster.links.values()))

    async def add(self, agent_id: str, url: str, identity: str) -> AgentStatus:
        """Nothing changes unless the agent answers there, under that key, and trusts this manager."""
        if agent_id == MANAGER:
            raise InvalidInput("The manager cannot join itself. Name an agent.")
        async with self._changing:
            holders = {did: one for one, did in self.pairing.identities.items()}
            if (holder := (holders | {self.pairing.own.did: MANAGER}).get(identity, agent_id)) != agent_id:
                raise Conflict(f"That identity belongs to {holder}. Give the one that {agent_id} printed.")
            where = {"id": agent_id, "address": url, "identity": identity}
            stranger = self.team.manager.model_copy(update=where)
            async with aclosing(self._link_to(stranger)) as link:
                persona = await link.introduction(CONNECT_TIMEOUT + 1)
            if persona.id != agent_id:
                raise Conflict(f"The agent at {url} is {persona.id}. Add it under that id.")
            if (verdict := self.words.check("\n".join(map(str, persona.model_dump().values())))).flagged:
                raise Forbidden(f"Moderation refused the persona of {agent_id}: {verdict.reason}. Reword it.")
            entry = Joined(url=url, identity=identity, persona=persona.model_dump())
            await self._change(agent_id, read_joined(self.settings) | {agent_id: entry})
            await self.roster.sync(agent_id)
            return await self.roster.status(self.team.agents[agent_id])

    async def remove(self, agent_id: str) -> None:
        """Its key counts no longer. If this machine has a persona of that id, that one takes its place."""
        async with self._changing:
            joined = read_joined(self.settings)
            if joined.pop(agent_id, None) is None:
                added = ", ".join(joined) or "none"
                raise NotFound(f"Only an agent that was added can be removed. Added are: {added}.")
            await self._change(agent_id, joined)

    async def _change(self, agent_id: str, joined: dict[str, Joined]) -> None:
        agent = load_team(self.settings, joined).agents.get(agent_id)
        await self.roster.sync(agent_id)  # The last chance for the notes of the one that leaves.
        await asyncio.to_thread(write_joined, self.settings, joined)
        leaving = self.roster.links.pop(agent_id, None)
        self.team.seat(agent_id, agent)
        if agent:
            self.strikes.admit(agent)
            self.scheduler.admit(agent)
            self._link_up(agent)
            self.visit(agent)
        else:
            self.pairing.forget(agent_id)
        if leaving:
            await leaving.aclose()
        await self.roster.record_change(agent_id, joined.get(agent_id))
