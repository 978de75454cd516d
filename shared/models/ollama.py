"""The one client for Ollama's native API."""

import asyncio
import json
import re
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

import httpx
from pydantic import BaseModel, ValidationError

from shared.errors import ContextOverflow, Failed, HomecrewError, TimedOut, Unavailable
from shared.http import error_text, lines_of
from shared.models.chat import Completion, ModelFacts, Prompt, ToolCall
from shared.models.context import context_size
from shared.settings import Settings
from shared.text import one_line

LOOKUP_TIMEOUT = 10
THINKING_TOKENS = 2048
# No real text averages more characters a token. It bounds a server that ignores the token limit.
_LONGEST_TOKEN = 32
_THOUGHT = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)|\A(?:(?!<think>).)*?^</think>\s*", re.S | re.M)


class ModelMissing(Failed):
    pass


class Installed(BaseModel):
    name: str
    size: int = 0
    remote_host: str = ""

    @property
    def in_cloud(self) -> bool:
        return bool(self.remote_host) or self.name.lower().endswith("cloud")


class _Tags(BaseModel):
    models: list[Installed] | None


class _Shown(BaseModel):
    capabilities: list[str] = ["completion"]
    model_info: dict[str, Any] | None = None


class _Call(BaseModel):
    function: ToolCall


class _Piece(BaseModel):
    content: str = ""
    thinking: str = ""
    tool_calls: list[_Call] = []


class _Token(BaseModel):
    token: str
    logprob: float
    top_logprobs: list["_Token"] = []


class _Chunk(BaseModel):
    message: _Piece = _Piece()
    logprobs: list[_Token] = []
    done: bool = False
    done_reason: str = ""
    prompt_eval_count: int = 0
    eval_count: int = 0


