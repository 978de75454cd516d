"""One sample of a streamed answer, from its first piece to its end."""

from dataclasses import dataclass, field

from pydantic import BaseModel

from shared.models.chat import Completion, OnText, ToolCall
from shared.models.thinking import Answer


class Token(BaseModel):
    token: str
    logprob: float
    top_logprobs: list[Token] = []


@dataclass(frozen=True)
class Piece:
    text: str = ""
    # What the model wrote that is not text for the reader: its thinking, or part of a tool call.
    aside: str = ""
    logprobs: list[Token] = field(default_factory=list)
    sample: int = 0


@dataclass(frozen=True)
class Ending:
    """Only a sample that the server says it has finished has one."""

    cut_off: bool
    tool_calls: list[ToolCall]
    sample: int = 0


@dataclass(frozen=True)
class Cost:
    """Of the whole call, or of one sample where the server counts each by itself."""

    prompt_tokens: int
    reply_tokens: int
    writing_seconds: float
    # The server dropped the start of the context to go on.
    shifted: bool = False


class Sample:
    def __init__(self, on_text: OnText | None, *, hold: bool) -> None:
        self.answer = Answer(on_text, hold=hold)
        self.ending: Ending | None = None
        self.aside = 0
        # Servers send a token at a time, so this stands in for the count of a sample that is cancelled.
        self.pieces = 0
        self._logprobs: list[Token] = []

    @property
    def size(self) -> int:
        return self.answer.size + self.aside

    def add(self, piece: Piece) -> None:
        if piece.text and not self.answer.size:
            self._logprobs = piece.logprobs
        self.aside += len(piece.aside)
        self.pieces += bool(piece.text or piece.aside)
        self.answer.add(piece.text)

    def completion(self, model: str, ending: Ending, *, began_in_thought: bool) -> Completion | None:
        """None where the model did nothing but think."""
        text = self.answer.text
        is_all = text == self.answer.written
        if began_in_thought and ending.cut_off and is_all:
            return None
        if not text.strip() and not ending.tool_calls and (self.aside or not is_all):
            return None
        # After a thought in the text, they are those of the thought's first token.
        first = self._logprobs[:1] if is_all else []
        return Completion(
            text=text,
            model=model,
            cut_off=ending.cut_off,
            tool_calls=ending.tool_calls,
            first_token_logprobs={t.token: t.logprob for one in first for t in (one, *one.top_logprobs)},
        )
