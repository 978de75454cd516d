"""A persona's reply to a message. The agents and the Overseer all speak through this."""

import re

from pydantic import JsonValue

from shared.errors import ContextOverflow, Failed
from shared.messages import MAX_CONTENT, Delivery, Message, Performative, Reply
from shared.models.chat import ChatModel, Completion, Prompt, Turn, estimate_tokens
from shared.personas import Persona, Team
from shared.settings import Settings
from shared.speaking.decisions import Decision, read_decision
from shared.speaking.script import Script

TOKENS_PER_SENTENCE = 40
# Old messages leave in blocks, so that the prompt's start, and with it the server's cache, seldom changes.
_BLOCK = 8
_DECISION = {
    "type": "object",
    "properties": {"decision": {"enum": ["accept", "reject"]}},
    "required": ["decision"],
}
_WHOLE_SENTENCES = re.compile(r".*[^\d\s][.!?](?=\s)", re.S)


class Speaker:
    def __init__(self, me: Persona, team: Team, model: ChatModel, settings: Settings) -> None:
        self._me = me
        self._model = model
        self._script = Script(team)
        self._reply_tokens = settings.reply_tokens

    async def reply(self, delivery: Delivery) -> Reply:
        if delivery.prompt:
            completion = await self._model.complete(delivery.prompt)
            text = completion.text[:MAX_CONTENT].strip() or "(no text)"
            return _reply(delivery, "respond", text, delivery.prompt, completion)

        prompt, completion, omitted = await self._converse(delivery)
        if not completion.text.strip():
            raise Failed(f"{completion.model} gave an empty reply. Try again, or use a larger model.")
        text, notes = _with_notes(delivery, completion, omitted)
        wanted = self._script.wanted(delivery)
        if wanted == "decide":
            decision = read_decision(completion.text) or await self._ask_again(prompt, completion)
            if decision is None:
                notes["decisionUnclear"] = True
            wanted = decision or "reject"  # Unknown is never approval.
        return _reply(delivery, wanted, text, prompt, completion, **notes)

    async def _converse(self, delivery: Delivery) -> tuple[Prompt, Completion, int]:
        """Answer with as much of the thread as fits, and say how many of its messages did not."""
        context = (await self._model.facts()).context
        sentences = delivery.cue.sentences if delivery.cue else None
        budget = min(sentences * TOKENS_PER_SENTENCE if sentences else self._reply_tokens, context // 2)
        history, omitted = delivery.history, delivery.omitted
        while True:
            turns = self._script.turns(history, delivery, self._me)
            prompt = Prompt(turns=turns, max_tokens=budget, temperature=self._me.temperature)
            if not history or sum(estimate_tokens(turn.content) + 5 for turn in turns) + budget <= context:
                try:
                    return prompt, await self._model.complete(prompt), omitted
                except ContextOverflow:
                    if not history:
                        raise
            kept = _shorter(history)
            history, omitted = kept, omitted + len(history) - len(kept)

    async def _ask_again(self, prompt: Prompt, completion: Completion) -> Decision | None:
        turns = [
            *prompt.turns,
            Turn(role="assistant", content=completion.text),
            Turn(role="user", content=self._script.wording.decide_again),
        ]
        answer = await self._model.complete(
            Prompt(turns=turns, max_tokens=16, temperature=0, json_schema=_DECISION)
        )
        return read_decision(answer.text)


def _shorter(history: list[Message]) -> list[Message]:
    """Drop the oldest messages, but the opening exchange last of all, since it sets the task."""
    spare = len(history) - 2
    if spare <= 0:
        return history[:-1]
    return history[:2] + history[2 + (_BLOCK if spare >= 2 * _BLOCK else 2) :]


def _with_notes(delivery: Delivery, completion: Completion, omitted: int) -> tuple[str, dict[str, JsonValue]]:
    """Say, in the text and in the metadata, where a reply is less than it seems."""
    text = completion.text.strip()
    notes: dict[str, JsonValue] = {}
    if completion.cut_off and delivery.cue and delivery.cue.sentences:
        whole = _WHOLE_SENTENCES.match(text + " ")
        text = f"{whole[0] if whole else text} [cut short]"
    elif completion.cut_off:
        text += "\n\n[This reply was cut off at its token limit. Ask for the rest, or raise HOMECREW_REPLY_TOKENS.]"
    if omitted:
        text += f"\n\n[{omitted} earlier message(s) of this thread were left out to fit the model's context.]"
        notes["omittedMessages"] = omitted
    return text, notes


def _reply(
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
        recipient=(delivery.cue and delivery.cue.to) or delivery.sender,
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
