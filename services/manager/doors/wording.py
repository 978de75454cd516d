"""What the doors share: plain text as a message, and an answer as plain text."""

import hashlib
import json

from services.manager.exchange import Answer
from shared.datafiles import validated
from shared.messages import Message
from shared.personas import TEAM, Team


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def recipient_of(team: Team, name: str) -> str:
    """`name` as the record spells it."""
    ids = [one.id for one in team.addressees(name)]
    return TEAM if team.is_group(name) and "," not in name else ",".join(ids)


def question(recipient: str, text: str, **fields: object) -> Message:
    performative = "query" if text.rstrip().endswith("?") else "request"
    values = {"from": "user", "to": recipient, "performative": performative, "content": text}
    return validated(Message, values | fields, "The message")


def replies_of(answer: Answer) -> list[Message]:
    return answer.responses or [answer.agent_response]


def heading(team: Team, speaker: str) -> str:
    return f"**{team.name_of(speaker)}**\n\n"


def absences(team: Team, answer: Answer) -> list[str]:
    return [f"{heading(team, agent)}[No answer. {cause}]" for agent, cause in (answer.errors or {}).items()]


def text_of(team: Team, answer: Answer) -> str:
    """One agent's words alone, or those of several under their names."""
    if answer.responses is None:
        return answer.agent_response.content
    said = [heading(team, reply.sender) + reply.content for reply in answer.responses]
    return "\n\n".join([*said, *absences(team, answer)])
