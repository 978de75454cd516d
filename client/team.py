"""Reaching the team from a command, and starting it where it is not running."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from client.api import Api, NotRunning
from client.locks import held
from client.terminal import err
from shared.errors import Conflict, NotFound
from shared.personas import Persona, Team, load_team
from shared.ports import listen
from shared.settings import Settings, load_settings
from shared.signals import stop_signals
from shared.text import one_line


def run[Result](command: Coroutine[Any, Any, Result]) -> Result:
    """Run a command's work. SIGTERM and a closed terminal end it as tidily as Ctrl-C does."""

    async def interruptible() -> Result:
        task = asyncio.ensure_future(command)
        for number in stop_signals():
            # Only once, so that a second signal does not interrupt the cleaning up.
            asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
        return await task

    try:
        return asyncio.run(interruptible())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


@asynccontextmanager
async def started(
    settings: Settings, team: Team, members: list[Persona], *, models: bool, assume_yes: bool
) -> AsyncIterator[None]:
    from client.setup.classifier import as_agreed
    from client.setup.progress import Reporter
    from client.supervisor import services_running, warm_up

    settings.check_exposure()
    for member in members:  # Before any download, so that a taken port is not found out ten minutes later.
        listen(settings, member).close()
    warm_up()
    if team.manager in members:
        settings = as_agreed(settings, Reporter(err, assume_yes))
    async with AsyncExitStack() as stack:
        if models:
            from client.setup.ready import models_ready

            await stack.enter_async_context(models_ready(settings, team, err, assume_yes=assume_yes))
        await stack.enter_async_context(services_running(settings, team, members))
        yield


@asynccontextmanager
async def connected(
    *, agents: bool = True, models: bool = True, assume_yes: bool = False, own_record: bool = False
) -> AsyncIterator[Api]:
    """The running team; else one that runs as long as the block, with only what the command needs.

    With `own_record`, a home that has no record is an error, and does not get a new one.
    """
    settings = load_settings()
    team = load_team(settings)
    async with Api.open(settings, team) as api, AsyncExitStack() as ours:
        locks = settings.cache_dir / "teams" / str(team.manager.port)
        async with AsyncExitStack() as using:
            async with held(locks / "starting"):
                await using.enter_async_context(held(locks / "in-use", shared=True))
                if is_ours := not await _is_running(api, own_record=own_record):
                    members = [team.manager]
                    if agents:
                        members += [
                            one for one in team.agents.values() if not one.url and await _absent(api, one)
                        ]
                    await ours.enter_async_context(
                        started(settings, team, members, models=models, assume_yes=assume_yes)
                    )
            yield api
        if is_ours:
            notice = "Another command uses the team that this one started. Waiting for it; Ctrl-C stops both."
            async with held(locks / "in-use", on_wait=lambda: err.print(notice)):
                await ours.aclose()


async def _is_running(api: Api, *, own_record: bool) -> bool:
    try:
        home = (await api.status())["manager"]["home"]
    except NotRunning:
        if api.team.manager.url:
            raise
        if own_record and not api.settings.record_path.exists():
            raise NotFound(
                f"There is no record in {api.settings.home}. Set HOMECREW_HOME to the team's home."
            ) from None
        return False
    if home != str(api.settings.home):
        err.print(
            one_line(f"Using the team that already runs, with its own settings and its home in {home}.")
        )
    return True


def call(
    method: str,
    path: str,
    body: object = None,
    *,
    models: bool = False,
    own_record: bool = False,
    **query: Any,
) -> Any:
    """One call that needs only the manager."""

    async def once() -> Any:
        async with connected(agents=False, models=models, own_record=own_record) as api:
            return await api.call(method, path, body, **query)

    return run(once())


async def _absent(api: Api, agent: Persona) -> bool:
    """Whether the agent needs starting. It may be at work alone; a stranger on its port is an error."""
    try:
        listen(api.settings, agent).close()
    except Conflict:
        if await api.is_serving(agent):
            return False
        raise
    return True
