"""A prompt's turns in the form that every chat template takes."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from shared.models.chat import ToolCall, Turn


@dataclass(frozen=True)
class Said:
    role: str
    content: str
    # By id: the calls that an assistant makes, or the one that a tool answers.
    calls: dict[str, ToolCall]


def laid_out(turns: list[Turn], *, tools: bool) -> list[Said]:
    """Neighbours of one role are joined: Mistral's template refuses them, and not every server joins them."""
    joined: list[Said] = []
    for said in _with_ids(turns) if tools else map(_as_text, turns):
        if joined and joined[-1].role == said.role != "tool":
            before = joined.pop()
            content = "\n\n".join(filter(None, (before.content, said.content)))
            said = Said(said.role, content, before.calls | said.calls)
        joined.append(said)
    return joined


def _with_ids(turns: list[Turn]) -> Iterator[Said]:
    unanswered: deque[tuple[str, ToolCall]] = deque()
    made = 0
    for turn in turns:
        if turn.role == "tool":
            yield Said("tool", turn.content, dict([unanswered.popleft()])) if unanswered else _as_text(turn)
            continue
        # Mistral's template takes only ids of nine letters and digits.
        calls = {f"call{made + place:05}": call for place, call in enumerate(turn.tool_calls)}
        made, unanswered = made + len(calls), deque(calls.items())
        yield Said(turn.role, turn.content, calls)


def _as_text(turn: Turn) -> Said:
    """A template without tools would drop the calls and their answers."""
    return Said("user" if turn.role == "tool" else turn.role, turn.text, {})
