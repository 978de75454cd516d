"""`homecrew demo`."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

from client.terminal import JsonOption, YesOption, out, print_json
from shared.errors import HomecrewError
from shared.text import one_line

if TYPE_CHECKING:
    from client.api import Api

BUILD_SECONDS = 120


def demo(
    scenario: Annotated[str, typer.Option(help="A built-in scenario's name, or a TOML file.")] = "dev-team",
    build: Annotated[bool, typer.Option(help="End by building one small piece.")] = True,
    as_json: JsonOption = False,
    yes: YesOption = False,
) -> None:
    """Watch the team plan a small web application, then build and run a small piece of code."""
    from client.display import show_message
    from client.scenario import load_scenario, play
    from client.team import connected, run
    from shared.personas import load_team
    from shared.settings import load_settings

    settings = load_settings()
    team = load_team(settings)
    chosen = load_scenario(scenario, team)

    async def perform() -> dict[str, Any]:
        async with connected(assume_yes=yes) as api:
            path = settings.home / "logs" / f"team-demo-{datetime.now().astimezone():%Y%m%d-%H%M%S-%f}.log"
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                log = Console(file=file, markup=False, force_terminal=False, soft_wrap=True)
                consoles = [log] if as_json else [log, out]

                def show(message: dict[str, Any]) -> None:
                    for console in consoles:
                        show_message(team, message, console)

                for console in consoles:
                    console.print(Text(one_line(chosen.title), "bold"), end="\n\n")
                said = await play(api, chosen, show, live=not as_json)
                built = {"build": await _small_build(api, consoles)} if build else {}
            return {"threadId": said[0]["threadId"], "messages": said, "log": str(path), **built}

    result = run(perform())
    if as_json:
        print_json(result)
    else:
        out.print(f"Logged in {result['log']}")


async def _small_build(api: Api, consoles: list[Console]) -> dict[str, Any]:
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
