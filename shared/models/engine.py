"""The client for the built-in engine: llama.cpp's server, started for each model when it is first called."""

import fcntl
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path
from typing import Any, Self

import httpx
from pydantic import BaseModel, Field

from shared.models.chat import ModelFacts
from shared.models.connection import Advice
from shared.models.openai import OpenAICompatible
from shared.models.openai_shapes import Model
from shared.models.thinking import has_levels
from shared.settings import Settings

NOT_RUNNING = "`homecrew up` or `homecrew serve ollama` starts it."


class EngineAddress(BaseModel):
    """Kept in the home, where only its owner can read it. It holds for as long as the lock beside it is held."""

    url: str
    key: str = Field(repr=False)

    @staticmethod
    def file(settings: Settings) -> Path:
        return settings.data_dir / "engine.json"

    @staticmethod
    def lock(settings: Settings) -> Path:
        return settings.data_dir / "engine.lock"

    @classmethod
    def read(cls, settings: Settings) -> Self | None:
        """None if no engine runs for this home. The port of one that was killed may be a stranger's by now."""
        try:
            written = cls.file(settings).read_bytes()
            with cls.lock(settings).open() as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return cls.model_validate_json(written)
        except OSError:
            pass
        return None


class Loaded(BaseModel):
    url: str


class Engine(OpenAICompatible):
    _provider = "llama.cpp"
    _advice = Advice(
        name="the built-in engine",
        kind="the built-in engine",
        unreachable=NOT_RUNNING,
        foreign="Start the team again.",
        missing="Run `homecrew models setup`.",
        overflow="Shorten it, or raise HOMECREW_CONTEXT.",
    )

    def __init__(self, address: EngineAddress, http: httpx.AsyncClient, settings: Settings) -> None:
        super().__init__(address.url, http, settings, address.key)
        self.address = address

    async def unload(self, name: str) -> None:
        await self._look_up(f"{self.url}/unload", Loaded, name)

    async def lines(self, path: str, body: dict[str, Any], url: str = "") -> AsyncGenerator[dict[str, Any]]:
        """Straight from the model's own process, so that nothing relays each token."""
        patience = self._settings.first_token_timeout
        loaded = await self._look_up(f"{self.url}/load", Loaded, body["model"], patience)
        async with aclosing(super().lines(path, body, loaded.url)) as lines:
            async for line in lines:
                yield line

    async def _describe(self, name: str) -> ModelFacts:
        facts = await self._look_up(f"{self.url}/facts", ModelFacts, name)
        self._models[name] = Model.model_validate(
            {"id": name, "owned_by": "llamacpp", "max_model_len": facts.context}
        )
        self._begins_in_thought[name] = False  # llama.cpp keeps such thinking apart by itself.
        if has_levels(name):
            self._thinkers.add(name)
        return facts.model_copy(update={"continues": not has_levels(name)})

    def _remedy(self, status: int, cause: str) -> str:
        if "alloc" in cause or "memory" in cause:
            return "Free some memory, lower HOMECREW_CONTEXT or use a smaller model."
        return f"See {self._settings.home / 'logs' / 'engine.log'}."
