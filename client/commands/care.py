"""Looking after the team: `status`, `log`, `reinstate` and `backup`."""

import os
import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from client.terminal import JsonOption, out, print_json
from shared.errors import Conflict, InvalidInput, Unavailable
from shared.text import one_line


def status(as_json: JsonOption = False) -> None:
    """Show who is online, on which model, with how many warnings."""
    from client.api import Api
    from client.display import show_status
    from client.team import run
    from shared.personas import load_team
    from shared.settings import load_settings

    async def fetch() -> dict[str, Any]:
        settings = load_settings()
        async with Api.open(settings, load_team(settings)) as api:
            return await api.status()

    (print_json if as_json else show_status)(run(fetch()))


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


def backup(
    target: Annotated[Path, typer.Argument(metavar="[PATH]", help="A new file, or a folder.")] = Path(),
    as_json: JsonOption = False,
) -> None:
    """Copy the whole record to one file. The team can go on working."""
    from tempfile import NamedTemporaryFile

    from client.team import connected, run

    path = target.expanduser().resolve()
    if path.is_dir():
        path /= f"homecrew-{datetime.now().astimezone():%Y%m%d-%H%M%S}.db"
    if path.exists():
        raise Conflict(f"{path} is there already. Name a new file.")

    async def fetch(write: Callable[[bytes], object]) -> None:
        async with connected(agents=False, models=False) as api:
            await api.download("/backup", write)

    try:
        # It gets its name only once it is whole.
        with NamedTemporaryFile(dir=path.parent, prefix=".homecrew-", delete=False) as draft:
            try:
                run(fetch(draft.write))
                draft.flush()
                os.fsync(draft.fileno())
                Path(draft.name).rename(path)
            finally:
                Path(draft.name).unlink(missing_ok=True)
    except OSError as error:
        raise Unavailable(f"Cannot write {path}: {error.strerror}. Name another place.") from error
    if as_json:
        print_json({"path": str(path), "bytes": path.stat().st_size})
    else:
        out.print(one_line(f"The record is backed up in {path} ({path.stat().st_size / 1e6:,.1f} MB)."))
