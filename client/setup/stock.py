"""Seeing to it that one server holds the models that its roles need."""

import hashlib
import shutil
from pathlib import Path

import httpx

from client.engine.store import Store
from client.setup.conversion import Converter
from client.setup.importing import STAGING, Importer
from client.setup.locks import set_up_lock
from client.setup.progress import Reporter
from client.setup.roles import Role
from client.setup.starters import STARTERS, starters_for, this_machine
from client.setup.weights import local_files
from shared.errors import InvalidInput, NotFound
from shared.models.choice import installed_as, shared_model
from shared.models.local import LocalModels
from shared.models.ollama import Ollama
from shared.models.server import Installed
from shared.models.sources import Source, source_of
from shared.settings import Settings


class Stock:
    def __init__(
        self, url: str, http: httpx.AsyncClient, settings: Settings, reporter: Reporter, *, built_in: bool
    ) -> None:
        """New models go to the built-in engine, or else into the Ollama at `url`."""
        self._server = LocalModels(http, settings) if built_in else Ollama(url, http, settings)
        self._built_in = built_in
        self._importer = Importer(url, http, settings, reporter)
        self._store = Store(settings.cache_dir)
        self._settings = settings
        self._reporter = reporter

    async def fill(self, roles: list[Role]) -> None:
        """With everything in place this only lists the models, and takes no lock."""
        named = list(dict.fromkeys(role.chosen for role in roles if role.chosen))
        wants_shared = not all(role.chosen for role in roles)
        installed = await self._server.installed()
        if not (
            installed_as(STAGING, installed)
            or self._to_get(named, installed)
            or (wants_shared and not await shared_model(self._server, installed))
        ):
            return
        async with set_up_lock(self._settings.cache_dir, self._reporter):
            await self._importer.clear_staging()
            # Listed again under the lock, since another command may just have done the work.
            for source in self._to_get(named, await self._server.installed()):
                if source.kind == "path":
                    await self._get_local(source)
                else:
                    await self._get_remote(source, source.location)
            if wants_shared and not await shared_model(self._server, await self._server.installed()):
                await self._get_starter()

    def _to_get(self, named: list[str], installed: list[Installed]) -> list[Source]:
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
        place = "engine" if self._built_in else self._server.url
        key = hashlib.sha256(f"{place} {source.name}".encode()).hexdigest()
        return self._settings.cache_dir / "imported" / key

    async def _get_local(self, source: Source) -> None:
        files = local_files(Path(source.location))
        fingerprint = _fingerprint(files)
        await self._add(source, files)
        self._stamp(source).parent.mkdir(exist_ok=True)
        self._stamp(source).write_text(fingerprint)

    async def _get_remote(self, source: Source, description: str) -> None:
        from client.setup.download import Download  # Slow to import, and needed once.

        if parts := self._store.models().get(source.name):  # The engine had it before there was an Ollama.
            await self._add(source, {part.name: part for part in parts})
            return
        download = Download(source.location, self._settings)
        await download.look_up()
        await self._add(source, await download.fetch(self._reporter, description))
        download.discard()

    async def _add(self, source: Source, files: dict[str, Path]) -> None:
        work = self._settings.cache_dir / "downloads" / "conversion"
        try:
            if "config.json" in files:
                quantisation = source.location.partition(":")[2] if source.kind == "huggingface" else ""
                converter = Converter(self._settings, self._reporter)
                files = {"model.gguf": await converter.convert(source.location, files, quantisation, work)}
            if self._built_in:
                self._store.add(source.name, files, source.location)
            else:
                await self._importer.add(source, files)
        finally:
            shutil.rmtree(work, ignore_errors=True)
        self._reporter.say(f"Installed as {source.name}.")

    async def _get_starter(self) -> None:
        self._reporter.say("No chat model is installed. Looking for a starter that suits this machine.")
        at_hand = [one for one in STARTERS if source_of(one.setting).name in self._store.models()]
        for starter in at_hand or starters_for(this_machine(built_in=self._built_in)):
            try:
                return await self._get_remote(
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
