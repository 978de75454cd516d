"""Laying a thread out as the turns of a chat."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from shared.datafiles import load_toml
from shared.messages import Message, Performative
from shared.models.chat import Turn
from shared.personas import Persona, Team

Wanted = Performative | Literal["decide"]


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
    replies: dict[Performative, _Expected]


class Script:
    def __init__(self, team: Team) -> None:
        self._team = team
        self.wording = load_toml(Wording, Path(__file__).with_name("prompts.toml"))
        roster = "\n".join(f"- {one.name}: {one.role}" for one in team.everyone)
        self._system = Turn(role="system", content=self.wording.system.format(roster=roster))

    def wanted(self, message: Message) -> Wanted:
        """The performative that a reply to this message has."""
        return (
            message.cue.performative
            if message.cue
            else self.wording.replies[message.performative].performative
        )

    def turns(self, history: list[Message], message: Message, speaker: Persona) -> list[Turn]:
        """Each past exchange is laid out just as it was when it was answered."""
        turns = [self._system]
        for index, past in enumerate(history):
            before, after = history[index - 1] if index else None, history[index + 1 : index + 2]
            if before and self._answers(past, before):
                turns.append(Turn(role="assistant", content=past.content))
            elif after and self._answers(after[0], past):
                turns.append(self._asking(past, self._team.member(after[0].sender)))
            elif not past.cue:
                turns.append(Turn(role="user", content=self._heard(past)))
        return [*turns, self._asking(message, speaker)]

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
