"""Which model really runs for a role."""

import asyncio
import time

from shared.errors import Failed, HomecrewError
from shared.models.chat import Completion, ModelFacts, OnText, Prompt
from shared.models.server import Installed, ModelMissing, ModelServer, is_openai_compatible
from shared.models.sources import full_name, source_of
from shared.text import one_line

# How long a choice is trusted before the installed models are listed again.
_FRESH_SECONDS = 30
_STATUS_SECONDS = 1
_NOT_FOR_CHAT = ("guard", "shieldgemma", "embed", "unfinished-import")
# A model nobody asked for should fit an ordinary machine and answer at a bearable speed.
_COMFORTABLE_BYTES = 10 * 2**30


def installed_as(setting: str, installed: list[Installed]) -> str | None:
    """The name under which a model setting is installed, if it is."""
    names = {full_name(model.name): model.name for model in installed}
    return names.get(full_name(setting)) or names.get(full_name(source_of(setting).name))


def is_for_chat(name: str) -> bool:
    return not any(word in name.lower() for word in _NOT_FOR_CHAT)


async def shared_model(server: ModelServer, installed: list[Installed]) -> str | None:
    """The installed chat model for roles that have none: the largest of a comfortable size, else the smallest."""

    def rank(model: Installed) -> tuple[int, str]:
        return (-model.size if model.size <= _COMFORTABLE_BYTES else model.size, model.name)

    for model in sorted(installed, key=rank):
        if model.in_cloud or not is_for_chat(model.name):
            continue
        try:
            if "completion" in (await server.facts(model.name)).capabilities:
                return model.name
        except Failed:
            continue  # One damaged model must not keep the team from the others.
    return None


class RoleModel:
    """The model that the user chose; else the persona's own, if installed; else one shared by the team."""

    def __init__(self, server: ModelServer, chosen: str | None, own: str | None = None) -> None:
        self._server = server
        self._chosen = chosen
        self._own = own
        self._name = chosen
        self._fresh_until = 0.0

    def choose(self, chosen: str | None) -> None:
        if chosen != self._chosen:
            self._chosen, self._name, self._fresh_until = chosen, chosen, 0

    async def name(self, *, refresh: bool = False) -> str:
        if refresh or self._name is None or time.monotonic() > self._fresh_until:
            self._name = await self._choose(await self._server.installed())
            self._fresh_until = time.monotonic() + _FRESH_SECONDS
        return self._name

    async def facts(self) -> ModelFacts:
        return await self._server.facts(await self.name())

    async def complete(self, prompt: Prompt, on_text: OnText | None = None) -> Completion:
        try:
            return await self._server.chat(await self.name(), prompt, on_text)
        except ModelMissing:
            self._fresh_until = 0
            raise

    async def _choose(self, installed: list[Installed]) -> str:
        if self._chosen:
            if name := installed_as(self._chosen, installed):
                return name
            command = "pull" if source_of(self._chosen).kind == "ollama" else "setup"
            raise self._missing(f"The model {self._chosen} is not installed", command, installed)
        local = [model for model in installed if not model.in_cloud]
        if name := (self._own and installed_as(self._own, local)) or await shared_model(self._server, local):
            return name
        raise self._missing("No chat model is installed", "setup", installed)

    def _missing(self, cause: str, command: str, installed: list[Installed]) -> ModelMissing:
        if not is_openai_compatible(self._server.url):
            return ModelMissing(f"{cause}. Run `homecrew models {command}`.")
        served = one_line(", ".join(model.name for model in installed))[:300] or "nothing"
        return ModelMissing(
            f"{cause} at {self._server.url}, which serves {served}. "
            "Have it serve the model, or name one of those in the role's model setting."
        )

    async def status(self) -> tuple[str | None, str | None]:
        """The model that really runs and what is wrong with it, without waiting on a stalled server."""
        try:
            async with asyncio.timeout(_STATUS_SECONDS):
                return await self.name(refresh=True), None
        except TimeoutError:
            return (
                self._name,
                f"The model server at {self._server.url} is slow to answer. Run `homecrew doctor`.",
            )
        except HomecrewError as error:
            return self._chosen, str(error)
