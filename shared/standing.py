"""Strikes and status, as the manager and an agent tell them to each other and to callers."""

from typing import Literal

from pydantic import AwareDatetime, Field

from shared.messages import Id, Message, Wire, new_id, now
from shared.moderation.verdict import Verdict


class Strike(Wire):
    """Has an id, so that it counts once however often the manager and the agent compare notes."""

    id: Id = Field(default_factory=new_id)
    agent: str
    reason: str
    message_id: Id | None = None
    at: AwareDatetime = Field(default_factory=now)


class WarningRequest(Wire):
    reason: str = Field("No reason was given.", max_length=2000)


class WarningAnswer(Wire):
    agent_id: str
    warning_count: int
    shut_down: bool


class AgentStatus(Wire):
    status: Literal["online", "shutdown", "offline"]
    agent: str
    name: str | None = None
    role: str | None = None
    model: str | None = None
    model_error: str | None = None
    warning_count: int
    max_warnings: int
    # Only the manager gives these: its standing strikes, whether its link is sealed, and the did:key of a joined agent.
    strikes: list[Strike] | None = None
    encrypted: bool | None = None
    identity: str | None = None
    error: str | None = None


class Note(Wire):
    """Something that happened at an agent's own door and belongs in the record."""

    id: Id = Field(default_factory=new_id)
    message: Message | None = None
    verdict: Verdict | None = None
    strike: Strike | None = None


class SyncRequest(Wire):
    strikes: list[Id]
    recorded: list[Id]
    silenced: list[str] = Field(default_factory=list)
    # Deleted messages, of which the agent must keep nothing.
    forget: list[Id] = Field(default_factory=list)
    # The manager's policy decides, also for an agent that has another of its own.
    limit: int | None = None
    # Phrases that the operator has allowed, and the model that they have picked for this agent.
    allowed: list[str] = Field(default_factory=list)
    model: str | None = None


class SyncAnswer(Wire):
    notes: list[Note] = Field(max_length=20)
