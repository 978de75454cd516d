"""The one path that every message takes."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field

from services.manager.conversations.live import Live
from services.manager.conversations.streaming import Watcher, moderated_pieces
from services.manager.conversations.summaries import Summaries
from services.manager.exchange import Exchange
from services.manager.moderation.moderator import Moderator
from services.manager.recordings.messages import Earlier, MessageLog
from services.manager.recordings.prompts import PromptLog
from services.manager.recordings.record import Record, Transaction
from services.manager.roster import Roster
from services.manager.scheduling.scheduler import Scheduler
from services.manager.strikes import Strikes, step_strike_id, was_given, weighed
from services.manager.voices import Voices
from shared import notices
from shared.errors import HomecrewError, TooLarge, Unavailable
from shared.locks import Locks
from shared.masking import labels, masked
from shared.messages import Delivery, History, Message, Reply, new_id
from shared.models.chat import Completion, ModelFacts, Prompt
from shared.moderation.verdict import Verdict, repeated
from shared.moderation.words import WordList
from shared.personas import MANAGER, TEAM, Team
from shared.standing import Strike

# Adds to the transaction that stores a reply which passed, so that no crash leaves one without the other.
Alongside = Callable[[Transaction, Completion], object]


@dataclass
class Switchboard:
    team: Team
    record: Record
    messages: MessageLog
    prompts: PromptLog
    words: WordList
    moderator: Moderator
    strikes: Strikes
    roster: Roster
    scheduler: Scheduler
    voices: Voices
    summaries: Summaries
    live: Live
    _ids: Locks = field(default_factory=Locks)

    async def send(
        self,
        message: Message,
        *,
        prompt: Prompt | None = None,
        shown: History | None = None,
        summarise: bool = False,
        posted_by: str = MANAGER,
        watch: Watcher | None = None,
        alongside: Alongside | None = None,
        step: str | None = None,
    ) -> Exchange:
        """Moderate, store, deliver, moderate the reply, store.

        With `prompt` the recipient's model gets exactly that, and not the thread. With `shown` it sees that in
        place of the thread, and answers afresh even if it has answered before. Messages with the same `step` are
        tries at one thing, and their replies earn one strike at most.
        """
        recipient = self.team.member(message.recipient).id
        # Only what callers post can be turned away. The manager's own work is already under way.
        with nullcontext() if posted_by == MANAGER else self.scheduler.queue_of(recipient).place():
            async with self._floor(message, recipient, shown) as (message, earlier, history):
                if earlier and earlier.answer and not shown:
                    return Exchange(earlier.message, earlier.answer, summary=earlier.summary)
                given = [past.content for past in (prompt.turns if prompt else history.messages)]
                if notice := await self._admit(message, given, posted_by, earlier):
                    return _told(Exchange(masked(message), notice), watch)

                delivery = Delivery.model_construct(**dict(masked(message)), prompt=prompt)
                if not prompt:
                    history = delivery.history = shown or await self.summaries.fitted(history, delivery)
                with self.live.drafting(delivery, watch) as watching:
                    reply = await self._deliver(delivery, watching)
                    settling = self._settle(delivery, reply, [*given, message.content], alongside, step)
                    exchange = _told(await _seen_through(settling), watch)

                if summarise and exchange.completion:
                    try:
                        exchange.summary = await self.summaries.of_exchange(
                            history, exchange.message, exchange.reply
                        )
                    except HomecrewError as error:  # The reply is stored and stands without it.
                        exchange.summary_error = str(error)
                return exchange

    @asynccontextmanager
    async def announced(self, message: Message, *, posted_by: str) -> AsyncIterator[Message]:
        """Moderate and store a message to several agents, and hold its thread while they are asked."""
        ids = [one.id for one in self.team.addressees(message.recipient)]
        with self.scheduler.queue_of(ids[0]).place():
            await self.summaries.require_room(message, ids)
            async with self._floor(message, ",".join(ids) if "," in message.recipient else TEAM) as taken:
                message, earlier, history = taken
                given = [past.content for past in history.messages]
                if refusal := (earlier and earlier.answer) or await self._admit(
                    message, given, posted_by, earlier
                ):
                    raise notices.Refused(refusal)
                yield masked(message)

    async def keep(self, message: Message, *, posted_by: str) -> Message:
        """Moderate and store a message that asks for no reply."""
        async with self._floor(message, TEAM, History()) as (message, earlier, _):
            if refusal := await self._admit(message, [], posted_by, earlier):
                raise notices.Refused(refusal)
            return masked(message)

    async def facts(self, member_id: str) -> ModelFacts:
        """The context size and capabilities of the model that would answer."""
        return await self.voices.facts(member_id)

    def may_speak(self, name: str) -> bool:
        return not self.strikes.is_shut_down(name)

    @asynccontextmanager
    async def _floor(
        self, sent: Message, recipient: str, shown: History | None = None
    ) -> AsyncIterator[tuple[Message, Earlier | None, History]]:
        """Give the message its thread, and wait until neither a copy of it nor another is at work there."""
        message, sender = sent.message(), self.team.find(sent.sender)
        message.sender, message.recipient = sender.id if sender else sent.sender, recipient
        async with self._ids[message.id]:
            earlier = await self.messages.earlier(message) if "id" in sent.model_fields_set else None
            if earlier:
                message.thread_id, message.timestamp = earlier.message.thread_id, earlier.message.timestamp
            elif not message.thread_id and message.in_reply_to:
                answered = await self.messages.row(message.in_reply_to)
                message.thread_id = answered["thread_id"] if answered else None
            is_new = message.thread_id is None
            message.thread_id = message.thread_id or new_id()
            async with self.messages.threads[message.thread_id]:
                yield (
                    message,
                    earlier,
                    shown or (History() if is_new else await self.messages.history(message)),
                )

    async def _admit(
        self, message: Message, given: list[str], posted_by: str, earlier: Earlier | None
    ) -> Message | None:
        """Moderate and store a message. Returns the notice that answers it, if it goes no further."""
        if not self.may_speak(sender := message.sender):
            raise notices.silenced(sender)
        is_heard = self.may_speak(message.recipient)
        verdict, notice = self.words.check(labels(message)), None
        if not verdict.flagged:
            # What cannot be delivered costs no model time.
            verdict = await self.moderator.check(message.content, given, judge=is_heard)
        verdict = await weighed(self.record, message, verdict)
        async with self.record.transaction() as transaction:
            if verdict.flagged or not earlier:
                self._store(transaction, message, verdict, posted_by)
            else:
                self.messages.set_aside(transaction, message, aside=False)
            if verdict.flagged:
                notice = self._answer(transaction, notices.refusal(message, verdict.reason))
            elif not is_heard:
                self.messages.set_aside(transaction, message, aside=True)
                notice = self._answer(transaction, notices.shutdown_notice(message))
        if verdict.strike:
            await self.roster.sync(sender)
        return notice

    async def _deliver(self, delivery: Delivery, watch: Watcher | None) -> Reply:
        speaker, audience = delivery.recipient, delivery.audience
        if watch:
            watch("start", {"from": speaker, "to": audience, "threadId": delivery.thread_id})
        try:
            async with moderated_pieces(self.moderator, watch) as on_text:
                reply = await self.voices.reply(delivery, on_text)
        except (HomecrewError, asyncio.CancelledError) as error:
            cause = str(error) if isinstance(error, HomecrewError) else "The reply was abandoned."
            failure = {"agent": speaker, "messageId": delivery.id, "error": cause}
            # What a reader has seen stays on record, though no agent is shown it.
            if not delivery.prompt and (partial := self.live.written(delivery).strip()):
                failure["partial"] = partial
            if watch:
                watch("withdrawn", {"reason": cause})
            with suppress(Unavailable):  # The caller must hear the first cause.
                async with self.record.transaction() as transaction:
                    transaction.event("failure", failure, delivery.thread_id)
                    if isinstance(error, TooLarge):  # It would crowd everything else out of later prompts.
                        self.messages.set_aside(transaction, delivery, aside=True)
            raise
        # An agent speaks only for itself, and only where it was asked to.
        reply.id, reply.thread_id, reply.in_reply_to = new_id(), delivery.thread_id, delivery.id
        reply.sender, reply.recipient, reply.cue = speaker, audience, None
        return reply

    async def _settle(
        self,
        delivery: Delivery,
        reply: Reply,
        given: list[str],
        alongside: Alongside | None,
        step: str | None,
    ) -> Exchange:
        """Moderate and store a reply."""
        message = delivery.message()
        # Shut down by a warning at its own door that it has not reported yet.
        if reply.metadata.pop("notice", None) == "shutdown":
            await self.roster.sync(reply.sender)
            async with self.record.transaction() as transaction:
                return Exchange(message, self._answer(transaction, notices.shutdown_notice(message)))
        last = delivery.prompt.turns[-1:] if delivery.prompt else []
        start = "".join(turn.content for turn in last if turn.role == "assistant")
        verdict = await weighed(
            self.record, reply, await self.moderator.check(reply.content, given, start=start)
        )
        strike_id = step_strike_id(reply, step) if step else None
        if verdict.strike and strike_id and await was_given(self.record, strike_id):
            verdict = repeated(verdict)
        async with self.record.transaction() as transaction:
            if reply.prompt:
                self.prompts.add(transaction, reply, reply.prompt)
            if verdict.flagged:
                self._store(transaction, reply.message(), verdict, reply.sender, strike_id)
                answer = self._answer(transaction, notices.retraction(message, verdict.reason))
            else:
                answer = self._answer(transaction, reply.message(), verdict)
                self.prompts.add_calls(transaction, answer, verdict.calls)
                if alongside and reply.completion:
                    alongside(transaction, reply.completion)
        if verdict.strike:
            await self.roster.sync(reply.sender)
        return Exchange(message, answer, None if verdict.flagged else reply.completion)

    def _store(
        self,
        transaction: Transaction,
        message: Message,
        verdict: Verdict,
        posted_by: str,
        strike_id: str | None = None,
    ) -> None:
        self.messages.add(transaction, message, verdict, posted_by)
        self.prompts.add_calls(transaction, message, verdict.calls)
        if verdict.strike:
            strike = Strike(agent=message.sender, reason=verdict.reason or "", message_id=message.id)
            strike.id = strike_id or strike.id
            self.strikes.give(transaction, strike, message.thread_id)

    def _answer(self, transaction: Transaction, answer: Message, verdict: Verdict | None = None) -> Message:
        self.messages.set_answer(transaction, answer)
        return self.messages.add(transaction, answer, verdict, answer.sender)


async def _seen_through(settling: Awaitable[Exchange]) -> Exchange:
    """A finished reply is stored, with any strike, even if its caller has left."""
    task = asyncio.ensure_future(settling)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await task
        raise


def _told(exchange: Exchange, watch: Watcher | None) -> Exchange:
    if watch and not exchange.refused:
        if exchange.flagged:
            watch("withdrawn", {"reason": exchange.reason})
        watch("message", {"message": exchange.reply.model_dump(mode="json", exclude_none=True)})
    return exchange
