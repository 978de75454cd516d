"""A thread as Markdown."""

import re

from shared.messages import Message
from shared.personas import MANAGER, Team
from shared.text import printable


def as_markdown(team: Team, thread_id: str, messages: list[Message]) -> str:
    """Each text is in a fence of its own, so that none can become a heading, an image or HTML."""
    parts = [f"# Thread `{thread_id}`"]
    for message in messages:
        if message.cue and message.sender == MANAGER:
            continue
        text = printable(message.content)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
        who = f"{team.name_of(message.sender)} to {team.name_of(message.recipient)}"
        parts.append(f"## {who} ({message.performative}), {message.timestamp:%Y-%m-%d %H:%M %z}")
        parts.append(f"{fence}text\n{text}\n{fence}")
    return "\n\n".join(parts) + "\n"
