"""What a front end asks for. Fields that are not named here are ignored."""

import json
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator
from pydantic_core import from_json

from services.manager.builds.briefing import cut
from services.manager.doors.chat.tools import Offer
from shared.datafiles import validated
from shared.errors import InvalidInput, TooLarge
from shared.masking import masked_json
from shared.messages import MAX_CONTENT, Sampling
from shared.models import chat
from shared.moderation.secrets import mask
from shared.speaking.speaker import spelled_out

Role = Literal["system", "user", "assistant", "tool"]
# Of a tool's result, in its message. JSON may spell a character with six, and the prompt has it whole.
_RECORDED_TOKENS = MAX_CONTENT // 20
_NOT_THE_USERS = "The last of `messages` must be the user's, or a tool's result. Add one, such as 'Go on.'"
_NO_PARAMETERS: dict[str, Any] = {"type": "object", "properties": {}}


@dataclass(frozen=True)
class Turn:
    role: Role
    # As it is moderated and recorded.
    text: str
    # Where it stands in the request, for an error to name.
    place: str
    # As a model with tools reads it.
    given: chat.Turn | None = None


def turn_of(given: chat.Turn, place: str) -> Turn:
    text = given.content
    if given.role == "tool":  # Moderation takes this for a program's data, and not for the caller's words.
        text = json.dumps({"output": cut(mask(text), _RECORDED_TOKENS)}, ensure_ascii=False)
    elif given.tool_calls:
        text = spelled_out(chat.Completion(text=text, model="", tool_calls=given.tool_calls))
    return Turn(given.role, text, place, given)


class Part(BaseModel):
    type: str
    text: str | None = None


class Called(BaseModel):
    name: str
    arguments: str | None = None

    def call(self) -> chat.ToolCall:
        try:
            return chat.ToolCall(name=self.name, arguments=from_json(self.arguments or "{}"))
        except ValueError as error:
            raise InvalidInput(
                "The `arguments` of a call in `messages` are not a JSON object. Correct it."
            ) from error


class Call(BaseModel):
    id: str = ""
    function: Called | None = None


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Part] | None = None
    tool_calls: list[Call] | None = None
    tool_call_id: str | None = None

    @property
    def text(self) -> str:
        whole = self.content or ""
        whole = whole if isinstance(whole, str) else "\n".join(part.text for part in whole if part.text)
        return whole if self.role == "tool" else whole.strip()

    @property
    def instructs(self) -> bool:
        return self.role in ("system", "developer")

    @property
    def calls(self) -> list[chat.ToolCall]:
        functions = (call.function for call in self.tool_calls or [] if self.role == "assistant")
        return [function.call() for function in functions if function]


class Function(BaseModel):
    name: str = Field(min_length=1, max_length=200)
    description: str | None = None
    parameters: dict[str, Any] | None = None

    def described(self) -> dict[str, Any]:
        given = self.model_dump(exclude_none=True) | {"parameters": self.parameters or _NO_PARAMETERS}
        return {key: masked_json(value) for key, value in given.items()}

    @field_validator("parameters")
    @classmethod
    def _is_a_schema(cls, parameters: dict[str, Any] | None) -> dict[str, Any] | None:
        if not isinstance((parameters or {}).get("$defs", {}), dict):
            raise ValueError("$defs must be an object")
        return parameters


class Tool(BaseModel):
    """One of another type than `function` has none."""

    function: Function | None = None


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
    tools: list[Tool] | None = None
    tool_choice: Literal["auto", "none", "required"] | Tool | None = None
    parallel_tool_calls: bool | None = None
    # These are read only to refuse what cannot be given.
    n: int | None = None
    function_call: str | dict[str, Any] | None = None
    response_format: ResponseFormat | None = None
    logprobs: bool | None = None
    modalities: list[str] | None = None

    @model_validator(mode="after")
    def _can_be_given(self) -> Self:
        if self.n not in (None, 1):
            raise InvalidInput("Agents give one answer at a time. Leave `n` out, and ask again for another.")
        if self.function_call not in (None, "auto", "none"):
            raise InvalidInput("`functions` are not called. Use `tools` and `tool_choice`.")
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

    def offer(self, *, is_group: bool) -> Offer | None:
        """None for a chat without tools. Agents who answer in turn call none."""
        choice = self.tool_choice
        must_call, has_result = choice not in (None, "auto", "none"), self._said()[-1][1].role == "tool"
        if is_group and (must_call or has_result):
            raise InvalidInput(
                "Only one agent can call tools or obey `tool_choice`. Name one as the `model`."
            )
        functions = [tool.function for tool in self.tools or [] if tool.function]
        if is_group or not (functions or must_call or has_result):
            return None
        if isinstance(choice, Tool):
            functions = [one for one in functions if choice.function and one.name == choice.function.name]
        if must_call and not functions:
            raise InvalidInput('`tool_choice` fits no function in `tools`. Name one of them, or use "auto".')
        described = [] if choice == "none" else [one.described() for one in functions]
        return Offer(described, must_call, only_one=self.parallel_tool_calls is False)

    def turns(self, offer: Offer | None = None) -> list[Turn]:
        """All instructions as one turn, the tools, and the conversation, which ends with what is to be answered."""
        said = self._said()
        if not (offer and said[-1][1].role == "tool"):
            _require_words(said[-1][1])
        instructions = "\n\n".join(one.text for one in self.messages if one.instructs and one.text)
        turns = [turn_of(chat.Turn(role="system", content=instructions), "the system message")] * bool(
            instructions
        )
        if offer and offer.functions:
            if len(listed := json.dumps(offer.functions, ensure_ascii=False)) > MAX_CONTENT:
                raise TooLarge(f"`tools` is over {MAX_CONTENT:,} characters. Offer fewer.")
            turns.append(Turn("system", listed, "`tools`"))
        for index, one in _in_order_of_calls(said):
            calls, is_result = one.calls if offer else [], bool(offer) and one.role == "tool"
            if is_result or (one.role in ("user", "assistant") and (one.text or calls)):
                given = chat.Turn.model_validate({"role": one.role, "content": one.text, "tool_calls": calls})
                turns.append(turn_of(given, f"messages[{index}]"))
        return turns

    def _said(self) -> list[tuple[int, ChatMessage]]:
        if not (said := [(index, one) for index, one in enumerate(self.messages) if not one.instructs]):
            raise InvalidInput(_NOT_THE_USERS)
        return said


def _require_words(last: ChatMessage) -> None:
    if last.role != "user":
        raise InvalidInput(_NOT_THE_USERS)
    if isinstance(last.content, list) and any(part.type != "text" for part in last.content):
        raise InvalidInput("Agents read text only. Send the message without pictures, sound or files.")
    if not last.text:
        raise InvalidInput("The last of `messages` is blank. Say something.")


def _in_order_of_calls(said: list[tuple[int, ChatMessage]]) -> list[tuple[int, ChatMessage]]:
    """A caller matches results to calls by id, and a prompt by position."""
    ordered: list[tuple[int, ChatMessage]] = []
    for are_results, group in groupby(said, key=lambda entry: entry[1].role == "tool"):
        ids = [call.id for call in ordered[-1][1].tool_calls or []] if are_results and ordered else []
        places = {name: place for place, name in enumerate(ids)}
        ordered += sorted(group, key=lambda entry: places.get(entry[1].tool_call_id or "", len(ids)))
    return ordered
