"""Fetching models from Ollama's library."""

from contextlib import AsyncExitStack, aclosing

from pydantic import BaseModel

from client.setup.importing import PATIENCE_SECONDS
from client.setup.progress import Reporter
from client.setup.roles import Role
from client.setup.runtime import ollama_running
from shared.datafiles import validated
from shared.downloads import downloading
from shared.errors import Failed, HomecrewError
from shared.http import local_client
from shared.models.choice import installed_as
from shared.models.ollama import Ollama
from shared.models.sources import full_name, source_of
from shared.settings import Settings


class _Step(BaseModel):
    status: str = ""
    digest: str = ""
    total: int = 0
    completed: int = 0


def library_models(roles: list[Role]) -> dict[str, list[str]]:
    """By server, each role's named model or else its own, where that comes from Ollama's library."""
    wanted: dict[str, dict[str, str]] = {}
    for role in roles:
        if role.on_ollama and (name := role.chosen or role.own) and source_of(name).kind == "ollama":
            wanted.setdefault(role.server, {}).setdefault(full_name(name), name)
    return {url: list(names.values()) for url, names in wanted.items()}


async def pull_all(
    wanted: dict[str, list[str]], settings: Settings, reporter: Reporter, *, update: bool = False
) -> None:
    """One model's failure does not keep the others from being fetched."""
    if not wanted:
        reporter.say("No role uses a model from Ollama's library. `homecrew models setup` gets the others.")
    failed = []
    # Ollama says nothing while it verifies a large model.
    patient = settings.model_copy(update={"silence_timeout": PATIENCE_SECONDS})
    async with local_client() as http, AsyncExitStack() as running:
        if settings.ollama_url in wanted:
            await running.enter_async_context(ollama_running(settings, http, reporter))
        for url, names in wanted.items():
            ollama = Ollama(url, http, patient)
            installed = [] if update else await ollama.installed()
            missing = [name for name in names if not installed_as(name, installed)]
            if not missing:
                reporter.say(f"Already installed: {', '.join(names)}.")
                continue
            reporter.announce_download(
                f"To fetch from Ollama's library, at up to several GB each: {', '.join(missing)}."
            )
            for name in missing:
                try:
                    with downloading(settings.cache_dir):
                        await _pull(ollama, name, reporter)
                except HomecrewError as error:
                    if len(missing) == 1 == len(wanted):
                        raise Failed(f"Could not pull {name}. {error}") from error
                    reporter.say(str(error))
                    failed.append(name)
    if failed:
        raise Failed(
            f"Could not pull {', '.join(failed)}. Check the name and the network, then run this again."
        )


async def _pull(ollama: Ollama, name: str, reporter: Reporter) -> None:
    layers: dict[str, _Step] = {}
    step = _Step()
    with reporter.transfer(name) as show:
        async with aclosing(ollama.lines("/api/pull", {"model": name})) as lines:
            async for line in lines:
                step = validated(_Step, line, f"Ollama's answer about {name}")
                if step.total:
                    layers[step.digest] = step
                    parts = layers.values()
                    show(sum(part.completed for part in parts), sum(part.total for part in parts))
    if step.status != "success":
        raise Failed(f"The pull of {name} broke off. Run this again: it goes on from where it stopped.")
    reporter.say(f"Installed {name}.")
