"""What a front end asks for. Fields that are not named here are ignored."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from shared.datafiles import validated
from shared.errors import InvalidInput
from shared.messages import Sampling

Role = Literal["system", "user", "assistant"]


@dataclass(frozen=True)
class Turn:
    role: Role
    text: str
    # Where it stands in the request, for an error to name.
    place: str


class Part(BaseModel):
    type: str
    text: str | None = None


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.text).strip()
        return (self.content or "").strip()

    @property
    def instructs(self) -> bool:
        return self.role in ("system", "developer")


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ResponseFormat(BaseModel):
    type: str


class ChatRequest(BaseModel):
    model: str = Field(max_length=500)
    messages: list[ChatMessage] = Field(min_length=1, max_length=10_000)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    temperature: float | None = None
    seed: int | None = None
    stop: str | list[str] | None = None
    user: str | None = None
    # These are read only to refuse what cannot be given.
    n: int | None = None
    tool_choice: str | dict[str, Any] | None = None
    function_call: str | dict[str, Any] | None = None
    response_format: ResponseFormat | None = None
    logprobs: bool | None = None
    modalities: list[str] | None = None

    @model_validator(mode="after")
    def _can_be_given(self) -> Self:
        if self.n not in (None, 1):
            raise InvalidInput("Agents give one answer at a time. Leave `n` out, and ask again for another.")
        if any(choice not in (None, "auto", "none") for choice in (self.tool_choice, self.function_call)):
            raise InvalidInput("Agents never call your tools. Leave `tool_choice` out, or set it to auto.")
        if self.response_format and self.response_format.type != "text":
            raise InvalidInput("Agents answer in free text. Leave `response_format` out.")
        if self.logprobs or set(self.modalities or ()) - {"text"}:
            raise InvalidInput("Agents give text only. Leave `logprobs` and `modalities` out.")
        return self

    def sampling(self, speakers: int) -> Sampling:
        """Several speakers share the limit on tokens."""
        limit = self.max_tokens if self.max_completion_tokens is None else self.max_completion_tokens
        if limit is not None and limit < speakers:
            raise InvalidInput(f"The limit on tokens leaves no room for an answer. Allow {speakers} or more.")
        stop = [self.stop] if isinstance(self.stop, str) else self.stop or []
        values = {"temperature": self.temperature, "seed": self.seed, "stop": list(filter(None, stop))}
        return validated(Sampling, values | {"max_tokens": limit and limit // speakers}, "The request")

    def turns(self) -> list[Turn]:
        """All instructions as one turn, then the conversation's text, which ends with the user's."""
        said = [(index, one) for index, one in enumerate(self.messages) if not one.instructs]
        if not said or (last := said[-1][1]).role != "user":
            raise InvalidInput("The last of `messages` must be the user's. Add one, such as 'Go on.'")
        if isinstance(last.content, list) and any(part.type != "text" for part in last.content):
            raise InvalidInput("Agents read text only. Send the message without pictures, sound or files.")
        if not last.text:
            raise InvalidInput("The last of `messages` is blank. Say something.")
        instructions = "\n\n".join(one.text for one in self.messages if one.instructs and one.text)
        turns = [Turn("system", instructions, "the system message")] if instructions else []
        for index, one in said:
            if one.text and (one.role == "user" or one.role == "assistant"):
                turns.append(Turn(one.role, one.text, f"messages[{index}]"))
        return turns
