"""Reading a streamed answer from a model server of any kind."""

import time
from abc import abstractmethod
from collections.abc import AsyncGenerator
from contextlib import aclosing

import httpx

from shared.errors import Failed
from shared.models.chat import Completion, ModelFacts, OnText, Prompt, estimate_tokens
from shared.models.connection import Connection
from shared.models.cuts import was_cut
from shared.models.sample import Cost, Ending, Piece, Sample
from shared.settings import Settings
from shared.tracing import chat_span, note_completion

THINKING_TOKENS = 2048
# No real text averages more characters a token. It bounds a server that ignores the token limit.
_LONGEST_TOKEN = 32
# Once half the samples are whole, the rest may grow to twice the longest of them and this many characters.
_GRACE = 400


class StreamingServer(Connection):
    # What a trace calls this kind of server.
    _provider: str

    def __init__(self, url: str, http: httpx.AsyncClient, settings: Settings, key: str | None = None) -> None:
        super().__init__(url, http, settings, key)
        # The models that think although they are asked not to.
        self._thinkers: set[str] = set()
        # Whether a model's template opens a `<think>` block for it, once an answer has shown that.
        self._begins_in_thought: dict[str, bool] = {}

    @abstractmethod
    async def _describe(self, name: str) -> ModelFacts: ...

    @abstractmethod
    def _stream(self, facts: ModelFacts, prompt: Prompt) -> AsyncGenerator[Piece | Ending | Cost]: ...

    async def facts(self, name: str) -> ModelFacts:
        if name not in self._facts:
            self._facts[name] = await self._describe(name)
        return self._facts[name]

    async def chat(self, name: str, prompt: Prompt, on_text: OnText | None = None) -> Completion:
        with chat_span(self._provider, name, prompt) as span:
            note_completion(span, prompt, completion := await self._chat(name, prompt, on_text))
        return completion

    async def _chat(self, name: str, prompt: Prompt, on_text: OnText | None) -> Completion:
        """Ask for an answer without thinking; a model that thinks anyway gets room for it, and one more try."""
        facts = await self.facts(name)
        if sum(len(turn.content) for turn in prompt.turns) > facts.context * 8:
            raise self._overflow(name)
        if prompt.samples > 1:
            prompt = prompt.model_copy(update={"samples": _samples(prompt, facts)})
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
        hold = free and ("thinking" in facts.capabilities if known is None else known)
        request = next((turn.content for turn in reversed(prompt.turns) if turn.role == "user"), "")
        samples = [Sample(request, None if place else on_text, hold=hold) for place in range(prompt.samples)]
        cost = await self._read(facts, prompt, samples)
        if was_cut(prompt, cost.prompt_tokens, facts.context):  # Some do, whatever they are told.
            raise self._overflow(name, cut_to=cost.prompt_tokens)
        completions = []
        for sample in samples:
            if not (sample.ending or sample.loops):
                continue
            if free and (sample.answer.began_in_thought or sample.is_whole):
                self._begins_in_thought[name] = sample.answer.began_in_thought
            if sample.answer.thought or (sample.aside and not (sample.ending and sample.ending.tool_calls)):
                self._thinkers.add(name)
            if completion := sample.completion(name, began_in_thought=bool(free and known)):
                sample.answer.release()
                completion.cut_off |= cost.shifted
                completions.append(completion)
        if not completions:
            return None
        first, *first.others = sorted(completions, key=lambda one: one.cut_off)
        first.prompt_tokens, first.reply_tokens = cost.prompt_tokens, cost.reply_tokens
        first.seconds, first.writing_seconds = round(time.monotonic() - started, 3), cost.writing_seconds
        return first

    async def _read(self, facts: ModelFacts, prompt: Prompt, samples: list[Sample]) -> Cost:
        """Fill the samples. Leaving the stream early cancels those that are still being written."""
        costs, first_at, cancelled = list[Cost](), None, False
        async with aclosing(self._stream(facts, prompt)) as stream:
            async for event in stream:
                if isinstance(event, Cost):
                    costs.append(event)
                elif not 0 <= event.sample < len(samples):
                    raise self._foreign()
                elif isinstance(event, Ending):
                    samples[event.sample].ending = event
                elif event.text or event.aside:
                    first_at, sample = first_at or time.monotonic(), samples[event.sample]
                    if sample.size > max(prompt.max_tokens, 256) * _LONGEST_TOKEN:
                        raise Failed(
                            f"{facts.name} ran on past its token limit. Try again, or use another model."
                        )
                    sample.add(event)
                    if cancelled := _only_stragglers_are_left(samples):
                        break
        if not any(sample.ending or sample.loops for sample in samples):
            raise Failed(
                f"{facts.name} stopped before its reply was complete, as it does when it repeats itself. "
                "Try again, or use a larger model."
            )
        uncounted = sum(one.pieces for one in samples if not (costs and one.ending)) if cancelled else 0
        writing = 0 if cancelled else max((one.writing_seconds for one in costs), default=0)
        return Cost(
            prompt_tokens=max((one.prompt_tokens for one in costs), default=0),
            reply_tokens=sum(one.reply_tokens for one in costs) + uncounted,
            writing_seconds=round(writing or (time.monotonic() - first_at if first_at else 0), 3),
            shifted=any(one.shifted for one in costs),
        )


def _samples(prompt: Prompt, facts: ModelFacts) -> int:
    """They may share one context, and at a temperature of 0 they would all be the same."""
    room = facts.context - sum(estimate_tokens(turn.text) for turn in prompt.turns)
    return max(1, min(prompt.samples, facts.samples, room // prompt.max_tokens)) if prompt.temperature else 1


def _only_stragglers_are_left(samples: list[Sample]) -> bool:
    whole = [one.size for one in samples if one.is_whole]
    if not (running := [one.size for one in samples if not (one.ending or one.loops)]):
        return True
    return 2 * len(whole) >= len(samples) and min(running) > 2 * max(whole) + _GRACE


def _until(stop: list[str], completion: Completion) -> Completion:
    for sample in (completion, *completion.others):
        if ends := [at for word in stop if (at := sample.text.find(word)) >= 0]:
            sample.text, sample.cut_off = sample.text[: min(ends)], False
    return completion
