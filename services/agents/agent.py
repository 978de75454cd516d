"""One persona at work: for the manager, or alone for whoever calls it directly."""

import asyncio
import logging

import httpx

from services.agents.journal import Journal
from shared import notices
from shared.errors import HomecrewError, NotFound
from shared.locks import Locks
from shared.masking import labels, masked
from shared.messages import Delivery, Message, Reply
from shared.models.chat import OnText
from shared.models.choice import RoleModel
from shared.moderation.secrets import mask
from shared.moderation.verdict import Verdict
from shared.moderation.words import WordList
from shared.pairing import Line
from shared.personas import Persona, Team
from shared.speaking.speaker import Speaker
from shared.standing import AgentStatus, Note, Strike, WarningAnswer

log = logging.getLogger(__name__)
_CALL_SECONDS = 2


class Agent:
    def __init__(
        self,
        me: Persona,
        team: Team,
        model: RoleModel,
        speaker: Speaker,
        words: WordList,
        journal: Journal,
        manager: Line | None,
    ) -> None:
        self.me = me
        self.model = model
        self.journal = journal
        self._team = team
        self._speaker = speaker
        self.words = words
        self._manager = manager
        self._answering = Locks()
        # The other agents that the manager last said were shut down.
        self.silenced: list[str] = []

    @property
    def is_managed_here(self) -> bool:
        """A manager on another machine has no say in what runs on this one."""
        return self._team.manager.identity is None

    async def status(self) -> AgentStatus:
        model, model_error = await self.model.status()
        return AgentStatus(
            status="shutdown" if self.journal.shut_down else "online",
            agent=self.me.id,
            name=self.me.name,
            role=self.me.role,
            model=model,
            model_error=model_error,
            warning_count=self.journal.strikes,
            max_warnings=self.journal.limit,
        )

    async def warn(self, reason: str) -> WarningAnswer:
        await self.journal.add([Note(strike=Strike(agent=self.me.id, reason=mask(reason)))])
        answer = WarningAnswer(
            agent_id=self.me.id, warning_count=self.journal.strikes, shut_down=self.journal.shut_down
        )
        await self.call_manager()
        return answer

    async def answer_manager(self, delivery: Delivery, on_text: OnText | None) -> Reply:
        """The manager moderates and records both sides, so only the reply is made here."""
        if self.journal.shut_down:
            return Reply(**dict(notices.shutdown_notice(delivery)))
        return await self._speaker.reply(delivery, on_text)

    async def answer_directly(self, message: Message) -> Message:
        if self._team.find(message.recipient) != self.me:
            raise NotFound(f"This is {self.me.id}. Send messages for others to the manager, or correct `to`.")
        sender = self._team.find(message.sender)
        message = message.model_copy(
            update={
                "sender": sender.id if sender else message.sender,
                "recipient": self.me.id,
                "thread_id": message.thread_id or message.id,
            }
        )
        async with self._answering[message.id]:
            if earlier := await self.journal.answer_to(message):
                return earlier
            if sender:
                await self.call_manager()  # Which brings `silenced` up to date.
            if message.sender in self.silenced or (sender == self.me and self.journal.shut_down):
                raise notices.silenced(message.sender)
            try:
                return await self._exchange(message)
            finally:
                await self.call_manager()

    async def call_manager(self) -> None:
        """Ask the manager to collect this agent's notes. If it is away, it collects them when it starts."""
        if self._manager is None:
            return
        try:
            async with asyncio.timeout(_CALL_SECONDS):
                await (await self._manager.send("POST", f"/agents/{self.me.id}/sync")).aread()
        except (httpx.HTTPError, HomecrewError, TimeoutError) as error:
            log.debug("The manager is away: %s", error)

    async def _exchange(self, message: Message) -> Message:
        verdict = self.words.check(f"{labels(message)}\n\n{message.content}")
        notes = [self._note(message, verdict)]
        if verdict.flagged:
            reply = notices.refusal(message, verdict.reason)
        elif self.journal.shut_down:
            reply = notices.shutdown_notice(message)
        else:
            await self.journal.add([notes.pop()])
            reply = masked((await self._speaker.reply(Delivery(**dict(masked(message))))).message())
            verdict = self.words.check(reply.content, given=[message.content])
            if verdict.flagged:
                notes.append(self._note(reply, verdict))
                reply = notices.retraction(message, verdict.reason)
        last = Note(message=reply) if "notice" in reply.metadata else self._note(reply, verdict)
        await self.journal.add([*notes, last], answered=(message, reply))
        return reply

    def _note(self, message: Message, verdict: Verdict) -> Note:
        note = Note(message=masked(message), verdict=verdict)
        if verdict.strike and message.sender in self._team.agents:
            note.strike = Strike(agent=message.sender, reason=verdict.reason or "", message_id=message.id)
        return note
