"""`homecrew models`."""

import asyncio
from typing import Annotated, Any

import typer

from client.terminal import JsonOption, YesOption, err, out, print_json
from shared.errors import InvalidInput
from shared.text import one_line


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


def list_models(as_json: JsonOption = False) -> None:
    """The installed chat models, and who runs on each."""
    from client.team import connected, run

    async def look() -> tuple[Any, Any]:
        async with connected() as api:
            return await api.get("/models"), await api.status()

    models, status = run(look())
    if as_json:
        print_json(models)
        return
    members = {"manager": status["manager"], **status["agents"]}
    for name in sorted({name for member in models["members"].values() for name in member["installed"]}):
        users = ", ".join(member_id for member_id, member in members.items() if member.get("model") == name)
        out.print(one_line(f"{name}: {users}" if users else name))
    for problem in {member["error"] for member in models["members"].values() if "error" in member}:
        err.print(one_line(problem))


def use(
    name: Annotated[
        str | None, typer.Argument(help="As HOMECREW_MODEL takes it.", show_default=False)
    ] = None,
    member: Annotated[
        str, typer.Option("--for", help="A member, or several with commas between them.")
    ] = "team",
    default: Annotated[bool, typer.Option("--default", help="Go back to what the settings give.")] = False,
    as_json: JsonOption = False,
    yes: YesOption = False,
) -> None:
    """Give the team or one member another model, with no restart. It is downloaded if need be."""
    from client.setup.switching import switch
    from client.team import connected, run

    if bool(name) == default:
        raise InvalidInput("Give either a model's name or --default.")

    async def change() -> Any:
        async with connected(agents=False, assume_yes=yes) as api:
            return await switch(api, name, member, assume_yes=yes)

    models = run(change())
    if as_json:
        print_json(models)
    else:
        out.print(one_line(f"From the next message on, {member} uses {name or 'what the settings give'}."))
