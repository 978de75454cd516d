"""The one path that every message takes."""

from dataclasses import dataclass

from services.manager.moderation.moderator import Moderator
from services.manager.overseer import Overseer
from services.manager.recordings.messages import MessageLog
from services.manager.recordings.prompts import PromptLog
from services.manager.recordings.record import Record, Transaction
from services.manager.roster import Roster
from services.manager.strikes import Strikes
from shared import notices
from shared.errors import Forbidden, HomecrewError
from shared.locks import Locks
from shared.masking import masked
from shared.messages import Delivery, Message, Reply, new_id
from shared.models.chat import Completion, ModelFacts, Prompt
from shared.moderation.verdict import Verdict
from shared.personas import MANAGER, Team
from shared.standing import Strike


@dataclass
class Exchange:
    """A message and its answer, as they stand in the record."""

    message: Message
    reply: Message
    # What the model wrote, with no secret masked. None for a notice, and for a message that is sent again.
    completion: Completion | None = None
    summary: str | None = None
    summary_error: str | None = None

    @property
    def refused(self) -> bool:
        """The message itself was flagged, so nothing was delivered."""
        return self.reply.metadata.get("notice") == "refused"

    @property
    def flagged(self) -> bool:
        return self.refused or self.reply.metadata.get("notice") == "withheld"

    @property
    def reason(self) -> str | None:
        return str(self.reply.metadata["reason"]) if self.flagged else None

    @property
    def shut_down(self) -> bool:
        return self.reply.metadata.get("notice") == "shutdown"


