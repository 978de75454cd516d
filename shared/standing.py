"""Strikes and status, as the manager and an agent tell them to each other and to callers."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from shared.messages import Id, Message, Wire, new_id, now
from shared.moderation.verdict import Verdict


class Strike(Wire):
    """Has an id, so that it counts once however often the manager and the agent compare notes."""

    id: Id = Field(default_factory=new_id)
    agent: str
    reason: str
    message_id: Id | None = None
    at: datetime = Field(default_factory=now)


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
    # Deleted threads, of which the agent must keep nothing.
    forget: list[Id] = Field(default_factory=list)


class SyncAnswer(Wire):
    notes: list[Note]
