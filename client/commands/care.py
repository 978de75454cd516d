"""Looking after the team: `status`, `log` and `reinstate`."""

import sys
from typing import Annotated, Any

import typer

from client.terminal import JsonOption, out, print_json
from shared.errors import InvalidInput


def status(as_json: JsonOption = False) -> None:
    """Show who is online, on which model, with how many warnings."""
    from client.api import team_status
    from client.display import show_status
    from shared.personas import load_team
    from shared.settings import load_settings

    settings = load_settings()
    (print_json if as_json else show_status)(team_status(settings, load_team(settings).manager))


def log(
    last: Annotated[int, typer.Option("--last", "-n", min=1, help="How many entries to show.")] = 20,
    thread: Annotated[str | None, typer.Option(help="Only this thread.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep showing new entries.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the latest entries of the record."""
    from client.team import connected, run
    from shared.events import Event, entry_for

    if follow and as_json:
        raise InvalidInput("--json prints one object, so it cannot follow. Read GET /events for a stream.")

    def show(event: dict[str, Any]) -> None:
        sys.stdout.write(entry_for(Event.model_validate(event)))
        sys.stdout.flush()

    async def read() -> None:
        async with connected(agents=follow, models=follow) as api:
            latest = await api.get("/log", limit=last, thread=thread)
            if as_json:
                print_json(latest)
                return
            for event in latest["events"]:
                show(event)
            if follow:
                async for event in api.events("/events", after=latest["lastEventId"]):
                    if thread in (None, event.get("threadId")):
                        show(event)

    run(read())


def reinstate(agent: Annotated[str, typer.Argument(metavar="ID")], as_json: JsonOption = False) -> None:
    """Clear an agent's strikes, and bring it back if it was shut down."""
    from client.team import connected, run

    async def ask() -> Any:
        async with connected(agents=False, models=False) as api:
            return await api.post(f"/agents/{api.team.member(agent).id}/reinstate")

    answer = run(ask())
    if as_json:
        print_json(answer)
    else:
        out.print(f"{answer['agent']} is reinstated, with no warnings.")
