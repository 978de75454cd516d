"""The one count of strikes per agent."""

import hashlib
from datetime import datetime
from typing import Self

from services.manager.recordings.record import Record, Transaction
from shared.errors import InvalidInput
from shared.messages import Message, now
from shared.moderation.policy import Policy
from shared.moderation.secrets import mask
from shared.moderation.verdict import Verdict, forgiven
from shared.personas import Persona, Team
from shared.standing import Strike


def step_strike_id(reply: Message, step: str) -> str:
    """The same for every try at a step, so that the record knows a second one, after a restart too."""
    return hashlib.sha256(f"{reply.thread_id}\n{reply.sender}\n{step}".encode()).hexdigest()[:32]


async def was_given(record: Record, strike_id: str) -> bool:
    return bool(await record.rows("SELECT 1 FROM strikes WHERE id = ?", [strike_id]))


async def weighed(record: Record, message: Message, verdict: Verdict) -> Verdict:
    """With no strike if a flag of the same text, or of the same passage, was overturned."""
    if not verdict.strike:
        return verdict
    # A listed word may have been harmless where it stood, and not be here.
    passage = None if verdict.layer == "wordlist" else verdict.passage
    sql = "SELECT 1 FROM messages WHERE flagged AND overturned_at NOT NULL AND (content = ? OR passage = ?) LIMIT 1"
    return forgiven(verdict) if await record.rows(sql, [mask(message.content), passage]) else verdict


class Strikes:
    """Counts change in memory as a transaction is put together, so that racing strikes are counted in order."""

    def __init__(self, team: Team, policy: Policy) -> None:
        if unknown := sorted(policy.strikes.agents.keys() - team.agents.keys()):
            raise InvalidInput(
                f"policy.toml: strikes.agents.{unknown[0]} is no agent. Use one of: {', '.join(team.agents)}."
            )
        self._policy = policy
        self.limits: dict[str, int] = {}
        # Per agent, its standing strikes by id.
        self._standing: dict[str, dict[str, Strike]] = {}
        self._reinstated: dict[str, datetime] = {}
        for agent in team.agents.values():
            self.admit(agent)

    @classmethod
    async def load(cls, record: Record, team: Team, policy: Policy) -> Self:
        strikes = cls(team, policy)
        for row in await record.rows(
            "SELECT id, agent, reason, message_id, at FROM strikes WHERE cleared_at IS NULL ORDER BY rowid"
        ):
            strikes._standing.setdefault(row["agent"], {})[row["id"]] = Strike(**row)
        for row in await record.rows("SELECT agent, at FROM reinstatements"):
            strikes._reinstated[row["agent"]] = datetime.fromisoformat(row["at"])
        return strikes

    def admit(self, agent: Persona) -> None:
        """An agent that comes back under the same id has the strikes that it left with."""
        self.limits[agent.id] = self._policy.strike_limit(agent.id, agent.max_warnings)
        self._standing.setdefault(agent.id, {})

    def ids(self, agent: str) -> list[str]:
        return list(self._standing[agent])

    def of(self, agent: str) -> list[Strike]:
        return list(self._standing.get(agent, {}).values())

    def earned_by(self, agent: str, message_id: str) -> list[str]:
        """The ids of the strikes that a message earned, and that still stand."""
        return [strike.id for strike in self.of(agent) if strike.message_id == message_id]

    def count(self, agent: str) -> int:
        return min(len(self._standing[agent]), self.limits[agent])

    def is_shut_down(self, name: str) -> bool:
        return name in self.limits and self.count(name) >= self.limits[name]

    def give(self, transaction: Transaction, strike: Strike, thread_id: str | None = None) -> None:
        agent = strike.agent
        if agent not in self.limits or self.is_shut_down(agent):
            return
        if agent in self._reinstated and strike.at < self._reinstated[agent]:
            return  # An agent's own note of a strike can arrive after the reinstatement that forgave it.
        self._standing[agent][strike.id] = strike
        transaction.on_failure.append(lambda: self._standing[agent].pop(strike.id, None))
        transaction.execute(
            "INSERT INTO strikes (id, agent, reason, message_id, at) VALUES (?, ?, ?, ?, ?)",
            [strike.id, agent, strike.reason, strike.message_id, strike.at.isoformat()],
        )
        counts = {"agent": agent, "warningCount": self.count(agent), "maxWarnings": self.limits[agent]}
        transaction.event("warning", counts | {"reason": strike.reason}, thread_id)
        if self.is_shut_down(agent):
            transaction.event("shutdown", {"agent": agent}, thread_id)

    def reinstate(self, transaction: Transaction, agent: str) -> None:
        self._clear(transaction, agent, self.ids(agent))
        at = now()
        transaction.execute("REPLACE INTO reinstatements VALUES (?, ?)", [agent, at.isoformat()])
        transaction.on_commit.append(lambda: self._reinstated.update({agent: at}))
        transaction.event("reinstated", {"agent": agent})

    def take_back(self, transaction: Transaction, agent: str, message_id: str) -> None:
        self._clear(transaction, agent, self.earned_by(agent, message_id))

    def _clear(self, transaction: Transaction, agent: str, ids: list[str]) -> None:
        cleared = {strike: self._standing[agent].pop(strike) for strike in ids}
        transaction.on_failure.append(lambda: self._standing.get(agent, {}).update(cleared))
        for strike in ids:
            transaction.execute("UPDATE strikes SET cleared_at = ? WHERE id = ?", [now().isoformat(), strike])
