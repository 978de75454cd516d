"""The client for Ollama's native API."""

import ast
import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

import httpx
from pydantic import BaseModel

from shared.addresses import host_of, is_loopback
from shared.clock import awake_timeout
from shared.errors import Failed
from shared.models.chat import Completion, ModelFacts, OnText, Prompt, ToolCall, Turn
from shared.models.connection import LOOKUP_TIMEOUT, Advice
from shared.models.context import SLOTS, Room, cache_bytes, context_size
from shared.models.hardware import main_memory, nvidia_memory
from shared.models.sample import Cost, Ending, Piece, Token
from shared.models.server import Installed
from shared.models.sources import full_name
from shared.models.streaming import StreamingServer
from shared.models.thinking import has_levels
from shared.models.turns import Said, laid_out
from shared.settings import Settings

_QUESTION, _START = Turn(role="user", content="Hello"), Turn(role="assistant", content="Good")
_REMEDIES = {
    "memory|allocat|malloc|signal: killed": "Free some memory, lower HOMECREW_CONTEXT or use a smaller model.",
    "binary not found": "Reinstall Ollama: part of it is missing.",
    "newer version|unknown model architecture": "Install the latest Ollama from ollama.com/download.",
    "manifest: file does not exist": "Check the name at ollama.com/library.",
    "does not support chat": "Name a chat model instead.",
}


class _Tags(BaseModel):
    models: list[Installed] | None


class _Shown(BaseModel):
    capabilities: list[str] = ["completion"]
    model_info: dict[str, Any] | None = None
    template: str = ""
    parameters: str = ""

    @property
    def stop(self) -> list[str]:
        return [ast.literal_eval(word) for word in re.findall(r'(?m)^stop +(".*")$', self.parameters)]


