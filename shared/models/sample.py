"""One sample of a streamed answer, from its first piece to its end."""

from dataclasses import dataclass, field

from pydantic import BaseModel

from shared.models.chat import Completion, OnText, ToolCall
from shared.models.loops import LoopWatch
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
    def __init__(self, request: str, on_text: OnText | None, *, hold: bool) -> None:
        self._loop = LoopWatch(request)
        self.answer = Answer(on_text, hold=hold)
        self.ending: Ending | None = None
        self.aside = 0
        # Servers send a token at a time, so this stands in for the count of a sample that is cancelled.
        self.pieces = 0
        self._logprobs: list[Token] = []

    @property
    def size(self) -> int:
        return self.answer.size + self.aside

    @property
    def loops(self) -> bool:
        return self._loop.surplus > 0

    @property
    def is_whole(self) -> bool:
        return self.ending is not None and not (self.ending.cut_off or self.loops)

    def add(self, piece: Piece) -> None:
        self.pieces += 1
        if self.loops:  # The server goes on with it while other samples are being written.
            return
        if piece.text and not self.answer.size:
            self._logprobs = piece.logprobs
        self.aside += len(piece.aside)
        self.answer.add(piece.text)
        self._loop.add(piece.text)

    def completion(self, model: str, *, began_in_thought: bool) -> Completion | None:
        """None where the model did nothing but think."""
        text, ending = self.answer.text, Ending(True, []) if self.loops or not self.ending else self.ending
        is_all = text == self.answer.written
        if began_in_thought and ending.cut_off and is_all:
            return None
        if not text.strip() and not ending.tool_calls and (self.aside or not is_all):
            return None
        # After a thought in the text, they are those of the thought's first token.
        first = self._logprobs[:1] if is_all else []
        return Completion(
            text=text[: len(text) - self._loop.surplus] or text,
            model=model,
            cut_off=ending.cut_off,
            looped=self.loops,
            tool_calls=ending.tool_calls,
            first_token_logprobs={t.token: t.logprob for one in first for t in (one, *one.top_logprobs)},
        )
