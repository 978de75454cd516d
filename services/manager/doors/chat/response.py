"""An answer in OpenAI's shapes, whole or as a stream of chunks."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import ConfigDict, Field
from sse_starlette import ServerSentEvent

from services.manager.doors.chat.errors import openai_error
from services.manager.doors.wording import replies_of
from services.manager.exchange import Answer
from shared.messages import Wire, new_id
from shared.models.chat import Turn


class _Shape(Wire):
    model_config = ConfigDict(alias_generator=lambda name: name)


class ChatModel(_Shape):
    id: str
    # Not OpenAI's, but front ends show them.
    name: str
    description: str
    created: int
    object: Literal["model"] = "model"
    owned_by: str = "homecrew"


class ChatModels(_Shape):
    data: list[ChatModel]
    object: Literal["list"] = "list"


class CalledFunction(_Shape):
    name: str
    arguments: str


class FunctionCall(_Shape):
    id: str
    function: CalledFunction
    type: Literal["function"] = "function"


class Said(_Shape):
    content: str
    tool_calls: list[FunctionCall] | None = None
    role: Literal["assistant"] = "assistant"


class Choice(_Shape):
    message: Said
    finish_reason: Literal["stop", "length", "content_filter", "tool_calls"]
    index: int = 0


class Tokens(_Shape):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class ChatCompletion(_Shape):
    id: str
    created: int
    model: str
    choices: list[Choice]
    usage: Tokens
    thread_id: str = Field(description="The thread that holds this chat in the record.")
    object: Literal["chat.completion"] = "chat.completion"


@dataclass
class Layout:
    """Lays out the answer to one request."""

    model: str
    with_usage: bool
    id: str = field(default_factory=lambda: f"chatcmpl-{new_id()}")
    created: int = field(default_factory=lambda: int(time.time()))
    _has_begun: bool = False

    def completion(self, said: Turn, answer: Answer) -> ChatCompletion:
        notes: list[dict[str, Any]] = [reply.metadata for reply in replies_of(answer)]
        read, written = (sum(one.get(name, 0) for one in notes) for name in ("promptTokens", "replyTokens"))
        is_cut = any(one.get("truncated") for one in notes)
        calls = [
            FunctionCall(
                id=f"call_{new_id()}",
                function=CalledFunction(name=call.name, arguments=json.dumps(call.arguments)),
            )
            for call in said.tool_calls
        ]
        choice = Choice(
            message=Said(content=said.content, tool_calls=calls or None),
            finish_reason="length" if is_cut else "stop",
        )
        if answer.flagged or calls:
            choice.finish_reason = "tool_calls" if calls else "content_filter"
        return ChatCompletion(
            id=self.id,
            created=self.created,
            model=self.model,
            choices=[choice],
            usage=Tokens(prompt_tokens=read, completion_tokens=written, total_tokens=read + written),
            thread_id=str(answer.original_message.thread_id),
        )

    def frames(self, kind: str, data: dict[str, Any]) -> Iterator[ServerSentEvent]:
        if kind == "error":
            failure = openai_error(data["error"], data["status"])
            yield ServerSentEvent(json.dumps({"error": failure}), sep="\n")
        elif kind == "text":
            yield self._delta(content=data["text"])
        else:
            for index, call in enumerate(data["choices"][0]["message"].get("tool_calls", [])):
                yield self._delta(tool_calls=[{"index": index, **call}])
            ending = {"index": 0, "delta": {}, "finish_reason": data["choices"][0]["finish_reason"]}
            yield self._chunk([ending], thread_id=data["thread_id"])
            if self.with_usage:
                yield self._chunk([], usage=data["usage"])
            yield ServerSentEvent("[DONE]", sep="\n")

    def _delta(self, **more: object) -> ServerSentEvent:
        role = {} if self._has_begun else {"role": "assistant"}
        self._has_begun = True
        return self._chunk([{"index": 0, "delta": {**role, **more}, "finish_reason": None}])

    def _chunk(self, choices: list[dict[str, Any]], **rest: object) -> ServerSentEvent:
        head = {
            "id": self.id,
            "object": "chat.completion.chunk",
            "created": self.created,
            "model": self.model,
        }
        return ServerSentEvent(json.dumps({**head, "choices": choices, **rest}), sep="\n")
