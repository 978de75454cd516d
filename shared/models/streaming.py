"""What the clients of all model servers share: reading a streamed answer, and saying what went wrong."""

import asyncio
import json
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel

from shared.errors import ContextOverflow, Failed, HomecrewError, TimedOut, Unavailable
from shared.http import bearer, lines_of
from shared.models.chat import Completion, ModelFacts, OnText, Prompt, ToolCall
from shared.models.server import ModelMissing
from shared.models.thinking import Answer
from shared.settings import Settings
from shared.text import one_line

LOOKUP_TIMEOUT = 10
THINKING_TOKENS = 2048
# No real text averages more characters a token. It bounds a server that ignores the token limit.
_LONGEST_TOKEN = 32

Shape = TypeVar("Shape", bound=BaseModel)


class Token(BaseModel):
    token: str
    logprob: float
    top_logprobs: list["Token"] = []


@dataclass(frozen=True)
class Piece:
    text: str = ""
    # What the model wrote that is not text for the reader: its thinking, or part of a tool call.
    aside: str = ""
    logprobs: list[Token] = field(default_factory=list)


@dataclass(frozen=True)
class Ending:
    """Only a reply that the server says it has finished has one."""

    cut_off: bool
    tool_calls: list[ToolCall]
    prompt_tokens: int
    reply_tokens: int
    writing_seconds: float


@dataclass(frozen=True)
class Advice:
    """What to call one such server and its kind, and the next step after each kind of failure."""

    name: str
    kind: str
    unreachable: str
    foreign: str
    missing: str
    overflow: str


