"""One message to several agents: each answers in turn, and the Overseer decides on a proposal."""

import hashlib
from dataclasses import dataclass

from pydantic import JsonValue

from services.manager.conversations.streaming import Watcher
from services.manager.exchange import Answer, Exchange
from services.manager.switchboard import Switchboard
from shared.errors import HomecrewError
from shared.messages import Cue, History, Message, new_id
from shared.personas import MANAGER, Team
from shared.speaking.script import Script


def direction_id(message_id: str, member_id: str, task: str) -> str:
    """The same message sent again makes the same ids, and so gets the same answers."""
    return hashlib.sha256(f"{message_id} {member_id} {task}".encode()).hexdigest()[:32]


def _vote_of(reply: Message) -> str:
    return "unclear" if reply.metadata.get("decisionUnclear") else reply.performative


@dataclass
class Round:
    team: Team
    script: Script
    switchboard: Switchboard
    watch: Watcher | None
    # What the agents see in place of the thread. It grows as they answer.
    shown: History | None = None

    async def ask(self, message: Message, *, summarise: bool, posted_by: str) -> Answer:
        """The message is stored and read once; each recipient is then cued to answer it."""
        asked = [one.id for one in self.team.addressees(message.recipient)]
        async with self.switchboard.announced(message, posted_by=posted_by) as posted:
            self._show(posted)
            wanted = self.script.wanted(posted)
            cue = Cue(**{"to": posted.sender, **(posted.cue or Cue()).given(), "performative": wanted})
            answer = await self._collect(posted, [one for one in asked if one != posted.sender] or asked, cue)
            try:
                if wanted == "decide":
                    await self._decide(answer, cue)
                elif summarise:
                    await self._sum_up(answer)
            except HomecrewError as error:  # The answers are stored, and stand without the Overseer's.
                answer.errors = {**(answer.errors or {}), MANAGER: str(error)}
            return answer

    async def _collect(self, posted: Message, asked: list[str], cue: Cue) -> Answer:
        words = self.script.wording
        sender, task = self.team.name_of(posted.sender), words.replies[posted.performative].task
        exchanges: list[Exchange] = []
        errors: dict[str, HomecrewError] = {}
        for member_id in asked:
            try:
                direction = words.answer_round.format(sender=sender, task=task)
                exchanges.append(await self._cue(posted, member_id, direction, cue))
            except HomecrewError as error:
                errors[member_id] = error
        if not exchanges:
            raise next(iter(errors.values()))
        return Answer(
            original_message=posted,
            agent_response=exchanges[-1].reply,
            responses=[one.reply for one in exchanges],
            errors={member_id: str(error) for member_id, error in errors.items()} or None,
            flagged=any(one.flagged for one in exchanges) or None,
            reason=next((one.reason for one in exchanges if one.flagged), None),
            shut_down=any(one.shut_down for one in exchanges) or None,
        )

    async def _decide(self, answer: Answer, cue: Cue) -> None:
        answer.votes = {
            kind: [reply.sender for reply in answer.responses or [] if _vote_of(reply) == kind]
            for kind in ("accept", "reject", "unclear")
        }
        counts = {kind: len(voters) for kind, voters in answer.votes.items()}
        task = self.script.wording.decide_round.format(**counts)
        if not counts["unclear"]:
            del answer.votes["unclear"]
        ruling = await self._cue(answer.original_message, MANAGER, task, cue, votes={**counts})
        answer.agent_response = ruling.reply
        if ruling.flagged:
            answer.flagged, answer.reason = True, ruling.reason
        elif _vote_of(ruling.reply) != "unclear":
            answer.decision = "accept" if ruling.reply.performative == "accept" else "reject"

    async def _sum_up(self, answer: Answer) -> None:
        posted, task = answer.original_message, self.script.wording.sum_up_round
        summary = await self._cue(
            posted, MANAGER, task, Cue(to=posted.sender, performative="inform", sentences=3)
        )
        if summary.flagged:
            answer.summary_error = f"Moderation withheld the summary. {summary.reason}"
        else:
            answer.summary = summary.reply.content

    async def _cue(
        self, posted: Message, member_id: str, task: str, cue: Cue, **metadata: JsonValue
    ) -> Exchange:
        direction = Message(
            id=new_id() if self.shown else direction_id(posted.id, member_id, task),
            sender=MANAGER,
            recipient=member_id,
            performative="request",
            content=task,
            thread_id=posted.thread_id,
            in_reply_to=posted.id,
            cue=cue,
            metadata=metadata,
            sampling=posted.sampling,
        )
        exchange = await self.switchboard.send(direction, watch=self.watch, shown=self.shown)
        if exchange.completion:
            self._show(exchange.message, exchange.reply)
        return exchange

    def _show(self, *messages: Message) -> None:
        if self.shown:
            self.shown = self.shown.model_copy(update={"messages": [*self.shown.messages, *messages]})
