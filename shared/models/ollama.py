"""The client for Ollama's native API."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from pydantic import BaseModel

from shared.models.chat import ModelFacts, Prompt, ToolCall
from shared.models.context import SLOTS, cache_bytes, context_size
from shared.models.server import Installed
from shared.models.sources import full_name
from shared.models.streaming import LOOKUP_TIMEOUT, Advice, Ending, Piece, StreamingServer, Token


class _Tags(BaseModel):
    models: list[Installed] | None


class _Shown(BaseModel):
    capabilities: list[str] = ["completion"]
    model_info: dict[str, Any] | None = None


class _Call(BaseModel):
    function: ToolCall


class _Said(BaseModel):
    content: str = ""
    thinking: str = ""
    tool_calls: list[_Call] = []


class _Chunk(BaseModel):
    message: _Said = _Said()
    logprobs: list[Token] = []
    done: bool = False
    done_reason: str = ""
    prompt_eval_count: int = 0
    eval_count: int = 0
    eval_duration: int = 0


class Ollama(StreamingServer):
    _advice = Advice(
        name="Ollama",
        kind="Ollama",
        unreachable="Start it (`homecrew up` does), or correct OLLAMA_HOST.",
        foreign="Check OLLAMA_HOST. The address of an OpenAI-compatible server ends in /v1.",
        missing="Run `homecrew models pull`.",
        overflow="Shorten it, or raise HOMECREW_CONTEXT.",
    )

    async def installed(self) -> list[Installed]:
        return (await self._look_up(f"{self.url}/api/tags", _Tags)).models or []

    async def unload(self, name: str) -> None:
        with self._translated():
            body = {"model": name, "keep_alive": 0}
            await self._http.post(f"{self.url}/api/generate", json=body, timeout=LOOKUP_TIMEOUT)

    async def _describe(self, name: str) -> ModelFacts:
        shown = await self._look_up(f"{self.url}/api/show", _Shown, name)
        info = shown.model_info or {}
        context = context_size(info, self._settings.context)
        weights = sum(one.size for one in await self.installed() if full_name(one.name) == full_name(name))
        memory = weights + SLOTS * context * cache_bytes(info)
        return ModelFacts(name=name, context=context, capabilities=shown.capabilities, memory=memory)

    async def _stream(self, facts: ModelFacts, prompt: Prompt) -> AsyncGenerator[Piece | Ending, None]:
        calls = []
        async with aclosing(self.lines("/api/chat", _request(facts, prompt))) as lines:
            async for line in lines:
                with self._translated():
                    chunk = _Chunk.model_validate(line)
                calls += [call.function for call in chunk.message.tool_calls]
                yield Piece(chunk.message.content, chunk.message.thinking, chunk.logprobs)
                if chunk.done:
                    yield Ending(
                        cut_off=chunk.done_reason == "length",
                        tool_calls=calls,
                        prompt_tokens=chunk.prompt_eval_count,
                        reply_tokens=chunk.eval_count,
                        writing_seconds=chunk.eval_duration / 1e9,
                    )

    def _remedy(self, status: int, cause: str) -> str:
        if "memory" in cause:
            return "Free some memory, lower HOMECREW_CONTEXT or use a smaller model."
        if "binary not found" in cause:
            return "Reinstall Ollama: part of it is missing."
        return "Run `homecrew doctor`, and see Ollama's log."


def _request(facts: ModelFacts, prompt: Prompt) -> dict[str, Any]:
    options = {
        "num_ctx": facts.context,
        "num_predict": prompt.max_tokens,
        "temperature": prompt.temperature,
        "seed": prompt.seed,
        "repeat_penalty": prompt.repeat_penalty,
        "stop": prompt.stop or None,
    }
    body: dict[str, Any] = {
        "model": facts.name,
        "messages": [turn.model_dump() for turn in prompt.turns],
        "options": {name: value for name, value in options.items() if value is not None},
        "stream": True,
        # Without these two, Ollama silently drops whatever does not fit.
        "truncate": False,
        "shift": False,
    }
    if "thinking" in facts.capabilities:
        body["think"] = False
    if prompt.json_schema:
        body["format"] = prompt.json_schema
    elif prompt.tools and "tools" in facts.capabilities:
        body["tools"] = prompt.tools
    if prompt.top_logprobs:
        body |= {"logprobs": True, "top_logprobs": prompt.top_logprobs}
    return body
