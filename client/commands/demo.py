"""`homecrew demo` and `homecrew discuss`."""

import itertools
import sys
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

from client.terminal import JsonOption, YesOption, err, out, print_json, text_argument
from shared.errors import HomecrewError, InvalidInput
from shared.text import one_line

if TYPE_CHECKING:
    from client.api import Api
    from client.scenario import Step

BUILD_SECONDS = 120
ScenarioOption = Annotated[str, typer.Option(help="A built-in scenario's name, or a TOML file.")]


def demo(
    scenario: ScenarioOption = "dev-team",
    build: Annotated[bool, typer.Option(help="End by building one small piece.")] = True,
    as_json: JsonOption = False,
    yes: YesOption = False,
) -> None:
    """Watch the team plan a small web application, and build one piece of it."""
    from client.scenario import load_scenario
    from client.team import connected, run
    from shared.personas import load_team
    from shared.settings import load_settings

    settings = load_settings()
    chosen = load_scenario(scenario, load_team(settings))

    async def show() -> dict[str, Any]:
        async with connected(assume_yes=yes) as api:
            path = settings.home / "logs" / f"team-demo-{datetime.now().astimezone():%Y%m%d-%H%M%S}.log"
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a", encoding="utf-8") as file:
                log = Console(file=file, markup=False, force_terminal=False, soft_wrap=True)
                consoles = [log] if as_json else [log, out]
                result = await _meeting(api, chosen.title, chosen.topic, chosen.steps, consoles)
                if build:
                    result["build"] = await _small_build(api, consoles)
            return result | {"log": str(path)}

    result = run(show())
    if as_json:
        print_json(result)
    else:
        out.print(f"Logged in {result['log']}")


def discuss(
    topic: Annotated[list[str] | None, typer.Argument(help="Your project idea.", show_default=False)] = None,
    turns: Annotated[int | None, typer.Option(min=1, max=200, help="Run exactly this many turns.")] = None,
    scenario: ScenarioOption = "dev-team",
    as_json: JsonOption = False,
    yes: YesOption = False,
) -> None:
    """Have the team discuss your own project idea, and save the transcript."""
    from client.scenario import load_scenario
    from client.team import connected, run
    from shared.personas import load_team
    from shared.settings import load_settings

    steps = load_scenario(scenario, load_team(load_settings())).steps
    if turns:
        middle = itertools.cycle(steps[1:-1] or steps)
        steps = [steps[0], *itertools.islice(middle, max(turns - 2, 0)), steps[-1]][:turns]
    idea = (text_argument(topic) if topic else _ask_for_topic()).strip()
    if not idea:
        raise InvalidInput('There is no topic. Give one: homecrew discuss "a hiking app".')

    async def talk() -> dict[str, Any]:
        async with connected(assume_yes=yes) as api:
            result = await _meeting(api, idea[:200], idea, steps, [] if as_json else [out])
            saved = await api.post(f"/threads/{result['threadId']}/transcript", {"title": idea[:200]})
            return result | {"transcript": saved["path"]}

    result = run(talk())
    if as_json:
        print_json(result)
    else:
        out.print(f"Saved in {result['transcript']}")


def _ask_for_topic() -> str:
    if not sys.stdin.isatty():
        return text_argument(["-"])
    err.print("What should the team discuss? ", end="")
    return sys.stdin.readline()


async def _small_build(api: "Api", consoles: list[Console]) -> dict[str, Any]:
    """A machine that cannot build has still seen the demo, so that is said and is no error."""
    from client.building import follow, ready_order, show_build

    order = ready_order("slug") | {"project": "demo-slug", "fresh": True, "maxSeconds": BUILD_SECONDS}
    for console in consoles:
        console.print(Text("The team builds one small piece, and runs it", "bold"), end="\n\n")
        console.print(order["request"], end="\n\n")
    try:
        built = await follow(api, "/builds", order, consoles)
    except HomecrewError as error:
        for console in consoles:
            console.print(one_line(f"Nothing was built: {error}"))
        return {"error": str(error)}
    for console in consoles:
        show_build(built, console)
    return built.model_dump(mode="json", exclude_none=True)


async def _meeting(
    api: "Api", title: str, topic: str, steps: "Iterable[Step]", consoles: list[Console]
) -> dict[str, Any]:
    from client.display import show_message
    from client.scenario import play
    from shared.messages import new_id

    thread_id, said = new_id(), []
    for console in consoles:
        console.print(Text(one_line(title), "bold"), end="\n\n")
    async for message in play(api, topic, steps, thread_id):
        said.append(message)
        for console in consoles:
            show_message(api.team, message, console)
    return {"threadId": thread_id, "messages": said}