class StreamingServer(ABC):
    _advice: Advice

    def __init__(self, url: str, http: httpx.AsyncClient, settings: Settings, key: str | None = None) -> None:
        self.url = url
        self._http = http
        self._settings = settings
        self._key = key
        self._facts: dict[str, ModelFacts] = {}
        # Whether a model's template opens a `<think>` block for it, once an answer has shown that.
        self._begins_in_thought: dict[str, bool] = {}

    @abstractmethod
    async def _describe(self, name: str) -> ModelFacts: ...

    @abstractmethod
    def _stream(self, facts: ModelFacts, prompt: Prompt) -> AsyncGenerator[Piece | Ending, None]: ...

    async def facts(self, name: str) -> ModelFacts:
        if name not in self._facts:
            self._facts[name] = await self._describe(name)
        return self._facts[name]

    async def chat(self, name: str, prompt: Prompt, on_text: OnText | None = None) -> Completion:
        """Ask for an answer without thinking; a model that thinks anyway gets one more try with room for it."""
        facts = await self.facts(name)
        if sum(len(turn.content) for turn in prompt.turns) > facts.context * 8:
            raise self._overflow(name)
        for budget in (prompt.max_tokens, prompt.max_tokens + THINKING_TOKENS):
            if completion := await self._generate(
                facts, prompt.model_copy(update={"max_tokens": budget}), on_text
            ):
                return completion
        raise Failed(
            f"{name} spent its whole budget on thinking and gave no answer. "
            "Use a model that does not think, such as qwen3:4b-instruct."
        )

    async def lines(self, path: str, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        """The objects of a streamed answer. Only silence times out, and closing this cancels the work."""
        model = str(body.get("model"))
        request = self._http.build_request("POST", f"{self.url}{path}", json=body, headers=bearer(self._key))
        first, later = self._settings.first_token_timeout, self._settings.silence_timeout
        with self._translated():
            async with asyncio.timeout(first):
                response = await self._http.send(request, stream=True)
            try:
                if not response.is_success:
                    async with asyncio.timeout(LOOKUP_TIMEOUT):
                        await response.aread()
                    raise self._refusal(model, response)
                async for line in self._objects(response, first, later):
                    found = dict(json.loads(line))
                    if found.get("error"):
                        raise self._failure(model, 500, _cause(found))
                    yield found
            finally:
                await response.aclose()

    def _objects(self, response: httpx.Response, first: float, later: float) -> AsyncIterator[bytes]:
        return lines_of(response, first, later)

    async def _look_up(self, url: str, shape: type[Shape], model: str | None = None) -> Shape:
        """A short answer: about the server, or about one model."""
        method, body = ("POST", {"model": model}) if model else ("GET", None)
        with self._translated():
            response = await self._http.request(
                method, url, json=body, headers=bearer(self._key), timeout=LOOKUP_TIMEOUT
            )
            if response.is_success:
                return shape.model_validate_json(response.content)
        if model or response.status_code in (401, 403, 429, 503):
            raise self._refusal(model or "", response)
        raise self._foreign(f" (HTTP {response.status_code})")

    async def _generate(self, facts: ModelFacts, prompt: Prompt, on_text: OnText | None) -> Completion | None:
        """None where the model did nothing but think."""
        name, started = facts.name, time.monotonic()
        free = not prompt.json_schema and prompt.turns[-1].role != "assistant"
        known = self._begins_in_thought.get(name)
        answer = Answer(on_text, hold=free and ("thinking" in facts.capabilities if known is None else known))
        ending, aside, first_at, logprobs = None, 0, None, list[Token]()
        async with aclosing(self._stream(facts, prompt)) as stream:
            async for piece in stream:
                if isinstance(piece, Ending):
                    ending = piece
                    continue
                if first_at is None and (piece.text or piece.aside):
                    first_at = time.monotonic()
                logprobs = logprobs or piece.logprobs
                aside += len(piece.aside)
                if len(answer.written) + aside > max(prompt.max_tokens, 256) * _LONGEST_TOKEN:
                    raise Failed(f"{name} ran on past its token limit. Try again, or use another model.")
                answer.add(piece.text)
        if ending is None:
            raise Failed(
                f"{name} stopped before its reply was complete, as it does when it repeats itself. "
                "Try again, or use a larger model."
            )
        if ending.prompt_tokens >= facts.context:  # Some servers cut the prompt whatever they are told.
            raise self._overflow(name)
        if free and (answer.began_in_thought or not ending.cut_off):
            self._begins_in_thought[name] = answer.began_in_thought
        text, now = answer.text, time.monotonic()
        still_thinking = free and known and ending.cut_off and text == answer.written
        if still_thinking or (
            not text.strip() and not ending.tool_calls and (aside or text != answer.written)
        ):
            return None
        answer.release()
        return Completion(
            text=text,
            model=name,
            cut_off=ending.cut_off,
            tool_calls=ending.tool_calls,
            first_token_logprobs={
                t.token: t.logprob for one in logprobs[:1] for t in (one, *one.top_logprobs)
            },
            prompt_tokens=ending.prompt_tokens,
            reply_tokens=ending.reply_tokens,
            seconds=round(now - started, 3),
            writing_seconds=round(ending.writing_seconds or now - (first_at or now), 3),
        )

    def _overflow(self, model: str) -> ContextOverflow:
        size = f" of {self._facts[model].context:,} tokens" if model in self._facts else ""
        return ContextOverflow(
            f"The message does not fit in {model}'s context{size}. {self._advice.overflow}"
        )

    def _foreign(self, detail: str = "") -> Failed:
        return Failed(
            f"{self.url} does not answer as {self._advice.kind} does{detail}. {self._advice.foreign}"
        )

    def _refusal(self, model: str, response: httpx.Response) -> HomecrewError:
        try:
            cause = _cause(dict(response.json()))
        except (ValueError, TypeError):
            cause = ""
        return self._failure(model, response.status_code, cause or f"HTTP {response.status_code}")

    def _failure(self, model: str, status: int, cause: str) -> HomecrewError:
        if self._key:
            cause = cause.replace(self._key, "(the key)")
        cause = one_line(cause)[:300].rstrip(".")
        if status == 404:
            self._facts.pop(model, None)
            return ModelMissing(f"The model {model} is not installed. {self._advice.missing}")
        if "context length" in cause or "context size" in cause:
            return self._overflow(model)
        if status in (429, 503):
            return Unavailable(f"{self._title} is busy: {cause}. Try again shortly.")
        return Failed(
            f"{self._title} failed{model and f' on {model}'}: {cause}. {self._remedy(status, cause)}"
        )

    @abstractmethod
    def _remedy(self, status: int, cause: str) -> str: ...

    @property
    def _title(self) -> str:
        return f"{self._advice.name[0].upper()}{self._advice.name[1:]} at {self.url}"

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (TimeoutError, httpx.ReadTimeout) as error:
            raise TimedOut(
                f"{self._title} went silent. Check that the machine is not overloaded, "
                "or raise HOMECREW_FIRST_TOKEN_TIMEOUT and HOMECREW_SILENCE_TIMEOUT."
            ) from error
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Unavailable(
                f"Cannot reach {self._advice.name} at {self.url}. {self._advice.unreachable}"
            ) from error
        except httpx.HTTPError as error:
            raise Failed(f"{self._title} broke off its answer. Try again, and see its log.") from error
        except (ValueError, TypeError) as error:
            raise self._foreign() from error


def _cause(answer: dict[str, Any]) -> str:
    """Ollama's `error` is a text and OpenAI's has a `message`. Older vLLM puts the message at the top."""
    error = answer.get("error", answer)
    return str(error.get("message", "") if isinstance(error, dict) else error)
