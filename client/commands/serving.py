"""`homecrew up` and `homecrew serve`."""

from contextlib import suppress
from typing import Annotated

import typer

from client.terminal import YesOption, err, out


def up(yes: YesOption = False) -> None:
    """Start the manager and every agent, and keep them running until Ctrl-C."""
    import asyncio

    from client.api import Api
    from client.display import show_status
    from client.team import run, started
    from shared.personas import load_team
    from shared.settings import load_settings

    settings = load_settings()
    team = load_team(settings)

    async def keep_running() -> None:
        members = [member for member in team.everyone if not member.url]
        async with started(settings, team, members, models=True, assume_yes=yes):
            async with Api.open(settings, team) as api:
                show_status(await api.status())
            out.print(
                f"The team is ready at {team.manager.address} (open it for the dashboard). Ctrl-C stops it."
            )
            await asyncio.Event().wait()

    with suppress(KeyboardInterrupt):
        run(keep_running())


def serve(
    member: Annotated[
        str,
        typer.Argument(
            metavar="ID", help="manager, an agent's id, or ollama for the model server of either kind."
        ),
    ],
    yes: YesOption = False,
) -> None:
    """Run one service, for the Procfile and containers."""
    from client import service
    from client.setup.classifier import as_agreed
    from client.setup.progress import Reporter
    from shared.personas import load_team
    from shared.settings import load_settings

    settings = load_settings()
    team = load_team(settings)
    if member == "ollama":
        import asyncio

        from client.setup.ready import serve_models

        asyncio.run(serve_models(settings, team, err, assume_yes=yes))
    else:
        me = team.member(member)
        if me == team.manager:
            settings = as_agreed(settings, Reporter(err, yes))
        service.serve(settings, team, me, lambda: err.print(f"{me.id} is ready at {me.address}"))
