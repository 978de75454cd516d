"""The agents as the manager sees them: their status, and keeping their strikes and notes in step."""

import asyncio
import itertools
import logging

from services.manager.hearsay import Hearsay
from services.manager.link import Link
from services.manager.recordings.messages import MessageLog
from services.manager.recordings.record import Record
from services.manager.strikes import Strikes, weighed
from shared.errors import Conflict, HomecrewError, NotFound, TimedOut, Unavailable
from shared.joined import Joined
from shared.locks import Locks
from shared.messages import new_id
from shared.moderation.words import WordList
from shared.pairing import Pairing
from shared.personas import Persona, Team
from shared.standing import AgentStatus, Note, Strike, SyncRequest
from shared.web.guard import OPERATOR

log = logging.getLogger(__name__)
# The rest waits for the next visit, so an agent whose notes never end can still be warned and removed.
ROUNDS_PER_VISIT = 25


class Roster:
    def __init__(
        self,
        team: Team,
        links: dict[str, Link],
        pairing: Pairing,
        strikes: Strikes,
        record: Record,
        messages: MessageLog,
        words: WordList,
    ) -> None:
        self.hearsay = Hearsay(words)
        self.links = links
        self._words = words
        self._pairing = pairing
        self._team = team
        self._strikes = strikes
        self._record = record
        self._messages = messages
        self._syncing = Locks()
        self._out_of_step: set[str] = set()

    def agent(self, name: str) -> Persona:
        if (agent := self._team.member(name)).id not in self.links:
            raise NotFound("The manager takes no strikes. Name one of the agents.")
        return agent

    async def statuses(self) -> dict[str, AgentStatus]:
        agents = self._team.agents.values()
        found = await asyncio.gather(*(self._status(agent, self.links[agent.id]) for agent in agents))
        return {status.agent: status for status in found}

    async def status(self, agent: Persona) -> AgentStatus:
        return await self._status(agent, self.links[self.agent(agent.id).id])

    async def _status(self, agent: Persona, link: Link) -> AgentStatus:
        model = model_error = error = None
        try:
            reported = await link.status()
            model, model_error = reported.model, reported.model_error
            if reported.warning_count != self._strikes.count(agent.id):
                await self.sync(agent.id)
        except HomecrewError as failure:
            error = str(failure)
        return AgentStatus(
            status="offline" if error else "shutdown" if self._strikes.is_shut_down(agent.id) else "online",
            agent=agent.id,
            name=agent.name,
            role=agent.role,
            model=model,
            model_error=model_error,
            warning_count=self._strikes.count(agent.id),
            max_warnings=self._strikes.limits[agent.id],
            strikes=self._strikes.of(agent.id) or None,
            encrypted=self._pairing.is_sealed(agent),
            identity=agent.identity,
            error=error,
        )

    async def warn(self, agent: Persona, reason: str) -> None:
        async with self._record.transaction() as transaction:
            self._strikes.give(transaction, Strike(agent=agent.id, reason=reason))
        await self.sync(agent.id)

    async def reinstate(self, agent: Persona) -> AgentStatus:
        await self.sync(agent.id)
        async with self._record.transaction() as transaction:
            self._strikes.reinstate(transaction, agent.id)
        await self.sync(agent.id)
        return await self.status(agent)

    async def record_change(self, agent_id: str, entry: Joined | None) -> None:
        where = {"url": entry.url, "identity": entry.identity} if entry else {}
        async with self._record.transaction() as transaction:
            transaction.event("joined" if entry else "removed", {"agent": agent_id} | where)

    async def tell_of_model(self, agent_id: str) -> None:
        await self.sync(agent_id)
        if link := self.links.get(agent_id):
            link.forget_facts()

    async def sync_all(self) -> None:
        await asyncio.gather(*map(self.sync, list(self.links)))

    async def sync(self, agent_id: str) -> None:
        """Tell an agent its strikes and record its notes. One that is away gets this when it returns."""
        if agent_id not in self.links:
            return
        agent, link, struck = self._team.agents[agent_id], self.links[agent_id], set[str]()
        async with self._syncing[agent_id]:
            notes: list[Note] = []
            forget: list[str] = []
            try:
                for _ in range(ROUNDS_PER_VISIT) if agent.identity else itertools.count():
                    request = SyncRequest(
                        strikes=self._strikes.ids(agent_id),
                        recorded=[note.id for note in notes],
                        silenced=[
                            one for one in self.links if one != agent_id and self._strikes.is_shut_down(one)
                        ],
                        forget=forget,
                        limit=self._strikes.limits[agent_id],
                        allowed=self._words.also_allowed,
                        model=self._team.agents.get(agent_id, agent).picked_model,
                    )
                    notes = (await link.sync(request)).notes
                    forget = await self._messages.to_forget(agent_id, done=forget)
                    if forget:
                        notes = []  # Some may be of deleted messages. The rest are handed over again.
                    elif not notes:
                        break
                    if agent.is_elsewhere:
                        notes = [self.hearsay.note(agent_id, note) for note in notes]
                    for note in notes:
                        await self._take(agent, note)
                    struck |= {note.strike.agent for note in notes if note.strike}
            except HomecrewError as error:
                # A joined agent is visited every few seconds, and one warning is enough.
                is_news = not isinstance(error, Unavailable | TimedOut) and agent_id not in self._out_of_step
                level = logging.WARNING if is_news else logging.INFO
                log.log(level, "Not in step with %s: %s", agent_id, error)
                self._out_of_step.add(agent_id)
            else:
                self._out_of_step.discard(agent_id)
        for other in struck - {agent_id}:
            await self.sync(other)

    async def _take(self, agent: Persona, note: Note) -> None:
        """Record a note once, however often it is handed over."""
        agent_id, message, strike = agent.id, note.message, note.strike
        try:
            if message and await self._messages.earlier(message):
                message = None
        except Conflict:  # The caller gave it an id that another message has.
            message = message and message.model_copy(update={"id": note.id})
            strike = strike and strike.model_copy(update={"message_id": note.id})
            if await self._messages.row(note.id):
                message = None
        if strike and await self._record.rows("SELECT 1 FROM strikes WHERE id = ?", [strike.id]):
            strike = None
        # The record says whose word it is.
        posted_by = agent_id if agent.is_elsewhere or (message and message.sender == agent_id) else OPERATOR
        verdict = note.verdict
        if message and verdict and verdict.strike:
            verdict = await weighed(self._record, message, verdict)
            strike = strike if verdict.strike else None
        is_answer = message and message.sender == agent_id and not (verdict and verdict.flagged)
        if message and is_answer and agent.is_elsewhere:
            # It has passed the word list only, so it must not become the answer to a message from here.
            asked = await self._messages.row(message.in_reply_to or "")
            is_answer = asked is not None and asked["posted_by"] == agent_id
        async with self._record.transaction() as transaction:
            if message:
                message.thread_id = message.thread_id or new_id()
                self._messages.add(transaction, message, verdict, posted_by, direct=True)
                if is_answer:
                    self._messages.set_answer(transaction, message)
            if strike:
                self._strikes.give(transaction, strike, message.thread_id if message else None)
