"""What is asked of a chat model, and what it answers."""

from collections.abc import Callable
from operator import not_
from typing import Any, Literal, Protocol

from pydantic import BaseModel, Field

# Hears a reply piece by piece while it is being written.
OnText = Callable[[str], None]


class ToolCall(BaseModel):
    name: str
    arguments: dict[str, Any] = {}


class Turn(BaseModel):
    """The tool turns after an assistant's turn answer its calls, in order."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: list[ToolCall] = Field(default=[], exclude_if=not_)

    @property
    def text(self) -> str:
        """With its tool calls as lines of JSON."""
        return "\n".join(filter(None, (self.content, *(call.model_dump_json() for call in self.tool_calls))))


class Prompt(BaseModel):
    """A last turn by the assistant is a start that most models continue; some templates begin afresh."""

    turns: list[Turn]
    max_tokens: int = Field(gt=0)
    temperature: float = 0.6
    seed: int | None = None
    repeat_penalty: float | None = None
    # Tokens less likely than this share of the likeliest are never chosen. It replaces the server's other cut-offs.
    min_p: float | None = Field(default=None, exclude_if=lambda share: share is None)
    stop: list[str] = []
    json_schema: dict[str, Any] | None = None
    # Offered only to a model that supports tools, and never beside a schema.
    tools: list[dict[str, Any]] = []
    top_logprobs: int = 0
    # At most this many answers, from one reading of the prompt. Fewer come where the server or the context
    # allows fewer, at a temperature of 0, and where one runs on long after the others have ended.
    samples: int = Field(default=1, ge=1, exclude_if=lambda samples: samples == 1)


class Completion(BaseModel):
    text: str
    model: str
    # The token limit or the context ended it, so the text is not whole.
    cut_off: bool = False
    # It was cut off because it only repeated itself, and the repeats are left out of the text.
    looped: bool = Field(default=False, exclude_if=not_)
    tool_calls: list[ToolCall] = []
    # The log probabilities of the likeliest first tokens, where asked for and given.
    first_token_logprobs: dict[str, float] = {}
    prompt_tokens: int = 0
    reply_tokens: int = 0
    seconds: float = 0
    # The part of `seconds` spent writing, without waiting, loading and reading the prompt.
    writing_seconds: float = 0
    # The second and later samples, whole ones first. The figures above cover them all.
    others: list[Completion] = Field(default=[], exclude_if=not_)


class ModelFacts(BaseModel):
    name: str
    context: int
    capabilities: list[str]
    # Roughly the bytes that it takes when loaded; 0 where the server does not say.
    memory: int = 0
    # How many samples the server writes at once from one reading of the prompt.
    samples: int = 1
    # Whether it goes on from a start that it is given even though it can think.
    continues: bool = False


class ChatModel(Protocol):
    """One role's model on its server. Both calls raise a `HomecrewError` when it fails."""

    async def facts(self) -> ModelFacts: ...

    async def complete(self, prompt: Prompt, on_text: OnText | None = None) -> Completion: ...


def estimate_tokens(text: str) -> int:
    """A count that errs on the high side for prose and code in any script."""
    return len(text.encode()) // 3 + 1
