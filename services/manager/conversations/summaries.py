"""The Overseer's summaries: of one exchange, and of the start of a thread that has grown too long.

Each is asked for as the thread's next turn, so a shared model has the rest in its cache and keeps it there.
"""

import logging

from services.manager.moderation.moderator import Moderator
from services.manager.recordings.messages import MessageLog
from services.manager.recordings.record import Record
from services.manager.voices import Voices
from shared.errors import Failed, HomecrewError
from shared.messages import Cue, Delivery, History, Message
from shared.models.chat import estimate_tokens
from shared.moderation.secrets import mask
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
    ) -> None:
        self._reply_tokens = settings.reply_tokens
        self._script = script
        self._voices = voices
        self._moderator = moderator
        self._record = record
        self._messages = messages

    async def of_exchange(self, history: History, message: Message, reply: Message) -> str:
        whole = history.model_copy(update={"messages": [*history.messages, message, reply]})
        summary = await self._ask(whole, self._script.wording.sum_up_exchange, sentences=2)
        async with self._record.transaction() as transaction:
            self._messages.set_summary(transaction, message, summary)
        return summary

    async def fitted(self, history: History, message: Message) -> History:
        """The history, with its older part summed up if the reply to `message` would not fit beside it.

        Where no summary can be had, the speaker leaves messages out instead, and says so.
        """
        if len(history.messages) < 2 or (size := self._script.size(history, message)) < _SHORT_TOKENS:
            return history
        try:
            context = (await self._voices.facts(message.recipient)).context
            if size + min(self._reply_tokens, context // 4) <= context:
                return history
            return await self._recapped(history, context)
        except HomecrewError as error:
            log.warning("Could not sum up a long thread: %s", error)
            return history

    async def _recapped(self, history: History, context: int) -> History:
        kept = history.messages[max(2, len(history.messages) - _KEPT_WHOLE) :]
        while kept and sum(estimate_tokens(one.content) for one in kept) > context // 4:
            kept = kept[2:]
        older = history.messages[: len(history.messages) - len(kept)]
        summary = await self._ask(
            history.model_copy(update={"messages": older}),
            self._script.wording.sum_up_start,
            sentences=max(2, min(8, context // 400)),
        )
        # The opening message sets the task, so it is kept in its own words, up to an eighth of the context.
        opening = history.opening or older[0].content[: context * 3 // 8]
        recapped = History(
            opening=opening,
            recap=summary,
            summarised=history.summarised + history.omitted + len(older),
            messages=kept,
        )
        async with self._record.transaction() as transaction:
            self._messages.set_recap(transaction, recapped, older[-1])
        return recapped

    async def _ask(self, history: History, instruction: str, sentences: int) -> str:
        request = Delivery(
            sender=MANAGER,
            recipient=MANAGER,
            performative="request",
            content=instruction,
            thread_id=history.messages[-1].thread_id,
            cue=Cue(sentences=sentences),
            history=history,
        )
        summary = (await self._voices.reply(request)).message()
        verdict = await self._moderator.check(summary.content)
        if verdict.flagged:
            async with self._record.transaction() as transaction:
                self._messages.add(transaction, summary, verdict, MANAGER)
            raise Failed(f"Moderation withheld the summary. {verdict.reason}")
        return mask(summary.content if summary.metadata.get("truncated") else spoken(summary))
