"""A model server and the team's models, ready for as long as a command needs them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from rich.console import Console

from client.engine.store import Store
from client.setup.classifier import fetch_classifier
from client.setup.engines import built_in_running, uses_built_in
from client.setup.progress import Reporter
from client.setup.pull import library_models, pull_all
from client.setup.roles import roles_of
from client.setup.runtime import is_running, ollama_running
from client.setup.stock import Stock
from shared.http import local_client
from shared.personas import Team
from shared.settings import Settings
from shared.signals import stop_signals


@asynccontextmanager
async def models_ready(
    settings: Settings, team: Team, console: Console, *, assume_yes: bool
) -> AsyncIterator[None]:
    reporter = Reporter(console, assume_yes)
    roles = [role for role in roles_of(settings, team) if role.on_ollama]
    async with AsyncExitStack() as running:
        async with local_client() as http:
            for url in dict.fromkeys(role.server for role in roles):
                served, built_in = [role for role in roles if role.server == url], False
                if url == settings.ollama_url:
                    built_in = await uses_built_in(settings, http)
                    await running.enter_async_context(
                        built_in_running(settings, served, http, reporter)
                        if built_in
                        else ollama_running(settings, http, reporter)
                    )
                elif not await is_running(url, http):
                    # One persona's own server must not keep the rest of the team from work.
                    names = ", ".join(role.id for role in served)
                    reporter.say(f"Ollama at {url} cannot be reached. Start it for {names}.")
                    continue
                await Stock(url, http, settings, reporter, built_in=built_in).fill(served)
        yield


async def set_up(settings: Settings, team: Team, console: Console, *, assume_yes: bool) -> None:
    """What starting the team does, and every other download: named library models and the classifier."""
    reporter = Reporter(console, assume_yes)
    stored = Store(settings.cache_dir).models()
    roles = [role for role in roles_of(settings, team) if role.chosen and role.chosen not in stored]
    # These come first, since one of them may make a starter needless.
    if named := library_models(roles):
        await pull_all(named, settings, reporter)
    async with models_ready(settings, team, console, assume_yes=assume_yes):
        await fetch_classifier(settings, reporter)
        reporter.say("The models are ready.")


async def serve_models(settings: Settings, team: Team, console: Console, *, assume_yes: bool = False) -> None:
    """Keep the models ready until a signal to stop, which also interrupts the set-up."""

    async def serve() -> None:
        async with models_ready(settings, team, console, assume_yes=assume_yes):
            Reporter(console).say("The models are ready.")
            await asyncio.Event().wait()

    serving = asyncio.create_task(serve())
    for stop in stop_signals():
        asyncio.get_running_loop().add_signal_handler(stop, serving.cancel)
    with suppress(asyncio.CancelledError):
        await serving
