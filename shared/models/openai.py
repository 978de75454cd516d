"""The client for OpenAI-compatible servers, such as llama-server, vLLM, LM Studio and Ray Serve."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from itertools import groupby
from typing import Any

import httpx
from pydantic_core import from_json

from shared.errors import ContextOverflow, Failed, HomecrewError
from shared.http import lines_of
from shared.models.chat import Completion, ModelFacts, OnText, Prompt, ToolCall, estimate_tokens
from shared.models.connection import Advice, broken_call
from shared.models.openai_shapes import CallPart, Chunk, Model, Models, Props, StudioModels, Usage
from shared.models.server import Installed, ModelMissing
from shared.models.streaming import Ending, Piece, StreamingServer
from shared.models.thinking import has_levels
from shared.settings import Settings

ASSUMED_CONTEXT = 4096
# The last two are those of Hugging Face's text-generation-inference.
_FINISHED = ("stop", "length", "tool_calls", "stop_sequence", "eos_token")
# The servers by their `owned_by`. Ray Serve runs vLLM.
_LLAMA, _VLLM, _RAY, _STUDIO = "llamacpp", "vllm", "organization-owner", "organization_owner"
_REPEAT_PENALTY = {
    _LLAMA: "repeat_penalty",
    _STUDIO: "repeat_penalty",
    _VLLM: "repetition_penalty",
    _RAY: "repetition_penalty",
}


class _NoTools(Failed):
    pass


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
        self._listed: list[Model] = []
        self._models: dict[str, Model] = {}

    async def installed(self) -> list[Installed]:
        listed = (await self._look_up(f"{self.url}/models", Models)).data
        if listed != self._listed:  # It was started again, with another model or context size.
            self._listed, self._facts = listed, {}
        return [Installed(name=model.id, size=model.size) for model in listed]

    async def unload(self, name: str) -> None:
        """Such a server decides for itself what it keeps loaded."""

    async def chat(self, name: str, prompt: Prompt, on_text: OnText | None = None) -> Completion:
        try:
            return await super().chat(name, prompt, on_text)
        except _NoTools:  # vLLM, and llama-server without --jinja, tell only by refusing.
            facts = await self.facts(name)
            facts.capabilities = [one for one in facts.capabilities if one != "tools"]
            return await super().chat(name, prompt, on_text)

    async def _describe(self, name: str) -> ModelFacts:
        await self.installed()
        if (model := next((one for one in self._listed if one.id == name), None)) is None:
            raise ModelMissing(f"{self.url} does not serve {name}. {self._advice.missing}")
        props, loaded_with, root = Props(), None, self.url.removesuffix("/v1")
        with suppress(Failed):  # A proxy may pass on nothing but /v1.
            if model.owned_by == _LLAMA:
                props = await self._look_up(f"{root}/props", Props)
            elif model.owned_by == _STUDIO:
                loaded_with = (await self._look_up(f"{root}/api/v1/models", StudioModels)).context_of(name)
        if has_levels(name):
            self._thinkers.add(name)
        self._models[name] = model = model.model_copy(update={"context": model.context or props.context})
        limits = filter(None, (model.context, loaded_with, self._settings.context))
        able = {"completion": True, "tools": props.tools, "thinking": "<think>" in props.chat_template}
        return ModelFacts(
            name=name,
            context=min(limits, default=ASSUMED_CONTEXT),
            capabilities=[capability for capability, has in able.items() if has],
        )

    async def _stream(self, facts: ModelFacts, prompt: Prompt) -> AsyncGenerator[Piece | Ending]:
        model = self._models[facts.name]
        # Other servers, LM Studio among them, may drop what overflows without a word.
        if not model.context and sum(estimate_tokens(turn.content) for turn in prompt.turns) >= facts.context:
            raise self._overflow(facts.name)
        parts, reason, usage, writing_ms = list[CallPart](), None, Usage(), 0.0
        async with aclosing(self._chunks(model, _request(model, facts, prompt))) as lines:
            async for line in lines:
                with self._translated():
                    chunk = Chunk.model_validate(line)
                delta, calling = chunk.delta, chunk.delta.tool_calls or []
                parts += calling
                reason, usage = chunk.finish_reason or reason, chunk.usage or usage
                writing_ms = chunk.writing_ms or writing_ms
                aside = delta.reasoning or delta.reasoning_content or ""
                aside += "".join(part.name or part.arguments or "" for part in calling)
                yield Piece(delta.content or "", aside, chunk.logprobs or [])
        if reason in _FINISHED:
            # More tokens than the context holds means that the server dropped some to go on.
            shifted = 0 < (model.context or 0) < usage.prompt_tokens + usage.completion_tokens - 1
            yield Ending(
                cut_off=reason == "length" or shifted,
                tool_calls=_calls(facts.name, parts, cut_off=reason == "length"),
                prompt_tokens=usage.prompt_tokens,
                reply_tokens=usage.completion_tokens,
                writing_seconds=writing_ms / 1000,
            )

    async def _chunks(self, model: Model, request: dict[str, Any]) -> AsyncGenerator[dict[str, Any]]:
        """vLLM refuses a prompt that fits if the reply's limit does not. With no limit, it uses what is left."""
        unlimited = {name: value for name, value in request.items() if name != "max_tokens"}
        for body in (request, unlimited):
            try:
                async with aclosing(self.lines("/chat/completions", body)) as lines:
                    async for line in lines:
                        yield line
                return
            except ContextOverflow:
                if body is unlimited or model.owned_by not in (_VLLM, _RAY):
                    raise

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
            elif field == b"error":  # Older builds of llama-server.
                yield b'{"error": %s}' % data

    def _failure(self, model: str, status: int, cause: str) -> HomecrewError:
        failure = super()._failure(model, status, cause)
        return _NoTools(str(failure)) if re.search("tool choice|tools param", cause) else failure

    def _remedy(self, status: int, cause: str) -> str:
        if status in (401, 403):
            return "Set its API key in HOMECREW_SERVER_KEY, or in the persona's own <ID>_SERVER_KEY."
        return "Run `homecrew doctor`, and see the server's log."


def _calls(model: str, parts: list[CallPart], *, cut_off: bool) -> list[ToolCall]:
    calls = []
    for _, group in groupby(sorted(parts, key=lambda part: part.index), key=lambda part: part.index):
        pieces = list(group)
        name = next((part.name for part in pieces if part.name), "")
        arguments = "".join(part.arguments or "" for part in pieces)
        try:
            calls.append(ToolCall(name=name, arguments=from_json(arguments or ("" if cut_off else "{}"))))
        except ValueError as error:
            raise broken_call(model) from error
    return calls


def _request(model: Model, facts: ModelFacts, prompt: Prompt) -> dict[str, Any]:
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
        body[penalty] = prompt.repeat_penalty
    if model.owned_by in (_LLAMA, _VLLM, _RAY):
        # llama-server reads the effort from the template's arguments, and vLLM from the request.
        effort: dict[str, Any] = {"reasoning_effort": "low"} if has_levels(model.id) else {}
        body |= effort | {"chat_template_kwargs": effort or {"enable_thinking": False}}
        if messages[-1]["role"] == "assistant":
            body |= {"continue_final_message": True, "add_generation_prompt": False}
    return {name: value for name, value in body.items() if value is not None}
