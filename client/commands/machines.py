"""Agents on other machines: `identity`, `join`, `agents add` and `agents remove`."""

from contextlib import suppress
from typing import Annotated
from urllib.parse import quote

import typer

from client.terminal import JsonOption, YesOption, err, out, print_json
from shared.errors import InvalidInput
from shared.text import one_line

AgentArgument = Annotated[str, typer.Argument(metavar="ID", help="The agent's id.")]


def identity(
    member: Annotated[
        str, typer.Argument(metavar="[ID]", help="Whose; the manager's by default.")
    ] = "manager",
    new: Annotated[
        bool, typer.Option("--new", help="Replace the key. The old one is gone for good.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Print a member's did:key, which is public."""
    from shared.pairing import key_pair
    from shared.personas import load_team
    from shared.settings import load_settings

    settings = load_settings()
    one = load_team(settings).member(member)
    if new and one.identity:
        raise InvalidInput(f"{one.id} keeps its key on its own machine. Run this command there.")
    did = one.identity or key_pair(settings, one.id, renew=new).did
    if as_json:
        print_json({"id": one.id, "identity": did})
    else:
        out.print(did)
    if new:
        err.print("Restart what runs from this home, and give the new identity to the other machine.")


def join(
    agent: AgentArgument,
    manager: Annotated[
        str,
        typer.Argument(metavar="IDENTITY", help="What `homecrew identity` prints on the manager's machine."),
    ],
    yes: YesOption = False,
) -> None:
    """Run one agent for a manager on another machine, until Ctrl-C."""
    import asyncio
    import os

    from client.setup.ready import models_ready
    from client.supervisor import services_running, warm_up
    from client.team import run
    from shared.addresses import outward_host, url_for
    from shared.pairing import key_pair
    from shared.personas import MANAGER_IDENTITY, Team, load_team
    from shared.ports import listen
    from shared.settings import load_settings

    bind = load_settings().environ.get("HOMECREW_BIND", "0.0.0.0")
    # Only the manager judges, so this machine needs no model for that.
    ours = {MANAGER_IDENTITY: manager.strip() or "?", "HOMECREW_BIND": bind, "HOMECREW_JUDGE_MODEL": "off"}
    settings = load_settings({**os.environ, **ours})
    team = load_team(settings)
    if (me := team.member(agent)) == team.manager:
        raise InvalidInput(f"Only an agent can join. Use one of: {', '.join(team.agents)}.")
    address = url_for(outward_host() if bind.strip("[]") in ("0.0.0.0", "::") else bind, me.port)

    async def keep_running() -> None:
        listen(settings, me).close()  # Before any download.
        warm_up()
        async with (
            models_ready(settings, Team(me, {}), err, assume_yes=yes),
            services_running(settings, team, [me]),
        ):
            out.print(f"{me.id} is ready. Ctrl-C stops it. If it is new to the manager, run this there:")
            out.print(f"  homecrew agents add {me.id} {address} {key_pair(settings, me.id).did}")
            await asyncio.Event().wait()

    with suppress(KeyboardInterrupt):
        run(keep_running())


def add(
    agent: AgentArgument,
    address: Annotated[str, typer.Argument(help="Where this machine reaches it, as host:port.")],
    identity: Annotated[str, typer.Argument(help="Its did:key.")],
    as_json: JsonOption = False,
) -> None:
    """Add an agent that `homecrew join` runs elsewhere, or give it a new address or key."""
    from client.team import call

    status = call("PUT", _path(agent), {"url": address, "identity": identity})
    if as_json:
        print_json(status)
        return
    out.print(one_line(f"{status['agent']} ({status['name']}) has joined, and is {status['status']}."))
    if problem := status.get("error") or status.get("modelError"):
        err.print(one_line(problem))


def remove(agent: AgentArgument, as_json: JsonOption = False) -> None:
    """Remove an agent that was added, and stop trusting its key."""
    from client.team import call

    removal = call("DELETE", _path(agent))
    if as_json:
        print_json(removal)
        return
    out.print(f"{removal['agent']} is removed.")
    if removal["replaced"]:
        out.print("This machine's own takes its place. If that is not running, restart the team.")


def _path(agent: str) -> str:
    return f"/agents/{quote(agent.strip().lower(), safe='')}"
