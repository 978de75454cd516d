"""A message with its answer: as the manager holds it, and as callers get it."""

from dataclasses import dataclass
from typing import Literal

from shared.messages import Message, Wire
from shared.models.chat import Completion


@dataclass
class Exchange:
    """A message and its answer, as they stand in the record."""

    message: Message
    reply: Message
    # What the model wrote, with no secret masked. None for a notice, and for a message that is sent again.
    completion: Completion | None = None
    summary: str | None = None
    summary_error: str | None = None

    @property
    def refused(self) -> bool:
        """The message itself was flagged, so nothing was delivered."""
        return self.reply.metadata.get("notice") == "refused"

    @property
    def flagged(self) -> bool:
        return self.refused or self.reply.metadata.get("notice") == "withheld"

    @property
    def reason(self) -> str | None:
        return str(self.reply.metadata["reason"]) if self.flagged else None

    @property
    def shut_down(self) -> bool:
        return self.reply.metadata.get("notice") == "shutdown"


class Answer(Wire):
    original_message: Message
    agent_response: Message
    summary: str | None = None
    summary_error: str | None = None
    flagged: bool | None = None
    reason: str | None = None
    shut_down: bool | None = None
    # For a message to several agents.
    responses: list[Message] | None = None
    errors: dict[str, str] | None = None
    votes: dict[str, list[str]] | None = None
    decision: Literal["accept", "reject"] | None = None

    @classmethod
    def of(cls, exchange: Exchange) -> Answer:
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
