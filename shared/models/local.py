"""This machine's models: those of the built-in engine, while it runs, and Ollama's."""

from contextlib import suppress

import httpx

from shared.errors import Unavailable
from shared.models.chat import Completion, ModelFacts, OnText, Prompt
from shared.models.engine import NOT_RUNNING, Engine, EngineAddress
from shared.models.ollama import Ollama
from shared.models.server import Installed, ModelServer
from shared.settings import Settings


class LocalModels:
    """One server to the scheduler, since both work on the same cores or card."""

    def __init__(self, http: httpx.AsyncClient, settings: Settings) -> None:
        self.url = settings.ollama_url
        self._http = http
        self._settings = settings
        self._ollama = Ollama(self.url, http, settings)
        self._engine: Engine | None = None
        self._on_engine: dict[str, bool] = {}

    async def installed(self) -> list[Installed]:
        built_in, in_ollama = list[Installed](), list[Installed]()
        if engine := self._running_engine():
            built_in = await engine.installed()
            with suppress(Unavailable):  # It runs only where one of its models is wanted.
                in_ollama = await self._ollama.installed()
        else:
            in_ollama = await self._ollama.installed()
        self._on_engine = {one.name: False for one in in_ollama} | {one.name: True for one in built_in}
        return built_in + [one for one in in_ollama if not self._on_engine[one.name]]

    async def facts(self, name: str) -> ModelFacts:
        return await (await self._server_of(name)).facts(name)

    async def chat(self, name: str, prompt: Prompt, on_text: OnText | None = None) -> Completion:
        return await (await self._server_of(name)).chat(name, prompt, on_text)

    async def unload(self, name: str) -> None:
        await (await self._server_of(name)).unload(name)

    async def _server_of(self, name: str) -> ModelServer:
        if name not in self._on_engine and self._running_engine():
            await self.installed()
        if not self._on_engine.get(name):
            return self._ollama
        if engine := self._running_engine():
            return engine
        raise Unavailable(f"The built-in engine, which serves {name}, is not running. {NOT_RUNNING}")

    def _running_engine(self) -> Engine | None:
        if (address := EngineAddress.read(self._settings)) is None:
            return None
        if self._engine is None or self._engine.address != address:
            self._engine = Engine(address, self._http, self._settings)
        return self._engine
