"""The client for OpenAI-compatible servers, such as llama-server and vLLM."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from itertools import groupby
from typing import Any

import httpx
from pydantic import AliasChoices, AliasPath, BaseModel, Field

from shared.errors import Failed, HomecrewError
from shared.http import lines_of
from shared.models.chat import Completion, ModelFacts, OnText, Prompt, ToolCall, estimate_tokens
from shared.models.server import Installed, ModelMissing
from shared.models.streaming import Advice, Ending, Piece, StreamingServer, Token
from shared.settings import Settings

ASSUMED_CONTEXT = 4096
# The servers, by their `owned_by`, that take fields beyond OpenAI's, and what each calls the repeat penalty.
_REPEAT_PENALTY = {"llamacpp": "repeat_penalty", "vllm": "repetition_penalty"}


class _NoTools(Failed):
    pass


class _Model(BaseModel):
    id: str
    owned_by: str | None = None
    context: int | None = Field(
        None, validation_alias=AliasChoices("max_model_len", AliasPath("meta", "n_ctx"))
    )
    size: int = Field(0, validation_alias=AliasPath("meta", "size"))


class _Models(BaseModel):
    data: list[_Model]


class _Props(BaseModel):
    """What llama-server says about itself."""

    context: int = Field(0, validation_alias=AliasPath("default_generation_settings", "n_ctx"))
    tools: bool = Field(True, validation_alias=AliasPath("chat_template_caps", "supports_tool_calls"))
    chat_template: str = ""


class _CallPart(BaseModel):
    index: int = 0
    name: str | None = Field(None, validation_alias=AliasPath("function", "name"))
    arguments: str | None = Field(None, validation_alias=AliasPath("function", "arguments"))


class _Delta(BaseModel):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[_CallPart] | None = None


class _Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Chunk(BaseModel):
    delta: _Delta = Field(_Delta(), validation_alias=AliasPath("choices", 0, "delta"))
    logprobs: list[Token] | None = Field(
        None, validation_alias=AliasPath("choices", 0, "logprobs", "content")
    )
    finish_reason: str | None = Field(None, validation_alias=AliasPath("choices", 0, "finish_reason"))
    usage: _Usage | None = None
    writing_ms: float = Field(0, validation_alias=AliasPath("timings", "predicted_ms"))


class OpenAICompatible(StreamingServer):
    _advice = Advice(
        name="the model server",
        kind="an OpenAI-compatible server",
        unreachable="Start it, or correct its address (HOMECREW_SERVER, or the persona's own).",
        foreign="Check its address. Ollama's has no /v1.",
        missing="Have the server serve it, or name another.",
        overflow="Shorten it, or give the server a larger context and set HOMECREW_CONTEXT to match.",
    )

    def __init__(self, url: str, http: httpx.AsyncClient, settings: Settings, key: str | None = None) -> None:
        super().__init__(url, http, settings, key)
        self._listed: list[_Model] = []
        self._models: dict[str, _Model] = {}

    async def installed(self) -> list[Installed]:
        listed = (await self._look_up(f"{self.url}/models", _Models)).data
        if listed != self._listed:  # It was started again, with another model or context size.
            self._listed, self._facts = listed, {}
        return [Installed(name=model.id, size=model.size) for model in listed]

    async def unload(self, name: str) -> None:
        """Such a server decides for itself what it keeps loaded."""

    async def chat(self, name: str, prompt: Prompt, on_text: OnText | None = None) -> Completion:
        try:
            return await super().chat(name, prompt, on_text)
        except _NoTools:  # vLLM tells only by refusing.
            facts = await self.facts(name)
            facts.capabilities = [one for one in facts.capabilities if one != "tools"]
            return await super().chat(name, prompt, on_text)

    async def _describe(self, name: str) -> ModelFacts:
        await self.installed()
        if (model := next((one for one in self._listed if one.id == name), None)) is None:
            raise ModelMissing(f"{self.url} does not serve {name}. {self._advice.missing}")
        props = _Props()
        if model.owned_by == "llamacpp":
            with suppress(Failed):  # A proxy may pass on nothing but /v1.
                props = await self._look_up(self.url.removesuffix("/v1") + "/props", _Props)
        self._models[name] = model = model.model_copy(update={"context": model.context or props.context})
        limits = filter(None, (model.context, self._settings.context))
        able = {"completion": True, "tools": props.tools, "thinking": "<think>" in props.chat_template}
        return ModelFacts(
            name=name,
            context=min(limits, default=ASSUMED_CONTEXT),
            capabilities=[capability for capability, has in able.items() if has],
        )

    async def _stream(self, facts: ModelFacts, prompt: Prompt) -> AsyncGenerator[Piece | Ending, None]:
        model = self._models[facts.name]
        # A server that does not tell its context size cannot be trusted to refuse what overflows it.
        if not model.context and sum(estimate_tokens(turn.content) for turn in prompt.turns) >= facts.context:
            raise self._overflow(facts.name)
        parts, reason, usage, writing_ms = list[_CallPart](), None, _Usage(), 0.0
        async with aclosing(self.lines("/chat/completions", _request(model, facts, prompt))) as lines:
            async for line in lines:
                with self._translated():
                    chunk = _Chunk.model_validate(line)
                delta, calling = chunk.delta, chunk.delta.tool_calls or []
                parts += calling
                reason, usage = chunk.finish_reason or reason, chunk.usage or usage
                writing_ms = chunk.writing_ms or writing_ms
                aside = delta.reasoning or delta.reasoning_content or ""
                aside += "".join(part.name or part.arguments or "" for part in calling)
                yield Piece(delta.content or "", aside, chunk.logprobs or [])
        if reason in ("stop", "length", "tool_calls"):
            # More tokens than the context holds means that the server dropped some to go on.
            shifted = 0 < (model.context or 0) < usage.prompt_tokens + usage.completion_tokens - 1
            yield Ending(
                cut_off=reason == "length" or shifted,
                tool_calls=_calls(facts.name, parts, cut_off=reason == "length"),
                prompt_tokens=usage.prompt_tokens,
                reply_tokens=usage.completion_tokens,
                writing_seconds=writing_ms / 1000,
            )

    async def _objects(self, response: httpx.Response, first: float, later: float) -> AsyncIterator[bytes]:
        """The data of server-sent events. Keep-alive comments do not count as breaking the silence."""
        lines, now = lines_of(response, None, None), asyncio.get_running_loop().time
        deadline = now() + first
        while True:
            async with asyncio.timeout_at(deadline):
                line = await anext(lines, None)
            if line is None:
                return
            field, _, data = line.partition(b":")
            if field == b"data" and data.strip() != b"[DONE]":
                yield data
                deadline = now() + later

    def _failure(self, model: str, status: int, cause: str) -> HomecrewError:
        failure = super()._failure(model, status, cause)
        return _NoTools(str(failure)) if "tool choice" in cause else failure

    def _remedy(self, status: int, cause: str) -> str:
        if status in (401, 403):
            return "Set its API key in HOMECREW_SERVER_KEY, or in the persona's own <ID>_SERVER_KEY."
        return "Run `homecrew doctor`, and see the server's log."


def _calls(model: str, parts: list[_CallPart], *, cut_off: bool) -> list[ToolCall]:
    calls = []
    for _, group in groupby(sorted(parts, key=lambda part: part.index), key=lambda part: part.index):
        pieces = list(group)
        name = next((part.name for part in pieces if part.name), "")
        arguments = "".join(part.arguments or "" for part in pieces)
        try:
            calls.append(ToolCall(name=name, arguments=json.loads(arguments or ("" if cut_off else "{}"))))
        except ValueError as error:
            raise Failed(
                f"{model} wrote a tool call that is broken or cut off. Try again, or use a larger model."
            ) from error
    return calls


def _request(model: _Model, facts: ModelFacts, prompt: Prompt) -> dict[str, Any]:
    # Many chat templates refuse two turns of one role in a row.
    messages = [
        {"role": role, "content": "\n\n".join(turn.content for turn in turns)}
        for role, turns in groupby(prompt.turns, key=lambda turn: turn.role)
    ]
    body: dict[str, Any] = {
        "model": model.id,
        "messages": messages,
        "max_tokens": prompt.max_tokens,
        "temperature": prompt.temperature,
        "seed": prompt.seed,
        "stop": prompt.stop or None,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if prompt.json_schema:
        schema = {"name": "answer", "schema": prompt.json_schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    elif prompt.tools and "tools" in facts.capabilities:
        body["tools"] = prompt.tools
    if prompt.top_logprobs:
        body |= {"logprobs": True, "top_logprobs": prompt.top_logprobs}
    if penalty := _REPEAT_PENALTY.get(model.owned_by or ""):
        body |= {penalty: prompt.repeat_penalty, "chat_template_kwargs": {"enable_thinking": False}}
        if messages[-1]["role"] == "assistant":
            body |= {"continue_final_message": True, "add_generation_prompt": False}
    return {name: value for name, value in body.items() if value is not None}
