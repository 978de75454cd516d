"""What every kind of model server offers."""

from typing import Protocol

from pydantic import BaseModel

from shared.errors import Failed
from shared.models.chat import Completion, ModelFacts, OnText, Prompt


class ModelMissing(Failed):
    pass


class Installed(BaseModel):
    name: str
    size: int = 0
    remote_host: str = ""

    @property
    def in_cloud(self) -> bool:
        return bool(self.remote_host) or self.name.lower().endswith("cloud")


class ModelServer(Protocol):
    """Every call raises a `HomecrewError` when it fails."""

    url: str

    async def installed(self) -> list[Installed]: ...

    async def facts(self, name: str) -> ModelFacts: ...

    async def chat(self, name: str, prompt: Prompt, on_text: OnText | None = None) -> Completion: ...

    async def unload(self, name: str) -> None:
        """Free the model's memory, where the server lets a client do that."""


def is_openai_compatible(url: str) -> bool:
    return url.endswith("/v1")
