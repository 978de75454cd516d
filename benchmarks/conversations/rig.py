"""A fresh model server and a fresh team for each contestant, kept apart from the user's own."""

import asyncio
import os
import socket
import sys
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
from rich.console import Console

from client.setup.install import own_models
from client.setup.ready import models_ready, set_up
from shared.http import bearer
from shared.models.chat import Prompt, Turn
from shared.models.engine import EngineAddress
from shared.models.sources import source_of
from shared.personas import load_team
from shared.settings import load_settings

HOMECREW = Path(sys.executable).with_name("homecrew")
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
# As Ollama comes. Homecrew would give it a second slot.
STOCK_OLLAMA = {"OLLAMA_NUM_PARALLEL": "1"}
CONTEXT = 8192
MAX_TOKENS = 80
HELLO = Prompt(turns=[Turn(role="user", content="Hello")], max_tokens=1)
_START_SECONDS = 120


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        taken = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in taken]


class Rig:
    """Each has a home of its own in `folder`, where its record and logs stay."""

    def __init__(self, folder: Path, name: str, program: Path = HOMECREW, **settings: str) -> None:
        self._program = program
        (folder / "runs").mkdir(parents=True, exist_ok=True)
        self.home = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=folder / "runs"))
        members = load_team(load_settings({"HOMECREW_HOME": str(self.home)})).everyone
        ollama, *ports = free_ports(1 + len(members))
        ours = ("HOMECREW_", "MANAGER_", "AGENT_", "OLLAMA_API_BASE")
        self.environ = {
            **{k: v for k, v in os.environ.items() if not k.startswith(ours) and not k.endswith("_MODEL")},
            **{one.port_setting: str(port) for one, port in zip(members, ports, strict=True)},
            "HOMECREW_HOME": str(self.home),
            "HOMECREW_CACHE": str(folder / "cache"),
            "HOMECREW_MODEL": MODEL,
            "HOMECREW_ENGINE": "ollama",
            "HOMECREW_CONTEXT": str(CONTEXT),
            "HOMECREW_JUDGE_MODEL": "off",
            "OLLAMA_HOST": f"127.0.0.1:{ollama}",
            "OLLAMA_MODELS": str(own_models(folder / "cache")),
        } | settings
        self.settings = load_settings(self.environ)
        self.team = load_team(self.settings)

    @property
    def model(self) -> str:
        """The name under which it is installed."""
        return source_of(str(self.settings.model)).name

    async def loaded_in_engine(self, http: httpx.AsyncClient) -> tuple[str, str]:
        """The address and key with which any OpenAI client reaches the model."""
        engine = EngineAddress.read(self.settings)
        assert engine
        answer = await http.post(f"{engine.url}/load", json={"model": self.model}, headers=bearer(engine.key))
        return answer.raise_for_status().json()["url"], engine.key

    async def prepare(self) -> None:
        await set_up(self.settings, self.team, Console(stderr=True), assume_yes=True)

    @asynccontextmanager
    async def models(self) -> AsyncIterator[None]:
        """The model server, started as `homecrew up` starts it."""
        async with models_ready(self.settings, self.team, Console(stderr=True), assume_yes=True):
            yield

    @asynccontextmanager
    async def homecrew(self, http: httpx.AsyncClient) -> AsyncIterator[str]:
        """The manager's address, once the whole team and every moderation layer that is on are ready."""

        def is_ready(status: Any) -> bool:
            layers, agents = status["moderation"].values(), status["agents"].values()
            return set(layers) <= {"ready", "off"} and all(one["status"] == "online" for one in agents)

        address = self.team.manager.address
        async with self.process(self._program, "up", "--yes"):
            await self.answering(http, f"{address}/status", is_ready)
            yield address

    @asynccontextmanager
    async def process(self, *command: str | Path) -> AsyncIterator[None]:
        with (self.home / "output.log").open("ab") as log:
            process = await asyncio.create_subprocess_exec(
                *command, env=self.environ, cwd=self.home, stdout=log, stderr=log
            )
        try:
            yield
        finally:
            with suppress(ProcessLookupError):
                process.terminate()
            await process.wait()

    async def answering(
        self, http: httpx.AsyncClient, url: str, is_ready: Callable[[Any], bool] = lambda answer: True
    ) -> None:
        for _ in range(_START_SECONDS * 4):
            with suppress(httpx.HTTPError):
                if is_ready((await http.get(url)).json()):
                    return
            await asyncio.sleep(0.25)
        raise SystemExit(f"{url} did not get ready. See {self.home / 'output.log'}.")


async def posted(http: httpx.AsyncClient, url: str, body: dict[str, Any]) -> Any:
    answer = await http.post(url, json=body)
    if not answer.is_success:
        raise SystemExit(f"{url} answered {answer.status_code}: {answer.text}")
    return answer.json()
