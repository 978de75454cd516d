"""The client for OpenAI-compatible servers, such as llama-server, vLLM, LM Studio and Ray Serve."""

import json
import re
from collections import defaultdict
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
from shared.models.openai_shapes import CallPart, Chunk, Model, Models, Props, StudioModels
from shared.models.sample import Cost, Ending, Piece
from shared.models.server import Installed, ModelMissing
from shared.models.streaming import StreamingServer
from shared.models.thinking import has_levels
from shared.models.turns import Said, laid_out
from shared.settings import Settings

ASSUMED_CONTEXT = 4096
# vLLM sets no limit of its own that a client could read.
_VLLM_SAMPLES = 8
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


class _OneSample(Failed):
    pass


class OpenAICompatible(StreamingServer):
    _provider = "openai_compatible"
    _advice = Advice(
        name="the model server",
        kind="an OpenAI-compatible server",
        unreachable="Start it, or correct its address (HOMECREW_SERVER, or the persona's own).",
        foreign="Check its address. Ollama's has no /v1.",
        missing="Have the server serve it, or name another.",
        overflow="Shorten it, or give the server a larger context and set HOMECREW_CONTEXT to match.",
    )
    # llama-server closes the connection after a stream without saying so, and the next call would be lost on it.
    _keeps_connections = False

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
        except _OneSample:  # So do older builds of llama-server.
            (await self.facts(name)).samples = 1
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
            samples=_VLLM_SAMPLES if model.owned_by in (_VLLM, _RAY) else props.total_slots,
        )

    async def _stream(self, facts: ModelFacts, prompt: Prompt) -> AsyncGenerator[Piece | Ending | Cost]:
        model = self._models[facts.name]
        # Other servers, LM Studio among them, may drop what overflows without a word.
        if not model.context and sum(estimate_tokens(turn.text) for turn in prompt.turns) >= facts.context:
            raise self._overflow(facts.name)
        parts, begun = defaultdict[int, list[CallPart]](list), set[int]()
        async with aclosing(self._chunks(model, _request(model, facts, prompt))) as lines:
            async for line in lines:
                with self._translated():
                    chunk = Chunk.model_validate(line)
                for choice in chunk.choices or []:
                    delta, sample = choice.delta, choice.index
                    text, calling = delta.content or "", delta.tool_calls or []
                    if text and sample not in begun:
                        begun.add(sample)
                        # Some builds of llama-server send the start that they were given again.
                        text = text.removeprefix(_start_of(prompt)) if model.owned_by == _LLAMA else text
                    parts[sample] += calling
                    aside = delta.reasoning or delta.reasoning_content or ""
                    aside += "".join(part.name or part.arguments or "" for part in calling)
                    yield Piece(text, aside, choice.logprobs or [], sample)
                    if choice.finish_reason in _FINISHED:
                        yield _ending(facts.name, prompt, sample, parts[sample], choice.finish_reason)
                if (usage := chunk.usage) and (not chunk.choices or chunk.choices[0].finish_reason):
                    # More tokens than the context holds means that the server dropped some to go on.
                    used = usage.prompt_tokens + usage.completion_tokens // prompt.samples
                    shifted = 0 < (model.context or 0) < used - 1
                    yield Cost(usage.prompt_tokens, usage.completion_tokens, chunk.writing_ms / 1000, shifted)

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

    async def _objects(self, response: httpx.Response) -> AsyncIterator[bytes]:
        """The data of server-sent events. Keep-alive comments do not count as breaking the silence."""
        async for line in lines_of(response, None, None):
            field, _, data = line.partition(b":")
            if field == b"data" and data.strip() != b"[DONE]":
                yield data
            elif field == b"error":  # Older builds of llama-server.
                yield b'{"error": %s}' % data

    def _failure(self, model: str, status: int, cause: str) -> HomecrewError:
        failure = super()._failure(model, status, cause)
        if "one completion choice" in cause:
            return _OneSample(str(failure))
        return _NoTools(str(failure)) if re.search("tool choice|tools param", cause) else failure

    def _remedy(self, status: int, cause: str) -> str:
        if status in (401, 403):
            return "Set its API key in HOMECREW_SERVER_KEY, or in the persona's own <ID>_SERVER_KEY."
        return "Run `homecrew doctor`, and see the server's log."


def _ending(model: str, prompt: Prompt, sample: int, parts: list[CallPart], reason: str) -> Ending:
    try:
        return Ending(reason == "length", _calls(model, parts, cut_off=reason == "length"), sample)
    except Failed:
        if prompt.samples == 1:
            raise
        return Ending(True, [], sample)  # One broken call does not spoil the other samples.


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


def _start_of(prompt: Prompt) -> str:
    last = prompt.turns[-1]
    return last.content if last.role == "assistant" and not last.tool_calls else ""


def _message(said: Said) -> dict[str, Any]:
    message: dict[str, Any] = {"role": said.role, "content": said.content}
    for call_id, call in said.calls.items():
        if said.role == "tool":
            message |= {"tool_call_id": call_id, "name": call.name}
        else:
            function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
            message.setdefault("tool_calls", []).append(
                {"id": call_id, "type": "function", "function": function}
            )
    return message


def _request(model: Model, facts: ModelFacts, prompt: Prompt) -> dict[str, Any]:
    messages = [_message(said) for said in laid_out(prompt.turns, tools="tools" in facts.capabilities)]
    body: dict[str, Any] = {
        "model": model.id,
        "messages": messages,
        "max_tokens": prompt.max_tokens,
        "temperature": prompt.temperature,
        "seed": prompt.seed,
        "stop": prompt.stop or None,
        "n": prompt.samples if prompt.samples > 1 else None,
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
        body |= {"min_p": prompt.min_p, "top_p": 1} if prompt.min_p else {}
        # llama-server reads the effort from the template's arguments, and vLLM from the request.
        effort: dict[str, Any] = {"reasoning_effort": "low"} if has_levels(model.id) else {}
        body |= effort | {"chat_template_kwargs": effort or {"enable_thinking": False}}
        if _start_of(prompt):
            body |= {"continue_final_message": True, "add_generation_prompt": False}
    return {name: value for name, value in body.items() if value is not None}
