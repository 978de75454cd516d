"""A thread as Markdown."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

from shared.messages import Message
from shared.personas import MANAGER, Team
from shared.speaking.script import spoken
from shared.text import one_line, printable

LONGEST_TITLE = 80
# Some texts take time to parse that grows with the square of their length.
_LONGEST_PARSED = 12_000
_PARSER = MarkdownIt("commonmark").enable("table")


def as_markdown(team: Team, thread_id: str, messages: list[Message]) -> str:
    """Each text is a quotation, so that no heading or open fence of its own reaches into the next."""
    shown = [
        one for one in messages if not ((one.cue and one.sender == MANAGER) or one.metadata.get("replaced"))
    ]
    title = one_line(shown[0].content)[:LONGEST_TITLE] if shown else "Conversation"
    parts = [f"# {_escaped(title)}", f"Thread `{thread_id}`"]
    for message in shown:
        who = (
            f"{team.name_of(message.sender)} to {', '.join(map(team.name_of, message.recipient.split(',')))}"
        )
        kind = "unclear" if message.metadata.get("decisionUnclear") else message.performative
        parts.append(f"## {_escaped(who)}\n\n*{kind}, {message.timestamp:%Y-%m-%d %H:%M %Z}*")
        is_reply = team.find(message.sender) is not None
        parts.append(_quotation(printable(spoken(message) if is_reply else message.content)))
        if is_reply and (note := str(message.metadata.get("note", "")).strip("`~ \n")):
            parts.append(f"*{_escaped(one_line(note))}*")
    return "\n\n".join(parts) + "\n"


def _escaped(line: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#!~]", r"\\\g<0>", line)


def _quotation(text: str) -> str:
    """As Markdown where that is harmless and loses nothing, and otherwise letter for letter."""
    quoted = "\n".join(f"> {line}".rstrip() for line in text.split("\n"))
    if len(text) <= _LONGEST_PARSED and _is_inert(quoted):
        return quoted
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _is_inert(markdown: str) -> bool:
    found: dict[str, object] = {}
    tokens = _PARSER.parse(markdown, found)
    # A link's definition holds for the whole document, and outside code a backslash may vanish.
    if found.get("references") or any("\\" in one.content for one in tokens if one.type == "inline"):
        return False
    return not any(one.type.startswith(("html", "image", "link")) for one in _flattened(tokens))


def _flattened(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from _flattened(token.children or [])
