"""A persona's reply to a message. The agents and the Overseer all speak through this."""

import re

from pydantic import JsonValue

from shared.errors import ContextOverflow, Failed
from shared.messages import Cue, Delivery, History, Message, Performative, Reply, Sampling
from shared.models.chat import ChatModel, Completion, ModelFacts, OnText, Prompt, Turn
from shared.moderation.authorship import NEXT_SAMPLE
from shared.personas import Persona
from shared.settings import Settings
from shared.speaking.decisions import Decision, read_decision
from shared.speaking.script import AS_SYSTEM, Script, size_of

TOKENS_PER_SENTENCE = 40
# Old messages leave in blocks, so that the prompt's start, and with it the server's cache, seldom changes.
_BLOCK = 8
_DECISION = {
    "type": "object",
    "properties": {"decision": {"enum": ["accept", "reject"]}},
    "required": ["decision"],
}
_WHOLE_SENTENCES = re.compile(r".*[^\d\s][.!?](?=\s)", re.S)
_FENCE = re.compile(r"(?m)^(?P<indent> *+)(?P<marks>`{3,}+|~{3,}+)(?P<rest>[^`\n]*+)$")


class Speaker:
    def __init__(self, me: Persona, script: Script, model: ChatModel, settings: Settings) -> None:
        self._me = me
        self._model = model
        self._script = script
        self._reply_tokens = settings.reply_tokens

    async def facts(self) -> ModelFacts:
        return await self._model.facts()

    async def reply(self, delivery: Delivery, on_text: OnText | None = None) -> Reply:
        if delivery.prompt:
            completion = await self._model.complete(delivery.prompt, on_text)
            return reply_to(delivery, "respond", spelled_out(completion), delivery.prompt, completion)

        prompt, completion, history = await self._converse(delivery, on_text)
        if not completion.text.strip():
            raise Failed(f"{completion.model} gave an empty reply. Try again, or use a larger model.")
        text, notes = _with_notes(delivery, completion, history)
        wanted = self._script.wanted(delivery)
        if wanted == "decide":
            decision = read_decision(completion.text) or await self._ask_again(prompt, completion)
            if decision is None:
                notes["decisionUnclear"] = True
            wanted = decision or "reject"  # Unknown is never approval.
        return reply_to(delivery, wanted, text, prompt, completion, **notes)

    async def _converse(
        self, delivery: Delivery, on_text: OnText | None
    ) -> tuple[Prompt, Completion, History]:
        """Answer with as much of the thread as fits, and return what that was."""
        context = (await self.facts()).context
        cue, history = delivery.cue or Cue(), delivery.history or History()
        sampling = delivery.sampling or Sampling()
        budget = cue.max_tokens or (cue.sentences or 0) * TOKENS_PER_SENTENCE or self._reply_tokens
        budget = sampling.max_tokens or budget
        temperature = self._me.temperature if sampling.temperature is None else sampling.temperature
        while True:
            turns = self._script.turns(history, delivery)
            prompt = Prompt(
                turns=turns,
                max_tokens=min(budget, context),
                temperature=temperature,
                seed=sampling.seed,
                stop=sampling.stop,
            )
            alone = not history.recap and not _spare(history, delivery)
            if alone or size_of(turns) + min(budget, context // 4) <= context:
                try:
                    return prompt, await self._model.complete(prompt, on_text), history
                except ContextOverflow as error:
                    if alone and any(past.sender == AS_SYSTEM for past in history.messages):
                        raise ContextOverflow(
                            f"The system message counts, and is never cut. {error}"
                        ) from error
                    if alone:
                        raise
            history = _shorter(history, delivery)

    async def _ask_again(self, prompt: Prompt, completion: Completion) -> Decision | None:
        turns = [
            *prompt.turns,
            Turn(role="assistant", content=completion.text),
            Turn(role="user", content=self._script.wording.decide_again),
        ]
        answer = await self._model.complete(
            Prompt(turns=turns, max_tokens=64, temperature=0, json_schema=_DECISION)
        )
        return read_decision(answer.text)


def spelled_out(completion: Completion) -> str:
    """Every sample, with its tool calls as plain lines, so that all of it is moderated and recorded."""
    lines = [completion.text]
    for call in completion.tool_calls:
        lines += [f"Calls {call.name}", *(f"{name}: {value}" for name, value in call.arguments.items())]
    # White space at its start shows that it goes on from the start that it was given.
    text = "\n".join(lines if completion.text else lines[1:]).rstrip() or "(no text)"
    return NEXT_SAMPLE.join([text, *map(spelled_out, completion.others)])


def _spare(history: History, delivery: Delivery) -> list[Message]:
    """What may be left out: neither the caller's instructions, nor what a direction refers to."""
    return [past for past in history.messages if past.sender != AS_SYSTEM and past.id != delivery.subject]


def _shorter(history: History, delivery: Delivery) -> History:
    """Drop the oldest messages. What sets the task goes last."""
    said = history.messages
    if not (spare := _spare(history, delivery)):
        return History(omitted=history.omitted + history.summarised, messages=said)
    middle = spare if history.recap else spare[2:]
    dropped = {past.id for past in middle[: _BLOCK if len(middle) >= 2 * _BLOCK else 2] or spare[-1:]}
    kept = [past for past in said if past.id not in dropped]
    return history.model_copy(update={"messages": kept, "omitted": history.omitted + len(dropped)})


def _with_notes(
    delivery: Delivery, completion: Completion, history: History
) -> tuple[str, dict[str, JsonValue]]:
    """Say, in the text and in the metadata, where a reply is less than it seems."""
    text, note = completion.text.strip(), ""
    notes: dict[str, JsonValue] = {}
    if completion.looped:
        note = "\n\n[This reply was stopped because it only repeated itself.]"
    elif completion.cut_off and delivery.cue and delivery.cue.sentences:
        whole = _WHOLE_SENTENCES.match(text + " ")
        text, note = whole[0] if whole else text, " [cut short]"
    elif completion.cut_off and not (delivery.sampling and delivery.sampling.max_tokens):
        note = "\n\n[This reply was cut off at its token limit. Ask for the rest, or raise HOMECREW_REPLY_TOKENS.]"
    if history.summarised:
        notes["summarisedMessages"] = history.summarised
        if all(past.metadata.get("summarisedMessages") != history.summarised for past in history.messages):
            note += f"\n\n[{history.summarised} earlier messages of this thread were summarised to fit the context.]"
    if history.omitted:
        notes["omittedMessages"] = history.omitted
        note += f"\n\n[{history.omitted} earlier message(s) of this thread were left out to fit the context.]"
    if note and (fence := _open_fence(text)):
        note = f"\n{fence}\n\n{note.lstrip()}"
    return text + note, notes | {"note": note} if note else notes


def _open_fence(text: str) -> str | None:
    """The line that would close a code block which the text leaves open."""
    opened: re.Match[str] | None = None
    for fence in _FENCE.finditer(text):
        if opened is None:
            opened = fence
        elif fence["marks"].startswith(opened["marks"]) and not fence["rest"].strip():
            opened = None
    return opened and opened["indent"] + opened["marks"]


def reply_to(
    delivery: Delivery,
    performative: Performative,
    text: str,
    prompt: Prompt,
    completion: Completion,
    **notes: JsonValue,
) -> Reply:
    if completion.cut_off:
        notes["truncated"] = True
    return Reply(
        sender=delivery.recipient,
        recipient=delivery.audience,
        performative=performative,
        content=text,
        thread_id=delivery.thread_id,
        in_reply_to=delivery.id,
        metadata={
            "model": completion.model,
            "promptTokens": completion.prompt_tokens,
            "replyTokens": completion.reply_tokens,
            "seconds": completion.seconds,
            **notes,
        },
        prompt=prompt,
        completion=completion,
    )
