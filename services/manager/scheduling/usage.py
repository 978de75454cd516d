"""Tokens and speed per role, since the manager started."""

from collections import defaultdict

from pydantic import computed_field

from shared.messages import Wire
from shared.models.chat import Completion


class Tally(Wire):
    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    seconds: float = 0
    writing_seconds: float = 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def tokens_per_second(self) -> float:
        return round(self.reply_tokens / self.writing_seconds, 1) if self.writing_seconds else 0


class Usage:
    def __init__(self) -> None:
        self.roles: defaultdict[str, Tally] = defaultdict(Tally)

    def add(self, role: str, completion: Completion) -> None:
        tally = self.roles[role]
        tally.calls += 1
        tally.prompt_tokens += completion.prompt_tokens
        tally.reply_tokens += completion.reply_tokens
        tally.seconds += completion.seconds
        tally.writing_seconds += completion.writing_seconds or completion.seconds
