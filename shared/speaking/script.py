"""Laying a thread out as the turns of a chat."""

from pathlib import Path

from pydantic import BaseModel

from shared.datafiles import load_toml
from shared.messages import History, Message, Performative, Wanted
from shared.models.chat import Turn, estimate_tokens
from shared.personas import MANAGER, Persona, Team

# The senders of what a caller wrote in a chat's other roles. Neither is an agent, so neither earns a strike.
AS_SYSTEM = "user.system"
AS_ASSISTANT = "user.assistant"


class _Expected(BaseModel):
    performative: Wanted
    task: str


class Wording(BaseModel):
    system: str
    heard: str
    speaker: str
    direction: str
    audience: str
    length: str
    decide: str
    decide_again: str
    recap: str
    sum_up_exchange: str
    sum_up_start: str
    sum_up_thread: str
    answer_round: str
    sum_up_round: str
    decide_round: str
    replies: dict[Performative, _Expected]


def spoken(message: Message) -> str:
    """A reply without the note that was added to the model's words."""
    return message.content.removesuffix(str(message.metadata.get("note", "")))


def size_of(turns: list[Turn]) -> int:
    return sum(estimate_tokens(turn.text) + 5 for turn in turns)


class Script:
    def __init__(self, team: Team) -> None:
        self._team = team
        self.wording = load_toml(Wording, Path(__file__).with_name("prompts.toml"))
        roster = "\n".join(f"- {one.name}: {one.role}" for one in team.everyone)
        self._system = Turn(role="system", content=self.wording.system.format(roster=roster))

    def wanted(self, message: Message) -> Wanted:
        """The performative that a reply to this message has."""
        return (message.cue and message.cue.performative) or self.wording.replies[
            message.performative
        ].performative

    def size(self, history: History, message: Message) -> int:
        return size_of(self.turns(history, message))

    def turns(self, history: History, message: Message) -> list[Turn]:
        """Each past exchange is laid out just as it was when it was answered."""
        turns, said = [self._system], history.messages
        if history.recap:
            recap = self.wording.recap.format(opening=history.opening, recap=history.recap)
            turns.append(Turn(role="user", content=recap))
        for before, past, after in zip([None, *said], said, [*said[1:], None], strict=False):
            if past.sender == AS_SYSTEM:
                turns[0] = Turn(role="system", content=f"{self._system.content}\n\n{past.content}")
            elif past.sender == AS_ASSISTANT or (before and self._answers(past, before)):
                turns.append(Turn(role="assistant", content=spoken(past)))
            elif after and self._answers(after, past):
                turns.append(self._asking(past, self._team.member(after.sender)))
            elif not (
                past.cue and past.sender == MANAGER
            ):  # The manager's unanswered directions say nothing.
                turns.append(Turn(role="user", content=self._heard(past)))
        return [*turns, self._asking(message, self._team.member(message.recipient))]

    def _answers(self, reply: Message, message: Message) -> bool:
        is_model_reply = "model" in reply.metadata and self._team.find(reply.sender) is not None
        return is_model_reply and reply.in_reply_to == message.id

    def _heard(self, message: Message) -> str:
        return self.wording.heard.format(sender=self._team.name_of(message.sender), content=message.content)

    def _asking(self, message: Message, speaker: Persona) -> Turn:
        words = self.wording
        you = words.speaker.format(name=speaker.name, prompt=speaker.prompt)
        if cue := message.cue:
            audience = words.audience.format(to=self._team.name_of(cue.to)) if cue.to else ""
            length = words.length.format(sentences=cue.sentences) if cue.sentences else ""
            text = (
                f"{you}\n{words.direction.format(content=message.content, audience=audience, length=length)}"
            )
        else:
            text = f"{self._heard(message)}\n\n{you} {words.replies[message.performative].task}"
        return Turn(
            role="user", content=f"{text} {words.decide}" if self.wanted(message) == "decide" else text
        )
