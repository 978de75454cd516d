"""A team discussion: the Overseer opens, the Navigator hands out the floor, and the Overseer decides."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from services.manager.conversations.streaming import Watcher
from services.manager.switchboard import Switchboard
from shared.datafiles import load_toml
from shared.errors import Conflict, HomecrewError, Unavailable
from shared.messages import Cue, Id, Message, Text, Wire
from shared.personas import MANAGER, TEAM, Persona, Team
from shared.speaking.script import spoken
from shared.web.guard import OPERATOR

NAVIGATOR = "agent-qwen"
MAX_TURNS = 12
_SETTLED = re.compile(r"\W*settled\b(?!\?)", re.I)

Ending = Literal["decision", "repetition", "limit", "stopped"]


class DiscussionRequest(Wire):
    topic: Text | None = Field(None, description="Left out, the last discussion of `threadId` goes on.")
    turns: int | None = Field(None, ge=1, le=200, description="Run exactly this many turns.")
    max_tokens: int = Field(160, ge=8, le=4096, description="The most that one turn may take.")
    thread_id: Id | None = None

    @model_validator(mode="after")
    def _has_a_subject(self) -> Self:
        if not (self.topic or self.thread_id):
            raise ValueError("give a topic, or the threadId of a discussion to go on with")
        return self


class _Directions(BaseModel):
    brief: str
    plan: str
    steer: str
    or_settle: str
    follow_up: str
    subjects: list[str]
    close: str
    close_again: str


class Discussion:
    """Turns take the thread one at a time, so whatever a person sends to it lands between two of them."""

    def __init__(
        self, request: DiscussionRequest, team: Team, switchboard: Switchboard, watch: Watcher | None
    ) -> None:
        self._request = request
        self._team = team
        self._switchboard = switchboard
        self._watch = watch
        self._words = load_toml(_Directions, Path(__file__).with_name("discussion.toml"))
        self._others = [agent for agent in team.agents.values() if agent.id != NAVIGATOR]
        self.thread_id = self.topic = ""
        self.said: list[Message] = []
        self.errors: dict[str, str] = {}
        self._topic_id: str | None = None

    async def open(self) -> None:
        """Put the topic to the team, or take up what was said on the thread's last one."""
        request = self._request
        if not request.topic:
            await self._take_up(str(request.thread_id))
            return
        topic = Message(
            sender="user",
            recipient=TEAM,
            performative="request",
            content=request.topic,
            thread_id=request.thread_id,
            metadata={"topic": True},
        )
        async with self._switchboard.announced(topic, posted_by=OPERATOR) as posted:
            self.thread_id, self._topic_id, self.topic = str(posted.thread_id), posted.id, posted.content

    async def _take_up(self, thread_id: str) -> None:
        thread = [
            one
            for one in await self._switchboard.messages.thread(thread_id)
            if not one.metadata.get("replaced")
        ]
        if thread_id in self._switchboard.live.moment().discussions:
            raise Conflict("A discussion is running in that thread already.")
        # An older Homecrew did not mark a topic.
        requests = [one for one in thread if (one.recipient, one.performative) == (TEAM, "request")]
        start = max(reversed(requests), key=lambda one: "topic" in one.metadata, default=None)
        if start is None:
            raise Conflict("That thread has no discussion to go on with. Give a topic.")
        self.thread_id, self._topic_id, self.topic = thread_id, start.id, start.content
        self.said = [
            one for one in thread[thread.index(start) :] if self._team.find(one.sender) and not one.cue
        ]

    async def run(self) -> Ending:
        request = self._request
        limit = len(self.said) + request.turns if request.turns else MAX_TURNS
        if limit > 2 and not self.said:
            await self._turn(MANAGER, self._words.brief)
        ending: Ending | None = None
        floor: list[Persona] = []
        while len(self.said) < limit - 1 and ending is None:
            if floor:
                await self._contribute(floor.pop(0))
            else:
                floor = await self._steer()
            ending = None if request.turns else self._ending()
        await self._turn(MANAGER, self._words.close)
        answered = None
        while (remark := await self._last_remark()) not in (None, answered):
            answered = remark
            await self._turn(MANAGER, self._words.close_again)
        return ending or "limit"

    async def _last_remark(self) -> int | None:
        """Unless something was said after it. One made during the last turn has waited, and is stored first."""
        sql = "SELECT seq, json_extract(rest, '$.metadata.remark') FROM messages WHERE thread_id = ? AND kind = 'said'"
        async with self._switchboard.messages.threads[self.thread_id]:
            last = await self._switchboard.record.rows(f"{sql} ORDER BY seq DESC LIMIT 1", [self.thread_id])
        return next((seq for seq, is_remark in last if is_remark), None)

    def _subject(self, member_id: str) -> str:
        """That of the round. A member who speaks again before the Navigator does takes the next."""
        turns = [message.sender for message in self.said]
        rounds = max(turns.count(NAVIGATOR) - (member_id != NAVIGATOR), turns.count(member_id))
        return self._words.subjects[(rounds - 1) % len(self._words.subjects)]

    async def _steer(self) -> list[Persona]:
        """The Navigator speaks, and whoever it names speaks next, so choosing costs no extra model call."""
        present = [agent for agent in self._others if self._is_present(agent.id)]
        text = ""
        if self._is_present(NAVIGATOR):
            direction = self._words.steer if self._has_spoken(NAVIGATOR, self.said) else self._words.plan
            if self._everyone_heard() and not self._request.turns:
                direction += self._words.or_settle
            names = ", ".join(agent.name for agent in present)
            text = (
                await self._turn(NAVIGATOR, direction.format(names=names, subject=self._subject(NAVIGATOR)))
            ).casefold()
        elif not present:
            raise Unavailable("No agent is left to speak. `homecrew status` shows why.")
        named = [agent for agent in present if agent.name.casefold() in text]
        named.sort(key=lambda agent: text.index(agent.name.casefold()))
        # Whoever has not been heard for two rounds follows, so that a careless Navigator silences no one.
        lately = self.said[-2 * len(self._team.agents) :]
        unheard = [
            agent for agent in present if agent not in named and not self._has_spoken(agent.id, lately)
        ]
        return named + unheard or present

    async def _contribute(self, agent: Persona) -> None:
        if not self._is_present(agent.id):
            return
        last = next(
            (m for m in reversed(self.said) if m.performative in ("propose", "accept", "reject")), None
        )
        direction = agent.contribution
        if self._has_spoken(agent.id, self.said):
            direction = self._words.follow_up.format(subject=self._subject(agent.id))
        if agent.contributes_as != "decide":
            await self._turn(agent.id, direction, Cue(to=TEAM, performative=agent.contributes_as))
        elif last and last.performative == "propose":
            await self._turn(agent.id, direction, Cue(to=last.sender, performative="decide"))
        else:
            await self._turn(agent.id, direction)

    async def _turn(self, member_id: str, direction: str, cue: Cue | None = None) -> str:
        cue = cue or Cue(to=TEAM, performative="inform")
        cue.sentences, cue.max_tokens = max(1, self._request.max_tokens // 40), self._request.max_tokens
        message = Message(
            sender=MANAGER,
            recipient=member_id,
            performative="request",
            content=direction,
            thread_id=self.thread_id,
            in_reply_to=None if self.said[2:] else self._topic_id,
            cue=cue,
        )
        try:
            self.said.append((await self._switchboard.send(message, watch=self._watch)).reply)
        except HomecrewError as error:
            if member_id == MANAGER:
                raise type(error)(f"{error} What was said so far is in thread {self.thread_id}.") from error
            self.errors[member_id] = str(error)
            return ""
        return self.said[-1].content

    def _is_present(self, agent_id: str) -> bool:
        """The talk goes on without an agent that failed or is shut down."""
        return agent_id not in self.errors and self._switchboard.may_speak(agent_id)

    def _ending(self) -> Ending | None:
        if not self._everyone_heard():
            return None
        last = self.said[-1]
        if last.sender == NAVIGATOR and _SETTLED.match(last.content):
            return "decision"
        texts = [spoken(message) for message in self.said]
        return "repetition" if repeats(texts[-1], texts[:-1]) and repeats(texts[-2], texts[:-2]) else None

    def _everyone_heard(self) -> bool:
        present = (agent.id for agent in self._others if self._is_present(agent.id))
        return len(self.said) > 1 and all(self._has_spoken(agent_id, self.said) for agent_id in present)

    @staticmethod
    def _has_spoken(member_id: str, messages: list[Message]) -> bool:
        return any(message.sender == member_id for message in messages)


def repeats(text: str, earlier: list[str]) -> bool:
    """Whether most of the text's three-word runs have been said before."""
    runs = word_runs(text)
    return len(runs - set().union(*map(word_runs, earlier))) <= 0.4 * len(runs)


def word_runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return {tuple(words[start : start + 3]) for start in range(max(1, len(words) - 2))}