class _Manners(BaseModel):
    """How one model must be asked."""

    # A request's stop words replace the model's own, so these are sent again beside them.
    stop: list[str]
    think: bool | str | None
    has_template: bool
    # Whether its template leaves a last turn by the assistant open. None until that has been tried.
    continues: bool | None = None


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
    _provider = "ollama"
    _advice = Advice(
        name="Ollama",
        kind="Ollama",
        unreachable="Start it or the built-in engine (`homecrew up` does), or correct OLLAMA_HOST.",
        foreign="Check OLLAMA_HOST. The address of an OpenAI-compatible server ends in /v1.",
        missing="Run `homecrew models pull`.",
        overflow="Shorten it, or raise HOMECREW_CONTEXT.",
    )

    def __init__(self, url: str, http: httpx.AsyncClient, settings: Settings) -> None:
        super().__init__(url, http, settings)
        self._manners: dict[str, _Manners] = {}

    async def installed(self) -> list[Installed]:
        return (await self._look_up(f"{self.url}/api/tags", _Tags)).models or []

    async def unload(self, name: str) -> None:
        with self._translated():
            body = {"model": name, "keep_alive": 0}
            async with awake_timeout(LOOKUP_TIMEOUT):
                await self._http.post(f"{self.url}/api/generate", json=body)

    async def chat(self, name: str, prompt: Prompt, on_text: OnText | None = None) -> Completion:
        facts = await self.facts(name)
        manners = self._manners[name]
        if manners.has_template and manners.continues is None:
            await self._try_template(facts, manners)
        if prompt.turns[-1].role != "assistant" or manners.continues is not False:
            return await super().chat(name, prompt, on_text)
        # Mistral's template would close the start, and leave out the system prompt as well.
        afresh = prompt.model_copy(update={"turns": prompt.turns[:-1], "stop": []})
        completion = await super().chat(name, afresh, on_text)
        return completion.model_copy(update={"text": completion.text.lstrip()})

    async def _try_template(self, facts: ModelFacts, manners: _Manners) -> None:
        """This loads the model, so it waits for the first chat."""
        if asked := await self._rendered(facts, _QUESTION):
            opens_thought = asked.rstrip().endswith("<think>")
            if opens_thought:
                self._thinkers.add(facts.name)
            if opens_thought and manners.think is False:  # Only then does Ollama keep the thinking apart.
                manners.think = True
            self._begins_in_thought[facts.name] = opens_thought and not manners.think
        try:
            started = await self._rendered(facts, _QUESTION, _START)
            manners.continues = not started or started.endswith(_START.content)
        except Failed:  # A model's own Jinja template may refuse a start outright.
            manners.continues = False

    async def _rendered(self, facts: ModelFacts, *turns: Turn) -> str:
        """The text that the model would read, or none: an older Ollama writes one token instead."""
        request = _request(facts, self._manners[facts.name], Prompt(turns=list(turns), max_tokens=1))
        async with aclosing(self.lines("/api/chat", request | {"_debug_render_only": True})) as lines:
            return "".join([line.get("_debug_info", {}).get("rendered_template", "") async for line in lines])

    async def _describe(self, name: str) -> ModelFacts:
        shown = await self._look_up(f"{self.url}/api/show", _Shown, name)
        info = shown.model_info or {}
        weights = sum(one.size for one in await self.installed() if full_name(one.name) == full_name(name))
        slots = self._settings.environ.get("OLLAMA_NUM_PARALLEL", "")
        card = await asyncio.to_thread(nvidia_memory) if is_loopback(host_of(self.url)) else 0
        room = Room(main_memory(), int(slots) if re.fullmatch("[1-9][0-9]?", slots) else SLOTS, card, weights)
        context = context_size(info, self._settings.context, room)
        memory = weights + room.slots * context * cache_bytes(info)
        think: bool | str | None = False if "thinking" in shown.capabilities else None
        if think is False and has_levels(str(info.get("general.architecture"))):
            # With `false` it thinks as much as ever, and gives no text at all under a schema.
            think = "low"
            self._thinkers.add(name)
        if name not in self._facts:  # Else another call was first, and may be trying the template already.
            self._manners[name] = _Manners(stop=shown.stop, think=think, has_template=bool(shown.template))
        return ModelFacts(name=name, context=context, capabilities=shown.capabilities, memory=memory)

    async def _stream(self, facts: ModelFacts, prompt: Prompt) -> AsyncGenerator[Piece | Ending | Cost]:
        calls, request = [], _request(facts, self._manners[facts.name], prompt)
        async with aclosing(self.lines("/api/chat", request)) as lines:
            async for line in lines:
                with self._translated():
                    chunk = _Chunk.model_validate(line)
                calls += [call.function for call in chunk.message.tool_calls]
                yield Piece(chunk.message.content, chunk.message.thinking, chunk.logprobs)
                if chunk.done:
                    yield Ending(chunk.done_reason == "length", calls)
                    yield Cost(chunk.prompt_eval_count, chunk.eval_count, chunk.eval_duration / 1e9)

    def _remedy(self, status: int, cause: str) -> str:
        fitting = (remedy for signs, remedy in _REMEDIES.items() if re.search(signs, cause, re.I))
        return next(fitting, "Run `homecrew doctor`, and see Ollama's log.")


def _message(said: Said) -> dict[str, Any]:
    message: dict[str, Any] = {"role": said.role, "content": said.content}
    for call_id, call in said.calls.items():
        if said.role == "tool":
            message |= {"tool_call_id": call_id, "tool_name": call.name}
        else:
            message.setdefault("tool_calls", []).append({"id": call_id, "function": call.model_dump()})
    return message


def _request(facts: ModelFacts, manners: _Manners, prompt: Prompt) -> dict[str, Any]:
    options = {
        "num_ctx": facts.context,
        "num_predict": prompt.max_tokens,
        "temperature": prompt.temperature,
        "seed": prompt.seed,
        "repeat_penalty": prompt.repeat_penalty,
        **({"min_p": prompt.min_p, "top_p": 1} if prompt.min_p else {}),
        "stop": prompt.stop + manners.stop if prompt.stop else None,
    }
    body: dict[str, Any] = {
        "model": facts.name,
        "messages": [_message(said) for said in laid_out(prompt.turns, tools="tools" in facts.capabilities)],
        "options": {name: value for name, value in options.items() if value is not None},
        "stream": True,
        # Without these two, Ollama silently drops whatever does not fit.
        "truncate": False,
        "shift": False,
    }
    if manners.think is not None:
        body["think"] = manners.think
    if prompt.json_schema:
        body["format"] = prompt.json_schema
    elif prompt.tools and "tools" in facts.capabilities:
        body["tools"] = prompt.tools
    if prompt.top_logprobs:
        body |= {"logprobs": True, "top_logprobs": prompt.top_logprobs}
    return body
