"""Seeing to it that one Ollama server holds the models that its roles need."""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

import httpx

from client.setup.importing import STAGING, Importer
from client.setup.install import own_models
from client.setup.locks import set_up_lock
from client.setup.progress import Reporter
from client.setup.starters import starters_for, this_machine
from client.setup.weights import Blob, local_files
from shared.errors import InvalidInput, NotFound
from shared.models.choice import installed_as, shared_model
from shared.models.ollama import Ollama
from shared.models.server import Installed, is_openai_compatible
from shared.models.sources import Source, source_of
from shared.personas import Persona, Team
from shared.settings import Settings


@dataclass(frozen=True)
class Role:
    id: str
    # Whose model server it uses.
    persona: Persona
    chosen: str | None
    own: str | None = None

    @property
    def server(self) -> str:
        return self.persona.server

    @property
    def on_ollama(self) -> bool:
        return not is_openai_compatible(self.server)


def roles_of(settings: Settings, team: Team) -> list[Role]:
    """The roles that run here. A persona with a `url` is set up where it runs."""
    roles = [Role(one.id, one, one.chosen_model, one.model) for one in team.everyone if not one.url]
    if settings.judge_model and not settings.judge_is_off and not team.manager.url:
        roles.append(Role("judge", team.manager, settings.judge_model))
    return roles


class Stock:
    def __init__(self, url: str, http: httpx.AsyncClient, settings: Settings, reporter: Reporter) -> None:
        self._ollama = Ollama(url, http, settings)
        self._importer = Importer(url, http, settings, reporter)
        self._settings = settings
        self._reporter = reporter

    async def fill(self, roles: list[Role]) -> None:
        """With everything in place this only lists the models, and takes no lock."""
        named = list(dict.fromkeys(role.chosen for role in roles if role.chosen))
        wants_shared = not all(role.chosen for role in roles)
        installed = await self._ollama.installed()
        if not (
            installed_as(STAGING, installed)
            or self._to_import(named, installed)
            or (wants_shared and not await shared_model(self._ollama, installed))
        ):
            return
        async with set_up_lock(self._settings.cache_dir, self._reporter):
            await self._clear_leftovers()
            # Listed again under the lock, since another command may just have done the work.
            for source in self._to_import(named, await self._ollama.installed()):
                if source.kind == "path":
                    await self._import_local(source)
                else:
                    await self._import_remote(source, source.location)
            if wants_shared and not await shared_model(self._ollama, await self._ollama.installed()):
                await self._import_starter()

    async def _clear_leftovers(self) -> None:
        await self._importer.clear_staging()
        # Ollama never removes the gigabytes of a conversion that it was stopped in.
        for folder in own_models(self._settings.cache_dir).glob("ollama-safetensors*"):
            shutil.rmtree(folder, ignore_errors=True)

    def _to_import(self, named: list[str], installed: list[Installed]) -> list[Source]:
        wanted = {}
        for setting in named:
            source = source_of(setting)
            if source.kind != "ollama" and (not installed_as(setting, installed) or self._changed(source)):
                wanted[source.name] = source
        return list(wanted.values())

    def _changed(self, source: Source) -> bool:
        # A file that was deleted after its import, to save space, is not a change.
        if source.kind != "path" or not Path(source.location).exists():
            return False
        stamp = self._stamp(source)
        return not stamp.exists() or stamp.read_text() != _fingerprint(local_files(Path(source.location)))

    def _stamp(self, source: Source) -> Path:
        key = hashlib.sha256(f"{self._ollama.url} {source.name}".encode()).hexdigest()
        return self._settings.cache_dir / "imported" / key

    async def _import_local(self, source: Source) -> None:
        files = local_files(Path(source.location))
        fingerprint = _fingerprint(files)
        with self._reporter.working(f"Reading {source.location}."):
            blobs = {name: await Blob.of(path) for name, path in files.items()}
        await self._importer.add(source, blobs)
        self._stamp(source).parent.mkdir(exist_ok=True)
        self._stamp(source).write_text(fingerprint)

    async def _import_remote(self, source: Source, description: str) -> None:
        from client.setup.download import Download  # Slow to import, and needed once.

        download = Download(source.location, self._settings)
        await download.look_up()
        await self._importer.add(source, await download.fetch(self._reporter, description))
        download.discard()

    async def _import_starter(self) -> None:
        self._reporter.say("No chat model is installed. Looking for a starter that suits this machine.")
        for starter in starters_for(this_machine()):
            try:
                return await self._import_remote(
                    source_of(starter.setting), f"{starter.setting} (licence: {starter.licence})"
                )
            except NotFound, InvalidInput:
                self._reporter.say(f"{starter.setting} cannot be had from here.")
        raise NotFound(
            "No starter model can be had from Hugging Face. "
            "Run `homecrew models pull`, or set HOMECREW_MODEL to a local GGUF file."
        )


def _fingerprint(files: dict[str, Path]) -> str:
    return repr([(name, path.stat().st_size, path.stat().st_mtime_ns) for name, path in files.items()])
