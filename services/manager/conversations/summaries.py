"""The Overseer's summaries: of one exchange, and of the start of a thread that has grown too long.

Each is asked for as the thread's next turn, so a shared model has the rest in its cache and keeps it there.
"""

import logging
from contextlib import suppress

from services.manager.moderation.moderator import Moderator
from services.manager.recordings.messages import MessageLog
from services.manager.recordings.prompts import PromptLog
from services.manager.recordings.record import Record
from services.manager.voices import Voices
from shared.errors import ContextOverflow, Failed, HomecrewError
from shared.messages import Cue, Delivery, History, Message
from shared.models.chat import estimate_tokens
from shared.moderation.secrets import mask
from shared.moderation.verdict import SideCall
from shared.personas import MANAGER
from shared.settings import Settings
from shared.speaking.script import Script, spoken

log = logging.getLogger(__name__)
# A thread this short fits any context, so the model's size need not be asked for.
_SHORT_TOKENS = 256
_KEPT_WHOLE = 4


class Summaries:
    def __init__(
        self,
        settings: Settings,
        script: Script,
        voices: Voices,
        moderator: Moderator,
        record: Record,
        messages: MessageLog,
        prompts: PromptLog,
    ) -> None:
        self._reply_tokens = settings.reply_tokens
        self._script = script
        self._voices = voices
        self._moderator = moderator
        self._record = record
        self._messages = messages
        self._prompts = prompts

    async def of_exchange(self, history: History, message: Message, reply: Message) -> str:
        whole = history.model_copy(update={"messages": [*history.messages, message, reply]})
        said = await self._ask(whole, self._script.wording.sum_up_exchange, sentences=2)
        summary = mask(said.content if said.metadata.get("truncated") else spoken(said))
        async with self._record.transaction() as transaction:
            self._messages.set_summary(transaction, message, summary)
        return summary

    async def require_room(self, message: Message, member_ids: list[str]) -> None:
        """A message to several agents must leave room for the answers before each one's own."""
        if (size := estimate_tokens(message.content)) > _SHORT_TOKENS:
            context = await self._smallest_context([*member_ids, MANAGER])
            if context and size > context // 2:
                raise ContextOverflow(
                    f"A message to several agents may fill half of their context, which is {context:,} tokens. "
                    "Shorten it, or raise HOMECREW_CONTEXT."
                )

    async def fitted(self, history: History, message: Message) -> History:
        """The history, with its older part summed up if the reply to `message` would not fit beside it.

        Where no summary can be had, the speaker leaves messages out instead, and says so.
        """
        if len(history.messages) < 2 or self._script.size(history, message) < _SHORT_TOKENS:
            return history
        context = await self._smallest_context([message.recipient])
        # No summary makes room for a message that fills the context by itself.
        if not context or estimate_tokens(message.content) > context * 3 // 4:
            return history
        try:
            while self._script.size(history, message) + min(self._reply_tokens, context // 4) > context:
                if not (older := await self._oldest(history, message, context)):
                    break
                history = await self._recapped(history, older, context)
        except HomecrewError as error:
            log.warning("Could not sum up a long thread: %s", error)
        return history

    async def _smallest_context(self, member_ids: list[str]) -> int | None:
        """A member that is away does not count. Delivering to it will say so."""
        sizes = []
        for member_id in member_ids:
            with suppress(HomecrewError):
                sizes.append((await self._voices.facts(member_id)).context)
        return min(sizes, default=None)

    async def _oldest(self, history: History, message: Message, context: int) -> list[Message]:
        """The messages to sum up next: all but the latest, as far as the Overseer can read them at once."""
        said = history.messages
        end = max(2, len(said) - _KEPT_WHOLE)
        while sum(estimate_tokens(one.content) for one in said[end:]) > context // 4:
            end += 2
        ids = [one.id for one in said]
        if message.subject in ids[1:] or (message.subject in ids and history.opening):
            end = min(end, ids.index(str(message.subject)))
        room = (await self._voices.facts(MANAGER)).context * 7 // 8
        end = min(end, len(said))
        while end > 1 and self._script.size(_only(history, said[:end]), message) > room:
            end = end * 3 // 4
        return said[:end]

    async def _recapped(self, history: History, older: list[Message], context: int) -> History:
        summary = await self._ask(
            _only(history, older), self._script.wording.sum_up_start, sentences=max(1, min(8, context // 400))
        )
        if summary.metadata.get("omittedMessages"):
            raise Failed("The Overseer's context is too small for one of its messages.")
        recapped = History(
            # The opening message sets the task, so it is kept in its own words, up to a quarter of the context.
            opening=history.opening or older[0].content[: context * 3 // 4],
            recap=mask(spoken(summary)),
            summarised=history.summarised + len(older),
            omitted=history.omitted,
            messages=history.messages[len(older) :],
        )
        async with self._record.transaction() as transaction:
            self._messages.set_recap(transaction, recapped, older[-1])
        return recapped

    async def _ask(self, history: History, instruction: str, sentences: int) -> Message:
        """Its prompt is stored with the last message that it covers."""
        request = Delivery(
            sender=MANAGER,
            recipient=MANAGER,
            performative="request",
            content=instruction,
            thread_id=history.messages[-1].thread_id,
            cue=Cue(sentences=sentences),
            history=history,
        )
        reply = await self._voices.reply(request)
        summary, verdict = reply.message(), await self._moderator.check(reply.content)
        calls = (
            [SideCall(purpose="summary", prompt=reply.prompt, answer=reply.content)] if reply.prompt else []
        )
        async with self._record.transaction() as transaction:
            about = (
                self._messages.add(transaction, summary, verdict, MANAGER)
                if verdict.flagged
                else history.messages[-1]
            )
            self._prompts.add_calls(transaction, about, [*calls, *verdict.calls])
        if verdict.flagged:
            raise Failed(f"Moderation withheld the summary. {verdict.reason}")
        return summary


def _only(history: History, messages: list[Message]) -> History:
    return history.model_copy(update={"messages": messages, "omitted": 0})
