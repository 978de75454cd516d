"""Scenarios: data files that say who speaks when, and about what. Every word spoken comes from a model."""

from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from client.api import Api
from client.live import Json, follow
from shared.datafiles import expanded, load_toml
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
    path = built_in.get(name.lower(), expanded(name))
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


async def play(api: Api, scenario: Scenario, show: Callable[[Json], None], *, live: bool) -> list[Json]:
    """Cue each speaker in turn, in one thread, and return what they say."""
    said: list[Json] = []
    for step in scenario.steps:
        message = {
            "from": "user",
            "to": step.speaker,
            "performative": "request",
            "content": step.say if said else f"The project: {scenario.topic}\n{step.say}",
            "threadId": said[0]["threadId"] if said else None,
            "cue": {"performative": "inform"} | step.given(),
        }
        answer = await follow(api, "/message", message, show, live=live, summary=False)
        if answer.get("shutDown"):
            raise Failed(f"The scenario cannot go on without {step.speaker}. Reinstate it, and start again.")
        said.append(answer["agentResponse"])
    return said
