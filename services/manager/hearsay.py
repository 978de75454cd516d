"""What an agent on another machine says beside a reply's text. It may run any code, so none of it is trusted."""

import asyncio

from pydantic import Field

from shared.masking import labels
from shared.messages import BLOCKED, Delivery, Reply, Wire
from shared.models.chat import Prompt, Turn
from shared.moderation.secrets import mask
from shared.moderation.verdict import Verdict
from shared.moderation.words import WordList
from shared.speaking.speaker import reply_to, spelled_out
from shared.standing import Note

_LONGEST_REMARK = 1000
# Twice the longest thread and message that an agent is sent.
_LONGEST_PROMPT = 1_000_000
_LARGEST_FIGURE = 10**9
_BLOCKED_THERE = Verdict(flagged=True, layer="wordlist", reason="The agent's own word list blocked it.")


class _Remarks(Wire):
    """The metadata that a reply has beside its cost."""

    decision_unclear: bool | None = None
    summarised_messages: int | None = Field(None, ge=0, le=_LARGEST_FIGURE)
    omitted_messages: int | None = Field(None, ge=0, le=_LARGEST_FIGURE)
    note: str | None = None


class Hearsay:
    def __init__(self, words: WordList) -> None:
        self._words = words

    def remark(self, text: str) -> str:
        """A model's name, an error or a reason: cut short, masked, and held to the word list."""
        text = mask(text[: 10 * _LONGEST_REMARK])[:_LONGEST_REMARK]
        return BLOCKED if self._words.check(text).flagged else text

    async def reply(self, delivery: Delivery, said: Reply) -> Reply:
        """The reply made anew, so that the text which moderation reads is all that it brings."""
        if said.metadata.get("notice") == "shutdown":  # The manager words that notice itself.
            return said
        if not (said.completion and said.prompt):
            raise ValueError("The reply lacks the model's output or its prompt.")
        done = said.completion
        figures = done.prompt_tokens, done.reply_tokens, done.seconds, done.writing_seconds
        if not all(0 <= one <= _LARGEST_FIGURE for one in (*figures, said.prompt.temperature)):
            raise ValueError("A figure of the reply is out of range.")
        done = done.model_copy(update={"model": self.remark(done.model), "first_token_logprobs": {}})
        if delivery.prompt:
            return reply_to(delivery, "respond", spelled_out(done), delivery.prompt, done)
        remarks = _Remarks.model_validate(said.metadata)
        if not said.content.endswith(remarks.note or ""):
            remarks.note = None
        prompt = await asyncio.to_thread(self._prompt, delivery, said.prompt)
        notes = remarks.model_dump(exclude_none=True)
        return reply_to(delivery, said.performative, said.content, prompt, done, **notes)

    def note(self, agent_id: str, note: Note) -> Note:
        """The agent is believed only about itself, and the verdict is the manager's own."""
        message, strike, verdict = note.message, note.strike, None
        if message and agent_id in (message.sender, message.recipient):
            verdict = self._words.check(f"{labels(message)}\n\n{message.content}")
            if note.verdict and note.verdict.flagged and not verdict.flagged:
                verdict = _BLOCKED_THERE
            elif message.sender == agent_id and not (note.verdict or verdict.flagged):
                verdict = None  # A notice.
        else:
            message = None
        if strike and strike.agent == agent_id:
            strike = strike.model_copy(update={"reason": self.remark(strike.reason)})
        else:
            strike = None
        return Note(id=note.id, message=message, verdict=verdict, strike=strike)

    def _prompt(self, delivery: Delivery, prompt: Prompt) -> Prompt:
        if len(prompt.model_dump_json()) > _LONGEST_PROMPT:
            raise ValueError("The prompt is longer than what the agent was sent.")
        turns = [
            Turn(role=turn.role, content=BLOCKED) if self._words.check(turn.content).flagged else turn
            for turn in prompt.turns
        ]
        asked = delivery.sampling.model_dump(include={"seed", "stop"}) if delivery.sampling else {}
        return Prompt(turns=turns, max_tokens=prompt.max_tokens, temperature=prompt.temperature, **asked)
