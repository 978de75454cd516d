"""`homecrew models setup` and `homecrew models pull`."""

import asyncio
from typing import Annotated

import typer

from client.terminal import YesOption, err


def setup(yes: YesOption = False) -> None:
    """Get every model that the settings name, or a starter. After this, all works offline."""
    from client.setup.ready import set_up
    from shared.personas import load_team
    from shared.settings import load_settings

    settings = load_settings()
    asyncio.run(set_up(settings, load_team(settings), err, assume_yes=yes))


def pull(
    names: Annotated[
        list[str] | None, typer.Argument(help="Models to fetch or update instead.", show_default=False)
    ] = None,
    yes: YesOption = False,
) -> None:
    """Fetch the personas' own models from Ollama's library."""
    from client.setup.progress import Reporter
    from client.setup.pull import library_models, pull_all
    from client.setup.roles import roles_of
    from shared.personas import load_team
    from shared.settings import load_settings

    settings = load_settings()
    roles = roles_of(settings, load_team(settings))
    wanted = {settings.ollama_url: names} if names else library_models(roles)
    asyncio.run(pull_all(wanted, settings, Reporter(err, yes), update=bool(names)))
