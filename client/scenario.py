"""Scenarios: data files that say who speaks when, and about what. Every word spoken comes from a model."""

from collections.abc import AsyncIterator, Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from client.api import Api
from client.display import waiting
from shared.datafiles import load_toml
from shared.errors import Failed, InvalidInput, NotFound
from shared.messages import Cue
from shared.personas import Team

BUILT_IN = Path(__file__).with_name("scenarios")


class Step(Cue):
    speaker: str
    say: str = Field(min_length=1)


class Scenario(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    title: str = Field(min_length=1, max_length=200)
    topic: str = Field(min_length=1)
    steps: list[Step] = Field(min_length=1)


def load_scenario(name: str, team: Team) -> Scenario:
    """A built-in scenario by name, or a file."""
    built_in = {path.stem: path for path in BUILT_IN.glob("*.toml")}
    path = built_in.get(name.lower(), Path(name).expanduser())
    if not path.is_file():
        raise InvalidInput(
            f"There is no scenario {name}. Give a TOML file, or one of: {', '.join(built_in)}."
        )
    scenario = load_toml(Scenario, path)
    for number, step in enumerate(scenario.steps, 1):
        try:
            step.speaker = team.member(step.speaker).id
            if step.to and step.to.lower() not in ("team", "user"):
                step.to = team.member(step.to).id
        except NotFound as error:
            raise InvalidInput(f"{path}, step {number}: {error}") from None
    return scenario


async def play(api: Api, topic: str, steps: Iterable[Step], thread_id: str) -> AsyncIterator[dict[str, Any]]:
    """Cue each speaker in turn, in one thread, and yield what they say."""
    opening = f"The project: {topic}\n"
    for step in steps:
        cue = step.model_dump(include=set(Cue.model_fields), exclude_none=True)
        message = {
            "from": "user",
            "to": step.speaker,
            "performative": "request",
            "content": opening + step.say,
        }
        with waiting(f"{api.team.name_of(step.speaker)} is writing"):
            answer = await api.post("/message", message | {"threadId": thread_id, "cue": cue}, summary=False)
        if answer.get("shutDown"):
            raise Failed(answer["agentResponse"]["content"])
        opening = ""
        yield answer["agentResponse"]