class Ollama:
    def __init__(self, url: str, http: httpx.AsyncClient, settings: Settings) -> None:
        self.url = url
        self._http = http
        self._settings = settings
        self._facts: dict[str, ModelFacts] = {}

    async def installed(self) -> list[Installed]:
        with self._translated():
            response = await self._http.get(f"{self.url}/api/tags", timeout=LOOKUP_TIMEOUT)
            if response.is_error:
                raise Failed(
                    f"{self.url} does not answer as Ollama does: {_cause(response)}. Check OLLAMA_HOST."
                )
            return _Tags.model_validate_json(response.content).models or []

    async def facts(self, name: str) -> ModelFacts:
        if name not in self._facts:
            with self._translated():
                show = f"{self.url}/api/show"
                response = await self._http.post(show, json={"model": name}, timeout=LOOKUP_TIMEOUT)
                if response.is_error:
                    raise self._failure(name, response.status_code, _cause(response))
                shown = _Shown.model_validate_json(response.content)
            context = context_size(shown.model_info or {}, self._settings.context)
            self._facts[name] = ModelFacts(name=name, context=context, capabilities=shown.capabilities)
        return self._facts[name]

    async def chat(self, name: str, prompt: Prompt) -> Completion:
        """Ask for an answer without thinking; a model that thinks anyway gets one more try with room for it."""
        facts = await self.facts(name)
        for extra_tokens in (0, THINKING_TOKENS):
            completion, thought = await self._generate(facts, prompt, extra_tokens)
            if completion.text.strip() or completion.tool_calls or not thought:
                return completion
        raise Failed(
            f"{name} spent its whole budget on thinking and gave no answer. "
            "Use a model that does not think, such as qwen3:4b-instruct."
        )

    async def lines(self, path: str, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        """The objects of a streamed answer. Only silence times out, and closing this cancels the work."""
        model = str(body.get("model"))
        request = self._http.build_request("POST", f"{self.url}{path}", json=body)
        with self._translated():
            async with asyncio.timeout(self._settings.first_token_timeout):
                response = await self._http.send(request, stream=True)
            try:
                if response.is_error:
                    async with asyncio.timeout(LOOKUP_TIMEOUT):
                        await response.aread()
                    raise self._failure(model, response.status_code, _cause(response))
                first, later = self._settings.first_token_timeout, self._settings.silence_timeout
                async for line in lines_of(response, first, later):
                    found = dict(json.loads(line))
                    if "error" in found:
                        raise self._failure(model, 500, one_line(str(found["error"])))
                    yield found
            finally:
                await response.aclose()

    async def _generate(
        self, facts: ModelFacts, prompt: Prompt, extra_tokens: int
    ) -> tuple[Completion, bool]:
        started, budget = time.monotonic(), prompt.max_tokens + extra_tokens
        result = Completion(text="", model=facts.name)
        thinking = 0
        if sum(len(turn.content) for turn in prompt.turns) > facts.context * 8:
            raise self._overflow(facts.name)
        async with aclosing(self.lines("/api/chat", _request(facts, prompt, budget))) as lines:
            chunk = _Chunk()
            async for line in lines:
                with self._translated():
                    chunk = _Chunk.model_validate(line)
                result.text += chunk.message.content
                thinking += len(chunk.message.thinking)
                result.tool_calls += [call.function for call in chunk.message.tool_calls]
                if chunk.logprobs and not result.first_token_logprobs:
                    first = chunk.logprobs[0]
                    result.first_token_logprobs = {t.token: t.logprob for t in (first, *first.top_logprobs)}
                if len(result.text) + thinking > max(budget, 256) * _LONGEST_TOKEN and not chunk.done:
                    raise Failed(
                        f"{facts.name} ran on past its token limit. Try again, or use another model."
                    )
        if not chunk.done:
            raise Failed(
                f"{facts.name} stopped before its reply was complete, as it does when it repeats itself. "
                "Try again, or use a larger model."
            )
        if chunk.prompt_eval_count >= facts.context:  # An older server cuts the prompt whatever it is told.
            raise self._overflow(facts.name)
        result.text, thoughts = _THOUGHT.subn("", result.text, count=1)
        result.cut_off = chunk.done_reason == "length"
        result.prompt_tokens, result.reply_tokens = chunk.prompt_eval_count, chunk.eval_count
        result.seconds = round(time.monotonic() - started, 3)
        return result, bool(thinking or thoughts)

    def _overflow(self, model: str) -> ContextOverflow:
        size = f" of {self._facts[model].context:,} tokens" if model in self._facts else ""
        return ContextOverflow(
            f"The message does not fit in {model}'s context{size}. Shorten it, or raise HOMECREW_CONTEXT."
        )

    def _failure(self, model: str, status: int, cause: str) -> HomecrewError:
        if status == 404:
            self._facts.pop(model, None)
            return ModelMissing(f"The model {model} is not installed. Run `homecrew models pull`.")
        if "context length" in cause:
            return self._overflow(model)
        if status in (429, 503):
            return Unavailable(f"Ollama at {self.url} is busy: {cause}. Try again shortly.")
        if "memory" in cause:
            advice = "Free some memory, lower HOMECREW_CONTEXT or use a smaller model."
        elif "binary not found" in cause:
            advice = "Reinstall Ollama: part of it is missing."
        else:
            advice = "Run `homecrew doctor`, and see Ollama's log."
        return Failed(f"Ollama failed on {model}: {cause}. {advice}")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (TimeoutError, httpx.ReadTimeout) as error:
            raise TimedOut(
                f"Ollama at {self.url} went silent. Check that the machine is not overloaded, "
                "or raise HOMECREW_FIRST_TOKEN_TIMEOUT and HOMECREW_SILENCE_TIMEOUT."
            ) from error
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Unavailable(
                f"Cannot reach Ollama at {self.url}. Start it (`homecrew up` does), or correct OLLAMA_HOST."
            ) from error
        except httpx.HTTPError as error:
            raise Failed(f"Ollama at {self.url} broke off its answer. Try again, and see its log.") from error
        except (ValidationError, ValueError, TypeError) as error:
            raise Failed(f"{self.url} does not answer as Ollama does. Check OLLAMA_HOST.") from error


def _cause(response: httpx.Response) -> str:
    return one_line(error_text(response))[:300].rstrip(".")


def _request(facts: ModelFacts, prompt: Prompt, budget: int) -> dict[str, Any]:
    options = {
        "num_ctx": facts.context,
        "num_predict": budget,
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
