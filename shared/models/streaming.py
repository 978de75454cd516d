"""Reading a streamed answer from a model server of any kind."""

import time
from abc import abstractmethod
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, field

import httpx
from pydantic import BaseModel

from shared.errors import Failed
from shared.models.chat import Completion, ModelFacts, OnText, Prompt, ToolCall
from shared.models.connection import Connection
from shared.models.thinking import Answer
from shared.settings import Settings

THINKING_TOKENS = 2048
# No real text averages more characters a token. It bounds a server that ignores the token limit.
_LONGEST_TOKEN = 32


class Token(BaseModel):
    token: str
    logprob: float
    top_logprobs: list[Token] = []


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


class StreamingServer(Connection):
    def __init__(self, url: str, http: httpx.AsyncClient, settings: Settings, key: str | None = None) -> None:
        super().__init__(url, http, settings, key)
        # The models that think although they are asked not to.
        self._thinkers: set[str] = set()
        # Whether a model's template opens a `<think>` block for it, once an answer has shown that.
        self._begins_in_thought: dict[str, bool] = {}

    @abstractmethod
    async def _describe(self, name: str) -> ModelFacts: ...

    @abstractmethod
    def _stream(self, facts: ModelFacts, prompt: Prompt) -> AsyncGenerator[Piece | Ending]: ...

    async def facts(self, name: str) -> ModelFacts:
        if name not in self._facts:
            self._facts[name] = await self._describe(name)
        return self._facts[name]

    async def chat(self, name: str, prompt: Prompt, on_text: OnText | None = None) -> Completion:
        """Ask for an answer without thinking; a model that thinks anyway gets room for it, and one more try."""
        facts = await self.facts(name)
        if sum(len(turn.content) for turn in prompt.turns) > facts.context * 8:
            raise self._overflow(name)
        rooms = (THINKING_TOKENS, 4 * THINKING_TOKENS) if name in self._thinkers else (0, THINKING_TOKENS)
        for room in rooms:
            # A server looks for stop words in the thinking too, and would end the reply before it began.
            roomy = prompt.model_copy(update={"max_tokens": prompt.max_tokens + room, "stop": []})
            if completion := await self._generate(facts, roomy if room else prompt, on_text):
                return _until(prompt.stop, completion)
        raise Failed(
            f"{name} spent its whole budget on thinking and gave no answer. "
            "Use a model that does not think, such as qwen3:4b-instruct."
        )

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
                if piece.text and not answer.size:
                    logprobs = piece.logprobs
                aside += len(piece.aside)
                if answer.size + aside > max(prompt.max_tokens, 256) * _LONGEST_TOKEN:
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
        if answer.thought or (aside and not ending.tool_calls):
            self._thinkers.add(name)
        if text != answer.written:
            logprobs = []  # They are those of the thinking's first token.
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


def _until(stop: list[str], completion: Completion) -> Completion:
    if not (ends := [at for word in stop if (at := completion.text.find(word)) >= 0]):
        return completion
    return completion.model_copy(update={"text": completion.text[: min(ends)], "cut_off": False})
