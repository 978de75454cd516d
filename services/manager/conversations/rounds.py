"""One message to several agents: each answers in turn, and the Overseer decides on a proposal."""

import hashlib

from services.manager.conversations.streaming import Watcher
from services.manager.exchange import Answer
from services.manager.switchboard import Switchboard
from shared.errors import Busy, HomecrewError
from shared.messages import Cue, Message
from shared.personas import MANAGER, Team
from shared.speaking.script import Script


class Rounds:
    def __init__(self, team: Team, script: Script, switchboard: Switchboard) -> None:
        self._team = team
        self._script = script
        self._switchboard = switchboard

    async def ask(
        self, message: Message, *, summarise: bool, posted_by: str, watch: Watcher | None
    ) -> Answer:
        """The message is stored and read once; each recipient is then cued to answer it."""
        words, asked = self._script.wording, self._team.addressees(message.recipient)
        is_proposal = self._script.wanted(message) == "decide"
        async with self._switchboard.announced(message, posted_by=posted_by) as posted:
            cue = posted.cue or Cue(to=posted.sender, performative=self._script.wanted(posted))
            task = words.answer_round.format(
                sender=self._team.name_of(posted.sender), task=words.replies[posted.performative].task
            )
            responses: list[Message] = []
            errors: dict[str, HomecrewError] = {}
            for member in asked:
                if member.id == posted.sender and len(asked) > 1:
                    continue
                try:
                    responses.append(await self._cue(posted, member.id, task, cue, watch))
                except HomecrewError as error:
                    if isinstance(error, Busy) and not responses:
                        raise
                    errors[member.id] = error
            if not responses:
                raise next(iter(errors.values()))

            answer = Answer(original_message=posted, agent_response=responses[-1], responses=responses)
            if is_proposal:
                answer.votes = {
                    kind: [r.sender for r in responses if r.performative == kind]
                    for kind in ("accept", "reject")
                }
                tally = words.decide_round.format(
                    **{kind: len(voters) for kind, voters in answer.votes.items()}
                )
                answer.agent_response = await self._cue(posted, MANAGER, tally, cue, watch)
                answer.decision = "accept" if answer.agent_response.performative == "accept" else "reject"
            elif summarise:
                try:
                    closing = Cue(to=posted.sender, sentences=3)
                    answer.summary = (
                        await self._cue(posted, MANAGER, words.sum_up_round, closing, watch)
                    ).content
                except HomecrewError as error:
                    answer.summary_error = str(error)
            answer.errors = {member: str(error) for member, error in errors.items()} or None
            return answer

    async def _cue(
        self, posted: Message, member_id: str, task: str, cue: Cue, watch: Watcher | None
    ) -> Message:
        direction = Message(
            # The same message sent again makes the same ids, and so gets the same answers.
            id=hashlib.sha256(f"{posted.id} {member_id} {task}".encode()).hexdigest()[:32],
            sender=MANAGER,
            recipient=member_id,
            performative="request",
            content=task,
            thread_id=posted.thread_id,
            in_reply_to=posted.id,
            cue=cue,
        )
        return (await self._switchboard.send(direction, watch=watch)).reply