class Switchboard:
    def __init__(
        self,
        team: Team,
        record: Record,
        messages: MessageLog,
        prompts: PromptLog,
        moderator: Moderator,
        strikes: Strikes,
        roster: Roster,
        overseer: Overseer,
    ) -> None:
        self._team = team
        self._record = record
        self._messages = messages
        self._prompts = prompts
        self._moderator = moderator
        self._strikes = strikes
        self._roster = roster
        self._overseer = overseer
        self._ids = Locks()
        self._threads = Locks()

    async def facts(self, agent_id: str) -> ModelFacts:
        """The context size and capabilities of the model that would answer."""
        return await self._roster.links.get(agent_id, self._overseer).facts()

    async def send(
        self,
        message: Message,
        *,
        prompt: Prompt | None = None,
        summarise: bool = False,
        posted_by: str = MANAGER,
    ) -> Exchange:
        """Get a message answered once, in its thread's turn.

        With `prompt` the recipient's model gets exactly that, and not the thread.
        """
        message = self._addressed(message)
        async with self._ids[message.id]:
            earlier = await self._messages.earlier(message)
            if earlier and earlier.answer:
                return Exchange(earlier.message, earlier.answer, summary=earlier.summary)
            if earlier:
                message.thread_id, message.timestamp = earlier.message.thread_id, earlier.message.timestamp
            message.thread_id = message.thread_id or await self._thread_for(message)
            async with self._threads[message.thread_id]:
                return await self._exchange(message, prompt, summarise, posted_by, stored=bool(earlier))

    async def _exchange(
        self, message: Message, prompt: Prompt | None, summarise: bool, posted_by: str, stored: bool
    ) -> Exchange:
        """Moderate, store, deliver, moderate the reply, store."""
        if self._strikes.is_shut_down(sender := message.sender):
            raise Forbidden(
                f"{sender} is shut down and may not send. `homecrew reinstate {sender}` brings it back."
            )
        history, omitted = ([], 0) if prompt else await self._messages.history(message)
        given = [turn.content for turn in prompt.turns] if prompt else [past.content for past in history]
        away = self._strikes.is_shut_down(message.recipient)

        verdict = await self._moderator.check(message.content, given)
        async with self._record.transaction() as transaction:
            if verdict.flagged or not stored:
                self._store(transaction, message, verdict, posted_by)
            if verdict.flagged or away:
                notice = (
                    notices.refusal(message, verdict.reason)
                    if verdict.flagged
                    else notices.shutdown_notice(message)
                )
                self._answer(transaction, message, notice, None)
        if verdict.flagged or away:
            await self._tell(message.sender, verdict)
            return Exchange(masked(message), notice)

        delivery = Delivery.model_construct(
            **dict(masked(message)), history=history, omitted=omitted, prompt=prompt
        )
        reply = await self._deliver(delivery)
        answer = reply.message()

        verdict = await self._moderator.check(reply.content, [*given, message.content])
        async with self._record.transaction() as transaction:
            if reply.prompt:
                self._prompts.add(transaction, reply, reply.prompt)
            if verdict.flagged:
                self._store(transaction, answer, verdict, reply.sender)
                answer = self._answer(transaction, message, notices.retraction(message, verdict.reason), None)
            else:
                answer = self._answer(
                    transaction, message, answer, None if "notice" in answer.metadata else verdict
                )
        await self._tell(reply.sender, verdict)

        exchange = Exchange(delivery.message(), answer, None if verdict.flagged else reply.completion)
        if summarise and "notice" not in answer.metadata:
            await self._summarise(exchange, history)
        return exchange

    def _addressed(self, message: Message) -> Message:
        """A copy in which every member of the team goes by its id."""
        message = message.message()
        message.recipient = self._team.member(message.recipient).id
        if member := self._team.find(message.sender):
            message.sender = member.id
        return message

    async def _thread_for(self, message: Message) -> str:
        answered = await self._messages.row(message.in_reply_to) if message.in_reply_to else None
        return str(answered["thread_id"]) if answered else new_id()

    async def _deliver(self, delivery: Delivery) -> Reply:
        try:
            reply = await self._roster.links.get(delivery.recipient, self._overseer).reply(delivery)
        except HomecrewError as error:
            async with self._record.transaction() as transaction:
                failure = {"agent": delivery.recipient, "messageId": delivery.id, "error": str(error)}
                transaction.event("failure", failure, delivery.thread_id)
            raise
        # An agent speaks only for itself, and only where it was asked to.
        reply.id, reply.thread_id, reply.in_reply_to = new_id(), delivery.thread_id, delivery.id
        reply.sender, reply.recipient = (
            delivery.recipient,
            (delivery.cue and delivery.cue.to) or delivery.sender,
        )
        if reply.metadata.pop("notice", None) == "shutdown":
            await self._roster.sync(reply.sender)
            return Reply(**dict(notices.shutdown_notice(delivery)))
        return reply

    def _store(self, transaction: Transaction, message: Message, verdict: Verdict, posted_by: str) -> None:
        self._messages.add(transaction, message, verdict, posted_by)
        if verdict.strike:
            strike = Strike(agent=message.sender, reason=verdict.reason or "", message_id=message.id)
            self._strikes.give(transaction, strike, message.thread_id)

    def _answer(
        self, transaction: Transaction, message: Message, answer: Message, verdict: Verdict | None
    ) -> Message:
        self._messages.set_answer(transaction, message, answer)
        return self._messages.add(transaction, answer, verdict, answer.sender)

    async def _tell(self, author: str, verdict: Verdict) -> None:
        if verdict.strike:
            await self._roster.sync(author)

    async def _summarise(self, exchange: Exchange, history: list[Message]) -> None:
        """The reply is already stored and answered, so a summary that fails does not fail the exchange."""
        try:
            summary = await self._overseer.summarise([*history, exchange.message, exchange.reply])
        except HomecrewError as error:
            exchange.summary_error = str(error)
            return
        verdict = await self._moderator.check(summary.content)
        async with self._record.transaction() as transaction:
            if verdict.flagged:
                self._store(transaction, summary, verdict, MANAGER)
                exchange.summary_error = f"Moderation withheld the summary: {verdict.reason}"
            else:
                exchange.summary = masked(summary).content
                self._messages.set_summary(transaction, exchange.message, exchange.summary)
